#include "core/enclosure/sampler.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/enclosure/restriction.h"
#include "core/enclosure/sample_block.h"
#include "core/numeric/float_environment.h"
#include "core/status_macros.h"

namespace simplexnet {

struct Sampler::State {
  explicit State(std::shared_ptr<const Formula> shared)
      : formula(std::move(shared)), block(formula->tape()) {
    if (formula->tape().restriction) restricted.emplace(formula->tape().restriction);
  }

  // Copies out one point of the block. False if an output is NaN.
  bool Read(int point, double* values, double* gradients) {
    const Tape& tape = formula->tape();
    bool defined = true;
    for (const int node : tape.outputs) {
      const double value = *values++ = block.at(node, -1, point);
      defined &= !std::isnan(value);
      for (int axis = 0; gradients != nullptr && axis < tape.inputs; ++axis) {
        *gradients++ = std::isnan(value) ? value : block.at(node, axis, point);
      }
    }
    return defined;
  }

  // Whether a point that gave NaN passed an edge only by rounding, or has a limit. Fills `ranges`.
  bool CountsAsDefined(const double* point) {
    std::vector<Interval> box(formula->inputs());
    ranges.resize(formula->outputs());
    for (int axis = 0; axis < formula->inputs(); ++axis) {
      if (!std::isfinite(point[axis])) return false;
      box[axis] = Interval::Point(point[axis]);
    }
    if (!encloser) encloser.emplace(*formula);
    return encloser->Values(box, ranges).defined();
  }

  std::shared_ptr<const Formula> formula;
  sampling::Block block;
  std::optional<Encloser> encloser;
  std::vector<Interval> ranges;
  std::vector<size_t> undefined;
  std::optional<RestrictedSampler> restricted;  // If there is one, it does all the work.
};

Sampler::Sampler(const Formula& formula)
    : state_(std::make_unique<State>(std::make_shared<const Formula>(formula))) {}

Sampler::Sampler(const Sampler& other) : state_(std::make_unique<State>(other.state_->formula)) {}

Sampler::~Sampler() = default;

void Sampler::Sample(std::span<const double> points, std::span<double> values,
                     std::span<double> gradients) {
  State& state = *state_;
  if (state.restricted) return state.restricted->Sample(points, values, gradients);
  const size_t n = state.formula->inputs();
  const size_t m = state.formula->outputs();
  const size_t count = n == 0 ? values.size() / m : points.size() / n;
  const bool slopes = !gradients.empty();
  const auto read = [&](int point, size_t row) {
    return state.Read(point, &values[row * m], slopes ? &gradients[row * m * n] : nullptr);
  };
  state.undefined.clear();
  for (size_t start = 0; start < count; start += state.block.capacity()) {
    const int size = static_cast<int>(std::min<size_t>(state.block.capacity(), count - start));
    state.block.Run(points.data() + start * n, size, slopes, false);
    for (int point = 0; point < size; ++point) {
      if (!read(point, start + point)) state.undefined.push_back(start + point);
    }
  }
  for (const size_t row : state.undefined) {
    if (!state.CountsAsDefined(points.data() + row * n)) continue;
    state.block.Run(points.data() + row * n, 1, slopes, true);
    if (read(0, row)) continue;
    for (size_t k = 0; k < m; ++k) {
      if (!std::isnan(values[row * m + k]) || !state.ranges[k].finite()) continue;
      values[row * m + k] = state.ranges[k].mid();
      if (slopes) std::ranges::fill(gradients.subspan((row * m + k) * n, n), 0);
    }
  }
}

absl::StatusOr<double> EvaluateConstant(std::string_view text) {
  const FloatEnvironment environment;
  SN_ASSIGN_OR_RETURN(const Formula formula, Formula::Parse(text, {}));
  if (formula.outputs() != 1) return absl::InvalidArgumentError("expected one number, not a list");
  double value = 0;
  Sampler(formula).Sample({}, {&value, 1});
  if (std::isnan(value)) return absl::InvalidArgumentError("its value is undefined");
  if (std::isinf(value)) return absl::InvalidArgumentError("its value overflows float64");
  return value;
}

}  // namespace simplexnet
