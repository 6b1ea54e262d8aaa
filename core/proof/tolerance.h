#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/numeric/interval.h"

namespace simplexnet {

enum class Side { kBoth, kBelow, kAbove };  // kBelow: the network is never above the function.

// With one absolute tolerance, ||f(x) - N(x)|| <= absolute + relative * ||f(x)|| in the Euclidean
// norm. With one per output, the same holds for each output alone.
struct Tolerance {
  std::vector<double> absolute;
  double relative = 0;
  Side side = Side::kBoth;

  bool operator==(const Tolerance&) const = default;
};

// A certificate does not say how much of a relative tolerance is unused at each point. So every
// proof leaves this share of one free, and a file's rounding may take it.
inline constexpr double kSpareShare = 0x1p-20;

// What a proof must meet.
Tolerance LessSpare(Tolerance tolerance);

// What a tolerance allows. Outputs fall into groups that each have one limit on the Euclidean norm
// of their error: a single group, or one per output. Errors are f - N. Spans of `limits` have one
// entry per group, and the others one per output.
class Allowance {
 public:
  Allowance(Tolerance tolerance, int outputs)
      : tolerance_(std::move(tolerance)),
        group_size_(tolerance_.absolute.size() == 1 ? outputs : 1) {}

  int groups() const { return static_cast<int>(tolerance_.absolute.size()); }
  int group_size() const { return group_size_; }
  int outputs() const { return groups() * group_size_; }
  bool relative() const { return tolerance_.relative > 0; }
  Side side() const { return tolerance_.side; }

  // Limits that hold wherever f lies in `values`, rounded down.
  void Limits(std::span<const Interval> values, std::span<double> limits) const;

  // The largest Euclidean norm of a group's part of `errors`, rounded up.
  double Norm(std::span<const Interval> errors, int group) const;

  // The proof's test: whether all errors in these intervals are allowed, side included.
  bool Admits(std::span<const Interval> errors, std::span<const double> limits) const;

  // The largest share of a limit that errors of magnitude size(k) take. It guides the search, and
  // proves nothing.
  template <typename Size>
  double Load(const Size& size, std::span<const double> limits) const {
    double most = 0;
    for (int g = 0, k = 0; g < groups(); ++g) {
      double sum = 0;
      for (int i = 0; i < group_size_; ++i, ++k) {
        const double magnitude = size(k);
        const double share = magnitude <= 0 ? 0 : magnitude / limits[g];
        sum += share * share;
      }
      most = std::isnan(sum) ? std::numeric_limits<double>::infinity() : std::max(most, sum);
    }
    return std::sqrt(most);
  }

 private:
  Tolerance tolerance_;
  int group_size_;
};

}  // namespace simplexnet
