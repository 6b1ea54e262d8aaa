#include "core/methods/compact/lbfgs.h"

#include <algorithm>
#include <cmath>

namespace simplexnet::compact {
namespace {

// Armijo's condition: a step must gain this share of what the slope promises.
constexpr double kSufficientGain = 1e-4;
// A failed step shrinks at most to the first share, and to the second if it left the valid meshes.
constexpr double kLeastShrink = 0.1, kInvalidShrink = 0.4;
// The weight of the last step in the running mean of gains.
constexpr double kGainWeight = 0.25;

// Lengths are padded to a multiple of this, and sums run in this many lanes on every CPU.
constexpr int kLanes = 4;

double Dot(const Lbfgs::Vector& a, const Lbfgs::Vector& b) {
  double sums[kLanes] = {};
  for (size_t i = 0; i < a.size(); i += kLanes) {
#pragma GCC unroll 4
    for (int k = 0; k < kLanes; ++k) sums[k] += a[i + k] * b[i + k];
  }
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// out = a + scale b
void Combine(Lbfgs::Vector& out, const Lbfgs::Vector& a, double scale, const Lbfgs::Vector& b) {
  out.resize(a.size());
  for (size_t i = 0; i < a.size(); i += kLanes) {
    double sums[kLanes];
#pragma GCC unroll 4
    for (int k = 0; k < kLanes; ++k) sums[k] = a[i + k] + scale * b[i + k];
    std::copy_n(sums, kLanes, &out[i]);
  }
}

}  // namespace

void Lbfgs::FindDirection(int pairs, double scale) {
  const int oldest = std::max(pairs - kMemory, 0);
  direction_ = gradient_;
  for (int i = pairs - 1; i >= oldest; --i) {
    Pair& pair = pairs_[i % kMemory];
    pair.coefficient = Dot(pair.step, direction_) / pair.curvature;
    Combine(direction_, direction_, -pair.coefficient, pair.change);
  }
  for (double& d : direction_) d *= scale;
  for (int i = oldest; i < pairs; ++i) {
    const Pair& pair = pairs_[i % kMemory];
    Combine(direction_, direction_,
            pair.coefficient - Dot(pair.change, direction_) / pair.curvature, pair.step);
  }
}

void Lbfgs::Minimize(int size, const Options& options,
                     absl::FunctionRef<double(const Vector&)> value,
                     absl::FunctionRef<void(Vector&)> gradient) {
  x_.assign((size + kLanes - 1) / kLanes * kLanes, 0);
  gradient_ = next_gradient_ = x_;
  double best = value(x_);
  if (size == 0 || !std::isfinite(best)) return;
  gradient(gradient_);
  double scale = options.first_scale, recent_gain = 4 * options.least_gain;
  int pairs = 0, left = options.evaluations;
  while (left > 0 && recent_gain >= options.least_gain) {
    FindDirection(pairs, scale);
    const double descent = Dot(gradient_, direction_);
    if (!(descent > 0)) return;
    double longest = options.longest_step;
    for (const double d : direction_) longest = std::max(longest, std::abs(d));
    double length = options.longest_step / longest, reached = best;
    for (int tries = 0; tries < 6 && reached == best; ++tries, --left) {
      Combine(trial_, x_, -length, direction_);
      const double found = value(trial_), expected = length * descent;
      if (found < best - kSufficientGain * expected) reached = found;
      // The least point of the parabola through what is known.
      length *= std::isfinite(found)
                    ? std::max(kLeastShrink, 0.5 * expected / (found - best + expected))
                    : kInvalidShrink;
    }
    if (reached == best) {
      value(x_);
      if (pairs == 0) return;
      pairs = 0;
      recent_gain *= 0.5;
      continue;
    }
    recent_gain += kGainWeight * (best - reached - recent_gain);
    best = reached;
    gradient(next_gradient_);
    Combine(direction_, trial_, -1, x_);
    Combine(gradient_, next_gradient_, -1, gradient_);
    if (const double curvature = Dot(direction_, gradient_); curvature > 0) {
      scale = curvature / Dot(gradient_, gradient_);
      Pair& pair = pairs_[pairs++ % kMemory];
      pair.step = direction_;
      pair.change = gradient_;
      pair.curvature = curvature;
    }
    x_.swap(trial_);
    gradient_.swap(next_gradient_);
  }
}

}  // namespace simplexnet::compact
