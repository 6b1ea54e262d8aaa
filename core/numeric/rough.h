#pragma once

#include <limits>

#include "core/numeric/interval.h"

namespace simplexnet {

// Two doubles in one register of the base instruction set, on x86-64 and on Arm.
using Pair = double __attribute__((vector_size(16)));

inline Pair Larger(Pair a, Pair b) { return a > b ? a : b; }
inline Pair Smaller(Pair a, Pair b) { return a < b ? a : b; }
inline Pair Size(Pair a) { return Larger(a, -a); }

// An interval for derivative and edge coefficients, where speed matters more than the last bit.
// It has no branches, and widens every result by an ulp or two. Only zero stays exact.
class Rough {
 public:
  Rough() = default;
  explicit Rough(Interval a) : ends_{-a.lo, a.hi} {}

  Interval interval() const { return {-ends_[0], ends_[1]}; }

  friend Rough operator-(Rough a) { return Rough(Swap(a.ends_)); }
  // A sum that is subnormal is exact.
  friend Rough operator+(Rough a, Rough b) { return Widen(a.ends_ + b.ends_, Pair{}); }
  friend Rough operator-(Rough a, Rough b) { return a + -b; }

  friend Rough operator*(Rough a, Rough b) {
    const Pair like = Product(a.ends_, b.ends_);          // lo lo, hi hi
    const Pair unlike = Product(a.ends_, Swap(b.ends_));  // -lo hi, -hi lo
    const Pair first = {unlike[0], like[0]};
    const Pair second = {unlike[1], like[1]};
    return Widen(Larger(Larger(first, second), -Swap(Smaller(first, second))),
                 Underflow(Smaller(a.magnitude(), b.magnitude())));
  }

  friend Rough Square(Rough a) {
    const Pair least = Smaller(Smaller(a.ends_, Swap(a.ends_)), Pair{});  // -mignitude
    const Pair size = {-least[0], a.magnitude()[1]};
    return Widen(size * Pair{least[0], size[1]}, Underflow(size));
  }

  friend Rough Hull(Rough a, Rough b) { return Rough(Larger(a.ends_, b.ends_)); }

 private:
  using Limits = std::numeric_limits<double>;

  explicit Rough(Pair ends) : ends_(ends) {}

  static Pair Swap(Pair a) { return Pair{a[1], a[0]}; }
  Pair magnitude() const { return Larger(ends_, Swap(ends_)); }

  // 0 * infinity is 0.
  static Pair Product(Pair a, Pair b) {
    const Pair product = a * b;
    return product == product ? product : Pair{};  // NOLINT(misc-redundant-expression)
  }

  // Covers a product's underflow: at least the least double, unless the smaller factor is zero.
  static Pair Underflow(Pair factor) { return Smaller(factor, Pair{} + Limits::min()); }

  // |x| 2^-52 is at least an ulp of a normal x.
  static Rough Widen(Pair x, Pair floor) {
    x = Larger(x, Pair{} + Limits::lowest());
    return Rough(x + (Size(x) * 0x1p-52 + floor));
  }

  Pair ends_ = {};  // -lo and hi, so that both round up.
};

Rough Square(Rough a);

}  // namespace simplexnet
