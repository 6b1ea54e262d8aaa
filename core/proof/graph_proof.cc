#include "core/proof/graph_proof.h"

#include <algorithm>
#include <cmath>

#include "core/network/influence.h"
#include "core/network/layered.h"
#include "core/numeric/rounding.h"
#include "core/parallel.h"
#include "core/proof/line_error.h"
#include "core/proof/map_proof.h"
#include "core/proof/split.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// What all the units that are nearly exact may be charged together. It only steers.
constexpr double kNegligibleLoad = 0.002;

// By output: how far something moves it, in yardsticks.
using Loads = std::vector<double>;

void AddTo(Loads& sum, const Loads& more) { std::ranges::transform(sum, more, sum.begin(), AddUp); }

double Norm(const Loads& loads, bool euclidean) {
  if (!euclidean) return std::ranges::max(loads);
  const std::vector<Interval> points = [&] {
    std::vector<Interval> result(loads.size());
    std::ranges::transform(loads, result.begin(), Interval::Point);
    return result;
  }();
  return Allowance({{1}}, static_cast<int>(loads.size())).Norm(points, 0);
}

// Each term takes one product and up to one sum for every term.
double RoundingOf(const Affine& affine, std::span<const Interval> ranges) {
  if (affine.bias == 0 && affine.terms.size() == 1 && std::abs(affine.terms[0].weight) == 1)
    return 0;
  double size = std::abs(affine.bias);
  for (const auto& [value, weight] : affine.terms) {
    size += std::abs(weight) * ranges[value].magnitude();
  }
  return Inflate(static_cast<double>(affine.terms.size() + 1) * kRoundoff * size);
}

double With(const std::vector<double>& more, size_t i, double rounding) {
  return more.empty() ? rounding : AddUp(rounding, more[i]);
}

class Accounts {
 public:
  Accounts(const Graph& graph, Split& split, const GraphRoundings& more)
      : graph_(graph), wiring_(*graph.wiring), split_(split), more_(more), n_(graph.inputs()) {}

  // Checks that each unit covers its exact arguments, and finds the influences.
  absl::Status Prepare(const BuildOptions& options) {
    Expressions& all = split_.expressions();
    if (split_.units().size() != graph_.units.size()) {
      return Invalid("the split and the graph differ in their units");
    }
    ranges_ = ValueRanges(graph_);
    for (size_t i = 0; i < graph_.units.size(); ++i) {
      SN_RETURN_IF_ERROR(options.Interrupted());
      const Split::Step& unit = split_.units()[i];
      const Box& box = wiring_.feeds[i].box;
      bool covered = std::ssize(unit.parts) == box.dimension();
      for (int a = 0; covered && a < box.dimension(); ++a) {
        covered = Interval{box.lower[a], box.upper[a]}.Contains(all.Range(unit.parts[a]));
      }
      if (!covered) return Invalid("unit ", i, " does not cover the range of its arguments");
      SN_ASSIGN_OR_RETURN(functions_.emplace_back(), split_.FunctionOf(unit, box));

      const Evaluator& evaluator = *graph_.units[i].evaluator;
      roundings_.push_back(evaluator.LocalRounding());
      for (double& rounding : roundings_[i]) rounding = With(more_.units, i, rounding);
      Interval& range = ranges_[n_ + i];
      for (size_t s = 0; s < evaluator.map().mesh.simplex_count(); ++s) {
        range = Hull(range, Computed(i, s).second);
      }
      range = Hull(range, all.Range(unit.node));
    }
    for (int k = 0; k < graph_.outputs(); ++k) {
      SN_RETURN_IF_ERROR(options.Interrupted());
      influences_.emplace_back(graph_, ranges_, k, split_.goals()[k].yardstick);
    }
    return absl::OkStatus();
  }

  // Of the unit in exact arithmetic against its function.
  absl::StatusOr<Loads> ErrorOfUnit(size_t i, const BuildOptions& options) const {
    const PiecewiseLinear& map = graph_.units[i].evaluator->map();
    const int value = static_cast<int>(n_ + i);
    if (map.mesh.dimension == 1) {
      return WeighLineError(functions_[i], map, value, influences_,
                            kNegligibleLoad / static_cast<double>(functions_.size()),
                            options.interrupt);
    }
    const Task task = {functions_[i], wiring_.feeds[i].box, {split_.units()[i].numbers}};
    SN_ASSIGN_OR_RETURN(const MapProof::Outcome outcome, MapProof::Prove(task, map, options));
    SN_RETURN_IF_ERROR(outcome.flaw);
    if (!outcome.proven) return Loads(influences_.size(), HUGE_VAL);
    return Weigh(outcome.proven->error_bounds()[0], [&](const Influence& influence) {
      return influence.OfValue(value, ranges_[value]);
    });
  }

  // Of the unit's evaluator, and of its arguments.
  absl::StatusOr<Loads> RoundingOfUnit(int i) const {
    Loads loads(influences_.size());
    for (size_t s = 0; s < graph_.units[i].evaluator->map().mesh.simplex_count(); ++s) {
      const auto [rounding, values] = Computed(i, s);
      for (size_t k = 0; k < loads.size(); ++k) {
        loads[k] =
            std::max(loads[k], MulUp(rounding, influences_[k].OfValue(n_ + i, values).magnitude()));
      }
    }
    const std::vector<Affine>& arguments = wiring_.feeds[i].arguments;
    for (int a = 0; a < std::ssize(arguments); ++a) {
      SN_ASSIGN_OR_RETURN(double gap, Gap(split_.units()[i].parts[a], arguments[a]));
      if (!more_.arguments.empty()) gap = With(more_.arguments[i], a, gap);
      AddTo(loads,
            Weigh(gap, [&](const Influence& influence) { return influence.OfArgument(i, a); }));
    }
    return loads;
  }

  absl::StatusOr<Loads> RoundingOfOutputs() const {
    Loads loads;
    for (size_t k = 0; k < influences_.size(); ++k) {
      SN_ASSIGN_OR_RETURN(const double gap, Gap(split_.goals()[k].node, wiring_.outputs[k]));
      loads.push_back(MulUp(With(more_.outputs, k, gap),
                            influences_[k].OfOutput(Interval::Whole()).magnitude()));
    }
    return loads;
  }

 private:
  Loads Weigh(double move, absl::FunctionRef<Interval(const Influence&)> slope) const {
    Loads loads;
    for (const Influence& influence : influences_) {
      loads.push_back(MulUp(move, slope(influence).magnitude()));
    }
    return loads;
  }

  // A unit's rounding in one simplex, and the values that it may compute there.
  std::pair<double, Interval> Computed(size_t i, size_t s) const {
    const PiecewiseLinear& map = graph_.units[i].evaluator->map();
    double rounding = 0;
    Interval values = Interval::Point(map.values[map.mesh.simplex(s)[0]]);
    for (const VertexId v : map.mesh.simplex(s)) {
      rounding = std::max(rounding, roundings_[i][v]);
      values = Hull(values, Interval::Point(map.values[v]));
    }
    return {rounding, values + Interval{-rounding, rounding}};
  }

  // Bounds how far `affine` is from `node` when its values are exact, plus its rounding. A wrong
  // weight needs no check of its own: it leaves a large gap.
  absl::StatusOr<double> Gap(int node, const Affine& affine) const {
    Split::Sum difference = {Interval::Point(-affine.bias), {{node, {1, 1}}}};
    for (const auto& [value, weight] : affine.terms) {
      difference.terms[value < n_ ? value : split_.units()[value - n_].node] -=
          Interval::Point(weight);
    }
    SN_ASSIGN_OR_RETURN(difference, split_.Expand(difference, [](int) { return false; }));
    Interval gap = difference.constant;
    for (const auto& [term, coefficient] : difference.terms) {
      gap += coefficient * split_.expressions().RoughRange(term);
    }
    return AddUp(gap.magnitude(), RoundingOf(affine, ranges_));
  }

  const Graph& graph_;
  const Wiring& wiring_;
  Split& split_;
  const GraphRoundings& more_;
  int n_;
  std::vector<Formula> functions_;
  std::vector<std::vector<double>> roundings_;  // By unit and vertex.
  // By value. They cover the exact function, the exact unit and the computed one.
  std::vector<Interval> ranges_;
  std::vector<Influence> influences_;
};

// The yardstick changes on the way from y to y + d, but by at most relative * |d|. So a load of e
// gives |d| <= e (yardstick(y) + relative * |d|).
Loads InYardsticksAtGoal(Loads loads, const Split& split) {
  for (size_t k = 0; k < loads.size(); ++k) {
    const double left = AddDown(1, -MulUp(split.goals()[k].yardstick.relative, loads[k]));
    loads[k] = left > 0 ? DivUp(loads[k], left) : HUGE_VAL;
  }
  return loads;
}

std::vector<double> ErrorBounds(const Loads& loads, Split& split, const Tolerance& tolerance) {
  std::vector<double> bounds;
  for (size_t k = 0; k < loads.size(); ++k) {
    const auto& [node, yardstick, offset] = split.goals()[k];
    Expressions& all = split.expressions();
    const Interval values = yardstick.relative > 0 ? all.Range(node) : all.RoughRange(node);
    bounds.push_back(AddUp(MulUp(loads[k], yardstick.At(values).hi), offset));
  }
  if (tolerance.absolute.size() < bounds.size()) bounds = {Norm(bounds, /*euclidean=*/true)};
  // The tolerance is proven already, and the sums above may have rounded past it.
  if (tolerance.relative == 0) {
    std::ranges::transform(bounds, tolerance.absolute, bounds.begin(), std::ranges::min);
  }
  return bounds;
}

}  // namespace

absl::StatusOr<GraphProof::Outcome> GraphProof::Prove(const Task& task, Wiring wiring,
                                                      std::vector<PiecewiseLinear> units,
                                                      const BuildOptions& options,
                                                      const GraphRoundings& more) {
  SN_ASSIGN_OR_RETURN(Graph graph,
                      MakeLayered(std::move(wiring), std::move(units), options.interrupt));
  const Box* domain = std::get_if<Box>(&task.domain);
  if (domain == nullptr || *domain != graph.wiring->domain || task.output_map || task.interpolate ||
      graph.inputs() != task.formula.inputs() || graph.outputs() != task.formula.outputs()) {
    return Invalid("the graph and the formula differ in their domain or outputs");
  }
  SN_ASSIGN_OR_RETURN(Split split, Split::Make(task, options.interrupt));
  for (const Split::Goal& goal : split.goals()) {
    if (!split.expressions().IsBounded(goal.node)) {
      return Invalid("the formula is not proven defined and finite on the whole domain");
    }
  }
  SN_RETURN_IF_ERROR(split.TakeAll(graph.wiring->split, options.interrupt));
  Accounts accounts(graph, split, more);
  SN_RETURN_IF_ERROR(accounts.Prepare(options));

  const size_t count = graph.units.size();
  std::vector<Loads> errors(count), roundings(count);
  const auto prove_unit = [&](size_t i) -> absl::Status {
    SN_ASSIGN_OR_RETURN(errors[i], accounts.ErrorOfUnit(i, options));
    SN_ASSIGN_OR_RETURN(roundings[i], accounts.RoundingOfUnit(static_cast<int>(i)));
    return absl::OkStatus();
  };
  // A mesh with several inputs has parallel work of its own.
  const auto is_line = [&](size_t i) { return graph.wiring->feeds[i].arguments.size() == 1; };
  SN_RETURN_IF_ERROR(ParallelFor(count, 1, options, [&](int /*thread*/, size_t i) {
    return is_line(i) ? prove_unit(i) : absl::OkStatus();
  }));
  for (size_t i = 0; i < count; ++i) {
    if (!is_line(i)) SN_RETURN_IF_ERROR(prove_unit(i));
  }

  SN_ASSIGN_OR_RETURN(Loads total, accounts.RoundingOfOutputs());
  for (const Loads& loads : roundings) AddTo(total, loads);
  Outcome outcome = {.rounding_load = Norm(total, split.euclidean())};
  for (const Loads& loads : errors) AddTo(total, loads);
  total = InYardsticksAtGoal(total, split);
  outcome.load = Norm(total, split.euclidean());
  if (!(outcome.load <= 1)) return outcome;

  double sum = 0;
  for (const double load : total) sum += load;
  for (size_t i = 0; i < count; ++i) {
    double& share = graph.wiring->feeds[i].error_share = 0;
    for (const double load : errors[i]) share += load > 0 ? load / sum : 0;
  }
  outcome.proven = ProvenGraph(&task, graph, ErrorBounds(total, split, task.tolerance));
  return outcome;
}

}  // namespace simplexnet
