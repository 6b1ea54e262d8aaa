// Meshes whose boundary nearly touches itself, with functions that differ between the two sides.

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "core/export/export.h"
#include "core/network/frame.h"
#include "core/numeric/interval.h"
#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

using ::testing::HasSubstr;
using Point = std::vector<double>;

struct Gap {
  Complex mesh;
  std::string formula;
  // At a point of the mesh's simplex `part`, which tells the side without rounding.
  std::function<double(const Point&, SimplexId part)> f;
  std::vector<std::pair<VertexId, VertexId>> banks;  // Edges along the gap, from its narrow end.

  Problem ProblemFor(double tolerance, Method method = Method::kAdaptive) const {
    std::vector<std::string> variables = {"x", "y", "z"};
    variables.resize(mesh.dimension);
    Problem problem = {.formula = formula,
                       .variables = variables,
                       .domain = Triangulation{mesh},
                       .tolerance = {{tolerance}},
                       .method = method};
    if (method == Method::kCompact) problem.effort = 1;
    if (method == Method::kSimplicial) problem.subdivision = Subdivision::kBisection;
    return problem;
  }

  std::optional<SimplexId> PartOf(const Point& x) const {
    for (SimplexId s = 0; s < mesh.simplex_count(); ++s) {
      const ExactSimplex simplex(CornersOf(mesh, s), mesh.dimension);
      bool holds = true;
      for (int i = 0; i <= mesh.dimension; ++i) holds = holds && simplex.Weight(i, x.data()) >= 0;
      if (holds) return s;
    }
    return std::nullopt;
  }

  // Points of the domain within a few doubles of the banks, at every distance from the narrow end.
  std::vector<std::pair<Point, double>> Samples(int count, Random& random) const {
    std::vector<std::pair<Point, double>> samples;
    for (int i = 0; i < count; ++i) {
      const auto [from, to] = banks[random.Below(banks.size())];
      const double share = random.LogUniform(random.Pick({1e-12, 1e-2}), 1);
      Point x(mesh.dimension);
      for (int a = 0; a < mesh.dimension; ++a) {
        x[a] = std::lerp(mesh.vertex(from)[a], mesh.vertex(to)[a], share);
        if (a < 2 && random.Chance(0.3)) x[a] = random.Chance(0.5) ? NextUp(x[a]) : NextDown(x[a]);
      }
      if (const std::optional<SimplexId> part = PartOf(x)) samples.emplace_back(x, f(x, *part));
    }
    return samples;
  }
};

// Names the offsets from (x0, y0) u and v. Enough digits make the literals exact.
std::string Offsets(double x0, double y0) {
  return absl::StrFormat("u = x - %.70g; v = y - %.70g; ", x0, y0);
}

// Two triangles that meet at their tips.
Gap Notch(double x0, double y0, double slope, double width, double steepness) {
  return {{2,
           {x0, y0, x0 + 1, y0, x0 + 1, y0 + slope, x0 + 1, y0 + slope + width, x0, y0 + 1},
           {0, 1, 2, 0, 3, 4}},
          absl::StrFormat("%stanh(%.17g*(u + v))*sign(v - %.17g*u)", Offsets(x0, y0), steepness,
                          slope + width / 2),
          [=](const Point& x, SimplexId part) {
            return std::tanh(steepness * ((x[0] - x0) + (x[1] - y0))) * (part == 0 ? -1 : 1);
          },
          {{0, 2}, {0, 3}}};
}

// Two triangles with parallel sides.
Gap Slit(double x0, double y0, double slope, double width) {
  return {{2,
           {x0, y0, x0 + 1, y0, x0 + 1, y0 + slope, x0, y0 + width, x0 + 1, y0 + slope + width, x0,
            y0 + 1},
           {0, 1, 2, 3, 4, 5}},
          absl::StrFormat("%su*v + sign(v - %.17g*u - %.17g)", Offsets(x0, y0), slope, width / 2),
          [=](const Point& x, SimplexId part) {
            return (x[0] - x0) * (x[1] - y0) + (part == 0 ? -1 : 1);
          },
          {{0, 2}, {3, 4}}};
}

// A square that is cut from its left side to (x0, y0), with the displacement around a crack's tip.
Gap Crack(double x0, double y0, double width) {
  const double left = std::round(x0) - 1, bottom = std::round(y0) - 1;
  return {{2,
           {x0, y0, left, y0 + width, left, bottom + 2, left + 2, bottom + 2, left + 2, bottom,
            left, bottom, left, y0 - width},
           {0, 1, 2, 0, 2, 3, 0, 3, 4, 0, 4, 5, 0, 5, 6}},
          Offsets(x0, y0) + "sqrt(hypot(u, v))*sin(atan2(v, u)/2)",
          [=](const Point& x, SimplexId) {
            const double u = x[0] - x0, v = x[1] - y0;
            return std::sqrt(std::hypot(u, v)) * std::sin(std::atan2(v, u) / 2);
          },
          {{0, 1}, {0, 6}}};
}

// The pyramid over a crack, with its apex above the tip.
Gap Pyramid(Gap gap) {
  Complex mesh = {3};
  const VertexId apex = gap.mesh.vertex_count();
  for (VertexId v = 0; v <= apex; ++v) {
    const std::span<const double> base = gap.mesh.vertex(v % apex);
    mesh.vertices.insert(mesh.vertices.end(), {base[0], base[1], v == apex ? 1.0 : 0.0});
  }
  for (SimplexId s = 0; s < gap.mesh.simplex_count(); ++s) {
    std::ranges::copy(gap.mesh.simplex(s), std::back_inserter(mesh.simplices));
    mesh.simplices.push_back(apex);
  }
  gap.mesh = mesh;
  return gap;
}

Gap SteepNotch() { return Notch(0, 0, 0.7, 1e-7, 1e8); }

absl::StatusOr<Network> BuildOnOneThread(const Problem& problem) {
  return Build(problem, {.limits = {.max_simplices = 100'000}, .threads = 1});
}

double ValueAt(const Network& network, const Point& x) {
  double value = 0;
  EXPECT_TRUE(network.Evaluate(x, {&value, 1}, {}, {.outside = Outside::kNan}).ok());
  return value;
}

void ExpectBoundHolds(const Gap& gap, const Network& network, int count, Random& random) {
  const double bound = network.certificate.error_bounds[0];
  EXPECT_LE(bound, network.problem.tolerance.absolute[0]);
  const auto samples = gap.Samples(count, random);
  EXPECT_GT(samples.size(), count / 10);
  for (const auto& [x, f] : samples) {
    ASSERT_NEAR(ValueAt(network, x), f, bound + 1e-15) << FormatPoint(network.problem.variables, x);
  }
}

TEST(Gaps, ASteepFunctionKeepsItsSideOfANotch) {
  Random random(1);
  for (const Method method : {Method::kAdaptive, Method::kCompact}) {
    const absl::StatusOr<Network> network = BuildOnOneThread(SteepNotch().ProblemFor(1e-2, method));
    ASSERT_TRUE(network.ok()) << network.status();
    EXPECT_NEAR(ValueAt(*network, {1.3861346341263957e-08, 9.702942438884769e-09}), -0.982, 0.011);
    ExpectBoundHolds(SteepNotch(), *network, 4000, random);
  }
}

TEST(Gaps, ARootKeepsItsSideOfACrack) {
  Random random(2);
  const Gap gap = Crack(0.3, 0.1, 1e-8);
  const absl::StatusOr<Network> network = BuildOnOneThread(gap.ProblemFor(1e-3));
  ASSERT_TRUE(network.ok()) << network.status();
  EXPECT_NEAR(ValueAt(*network, {0.29999954572940135, 0.1000000000000035}), 6.74e-4, 1e-3);
  ExpectBoundHolds(gap, *network, 4000, random);
}

// Away from the origin, midpoints round across the notch where the function has already risen.
TEST(Gaps, AJumpWithinRoundingIsRefused) {
  const absl::Status status =
      BuildOnOneThread(Notch(1000.25, 1000.125, 0.7, 1e-8, 1e3).ProblemFor(0.05)).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  EXPECT_THAT(std::string(status.message()), testing::ContainsRegex("float64 can hold.*1000\\.25"));
}

TEST(Gaps, AHomeomorphismDoesNotRoundAcrossThem) {
  const auto through_a_map = [](const Gap& gap) {
    Problem problem = gap.ProblemFor(0.05);
    std::get<Triangulation>(problem.domain).homeomorphism = {
        {"x", "y"}, "[x + 1 - 1, y + 1 - 1]", "[x, y]"};
    return BuildOnOneThread(problem);
  };
  EXPECT_THAT(std::string(through_a_map(SteepNotch()).status().message()),
              HasSubstr("widen that gap"));
  const absl::StatusOr<Network> slit = through_a_map(Slit(0, 0, 0.7, 1e-9));
  ASSERT_TRUE(slit.ok()) << slit.status();
  EXPECT_LT(slit->certificate.input_rounding, 1e-9);
}

// A file may refuse to state a bound.
double FileBound(const Network& network, Format format) {
  const auto file = Export::Create(std::make_shared<Network>(network), {format});
  return file.ok() ? (*file)->forward_error_bounds()[0] : HUGE_VAL;
}

TEST(Gaps, FilesCountTheJumpsThatTheirRoundingCanCross) {
  const Network notch = BuildOnOneThread(SteepNotch().ProblemFor(0.05)).value();
  for (const Format format : {Format::kSafetensors, Format::kOnnx, Format::kCDouble}) {
    EXPECT_GT(FileBound(notch, format), 1.9);
  }
  Gap gap = Slit(0, 0, 0.7, 1e-9);
  const Network jumping = BuildOnOneThread(gap.ProblemFor(0.01)).value();
  EXPECT_GT(FileBound(jumping, Format::kCFloat), 2);
  EXPECT_LT(FileBound(jumping, Format::kCDouble), 0.0101);
  gap.formula = "x*y";
  EXPECT_LT(FileBound(BuildOnOneThread(gap.ProblemFor(0.01)).value(), Format::kCFloat), 0.021);
}

TEST(RandomGaps, EveryMethodKeepsItsBoundOrRefuses) {
  constexpr int kSeeds = 48;
  std::map<Method, int> built;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Random random(seed);
    const double offset = random.Pick({0, 1, 1000}), slope = random.Uniform(0.1, 0.9);
    const double x0 = offset + random.Uniform(-0.4, 0.4) * (offset > 0), y0 = x0 / 3;
    const double width = random.LogUniform(1e-9, 1e-5);
    const Gap gap = std::array{Notch(x0, y0, slope, width, random.LogUniform(1e2, 1e8)),
                               Slit(x0, y0, slope, width), Crack(x0, y0, width),
                               Pyramid(Crack(x0, y0, width))}[seed % 4];
    const Method method =
        std::array{Method::kAdaptive, Method::kCompact, Method::kSimplicial}[seed % 3];
    const double coarseness = (method == Method::kSimplicial ? 6 : 1) * (seed % 4 == 3 ? 8 : 1);
    Problem problem = gap.ProblemFor(coarseness * random.Uniform(0.04, 0.1), method);
    if (method == Method::kSimplicial && seed % 8 == 1) {
      problem.subdivision = Subdivision::kBarycentric;
    }
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", gap.formula));
    const absl::StatusOr<Network> network = BuildOnOneThread(problem);
    if (!network.ok()) {
      std::cout << "seed " << seed << ": " << network.status() << '\n';
      continue;
    }
    ++built[method];
    ExpectBoundHolds(gap, *network, 600, random);

    // A file in float cannot tell a point from the float that it rounds to.
    const double in_float = FileBound(*network, Format::kCFloat);
    for (auto [x, f] : gap.Samples(200, random)) {
      for (double& coordinate : x) coordinate = static_cast<float>(coordinate);
      if (!gap.PartOf(x)) continue;
      ASSERT_NEAR(ValueAt(*network, x), f, in_float);
    }
  }
  for (const Method method : {Method::kAdaptive, Method::kCompact, Method::kSimplicial}) {
    EXPECT_GE(built[method], kSeeds / 3 * 2 / 3);
  }
}

}  // namespace
}  // namespace simplexnet::test
