#include "core/proof/exports/perceptron.h"

#include <algorithm>
#include <cmath>

namespace simplexnet::exports {
namespace {

constexpr Interval kZero = Interval::Point(0), kOne = Interval::Point(1);

// Keeps a scale and its inverse normal.
constexpr int kLargestExponent = 1000;

}  // namespace

int64_t Perceptron::hidden_neurons() const {
  int64_t count = 0;
  for (size_t layer = 1; layer < layers.size(); ++layer) count += columns(layer);
  return count;
}

Signal& Signal::Add(Interval weight, const Signal& other) {
  for (const auto& [neuron, factor] : other.weights) {
    const auto term = weights.try_emplace(neuron, kZero).first;
    term->second += weight * factor;
    if (term->second == kZero) weights.erase(term);
  }
  constant += weight * other.constant;
  range += weight * other.range;
  error = AddUp(error, MulUp(weight.magnitude(), other.error));
  return *this;
}

Signal Difference(Signal a, const Signal& b) { return std::move(a.Add(-1, b)); }

PerceptronBuilder::PerceptronBuilder(const Box& box, Arithmetic arithmetic, bool inputs_apart)
    : arithmetic_(arithmetic), inputs_apart_(inputs_apart), spans_(1) {
  for (int a = 0; a < box.dimension(); ++a) {
    spans_[0].push_back({box.lower[a], box.upper[a]});
    // An infinite input would spoil even the rows that give it no weight.
    overflows_ |= !std::isfinite(arithmetic.RoundUp(spans_[0][a].magnitude()));
  }
}

Signal PerceptronBuilder::Input(int axis) const {
  return {.weights = {{{0, axis}, kOne}}, .range = spans_[0][axis]};
}

Interval PerceptronBuilder::FormSpan(const Signal& form) const {
  Interval span = form.constant;
  for (const auto& [neuron, weight] : form.weights) {
    span += weight * spans_[neuron.layer][neuron.index];
  }
  return span;
}

Interval PerceptronBuilder::Span(const Signal& form) const {
  return Intersect(FormSpan(form), form.range + Interval{-form.error, form.error});
}

// A term rounds once as a product and once in each sum, and an input rounds as it enters. Terms
// with no weight are exact zeros, and add nothing.
PerceptronBuilder::Rounded PerceptronBuilder::Round(const Signal& form, double scale,
                                                    double cap) const {
  Rounded result;
  double size = 0;
  const auto store = [&](Interval number, double magnitude) {
    number = number * scale;
    double stored = arithmetic_.Round(number.mid());
    if (std::abs(stored) < arithmetic_.underflow()) stored = 0;
    const double misfit = MulUp((number - stored).magnitude(), magnitude);
    const double underflow = MulUp(std::abs(stored) + 2, arithmetic_.underflow());
    result.error = AddUp(result.error, AddUp(misfit, underflow));
    size = AddUp(size, MulUp(std::abs(stored), magnitude));
    return stored;
  };
  for (const auto& [neuron, weight] : form.weights) {
    const double stored =
        store(weight, std::min(cap, spans_[neuron.layer][neuron.index].magnitude()));
    if (stored != 0) result.row.weights.emplace_back(neuron.index, stored);
    cap = kUnbounded;
  }
  result.row.bias = store(form.constant, 1);
  const int roundings = static_cast<int>(result.row.weights.size()) + 1 + (form.layer() == 0);
  const double gamma = arithmetic_.Gamma(roundings);
  // Gamma holds only while it is far below 1.
  constexpr double kLargestGamma = 0x1p-11;
  const bool bounded = gamma < kLargestGamma && std::isfinite(arithmetic_.RoundUp(2 * size));
  result.error = bounded ? AddUp(result.error, MulUp(gamma, size)) : kUnbounded;
  return result;
}

// The neuron is scaled by a power of 2 to vary by about 1, which suits solvers' tolerances.
Signal PerceptronBuilder::Rectify(const Signal& form, double top) {
  if (top <= 0) return {};
  if (form.weights.empty()) return {.constant = simplexnet::Max(form.constant, kZero)};
  const double width = FormSpan(form).width();
  const int exponent = std::clamp(std::ilogb(width), -kLargestExponent, kLargestExponent);
  const double scale = width > 0 ? std::ldexp(1, -exponent) : 1;
  auto [row, error] = Round(form, scale);
  top = MulUp(top, scale);
  // With one term, the neuron is exactly 0 where w h + b < -error. Elsewhere |w h| <= |b| + top +
  // error, which gives a smaller error in turn.
  for (double last = kUnbounded; form.weights.size() == 1 && error < last / 2;) {
    last = error;
    const double most = AddUp((form.constant * scale).magnitude(), AddUp(top, error));
    const double weight = (form.weights.begin()->second * scale).mignitude();
    if (weight > 0) error = Round(form, scale, DivUp(most, weight)).error;
  }
  overflows_ |= !std::isfinite(error);

  const int layer = form.layer() + 1;
  if (layer == std::ssize(spans_)) {
    spans_.emplace_back();
    rows_.emplace_back();
  }
  std::vector<Interval>& spans = spans_[layer];
  const auto [entry, is_new] = rows_[layer - 1].try_emplace(std::move(row), spans.size());
  if (is_new) spans.push_back({0, AddUp(top, error)});
  return {.weights = {{{layer, entry->second}, Interval::Point(1 / scale)}},
          .error = DivUp(error, scale)};
}

Signal PerceptronBuilder::Carry(Signal form, Interval span) {
  if (form.weights.empty()) return {.constant = form.constant};
  overflows_ |= !span.finite();
  form.constant = form.constant - span.lo;
  Signal carried = Rectify(form, span.width());
  carried.constant = carried.constant + span.lo;
  return carried;
}

// Each sum is brought to a largest weight of 1 and a positive first one, so that its multiples pass
// through the same neuron.
Signal PerceptronBuilder::Gather(Signal signal, int layer) {
  auto& weights = signal.weights;
  while (!weights.empty() && weights.begin()->first.layer < layer) {
    const auto [first, first_weight] = *weights.begin();
    const auto end = first.layer == 0 && inputs_apart_ ? std::next(weights.begin())
                                                       : weights.lower_bound({first.layer + 1, 0});
    Signal sum{.weights = {weights.begin(), end}};
    weights.erase(weights.begin(), end);
    Interval factor = first_weight;
    if (sum.weights.size() == 1) {
      sum.weights[first] = kOne;
    } else {
      double largest = 0;
      for (const auto& [neuron, weight] : sum.weights) Raise(largest, weight.magnitude());
      factor = Interval::Point(std::copysign(largest, first_weight.mid()));
      for (auto& [neuron, weight] : sum.weights) weight = weight / factor;
    }
    signal.Add(factor, Carry(sum, FormSpan(sum)));
  }
  return signal;
}

Signal PerceptronBuilder::Pass(const Signal& signal) {
  const Signal form = Gather(signal, signal.layer());
  Signal result = Carry(form, Span(form));
  result.range = form.range;
  result.error = AddUp(result.error, form.error);
  return result;
}

Signal PerceptronBuilder::Relu(const Signal& signal) {
  if (signal.range.hi <= 0) return {};
  const Signal form = Gather(signal, signal.layer());
  Signal result = Rectify(form, Span(form).hi);
  result.range = simplexnet::Max(form.range, kZero);
  result.error = AddUp(result.error, form.error);
  return result;
}

// max(a, b) = b + relu(a - b), and it moves by no more than the larger of its arguments' moves.
Signal PerceptronBuilder::Max(const Signal& a, const Signal& b) {
  const int layer = std::max(a.layer(), b.layer());
  const Signal left = Gather(a, layer), right = Gather(b, layer);
  const Signal lead = Difference(left, right);
  Signal result = Carry(right, Span(right));
  result.Add(1, Rectify(lead, Intersect(FormSpan(lead), Span(left) - Span(right)).hi));
  result.range = simplexnet::Max(a.range, b.range);
  result.error = AddUp(result.error, std::max(left.error, right.error));
  return result;
}

PerceptronBuilder::Result PerceptronBuilder::Finish(std::span<const Signal> outputs) && {
  int depth = 0;
  for (const Signal& output : outputs) depth = std::max(depth, output.layer());
  Result result{{.inputs = static_cast<int>(spans_[0].size())}};
  std::vector<Perceptron::Row> last;
  for (const Signal& output : outputs) {
    const Signal form = Gather(output, depth);
    auto [row, error] = Round(form, 1);
    last.push_back(std::move(row));
    result.errors.push_back(AddUp(error, form.error));
  }
  if (overflows_) std::ranges::fill(result.errors, kUnbounded);
  for (int layer = 0; layer < depth; ++layer) {
    auto& rows = result.perceptron.layers.emplace_back(rows_[layer].size());
    while (!rows_[layer].empty()) {
      auto entry = rows_[layer].extract(rows_[layer].begin());
      rows[entry.mapped()] = std::move(entry.key());
    }
  }
  result.perceptron.layers.push_back(std::move(last));
  return result;
}

}  // namespace simplexnet::exports
