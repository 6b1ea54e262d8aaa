#include "tests/core/enclosure/soundness.h"

#include <algorithm>

#include "core/enclosure/limits.h"
#include "core/text.h"

namespace simplexnet::test {
namespace {

// Regions have their corners on a binary grid and are sampled in steps of 1/kSteps, so that each
// sample is a double.
constexpr int kSteps = 32;
constexpr int kSamples = 8;

bool Holds(Interval range, const Real& value) { return value >= range.lo && value <= range.hi; }

// Where an edge was forgiven, the enclosure is that of the clamped function.
Real Exact(const Expression& f, const std::vector<double>& point) { return f.Exact(point, 1e-6); }

bool Holds(const SimplexForm& form, const std::vector<double>& weights, const Real& value) {
  Real lower = form.rest.lo, upper = form.rest.hi;
  const auto add = [&](double weight, Interval term) {
    if (weight == 0) return;
    lower = lower + Real(weight) * term.lo;
    upper = upper + Real(weight) * term.hi;
  };
  for (size_t j = 0; j < weights.size(); ++j) {
    add(weights[j], form.corners[j]);
    for (size_t i = 0; i < j; ++i) add(weights[i] * weights[j], form.edges[EdgeIndex(i, j)]);
  }
  const Real noise = Real::Of(mpfr_abs, value) * 0x1p-240;
  return Holds(form.range, value) && lower <= value + noise && value - noise <= upper;
}

Formula InBox(const Formula& formula, const std::optional<Box>& box) {
  return box ? WithLimits(formula, *box) : formula;
}

}  // namespace

Formula ParseInXyz(const std::string& text, int n) {
  const std::vector<std::string> names = {"x", "y", "z"};
  return Formula::Parse(text, std::span(names).first(n)).value();
}

SoundnessCheck::SoundnessCheck(const std::vector<std::string>& variables,
                               std::vector<Expression> outputs, const std::optional<Box>& box)
    : outputs_(std::move(outputs)),
      encloser_(InBox(Formula::Parse(FormulaText(outputs_), variables).value(), box)),
      n_(static_cast<int>(variables.size())) {}

testing::AssertionResult SoundnessCheck::Failure(const std::string& what,
                                                 const Point& point) const {
  auto failure = testing::AssertionFailure() << what << " of " << FormulaText(outputs_) << " at";
  for (const double x : point) failure << " " << FormatNumber(x);
  return failure;
}

testing::AssertionResult SoundnessCheck::Within(const std::vector<Interval>& bounds,
                                                Random& random) {
  const double size = random.Pick({1.0, 1.0, 0.3, 0.1, 0.01, 1e-4, 1e-8, 0.0});
  std::vector<Interval> box;
  std::vector<Point> vertices(n_ + 1);
  for (const Interval side : bounds) {
    const double grid = std::max(std::ldexp(1, std::ilogb(side.magnitude() + 1e-320) - 44),
                                 kSteps * std::numeric_limits<double>::denorm_min());
    const double first = std::ceil(side.lo / grid);
    const double count = std::max(0.0, std::floor(side.hi / grid) - first);
    const double width = std::floor(size * count);
    const double start =
        first + std::floor(random.Pick({0.0, 1.0, 0.5, random.Uniform(), random.Uniform()}) *
                           (count - width));
    box.push_back({start * grid, (start + width) * grid});
    for (Point& vertex : vertices) {
      vertex.push_back((start + std::floor(random.Pick({0.0, 1.0, random.Uniform()}) * width)) *
                       grid);
    }
  }
  testing::AssertionResult result = OnBox(box, random);
  if (result) result = OnSimplex(vertices, random);
  if (!result) {
    for (const Interval side : box)
      result << " in " << FormatNumber(side.lo) << ":" << FormatNumber(side.hi);
  }
  return result;
}

testing::AssertionResult SoundnessCheck::OnBox(const std::vector<Interval>& box, Random& random) {
  const size_t m = outputs_.size();
  std::vector<Interval> values(m), smooth_values(m), hessians(m * EdgeCount(n_));
  const bool defined = encloser_.Values(box, values).defined();
  const bool smooth = encloser_.Hessians(box, smooth_values, hessians);
  smooth_ += smooth;
  for (int sample = 0; sample < kSamples && (defined || smooth); ++sample) {
    Point point;
    for (const Interval side : box) {
      const int step = random.Pick({0, kSteps, random.Below(kSteps), random.Below(kSteps)});
      point.push_back(side.lo + (side.hi / kSteps - side.lo / kSteps) * step);
    }
    for (size_t k = 0; k < m; ++k) {
      const Real value = Exact(outputs_[k], point);
      // MPFR overflows too, and the oracle then gives NaN.
      if (!value.finite() && !values[k].finite()) continue;
      if (defined && !Holds(values[k], value)) return Failure("the range", point);
      if (smooth && !Holds(smooth_values[k], value)) return Failure("the smooth range", point);
    }
  }
  for (size_t k = 0; k < m && smooth; ++k) {
    if (auto result = HessianHolds(box, k, &hessians[k * EdgeCount(n_)], random); !result) {
      return result;
    }
  }
  return testing::AssertionSuccess();
}

// A second difference quotient is a mean of the second derivative between its points.
testing::AssertionResult SoundnessCheck::HessianHolds(const std::vector<Interval>& box, int output,
                                                      const Interval* hessian,
                                                      Random& random) const {
  Point point, step;
  for (const Interval side : box) {
    step.push_back(side.hi / kSteps - side.lo / kSteps);
    point.push_back(side.lo + step.back() * random.Pick({0, kSteps - 2, random.Below(kSteps - 1)}));
  }
  for (int j = 0; j < n_; ++j) {
    for (int i = 0; i <= j; ++i) {
      if (step[i] == 0 || step[j] == 0) continue;
      Real difference, noise;
      for (int corner = 0; corner < 4; ++corner) {
        Point moved = point;
        moved[i] += (corner & 1) * step[i];
        moved[j] += (corner >> 1) * step[j];
        const Real value = Exact(outputs_[output], moved);
        difference = corner % 3 == 0 ? difference + value : difference - value;
        noise = noise + (Real::Of(mpfr_abs, value) + 1) * 0x1p-220;
      }
      const Real area = Real(step[i]) * step[j];
      const Interval entry = hessian[SymmetricIndex(i, j)];
      if (difference + noise < area * entry.lo || difference - noise > area * entry.hi) {
        return Failure("the Hessian", point);
      }
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult SoundnessCheck::OnSimplex(const std::vector<Point>& vertices,
                                                   Random& random) {
  std::vector<Interval> flat;
  for (const Point& vertex : vertices) {
    std::ranges::transform(vertex, std::back_inserter(flat), Interval::Point);
  }
  std::vector<std::vector<SimplexForm>> branches;
  const Verdict verdict = encloser_.Forms(flat, [&](std::span<const SimplexForm> forms) {
    branches.emplace_back(forms.begin(), forms.end());
  });
  if (!verdict.defined()) return testing::AssertionSuccess();
  ++defined_;
  for (int sample = 0; sample < kSamples; ++sample) {
    // The weight goes to one vertex, or two, or all.
    const int support = random.Pick({1, 2, 2, n_ + 1});
    const int first = random.Below(n_ + 1);
    std::vector<double> weights(n_ + 1);
    for (int left = kSteps; left > 0;) {
      const int share = 1 + random.Below(left);
      weights[(first + random.Below(support)) % (n_ + 1)] += static_cast<double>(share) / kSteps;
      left -= share;
    }
    Point point(n_);
    for (int i = 0; i <= n_; ++i) {
      for (int axis = 0; axis < n_; ++axis) point[axis] += weights[i] * vertices[i][axis];
    }
    std::vector<Real> values;
    values.reserve(outputs_.size());
    for (const Expression& output : outputs_) values.push_back(Exact(output, point));
    const auto explains = [&](const std::vector<SimplexForm>& forms) {
      return std::ranges::equal(forms, values, [&](const SimplexForm& form, const Real& value) {
        return value.finite() ? Holds(form, weights, value) : !form.range.finite();
      });
    };
    if (std::ranges::none_of(branches, explains)) return Failure("the form", point);
  }
  return testing::AssertionSuccess();
}

}  // namespace simplexnet::test
