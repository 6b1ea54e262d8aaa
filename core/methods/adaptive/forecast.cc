#include "core/methods/adaptive/forecast.h"

#include <algorithm>

namespace simplexnet {
namespace {

// Measured, so that a skipped generation seldom holds a simplex that would have fitted: the share
// of the forms' width by which a part's load may be overrated, and the margin on top of that.
constexpr double kVaguenessShare = 0.2, kSureLoad = 1.05;
constexpr double kRestWeight =
    4;  // Halving may leave the rest as it is, while edges shrink by this.

}  // namespace

Forecast::Forecast(const Budget& budget, int inputs)
    : budget_(budget),
      n_(inputs),
      m_(budget.allowance().outputs()),
      size_(m_ * (n_ + 1) * (n_ + 1)),
      errors_(kMost * size_) {}

double Forecast::Read(std::span<const SimplexForm> forms, std::span<const double> limits) {
  forms_ = forms;
  limits_ = limits;
  for (int k = 0; k < m_; ++k) {
    double* const errors = Errors(0) + k * (n_ + 1) * (n_ + 1);
    for (int j = 1; j <= n_; ++j) {
      for (int i = 0; i < j; ++i) {
        const Interval edge = forms[k].edges[EdgeIndex(i, j)];
        errors[i * (n_ + 1) + j] = errors[j * (n_ + 1) + i] = (edge.lo + edge.hi) / 8;
      }
    }
  }
  return Load(0) + budget_.Load([&](int k) { return forms[k].rest; }, limits);
}

int Forecast::Bisections(int tag) {
  if (budget_.allowance().relative()) return 1;  // The limit may be far larger on a half.
  // The width of the forms tells how far the curvature may vary across the simplex.
  const double vagueness = budget_.Load(
      [&](int k) {
        double widest = 0;
        for (const Interval edge : std::span(forms_[k].edges).first(EdgeCount(n_))) {
          widest = std::max(widest, edge.hi - edge.lo);
        }
        return Interval{0, widest / 4 + kRestWeight * (forms_[k].rest.hi - forms_[k].rest.lo)};
      },
      limits_);
  const double trust = 1 - kVaguenessShare * vagueness / Load(0);
  hopeless_ = kSureLoad / trust;
  return trust > 0 ? Count(1, tag) : 1;
}

double Forecast::Load(int depth) {
  const int entries = (n_ + 1) * (n_ + 1);
  return budget_.Load(
      [&](int k) {
        Interval range = {0, 0};
        for (const double error : std::span(Errors(depth) + k * entries, entries)) {
          range = Hull(range, Interval::Point(error));
        }
        return range;
      },
      limits_);
}

int Forecast::Count(int depth, int tag) {
  if (depth == kMost) return depth;
  int least = kMost;
  for (const int shift : {0, 1}) {  // The halves, with their vertices in Bisection's order.
    const int row = n_ + 1;
    for (int k = 0; k < m_; ++k) {
      const double* const whole = Errors(depth - 1) + k * row * row;
      double* const half = Errors(depth) + k * row * row;
      for (int j = 0; j <= n_; ++j) {
        if (j == tag) continue;
        const double* const from = whole + (j < tag ? j + shift : j) * row;
        for (int i = 0; i <= n_; ++i) half[j * row + i] = from[i < tag ? i + shift : i];
        // Apollonius' theorem gives the median to the new vertex.
        half[j * row + tag] = half[tag * row + j] = (from[0] + from[tag]) / 2 - whole[tag] / 4;
      }
      half[tag * row + tag] = 0;
    }
    if (!(Load(depth) > hopeless_)) return depth;
    least = std::min(least, Count(depth + 1, tag == 1 ? n_ : tag - 1));
  }
  return least;
}

}  // namespace simplexnet
