#include "core/methods/adaptive/descents.h"

#include <algorithm>
#include <cmath>

#include "core/mesh/bisection.h"
#include "core/methods/adaptive/form_search.h"
#include "core/methods/draws.h"
#include "core/methods/obstacles.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// With more inputs, each line takes far longer.
constexpr int kLines[kMaxDimension] = {512, 512, 512, 256, 128, 128};
constexpr int kMostHalvings = 40;  // Of each axis. A line that goes deeper is at a pole or a jump.

// The first simplices of a build, with their vertices in the order that bisection takes them.
class Roots {
 public:
  Roots(const Region& domain, const Plan& plan)
      : lattice_(LatticeOf(domain, plan.cells, plan.knots)) {
    if (!lattice_) {
      mesh_ =
          Bisection::OfComplex(plan.retiling ? plan.retiling->mesh() : std::get<Complex>(domain))
              .Release();
      count_ = mesh_.simplex_count();
      return;
    }
    orders_ = AxisOrders(lattice_->box.dimension());
    count_ = orders_.size() * CellCount(lattice_->cells);
  }

  double count() const { return count_; }

  // The vertices, [n + 1, n], of a random root. `share`, in [0, 1), spreads the choices out.
  std::vector<Interval> Draw(double share, Draws& draws) const {
    const auto pick = [](double t, size_t count) { return std::min<size_t>(t * count, count - 1); };
    std::vector<Interval> vertices;
    if (!lattice_) {
      for (const VertexId v : mesh_.simplex(pick(share, mesh_.simplex_count()))) {
        for (const double x : mesh_.vertex(v)) vertices.push_back(Interval::Point(x));
      }
      return vertices;
    }
    const int n = lattice_->box.dimension();
    vertices.resize((n + 1) * n);
    const AxisOrder& order = orders_[pick(draws.Next(), orders_.size())];
    for (int step = 0; step < n; ++step) {
      const int a = order[step];
      const size_t cell = pick(a == 0 ? share : draws.Next(), lattice_->cells[a]);
      for (int i = 0; i <= n; ++i) {
        const bool upper = (i > step) != (cell % 2 == 1);
        vertices[i * n + a] = Interval::Point(lattice_->ToReal(a, cell + (upper ? 1 : 0)));
      }
    }
    return vertices;
  }

 private:
  std::optional<Lattice> lattice_;
  Complex mesh_;
  std::vector<AxisOrder> orders_;
  double count_ = 0;
};

}  // namespace

absl::StatusOr<Descents> Descend(const Task& task, const Plan& plan, const Budget& budget,
                                 const BuildOptions& options) {
  const int n = task.formula.inputs();
  const Roots roots(task.domain, plan);
  Obstacles obstacles(task, options);
  FormBound forms(task, plan.unit);
  FormSearch search(task.formula, budget, plan.thorough, options);
  const int lines = kLines[n - 1];
  Draws draws;
  Descents result;
  Interval depths = {HUGE_VAL, 0};
  std::vector<Interval> values(task.formula.outputs());
  for (int line = 0; line < lines; ++line) {
    std::vector<Interval> vertices = roots.Draw((line + draws.Next()) / lines, draws);
    double leaves = roots.count() / lines;
    int depth = 0;
    for (; depth < kMostHalvings * n && !search.Fits(forms, vertices); ++depth, leaves *= 2) {
      SN_RETURN_IF_ERROR(options.Interrupted());
      const std::span<const Interval> midpoint = KeepHalf(vertices, n, depth, draws.Next() < 0.5);
      SN_RETURN_IF_ERROR(obstacles.Evaluate(midpoint, values));
      result.outlook = obstacles.CheckPrecision(midpoint, values);
      if (!result.outlook.ok()) return result;
    }
    result.simplices += leaves;
    depths = Hull(depths, Interval::Point(depth));
  }
  // Where the depth varies, conformity and conflicts add these measured shares to the new
  // simplices.
  constexpr double kExtra[] = {0, 0.15, 0.6, 1.1, 2.2, 1.4};
  if (depths.lo < depths.hi) result.simplices += (result.simplices - roots.count()) * kExtra[n - 1];
  return result;
}

}  // namespace simplexnet
