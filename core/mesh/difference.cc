#include "core/mesh/difference.h"

#include <gmpxx.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace simplexnet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Ends a search that cycles. One that does not takes a few pivots for each axis.
constexpr int kMostPivots = 64;

// The dual simplex method on the linear program in the weights of p and q. It starts at a's highest
// and b's lowest corner, and each step lowers objective(), which stays above the maximum.
template <typename Number>
class Program {
 public:
  enum class Step { kPivoted, kOptimal, kInfeasible };

  Program(const AffinePiece& a, const AffinePiece& b, int n, const Coordinates& reach)
      : n_(n), goal_(2 * n + 2) {
    const auto high = std::max_element(&a.values[0], a.values.data() + a.count) - &a.values[0];
    const auto low = std::min_element(&b.values[0], b.values.data() + b.count) - &b.values[0];
    // Writes p - q and a(p) - b(q), or what they gain with a weight.
    const auto add_column = [&](const AffinePiece& plus, int i, const AffinePiece& minus, int j) {
      for (int axis = 0; axis < n; ++axis) {
        rows_[n + axis][columns_] = Number(plus.points[i][axis]) - Number(minus.points[j][axis]);
        rows_[axis][columns_] = -rows_[n + axis][columns_];
      }
      rows_[goal_][columns_] = Number(plus.values[i]) - Number(minus.values[j]);
      return columns_++;
    };
    add_column(a, high, b, low);
    for (int row = 0; row < 2 * n; ++row) rows_[row][0] += Number(reach[row % n]);
    rows_[2 * n][0] = rows_[2 * n + 1][0] = 1;
    for (int i = 0; i < a.count; ++i) {
      if (i != high) rows_[2 * n][add_column(a, i, a, high)] = -1;
    }
    for (int i = 0; i < b.count; ++i) {
      if (i != low) rows_[2 * n + 1][add_column(b, low, b, i)] = -1;
    }
    std::iota(basic_.begin(), basic_.end(), 0);
    std::iota(nonbasic_.begin(), nonbasic_.end(), goal_);
  }

  Step Advance() {
    leaving_ = 0;
    for (int row = 1; row < goal_; ++row) {
      if (rows_[row][0] < rows_[leaving_][0]) leaving_ = row;
    }
    const Row &row = rows_[leaving_], &goal = rows_[goal_];
    if (!(row[0] < 0)) return Step::kOptimal;
    int entering = 0;
    for (int j = 1; j < columns_; ++j) {
      if (row[j] > 0 && (entering == 0 || goal[j] * row[entering] > goal[entering] * row[j])) {
        entering = j;
      }
    }
    if (entering == 0) return Step::kInfeasible;
    Pivot(entering);
    return Step::kPivoted;
  }

  const Number& objective() const { return rows_[goal_][0]; }

  // The multipliers of the limits on p - q.
  Coordinates Multipliers() const { return MultipliersOf(goal_); }

  // After kInfeasible: a direction along which the pieces are further apart than the reach.
  Coordinates Ray() const {
    Coordinates ray = MultipliersOf(leaving_);
    AddMultiplier(basic_[leaving_], -1, ray);
    return ray;
  }

 private:
  static constexpr int kSize = 2 * kMaxDimension + 3;
  using Row = std::array<Number, kSize>;

  void Pivot(int column) {
    Row& pivot = rows_[leaving_];
    const Number scale = Number(-1) / pivot[column];
    pivot[column] = -1;
    for (int j = 0; j < columns_; ++j) pivot[j] *= scale;
    for (int row = 0; row <= goal_; ++row) {
      if (row == leaving_) continue;
      const Number factor = std::exchange(rows_[row][column], 0);
      for (int j = 0; j < columns_; ++j) rows_[row][j] += factor * pivot[j];
    }
    std::swap(basic_[leaving_], nonbasic_[column]);
  }

  void AddMultiplier(int variable, double coefficient, Coordinates& w) const {
    if (variable < 2 * n_) w[variable % n_] += variable < n_ ? -coefficient : coefficient;
  }

  Coordinates MultipliersOf(int row) const {
    Coordinates w{};
    for (int j = 1; j < columns_; ++j) AddMultiplier(nonbasic_[j], rows_[row][j], w);
    return w;
  }

  int n_, goal_, columns_ = 0, leaving_ = 0;
  // Each row is a variable that must not be negative: a constant, then its rate in each nonbasic
  // one. They start as reach - (p - q), reach + (p - q) and the two first corners' weights. Row
  // goal_ is the objective.
  std::array<Row, kSize> rows_{};
  std::array<int, kSize> basic_, nonbasic_;
};

// For any w, a(p) - b(q) <= max (a - w.x) - min (b - w.x) + |w|.reach, and both extremes are at
// corners. So a poor w makes the bound loose, never wrong. Without `values`, a and b count as 0.
double BoundBy(const Coordinates& w, const AffinePiece& a, const AffinePiece& b, int n,
               const Coordinates& reach, bool values) {
  const double rounding = (n + 3) * 0x1p-53;  // No term below takes more than n + 2 roundings.
  const double underflow = w == Coordinates{} ? 0 : std::numeric_limits<double>::min();
  const auto top = [&](const AffinePiece& piece, double sign) {
    double most = -kInfinity;
    for (int i = 0; i < piece.count; ++i) {
      double height = values ? piece.values[i] - a.values[0] : 0, size = std::abs(height);
      for (int axis = 0; axis < n; ++axis) {
        const double term = w[axis] * (piece.points[i][axis] - a.points[0][axis]);
        height -= term;
        size += std::abs(term);
      }
      most = std::max(most, AddUp(sign * height, rounding * size + underflow));  // NaN is infinite.
    }
    return most;
  };
  double spread = 0;
  for (int axis = 0; axis < n; ++axis) spread += std::abs(w[axis]) * reach[axis];
  return AddUp(AddUp(top(a, 1), top(b, -1)), spread * (1 + rounding));
}

double RoundedBound(const AffinePiece& a, const AffinePiece& b, int n, const Coordinates& reach) {
  using Step = Program<double>::Step;
  Program<double> program(a, b, n, reach);
  double bound = kInfinity;
  Step step = Step::kPivoted;
  for (int pivots = 0; step == Step::kPivoted && pivots < kMostPivots; ++pivots) {
    bound = std::min(bound, BoundBy(program.Multipliers(), a, b, n, reach, true));
    step = program.Advance();
  }
  const bool apart = step == Step::kInfeasible && BoundBy(program.Ray(), a, b, n, reach, false) < 0;
  return apart ? -kInfinity : bound;
}

double ExactBound(const AffinePiece& a, const AffinePiece& b, int n, const Coordinates& reach) {
  using Step = Program<mpq_class>::Step;
  Program<mpq_class> program(a, b, n, reach);
  Step step = Step::kPivoted;
  for (int pivots = 0; step == Step::kPivoted && pivots < kMostPivots; ++pivots) {
    step = program.Advance();
  }
  return step == Step::kInfeasible ? -kInfinity : NextUp(program.objective().get_d());
}

}  // namespace

double LargestDifference(const AffinePiece& a, const AffinePiece& b, int n,
                         const Coordinates& reach, double enough) {
  const double bound = RoundedBound(a, b, n, reach);
  return bound <= enough ? bound : std::min(bound, ExactBound(a, b, n, reach));
}

}  // namespace simplexnet
