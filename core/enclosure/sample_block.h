#pragma once

#include <sleef.h>

#include <array>
#include <functional>
#include <limits>
#include <vector>

#include "core/enclosure/call.h"
#include "core/enclosure/functions.h"
#include "core/numeric/rough.h"

namespace simplexnet::sampling {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A value, and its derivatives by the two arguments.
struct Local {
  double value = 0, by_a = 0, by_b = 0;
};

inline Local Pow(double a, double b, bool slopes) {
  if (a == 0 && b < 0) return {kNan};
  const double y = Sleef_pow_u10(a, b);
  if (!slopes) return {y};
  if (a == 0) return {y, b == 0 ? 0 : b * Sleef_pow_u10(a, b - 1), 0};
  return {y, b * y / a, a > 0 ? y * Sleef_log_u10(a) : 0};
}

inline Local SmallPower(double a, int n) {
  double below = 1;
  for (int k = 1; k < n; ++k) below *= a;
  return {below * a, n * below};
}

inline Local Xlogy(double a, double b) {
  if (b <= 0) return a == 0 && b == 0 ? Local{0, Interval::Whole().lo, 0} : Local{kNan};
  const double log = Sleef_log_u10(b);
  return {a * log, log, a / b};
}

inline Local Atan2(double y, double x) {
  if (x == 0 && y == 0) return {};
  const double square = x * x + y * y;
  return {Sleef_atan2_u10(y + 0.0, x), x / square, -y / square};  // -0 is not below the cut.
}

// Runs a tape on a block of points, one operation at a time. NaN marks what is undefined.
class Block {
 public:
  explicit Block(const Tape& tape) : tape_(tape), rows_(tape.inputs + 1) {
    const size_t rows = tape.nodes.size() * rows_;
    pairs_ = static_cast<int>(std::clamp<size_t>(kTargetPairs / rows, 1, kMaxPairs));
    table_.resize(rows * pairs_);
    axes_.resize(tape.nodes.size());
    calls_.resize(tape.nodes.size());
    used_ = pairs_;
    for (int i = 0; i < static_cast<int>(tape.nodes.size()); ++i) {
      const Node& node = tape.nodes[i];
      for (const int argument : node.arguments) axes_[i] |= argument < 0 ? 0 : axes_[argument];
      if (node.op == Op::kInput) {
        axes_[i] = BitOf(node.input);
        std::fill_n(row(i, node.input), pairs_, Pair{1, 1});
      } else if (node.op == Op::kConstant) {
        std::fill_n(row(i), pairs_, Pair{node.nearest, node.nearest});
      } else if (node.op == Op::kCall) {
        calls_[i] = MakeCall(node);
      }
    }
  }

  int capacity() const { return 2 * pairs_; }

  // An axis of -1 gives the value, and another the derivative along it.
  double at(int node, int axis, int point) { return row(node, axis)[point / 2][point % 2]; }

  // With `clamp`, an argument outside its domain moves to the edge.
  void Run(const double* points, int count, bool slopes, bool clamp) {
    slopes_ = slopes;
    clamp_ = clamp;
    // Constant parts are computed once, for a full block.
    const bool refresh = clamp || !constants_ready_;
    for (int i = 0; i < static_cast<int>(tape_.nodes.size()); ++i) {
      const Node& node = tape_.nodes[i];
      used_ = axes_[i] == 0 ? pairs_ : (count + 1) / 2;
      if (node.op == Op::kInput) {
        for (int k = 0; k < used_; ++k) {
          row(i)[k] = Pair{points[2 * k * tape_.inputs + node.input],
                           points[std::min(2 * k + 1, count - 1) * tape_.inputs + node.input]};
        }
      } else if (node.op != Op::kConstant && (axes_[i] != 0 || refresh)) {
        Execute(i, node);
      }
    }
    constants_ready_ = !clamp;
  }

 private:
  // Inputs that share a bit only cost time: the slopes by them come out as 0.
  static int BitOf(int input) { return 1 << input % 31; }

  static constexpr size_t kMaxPairs = 16;
  static constexpr size_t kTargetPairs = 1 << 14;

  Pair* row(int node, int axis = -1) {
    return table_.data() + static_cast<size_t>(node * rows_ + axis + 1) * pairs_;
  }

  // Fills row k of each axis that node i depends on with slope(k, da, db).
  template <typename Slope>
  void Chain(int i, int a, int b, Slope slope) {
    for (int axis = 0; slopes_ && axis < tape_.inputs; ++axis) {
      if ((axes_[i] & BitOf(axis)) == 0) continue;
      Pair* dw = row(i, axis);
      const Pair* du = row(a, axis);
      const Pair* dv = row(b, axis);
      for (int k = 0, used = used_; k < used; ++k) dw[k] = slope(k, du[k], dv[k]);
    }
  }

  template <typename Value, typename Slope>
  void Arithmetic(int i, int a, int b, Value value, Slope slope) {
    Pair* w = row(i);
    const Pair* u = row(a);
    const Pair* v = row(b);
    for (int k = 0, used = used_; k < used; ++k) w[k] = value(u[k], v[k]);
    Chain(i, a, b, [&](int k, Pair du, Pair dv) { return slope(u[k], v[k], du, dv); });
  }

  template <typename Rule>
  void Pointwise(int i, int a, int b, Rule rule) {
    std::array<Pair, kMaxPairs> by_a, by_b;
    Pair* w = row(i);
    const Pair* u = row(a);
    const Pair* v = row(b);
    for (int k = 0; k < used_; ++k) {
      const auto at = [&](int lane) -> Local {
        return std::isunordered(u[k][lane], v[k][lane]) ? Local{kNan}
                                                        : rule(u[k][lane], v[k][lane]);
      };
      const Local first = at(0);
      const Local second = at(1);
      w[k] = Pair{first.value, second.value};
      by_a[k] = Pair{first.by_a, second.by_a};
      by_b[k] = Pair{first.by_b, second.by_b};
    }
    // A zero factor wins over an infinite one, so the tip of a cone has slope 0.
    const auto times = [](Pair p, Pair q) { return (p == 0) | (q == 0) ? Pair{} : p * q; };
    Chain(i, a, b,
          [&](int k, Pair du, Pair dv) { return times(by_a[k], du) + times(by_b[k], dv); });
  }

  void Select(int i, const Node& node) {
    const Pair* u = row(node.arguments[0]);
    const Pair* v = row(node.arguments[1]);
    const auto select = [&](int k, Pair p, Pair q) {
      const Pair tie = node.op == Op::kIfLess ? q : p;
      return u[k] < v[k] ? p : u[k] > v[k] ? q : u[k] == v[k] ? tie : Pair{kNan, kNan};
    };
    const int p = node.arguments[2];
    const int q = node.arguments[3];
    for (int k = 0; k < used_; ++k) row(i)[k] = select(k, row(p)[k], row(q)[k]);
    Chain(i, p, q, select);
  }

  void Power(int i, int a, int b) {
    const double p = at(b, -1, 0);
    const bool whole = axes_[b] == 0 && p == std::floor(p);
    if (whole && p == 2) return Multiply(i, a, a);
    if (whole && p >= 1 && p <= 16 && axes_[a] != 0) {
      return Pointwise(i, a, b,
                       [&](double u, double) { return SmallPower(u, static_cast<int>(p)); });
    }
    Pointwise(i, a, b, [&](double u, double v) {
      if (u < 0 && !whole) return clamp_ ? Pow(0, v, slopes_) : Local{kNan};
      return Pow(u, v, slopes_);
    });
  }

  void Multiply(int i, int a, int b) {
    Arithmetic(i, a, b, std::multiplies(),
               [](Pair u, Pair v, Pair du, Pair dv) { return u * dv + v * du; });
  }

  void Unary(int i, int a, const Function& function) {
    Pointwise(i, a, a, [&](double u, double) -> Local {
      if (clamp_) u = std::clamp(u, function.domain.lo, function.domain.hi);
      if (!function.domain.Contains(u)) return {kNan};
      if (function.poles == Poles::kAtEnds && function.MayHavePole({u, u}, {})) return {kNan};
      const double y = function.sample(u);
      return {y, slopes_ ? function.slope(u, y) : 0};
    });
  }

  void CallAt(int i, const Node& node, int k, int lane) {
    const size_t count = calls_[i]->arguments();
    std::array<double, kMaxArguments> x = {}, gradient = {};
    for (size_t a = 0; a < count; ++a) x[a] = row(node.arguments[a])[k][lane];
    row(i)[k][lane] =
        std::ranges::any_of(x, [](double u) { return std::isnan(u); })
            ? kNan
            : calls_[i]->Sample({x.data(), count}, {gradient.data(), slopes_ ? count : 0}, clamp_);
    for (int axis = 0; slopes_ && axis < tape_.inputs; ++axis) {
      double sum = 0;
      for (size_t a = 0; a < count; ++a) {
        const double slope = row(node.arguments[a], axis)[k][lane];
        if (slope != 0 && gradient[a] != 0) sum += gradient[a] * slope;
      }
      row(i, axis)[k][lane] = sum;
    }
  }

  void Execute(int i, const Node& node) {
    const int a = node.arguments[0];
    const int b = node.arguments[1] < 0 ? a : node.arguments[1];
    switch (node.op) {
      case Op::kAdd:
        return Arithmetic(i, a, b, std::plus(),
                          [](Pair, Pair, Pair du, Pair dv) { return du + dv; });
      case Op::kSubtract:
        return Arithmetic(i, a, b, std::minus(),
                          [](Pair, Pair, Pair du, Pair dv) { return du - dv; });
      case Op::kNegate:
        return Arithmetic(
            i, a, b, [](Pair u, Pair) { return -u; },
            [](Pair, Pair, Pair du, Pair) { return -du; });
      case Op::kMultiply:
        return Multiply(i, a, b);
      case Op::kDivide:
        return Arithmetic(
            i, a, b, [](Pair u, Pair v) { return v == 0 ? Pair{kNan, kNan} : u / v; },
            [](Pair u, Pair v, Pair du, Pair dv) { return (du - u / v * dv) / v; });
      case Op::kPow:
        return Power(i, a, b);
      case Op::kMax:
        return Pointwise(
            i, a, b, [](double u, double v) { return u < v ? Local{v, 0, 1} : Local{u, 1, 0}; });
      case Op::kAtan2:
        return Pointwise(i, a, b, [](double y, double x) { return Atan2(y, x); });
      case Op::kXlogy:
        return Pointwise(i, a, b, [&](double u, double v) {
          return clamp_ && v <= 0 ? Xlogy(0, 0) : Xlogy(u, v);
        });
      case Op::kIfLess:
      case Op::kIfLessEqual:
        return Select(i, node);
      case Op::kCall:
        for (int point = 0; point < 2 * used_; ++point) CallAt(i, node, point / 2, point % 2);
        return;
      case Op::kFloor:
        return Pointwise(i, a, b, [](double u, double) { return Local{std::floor(u)}; });
      case Op::kSign:
        return Pointwise(
            i, a, b, [](double u, double) { return Local{u == 0 ? 0 : std::copysign(1.0, u)}; });
      default:
        return Unary(i, a, FunctionOf(node.op));
    }
  }

  const Tape& tape_;
  int rows_;
  int pairs_ = 0, used_ = 0;
  bool slopes_ = false, clamp_ = false, constants_ready_ = false;
  std::vector<int> axes_;  // By node, a bit for each input that it depends on.
  std::vector<std::unique_ptr<const Call>> calls_;  // By node.
  std::vector<Pair> table_;                         // [node, 1 + n, pairs]
};

}  // namespace simplexnet::sampling
