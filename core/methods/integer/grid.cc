#include <algorithm>
#include <cmath>

#include "core/methods/integer/counts.h"
#include "core/methods/integer/integer.h"
#include "core/methods/integer/planner.h"
#include "core/methods/integer/search.h"
#include "core/proof/integer_proof.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace integer {
namespace {

constexpr double kLeastWork = 1e7;  // Visits to points: about a tenth of a second.

bool IsEnumerated(const Box& box) {
  double points = 1;
  for (int a = 0; a < box.dimension(); ++a) points *= box.upper[a] - box.lower[a] + 1;
  return points <= IntegerProof::kEnumerated;
}

// Rounds origin + quantum * result / 2^fraction_bits to the nearest whole number. The origin is at
// a half.
IntegerSum Rounded(const IntegerUnit& unit, const IntegerTable& table, int64_t value) {
  const int point = static_cast<int>(unit.fraction_bits) - std::ilogb(table.quantum);
  const int shift = std::max(point, 0);
  return {.offset = std::llround(table.origin + 0.5),
          .shift = shift,
          .terms = {{value, int64_t{1} << (shift - point)}}};
}

class GridBuilder {
 public:
  GridBuilder(const IntegerRequest& request, Counts counts, const BuildOptions& options)
      : request_(request),
        options_(options),
        box_(std::get<Box>(request.task.domain)),
        n_(box_.dimension()),
        counts_(std::move(counts)),
        reversed_(n_) {
    for (int a = 0; a < n_; ++a)
      goal_.widths.push_back(std::llround(box_.upper[a] - box_.lower[a]));
    goal_.outputs = request.task.formula.outputs();
    goal_.whole = true;
    goal_.bands = [this](std::span<const double> arguments, std::span<Interval> bands) {
      return counts_.Bands(Inputs(arguments), bands);
    };
  }
  GridBuilder(const GridBuilder&) = delete;
  GridBuilder& operator=(const GridBuilder&) = delete;

  const Goal& goal() const { return goal_; }

  absl::StatusOr<ProvenGraph> Build() {
    SN_RETURN_IF_ERROR(Orient());
    if (request_.keep_shape && n_ == 1) {
      SN_RETURN_IF_ERROR(ProveStretches());
    }
    std::optional<ProvenGraph> proven;
    const auto check = [&](const IntegerUnit& unit) -> absl::StatusOr<std::vector<Point>> {
      SN_ASSIGN_OR_RETURN(IntegerGraph graph, Assemble(unit));
      SN_ASSIGN_OR_RETURN(IntegerProof::Outcome outcome,
                          IntegerProof::Prove(request_.task, std::move(graph), options_));
      if (outcome.proven) proven = std::move(outcome.proven);
      for (Point& x : outcome.failures) x = Arguments(x);
      return std::move(outcome.failures);
    };
    SN_ASSIGN_OR_RETURN(
        const Found found,
        SearchUnit(goal_, std::ldexp(kLeastWork, request_.effort), check, options_));
    if (!proven) return counts_.Refusal(Inputs(found.trouble));
    return *std::move(proven);
  }

 private:
  std::span<const double> Inputs(std::span<const double> arguments) {
    inputs_.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); i += n_) {
      for (int a = 0; a < n_; ++a) {
        const double u = arguments[i + a];
        inputs_[i + a] = reversed_[a] ? box_.upper[a] - u : box_.lower[a] + u;
      }
    }
    return inputs_;
  }

  Point Arguments(Point x) const {
    for (int a = 0; a < n_; ++a) x[a] = reversed_[a] ? box_.upper[a] - x[a] : x[a] - box_.lower[a];
    return x;
  }

  absl::Status ProveStretches() {
    SN_ASSIGN_OR_RETURN(const Shape shape,
                        Shape::Prove(request_.task, box_.lower, options_, /*on_integers=*/true));
    goal_.stretches = shape.stretches();
    for (std::vector<Shape::Stretch>& list : goal_.stretches) {
      for (Shape::Stretch& stretch : list) stretch.end -= box_.lower[0];
    }
    return absl::OkStatus();
  }

  // Reversing an axis turns the cells' diagonals, which should follow the function's ridges.
  absl::Status Orient() {
    double least = HUGE_VAL;
    for (int a = 0; a < n_ && n_ > 1; ++a) {
      reversed_[a] = a > 0;
      SN_ASSIGN_OR_RETURN(const Planner planner, Planner::Make(goal_));
      const double bytes = planner.rough_bytes();
      if (bytes >= least) reversed_[a] = false;
      least = std::min(least, bytes);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<IntegerGraph> Assemble(IntegerUnit unit) const {
    IntegerGraph graph = {box_, request_.scale};
    unit.summary.box = box_;
    for (int a = 0; a < n_; ++a) {
      unit.axes[a].argument = {.bias = std::llround(reversed_[a] ? box_.upper[a] : -box_.lower[a]),
                               .terms = {{a, reversed_[a] ? -1 : 1}}};
    }
    for (int k = 0; k < goal_.outputs; ++k) {
      graph.outputs.push_back(Rounded(unit, unit.tables[k], n_ + k));
      if (!request_.keep_shape) continue;
      SN_ASSIGN_OR_RETURN(graph.clamps.emplace_back(), counts_.WholeRange(k));
    }
    graph.units.push_back(std::move(unit));
    return graph;
  }

  const IntegerRequest& request_;
  const BuildOptions& options_;
  const Box& box_;
  int n_;
  Counts counts_;
  std::vector<bool> reversed_;  // By axis: its argument falls as the input rises.
  Goal goal_;
  std::vector<double> inputs_;
};

absl::StatusOr<Counts> Survey(const IntegerRequest& request, const BuildOptions& options) {
  return Counts::Survey(request, IsEnumerated(std::get<Box>(request.task.domain)), options);
}

}  // namespace
}  // namespace integer

absl::StatusOr<ProvenGraph> BuildIntegerGrid(const IntegerRequest& request,
                                             const BuildOptions& options) {
  options.Report({"planning"});
  SN_ASSIGN_OR_RETURN(integer::Counts counts, integer::Survey(request, options));
  return integer::GridBuilder(request, std::move(counts), options).Build();
}

absl::StatusOr<std::vector<double>> EstimateIntegerGrid(const IntegerRequest& request,
                                                        const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(integer::Counts counts, integer::Survey(request, options));
  const integer::GridBuilder builder(request, std::move(counts), options);
  SN_ASSIGN_OR_RETURN(const integer::Planner planner, integer::Planner::Make(builder.goal()));
  return planner.rough_cells();
}

}  // namespace simplexnet
