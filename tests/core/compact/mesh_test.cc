#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/mesh/tiling.h"
#include "core/methods/compact/error_model.h"
#include "core/methods/compact/moves.h"
#include "core/methods/compact/walls.h"
#include "core/methods/compact/windows.h"
#include "tests/support/random.h"

namespace simplexnet::compact {
namespace {

// The simplex x >= 0, sum x <= 1: upright walls and a slanted one.
Mesh Corner(int n, int outputs = 1) {
  Mesh mesh{n, outputs};
  mesh.vertices.resize(n + 1);
  for (int k = 0; k < n; ++k) mesh.vertices[k + 1].x[k] = 1;
  mesh.offsets.resize((n + 1) * outputs);
  mesh.cells.push_back({{0, 1, 2, 3}});
  return mesh;
}

// Tries one move, a split with probability `growth`.
void Shake(Mesh& mesh, const Walls& walls, test::Random& random, double growth) {
  const Stars stars(mesh);
  Cell cell = mesh.cells[random.Below(mesh.size())];
  const int a = cell.corners[random.Below(mesh.dimension + 1)];
  const int b = cell.corners[random.Below(mesh.dimension + 1)];
  std::optional<Move> move;
  if (random.Chance(growth)) {
    for (int i = 0; i <= mesh.dimension; ++i)
      cell.peak[i] = random.Chance(0.3) ? 0 : random.Uniform(0.2);
    move = Split(mesh, stars, walls, cell);
  } else if (a != b && random.Chance(0.5)) {
    move = Collapse(mesh, stars, a, b);
  } else if (a != b && mesh.dimension > 1) {
    for (Move& swap : Swaps(mesh, stars, a, b)) move = swap;
  }
  if (move) Editor(mesh).Apply(*move);
}

Complex ToComplex(const Mesh& mesh) {
  Complex complex{mesh.dimension};
  for (const Vertex& v : mesh.vertices)
    std::copy_n(v.x.begin(), mesh.dimension, std::back_inserter(complex.vertices));
  for (const Cell& c : mesh.cells)
    std::ranges::copy(mesh.corners(c), std::back_inserter(complex.simplices));
  return complex;
}

void ExpectTilesCorner(const Mesh& mesh) {
  EXPECT_EQ(CheckTiling(ToComplex(Corner(mesh.dimension)), ToComplex(mesh)).status(),
            absl::OkStatus());
  double volume = 0;
  for (const Cell& cell : mesh.cells) volume += mesh.ShapeOf(cell).volume;
  EXPECT_NEAR(volume, 1, 1e-12);
  for (const Vertex& vertex : mesh.vertices) {
    EXPECT_GE(std::ranges::min(vertex.x), 0);
    EXPECT_LE(Dot(vertex.x, {1, 1, 1}), 1 + 1e-15);
  }
}

TEST(Moves, KeepTheTilingAcrossWindows) {
  for (int n = 1; n <= 3; ++n) {
    test::Random random(n);
    Mesh mesh = Corner(n);
    const Walls walls(mesh);
    while (mesh.size() < 200) Shake(mesh, walls, random, 0.7);
    for (uint32_t sweep = 0; sweep < 20; ++sweep) {
      std::vector<Mesh> windows = CutWindows(mesh, 60, 1, sweep);
      for (Mesh& window : windows) {
        for (int i = window.size(); i > 0; --i) Shake(window, walls, random, 0.1);
      }
      JoinWindows(std::move(windows), mesh);
      ExpectTilesCorner(mesh);
    }
  }
}

TEST(ErrorModel, GradientMatchesDifferences) {
  const std::vector<std::string> names = {"x", "y"};
  const Formula formula = *Formula::Parse("[2 + x^2 + y^2, 1 + 2*x^2 + 2*y^2 + x]", names);
  for (const Tolerance& tolerance :
       {Tolerance{{0.1}}, Tolerance{{0.1, 0.3}, 0, Side::kBelow}, Tolerance{{0.1}, 0.001}}) {
    Mesh mesh = Corner(2, 2);
    mesh.vertices[2].x = {0.45, 0.8};
    mesh.offsets = {-0.05, -0.1, -0.04, -0.08, -0.06, -0.12};
    const Walls walls(mesh);
    const BuildOptions options;
    Workspace workspace({formula, Box{}, tolerance}, walls, options);
    // Away from the bounding box, to which samples are clamped.
    for (Vertex& vertex : mesh.vertices)
      vertex.x = {0.05 + 0.9 * vertex.x[0], 0.05 + 0.9 * vertex.x[1]};
    ErrorModel model(workspace);
    const Cell* cell = mesh.cells.data();
    model.Bind(mesh, {&cell, 1});
    model.Evaluate(64);
    std::vector<double> gradient;
    model.Gradient(gradient);
    for (int i = 0; i < 12; ++i) {
      double& variable =
          i % 4 < 2 ? mesh.vertices[i / 4].x[i % 4] : mesh.offsets[i / 4 * 2 + i % 2];
      variable += 1e-6;
      const double above = model.Evaluate(64).norm;
      variable -= 2e-6;
      EXPECT_NEAR(gradient[i], std::log(above / model.Evaluate(64).norm) / 2e-6, 2e-3) << i;
      variable += 1e-6;
    }
  }
}

}  // namespace
}  // namespace simplexnet::compact
