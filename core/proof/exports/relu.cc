#include "core/proof/exports/relu.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "core/mesh/region.h"
#include "core/proof/exports/disturbance.h"
#include "core/proof/exports/ranges.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

// These take about ten seconds to make, and most of a gigabyte as a file.
constexpr int64_t kMaxNeurons = 2'000'000;

// Layers are dense, so a file grows with the square of their width. A mesh is taken in batches of
// simplices, one layer after another, to stay near this many weights.
constexpr int64_t kWeightsOfMesh = 1 << 23;
constexpr int64_t kSmallestBatch = 8;
// For the same reason, a layered graph with more simplices passes each argument through one neuron.
constexpr int64_t kMostWideSimplices = 2048;

// An argument that may leave its range by this share of it gets an error, not a neuron.
constexpr double kNegligibleOvershoot = 0x1p-44;

constexpr size_t kKnotsPerPoll = 256;  // Milliseconds of work.

// Those that are made after an interrupt are of no use.
using Signals = std::vector<Signal>;

int64_t NeuronsPerSimplex(const PiecewiseLinear& map) {
  return map.mesh.dimension == 1 ? 1 : map.mesh.dimension + 1 + 2 * map.outputs;
}

Interval ValueAt(const PiecewiseLinear& map, VertexId v, int output) {
  return Interval::Point(map.values[size_t{v} * map.outputs + output]);
}

Signal Minus(Signal signal, double number) {
  return Difference(std::move(signal), Signal::Constant(Interval::Point(number)));
}

Signal Negated(const Signal& signal) { return Difference({}, signal); }

// A unit of one input, with its argument clamped. Piece i ends at knot i, and the pieces before the
// first knot and after the last are flat. The map is that of its flattest piece, plus
// (change of slope) * relu(distance) for each knot, with distances growing away from that piece. So
// the steep end of a root adds no large terms that cancel. All outputs share the neurons.
Signals OfKnots(const PiecewiseLinear& map, const Signal& t, PerceptronBuilder& builder,
                const Interrupt& interrupt) {
  const auto place = [&](VertexId v) { return map.mesh.vertices[v]; };
  std::vector<VertexId> knots = map.mesh.simplices;
  std::ranges::sort(knots, {}, place);
  knots.erase(std::ranges::unique(knots, {}, place).begin(), knots.end());
  const auto slope = [&](size_t piece, int j) {
    if (piece == 0 || piece == knots.size()) return Interval::Point(0);
    const VertexId from = knots[piece - 1], to = knots[piece];
    return (ValueAt(map, to, j) - ValueAt(map, from, j)) /
           (Interval::Point(place(to)) - place(from));
  };

  const size_t first = std::ranges::upper_bound(knots, t.range.lo, {}, place) - knots.begin();
  const size_t last = std::max<size_t>(
      first, std::ranges::lower_bound(knots, t.range.hi, {}, place) - knots.begin());
  size_t flattest = first;
  double least = kUnbounded;
  for (size_t piece = first; piece <= last; ++piece) {
    double steepness = 0;
    for (int j = 0; j < map.outputs; ++j) Raise(steepness, slope(piece, j).magnitude());
    if (steepness < least) least = steepness, flattest = piece;
  }

  const VertexId anchor = knots[std::max<size_t>(flattest, 1) - 1];
  Signals outputs;
  for (int j = 0; j < map.outputs; ++j) {
    outputs.push_back(Signal::Constant(ValueAt(map, anchor, j)));
    outputs[j].Add(slope(flattest, j), Minus(t, place(anchor)));
  }
  for (size_t i = first; i < last; ++i) {
    if (i % kKnotsPerPoll == 0 && !Poll(interrupt).ok()) break;
    std::optional<Signal> distance;
    for (int j = 0; j < map.outputs; ++j) {
      const Interval change = slope(i + 1, j) - slope(i, j);
      if (change == Interval::Point(0)) continue;
      if (!distance) {
        const Signal past = Minus(t, place(knots[i]));
        distance = builder.Relu(i < flattest ? Negated(past) : past);
      }
      outputs[j].Add(change, *distance);
    }
  }
  return outputs;
}

// A unit of several inputs, whose arguments are in its box. With A_s the affine map of simplex s,
// and d_s the sum of the negative parts of its barycentric coordinates, N = max_s (A_s - K_s d_s).
// In s that term is N. Any other x is p + d_s (p - q) for some p and q in s, so along the way from
// p to x, A_s - N grows by at most d_s * sum_a (difference of slopes along a) * (extent of s along
// a). That sum is K_s.
class Maximum {
 public:
  Maximum(const PiecewiseLinear& map, PerceptronBuilder& builder)
      : map_(map), n_(map.mesh.dimension), box_(BoundsOf(map.mesh)), builder_(builder) {
    for (size_t s = 0; s < map.mesh.simplex_count(); ++s) {
      const Frame frame(map.mesh, s);
      for (int i = 0; i < map.outputs * n_; ++i) {
        const Interval slope = Slope(frame, i / n_, i % n_);
        if (s == 0) slopes_.push_back(slope);
        slopes_[i] = Hull(slopes_[i], slope);
      }
    }
  }

  Signals Of(Signals arguments, const Interrupt& interrupt) {
    const auto count = static_cast<int64_t>(map_.mesh.simplex_count());
    const int64_t width = NeuronsPerSimplex(map_);
    const int64_t batch = std::max(kSmallestBatch, kWeightsOfMesh / (count * width * width));
    int layer = 0;
    for (const Signal& argument : arguments) layer = std::max(layer, argument.layer());
    for (Signal& argument : arguments) argument = builder_.Gather(argument, layer);

    Signals outputs(map_.outputs);
    for (int64_t start = 0; start < count && Poll(interrupt).ok(); start += batch) {
      Signals next;
      for (const Signal& argument : arguments) next.push_back(builder_.Pass(argument));
      std::vector<Signals> terms(map_.outputs);
      for (int64_t s = start; s < std::min(count, start + batch); ++s) {
        AddTerms(Frame(map_.mesh, s), arguments, next, terms);
      }
      for (int j = 0; j < map_.outputs; ++j) {
        const Signal largest = Largest(std::move(terms[j]));
        outputs[j] = start == 0 ? largest : builder_.Max(outputs[j], largest);
      }
      arguments = std::move(next);
    }
    return outputs;
  }

 private:
  Interval Slope(const Frame& frame, int output, int axis) const {
    const double slope = frame.Slope(map_, output, axis);
    // Doubled, for the rounding of this difference.
    const double radius = 2 * (frame.SlopeBound(map_, output, axis) - std::abs(slope));
    return std::isfinite(radius) ? slope + Interval{-radius, radius} : Interval::Whole();
  }

  Signal Coordinate(const Frame& frame, int i, const Signals& x) const {
    Signal coordinate = Signal::Constant(Interval::Point(i == 0));
    double norm = 1;  // Bounds ||l||_1 on the box.
    for (int a = 0; a < n_; ++a) {
      coordinate.Add(frame.gradient(i)[a], Minus(x[a], frame.vertex(0)[a]));
      norm = AddUp(norm, MulUp(frame.Steepness(a), AddUp(box_.upper[a], -box_.lower[a])));
    }
    const double misfit = MulUp(frame.residual(), norm);
    coordinate.range += {-misfit, misfit};
    coordinate.error = AddUp(coordinate.error, misfit);
    return coordinate;
  }

  // relu(-l_i). Facets in one plane of a grid share a neuron, and those on the boundary need none.
  Signal NegativePart(const Frame& frame, int i, const Signals& x) {
    for (int a = 0; a < n_; ++a) {
      const double level = frame.vertex(i == 0 ? 1 : 0)[a];
      int on_level = 0;
      for (int c = 0; c <= n_; ++c) on_level += c != i && frame.vertex(c)[a] == level;
      if (on_level < n_) continue;
      const Interval height = Interval::Point(frame.vertex(i)[a]) - level;
      const Signal above = Minus(x[a], level);
      return Signal().Add(1 / Abs(height), builder_.Relu(height.lo > 0 ? Negated(above) : above));
    }
    return builder_.Relu(Negated(Coordinate(frame, i, x)));
  }

  // `next` holds the arguments one layer later.
  void AddTerms(const Frame& frame, const Signals& x, const Signals& next,
                std::vector<Signals>& terms) {
    Signal distance;
    Signals coordinates(n_ + 1);
    for (int i = 0; i <= n_; ++i) {
      distance.Add(1, NegativePart(frame, i, x));
      if (i > 0) coordinates[i] = Coordinate(frame, i, next);
    }
    for (int j = 0; j < map_.outputs; ++j) {
      const Interval base = ValueAt(map_, frame.id(0), j);
      Signal term = Signal::Constant(base);
      for (int i = 1; i <= n_; ++i) term.Add(ValueAt(map_, frame.id(i), j) - base, coordinates[i]);
      double penalty = 0;
      for (int a = 0; a < n_; ++a) {
        const double difference = (slopes_[j * n_ + a] - Slope(frame, j, a)).magnitude();
        penalty = AddUp(penalty, MulUp(difference, NextUp(frame.extent()[a])));
      }
      terms[j].push_back(std::move(term.Add(-penalty, distance)));
    }
  }

  Signal Largest(Signals terms) {
    while (terms.size() > 1) {
      Signals winners;
      for (size_t i = 0; i < terms.size(); i += 2) {
        winners.push_back(i + 1 < terms.size() ? builder_.Max(terms[i], terms[i + 1]) : terms[i]);
      }
      terms = std::move(winners);
    }
    return terms[0];
  }

  const PiecewiseLinear& map_;
  int n_;
  Box box_;
  PerceptronBuilder& builder_;
  std::vector<Interval> slopes_;  // [outputs, n], over the mesh.
};

Signal Clamped(const Signal& t, Interval side, PerceptronBuilder& builder) {
  Signal clamped = t;
  clamped.Add(1, builder.Relu(Negated(Minus(t, side.lo))));
  clamped.Add(-1, builder.Relu(Minus(t, side.hi)));
  clamped.range = Clamp(t.range, side);
  return clamped;
}

Signals OfUnit(const PiecewiseLinear& map, Signals arguments, PerceptronBuilder& builder,
               const Interrupt& interrupt) {
  const Box box = BoundsOf(map.mesh);
  for (int a = 0; a < box.dimension(); ++a) {
    Signal& t = arguments[a];
    const Interval side = {box.lower[a], box.upper[a]};
    const double slack = kNegligibleOvershoot * side.width();
    const Interval kept = {side.lo - t.range.lo <= slack ? side.lo : -kUnbounded,
                           t.range.hi - side.hi <= slack ? side.hi : kUnbounded};
    t.error = AddUp(t.error, Overshoot(t.range, kept));
    t.range = Clamp(t.range, kept);
    t = builder.Gather(t, t.layer());
    if (box.dimension() > 1) t = Clamped(t, side, builder);
  }
  Signals outputs = box.dimension() == 1
                        ? OfKnots(map, arguments[0], builder, interrupt)
                        : Maximum(map, builder).Of(std::move(arguments), interrupt);
  for (int j = 0; j < map.outputs; ++j) outputs[j].range = OutputRange(map, j);
  return outputs;
}

Signal Apply(const Affine& affine, const Signals& values) {
  Signal sum = Signal::Constant(Interval::Point(affine.bias));
  for (const auto& [value, weight] : affine.terms) sum.Add(weight, values[value]);
  return sum;
}

PerceptronBuilder::Result Build(const Graph& graph, const Box& box, Arithmetic arithmetic,
                                bool inputs_apart, const Interrupt& interrupt) {
  PerceptronBuilder builder(box, arithmetic, inputs_apart);
  Signals values, outputs;
  for (int a = 0; a < box.dimension(); ++a) values.push_back(builder.Input(a));
  if (!graph.wiring) {
    outputs = OfUnit(graph.map(), values, builder, interrupt);
    return std::move(builder).Finish(outputs);
  }
  Disturbance disturbance{.values = std::vector<double>(values.size())};
  const bool narrow = graph.simplex_count() > kMostWideSimplices;
  for (size_t i = 0; i < graph.units.size(); ++i) {
    if (!Poll(interrupt).ok()) return {};
    Signals arguments;
    for (const Affine& affine : graph.wiring->feeds[i].arguments) {
      const Signal argument = Apply(affine, values);
      arguments.push_back(narrow && argument.layer() > 0 ? builder.Pass(argument) : argument);
    }
    Signal value =
        OfUnit(graph.units[i].evaluator->map(), std::move(arguments), builder, interrupt)[0];
    // From here on it stands for what the file has, and its error is the unit's disturbance.
    value.range += {-value.error, value.error};
    disturbance.values.push_back(std::exchange(value.error, 0));
    values.push_back(std::move(value));
  }
  for (const Affine& affine : graph.wiring->outputs) outputs.push_back(Apply(affine, values));
  PerceptronBuilder::Result result = std::move(builder).Finish(outputs);
  disturbance.outputs = result.errors;
  result.errors = Propagate(graph, disturbance, interrupt);
  return result;
}

}  // namespace

absl::StatusOr<ReluNetwork> AsRelu(const Promise& network, Arithmetic arithmetic,
                                   const Interrupt& interrupt) {
  const Graph& graph = network.graph;
  const Box* box = std::get_if<Box>(&network.domain);
  if (box == nullptr) {
    return absl::FailedPreconditionError(
        "a ReLU model needs a network on a box: build on one, or use the format onnx");
  }
  if (graph.output_map) {
    return absl::FailedPreconditionError(
        "a ReLU model is piecewise linear, and the map from this network's mesh to its target is "
        "not: build with no ball or homeomorphism as the target");
  }
  int64_t neurons = 0;
  for (const Unit& unit : graph.units) {
    neurons +=
        NeuronsPerSimplex(unit.evaluator->map()) * unit.evaluator->map().mesh.simplex_count();
  }
  if (neurons > kMaxNeurons) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the ReLU model would have about ", neurons, " neurons, and the most is ", kMaxNeurons,
        ": raise the tolerance", graph.wiring ? "" : ", or build with the method layered"));
  }
  PerceptronBuilder::Result best = Build(graph, *box, arithmetic, /*inputs_apart=*/true, interrupt);
  if (graph.wiring) {
    PerceptronBuilder::Result other =
        Build(graph, *box, arithmetic, /*inputs_apart=*/false, interrupt);
    if (other.perceptron.hidden_neurons() < best.perceptron.hidden_neurons()) {
      best = std::move(other);
    }
  }
  SN_RETURN_IF_ERROR(Poll(interrupt));
  const auto miss = [&](const Frame&, Miss& of_simplex) {
    of_simplex.reach = {};
    std::ranges::copy(best.errors, of_simplex.value.begin());
  };
  SN_ASSIGN_OR_RETURN(ForwardBounds bounds,
                      graph.wiring ? BoundUniformError(network, arithmetic, best.errors)
                                   : BoundForwardError(network, arithmetic, interrupt, miss));
  return ReluNetwork{std::move(best.perceptron), std::move(bounds)};
}

}  // namespace simplexnet::exports
