#include "core/proof/exports/wiring_bound.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/proof/exports/disturbance.h"
#include "core/proof/exports/ranges.h"
#include "core/proof/exports/shares.h"
#include "core/proof/split.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

// Above this, a relative error is too large for the first-order steps below, and for any use.
constexpr double kLargestRelative = 0x1p-10;
// Covers 1 / (1 - kLargestRelative), and the roundings in sums of numbers that are not negative.
constexpr double kOutward = 1 + 0x1p-9;

// A value v of the exact network is off in the file by at most `most`, and by at most
// relative * |v| + absolute.
struct Error {
  double most = 0, relative = 0, absolute = 0;

  static Error Uniform(double most) { return {most, 0, most}; }

  void Add(double more) {
    most += more;
    absolute += more;
  }
};

// The largest term is at most |sum| + the others, so its relative error passes to the sum.
Error ErrorOf(const Affine& affine, std::span<const Interval> ranges, std::span<const Error> errors,
              Arithmetic arithmetic) {
  const double gamma = arithmetic.Gamma(static_cast<int>(affine.terms.size()) + 2);
  const double tiny = arithmetic.underflow();
  const auto size_of = [&](const Affine::Term& term) {
    return std::abs(term.weight) * ranges[term.value].magnitude();
  };
  const auto largest = std::ranges::max_element(affine.terms, {}, size_of);
  double others = std::abs(affine.bias);
  Error rest = Error::Uniform(gamma * others + 2 * tiny), lead;
  for (auto term = affine.terms.begin(); term != affine.terms.end(); ++term) {
    const double weight = std::abs(term->weight), gain = (1 + gamma) * weight;
    const Error& error = errors[term->value];
    const double reach = ranges[term->value].magnitude() + error.most;
    if (!std::isfinite(arithmetic.RoundUp(std::max(weight, reach)))) {
      return Error::Uniform(kUnbounded);
    }
    // The weight, the value, their product and the sum may each be flushed to 0.
    rest.Add((weight < tiny ? weight * reach : 0) + (gain + 2) * tiny);
    const double most = gain * error.most + gamma * size_of(*term);
    if (term == largest) {
      lead = {most, (1 + gamma) * error.relative + gamma, gain * error.absolute};
    } else {
      rest.Add(most);
      others += size_of(*term);
    }
  }
  const double most = kOutward * (lead.most + rest.most);
  const double size = others + (affine.terms.empty() ? 0 : size_of(*largest)) + most;
  if (!(gamma < kLargestRelative / 2) || !std::isfinite(arithmetic.RoundUp(kOutward * size))) {
    return Error::Uniform(kUnbounded);
  }
  return {most, kOutward * lead.relative,
          kOutward * (lead.absolute + lead.relative * others + rest.most)};
}

// How far a unit's exact value moves when its arguments are off. A clamp brings two points no
// farther apart, and the bound on their distance then holds with the clamped value for |v|.
absl::StatusOr<ForwardBounds> BoundMove(const Promise& network, size_t unit,
                                        const Tolerance& tolerance, Arithmetic arithmetic,
                                        std::span<const Error> arguments,
                                        const Interrupt& interrupt) {
  const Graph graph{.units = {network.graph.units[unit]}};
  const Space box = network.graph.wiring->feeds[unit].box;
  const Certificate none;
  const std::optional<Space> no_target;
  return BoundForwardError(
      {graph, none, box, no_target, tolerance}, arithmetic, interrupt,
      [&](const Frame& frame, Miss& miss) {
        miss.value[0] = 0;
        for (size_t a = 0; a < arguments.size(); ++a) {
          const auto& [most, relative, absolute] = arguments[a];
          const double local = kOutward * (relative * frame.magnitude()[a] + absolute);
          miss.reach[a] = relative < kLargestRelative ? std::min(most, local) : most;
        }
      });
}

// `inputs` starts with their errors.
Disturbance DisturbanceOf(const Graph& graph, const WiredFile& file,
                          std::span<const Error> inputs) {
  Disturbance result;
  std::vector<Interval> ranges = ValueRanges(graph);
  const size_t n = graph.inputs();
  for (size_t v = 0; v < ranges.size(); ++v) {
    const double move =
        result.values.emplace_back(v < n ? inputs[v].most : file.units[v - n].rounding[0]);
    ranges[v] += {-move, move};
  }
  const std::vector<Error> none(ranges.size());
  const auto rounding = [&](const Affine& affine, double more) {
    return AddUp(ErrorOf(affine, ranges, none, file.arithmetic).most, more);
  };
  for (size_t i = 0; i < graph.units.size(); ++i) {
    PerAxis& moves =
        result.arguments.emplace_back(file.arguments.empty() ? PerAxis{} : file.arguments[i]);
    for (size_t a = 0; const Affine& affine : graph.wiring->feeds[i].arguments) {
      moves[a] = rounding(affine, moves[a]);
      ++a;
    }
  }
  for (int j = 0; j < graph.outputs(); ++j) {
    result.outputs.push_back(
        rounding(graph.wiring->outputs[j], file.outputs.empty() ? 0 : file.outputs[j]));
  }
  return result;
}

// absolute + relative * size, rounded down. It is never -0, by which a share would be negative.
double Allowed(double absolute, double relative, double size) {
  return std::abs(AddDown(absolute, MulDown(relative, size)));
}

// absolute + relative |N_j| is nowhere below this.
double LeastAllowed(const Promise& network, int output, std::span<const Interval> values) {
  const Interval range = RangeOf(network.graph.wiring->outputs[output], values);
  return Allowed(AbsoluteOf(network.tolerance, output), network.tolerance.relative,
                 range.mignitude());
}

}  // namespace

// relative |f| >= relative / 2 * (least + |f|)
absl::StatusOr<Tolerance> WithLeastSize(const Task& task, const Interrupt& interrupt) {
  Task two_sided = task;  // Its goals are the function's own outputs.
  two_sided.tolerance.side = Side::kBoth;
  SN_ASSIGN_OR_RETURN(const Split split, Split::Make(two_sided, interrupt));
  Tolerance tolerance = task.tolerance;
  tolerance.relative = DivDown(tolerance.relative, 2);
  for (size_t g = 0; g < tolerance.absolute.size(); ++g) {
    const double least = split.goals()[g].yardstick.floor;
    tolerance.absolute[g] = Allowed(tolerance.absolute[g], tolerance.relative, least);
  }
  return tolerance;
}

// Any absolute part would be sound. This one is what the outputs ask of the unit.
Tolerance UnitTolerance(const Promise& network, size_t unit) {
  if (network.tolerance.relative == 0) return {.absolute = {1}};
  const Graph& graph = network.graph;
  const std::vector<Interval> ranges = ValueRanges(graph);
  double absolute = std::numeric_limits<double>::max();
  for (int j = 0; j < graph.outputs(); ++j) {
    for (const auto& [value, weight] : graph.wiring->outputs[j].terms) {
      if (value != graph.inputs() + static_cast<int>(unit)) continue;
      absolute = std::min(absolute, LeastAllowed(network, j, ranges) / std::abs(weight));
    }
  }
  // A unit that no output takes has no use for a relative bound.
  if (!std::isnormal(2 * absolute)) return {.absolute = {1}};
  return {.absolute = {absolute}, .relative = network.tolerance.relative};
}

absl::StatusOr<ForwardBounds> BoundWiredError(const Promise& network, const WiredFile& file,
                                              const Interrupt& interrupt) {
  const Graph& graph = network.graph;
  const Arithmetic arithmetic = file.arithmetic;
  const std::vector<Interval> ranges = ValueRanges(graph);
  std::vector<Error> errors;
  for (int a = 0; a < graph.inputs(); ++a) {
    // Rounding to a float, and clamping to a float inside the box, move an input to a neighbour.
    const double relative = arithmetic.single ? arithmetic.Gamma(2) : 0;
    errors.push_back({relative * ranges[a].magnitude(), relative, 0});
    errors.back().Add(arithmetic.underflow() + (file.inputs.empty() ? 0 : file.inputs[a]));
  }

  for (size_t i = 0; i < graph.units.size(); ++i) {
    std::vector<Error> arguments;
    for (const Affine& affine : graph.wiring->feeds[i].arguments) {
      const double more = file.arguments.empty() ? 0 : file.arguments[i][arguments.size()];
      arguments.push_back(ErrorOf(affine, ranges, errors, arithmetic));
      arguments.back().Add(more);
    }
    const Tolerance tolerance = UnitTolerance(network, i);
    SN_ASSIGN_OR_RETURN(const ForwardBounds move,
                        BoundMove(network, i, tolerance, arithmetic, arguments, interrupt));
    const ForwardBounds& own = file.units[i];
    Error error = Error::Uniform(AddUp(own.rounding[0], move.rounding[0]));
    if (tolerance.relative > 0) {
      // The file's own share is of the tolerance at the moved value.
      const double moved = move.relative_rounding[0];
      const double share =
          kOutward * (moved + own.relative_rounding[0] * (1 + tolerance.relative * moved));
      error.relative = share * tolerance.relative;
      error.absolute = share * tolerance.absolute[0];
    }
    errors.push_back(error);
  }

  // The errors above grow with their values, which suits a root at 0 and a relative tolerance.
  // These are the same everywhere, but know the slopes that follow them. Either can be far the
  // smaller.
  std::vector<double> most = Propagate(graph, DisturbanceOf(graph, file, errors), interrupt),
                      shares;
  SN_RETURN_IF_ERROR(Poll(interrupt));
  for (int j = 0; j < graph.outputs(); ++j) {
    Error error = ErrorOf(graph.wiring->outputs[j], ranges, errors, arithmetic);
    error.Add(file.outputs.empty() ? 0 : file.outputs[j]);
    most[j] = std::min(most[j], error.most);
    if (const double relative = network.tolerance.relative; relative > 0) {
      // The tolerance is at least (absolute + relative |N|) / (1 + relative).
      double share = 0;
      Raise(share, error.absolute / LeastAllowed(network, j, ranges) + error.relative / relative);
      shares.push_back(kOutward * (1 + relative) * share);
    }
  }
  return BoundUniformError(network, arithmetic, most, shares);
}

}  // namespace simplexnet::exports
