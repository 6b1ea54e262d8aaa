#include "tests/support/hunt.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "core/status_macros.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

constexpr size_t kSimplicesTried = 150;
constexpr int kLayeredRounds = 3;
constexpr size_t kClimbs = 5;
constexpr int kClimbRounds = 20;
constexpr int kClimbTries = 6;

double Root(double a) { return std::sqrt(a); }
Real Root(const Real& a) { return Real::Of(mpfr_sqrt, a); }

class Hunter {
 public:
  Hunter(const Network& network, const RandomFormula& function, uint64_t seed)
      : network_(network),
        function_(function),
        n_(network.inputs()),
        m_(network.outputs()),
        random_(seed) {}

  absl::StatusOr<Finding> Run(int exact_samples) {
    if (!network_.wiring) AddMeshPoints();
    // The errors of many units seldom line up.
    for (int round = network_.wiring ? kLayeredRounds : 1; round > 0; --round) AddBoxPoints();
    SN_ASSIGN_OR_RETURN(const std::vector<double> scores, Scores<double>(points_));
    std::vector<size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return scores[i]; });

    std::vector<double> suspects;
    for (size_t rank = 0; rank < kClimbs; ++rank) {
      // Ranks 0, 1, 4, 9, ...: the very worst points are often copies of one.
      const size_t i = order[rank * rank];
      SN_ASSIGN_OR_RETURN(const std::vector<double> top,
                          Climb(Row(points_, i), scores[i], reach_[i]));
      suspects.insert(suspects.end(), top.begin(), top.end());
    }
    for (int sample = 0; sample < exact_samples; ++sample) {
      const std::vector<double> point = Row(points_, random_.Below(scores.size()));
      suspects.insert(suspects.end(), point.begin(), point.end());
    }
    SN_ASSIGN_OR_RETURN(const std::vector<double> exact, Scores<Real>(suspects));
    const auto worst = std::ranges::max_element(exact);
    return Finding{*worst, Row(suspects, worst - exact.begin())};
  }

 private:
  std::vector<double> Row(const std::vector<double>& points, size_t i) const {
    return {points.data() + i * n_, points.data() + (i + 1) * n_};
  }
  double Width(size_t axis) const { return function_.box.upper[axis] - function_.box.lower[axis]; }
  double Inside(size_t axis, double x) const {
    return std::clamp(x, function_.box.lower[axis], function_.box.upper[axis]);
  }

  // `reach` is the first step of a climb from there, as a share of the box.
  void Add(const std::vector<double>& point, double reach) {
    for (size_t i = 0; i < n_; ++i) points_.push_back(Inside(i, point[i]));
    reach_.push_back(reach);
  }

  void AddMeshPoints() {
    const Complex& mesh = network_.map().mesh;
    const size_t count = mesh.simplex_count();
    std::vector<double> point(n_), centre(n_);
    for (size_t tried = 0; tried < std::min(count, kSimplicesTried); ++tried) {
      const auto simplex = mesh.simplex(count <= kSimplicesTried ? tried : random_.Below(count));
      double reach = 0;
      for (size_t i = 0; i < n_; ++i) {
        centre[i] = 0;
        for (const VertexId v : simplex) {
          centre[i] += mesh.vertex(v)[i] / static_cast<double>(n_ + 1);
          reach =
              std::max(reach, std::abs(mesh.vertex(v)[i] - mesh.vertex(simplex[0])[i]) / Width(i));
        }
      }
      Add(centre, reach);
      for (size_t a = 0; a <= n_; ++a) {
        for (size_t b = a; b <= n_; ++b) {
          for (size_t i = 0; i < n_; ++i)
            point[i] = std::midpoint(mesh.vertex(simplex[a])[i], mesh.vertex(simplex[b])[i]);
          Add(point, reach);
        }
      }
    }
  }

  void AddBoxPoints() {
    std::vector<double> point(n_);
    for (int sample = 0; sample < 200; ++sample) {
      const double on_face = sample % 4 * 0.33;
      for (size_t i = 0; i < n_; ++i) {
        const double t = random_.Chance(on_face) ? random_.Below(2) : random_.Uniform();
        point[i] = std::lerp(function_.box.lower[i], function_.box.upper[i], t);
      }
      Add(point, 0.05);
    }
    for (const std::vector<double>& witness : function_.witnesses) Add(witness, 1e-4);
    if (network_.certificate.largest_error_point.size() == n_) {
      Add(network_.certificate.largest_error_point, 1e-2);
    }
  }

  absl::StatusOr<std::vector<double>> Climb(std::vector<double> top, double score, double reach) {
    std::vector<double> tries(kClimbTries * n_);
    for (int round = 0; round < kClimbRounds; ++round) {
      for (size_t k = 0; k < tries.size(); ++k) {
        const size_t i = k % n_;
        tries[k] = Inside(i, top[i] + reach * Width(i) * random_.Uniform(-0.5, 0.5));
      }
      SN_ASSIGN_OR_RETURN(const std::vector<double> scores, Scores<double>(tries));
      const auto best = std::ranges::max_element(scores);
      if (*best > score) {
        score = *best;
        top = Row(tries, best - scores.begin());
      } else {
        reach /= 2;
      }
    }
    return top;
  }

  template <class Number>
  absl::StatusOr<std::vector<double>> Scores(const std::vector<double>& points) const {
    std::vector<double> scores(points.size() / n_), values(scores.size() * m_);
    SN_RETURN_IF_ERROR(network_.Evaluate(points, values, {}, {.parallel = false}));
    for (size_t row = 0; row < scores.size(); ++row) {
      scores[row] = Excess<Number>({&points[row * n_], n_}, {&values[row * m_], m_});
    }
    return scores;
  }

  template <class Number>
  double Excess(std::span<const double> point, std::span<const double> values) const {
    const Tolerance& tolerance = network_.problem.tolerance;
    const std::vector<double>& bounds = network_.certificate.error_bounds;
    double worst = -1;
    const auto claim = [&](const Number& used, const Number& allowed) {
      const auto excess = static_cast<double>((used - allowed) / (allowed + 1e-300));
      worst = std::isnan(excess) ? HUGE_VAL : std::max(worst, excess);
    };
    // A group is all outputs under a Euclidean tolerance, and each output otherwise.
    const size_t size = m_ / bounds.size();
    for (size_t group = 0; group < bounds.size(); ++group) {
      Number error_squared = 0, size_squared = 0;
      for (size_t j = group * size; j < (group + 1) * size; ++j) {
        Number f;
        if constexpr (std::is_same_v<Number, Real>) {
          f = function_.outputs[j].Exact(point);
        } else {
          f = function_.outputs[j].Rough(point);
        }
        const Number above = values[j] - f;
        error_squared = error_squared + above * above;
        size_squared = size_squared + f * f;
        if (tolerance.side == Side::kBelow) claim(bounds[group] + above, bounds[group]);
        if (tolerance.side == Side::kAbove) claim(bounds[group] - above, bounds[group]);
      }
      const Number error = Root(error_squared);
      claim(error, bounds[group]);
      claim(error, tolerance.absolute[group] + tolerance.relative * Root(size_squared));
    }
    return worst;
  }

  const Network& network_;
  const RandomFormula& function_;
  size_t n_, m_;
  Random random_;
  std::vector<double> points_, reach_;
};

}  // namespace

absl::StatusOr<Finding> Hunt(const Network& network, const RandomFormula& function, uint64_t seed,
                             int exact_samples) {
  return Hunter(network, function, seed).Run(exact_samples);
}

}  // namespace simplexnet::test
