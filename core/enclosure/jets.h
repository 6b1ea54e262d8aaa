#pragma once

#include <span>

#include "core/enclosure/coefficients.h"
#include "core/enclosure/run.h"
#include "core/mesh/dimensions.h"

namespace simplexnet {

// The gradient and the Hessian of each slot on a box. A row holds n entries of one, then the
// packed entries of the other. It is a model for Machine.
class Jets : public Coefficients {
 public:
  static constexpr bool kHasCoefficients = true;
  static constexpr bool kHasCorners = false;
  static constexpr bool kNeedsSmooth = true;

  Jets(int slots, int n, std::span<const Interval> ranges)
      : Coefficients(slots, n + EdgeCount(n)), n_(n), ranges_(ranges) {}

  const Rough* gradient(int slot) const { return row(slot); }
  const Rough* hessian(int slot) const { return row(slot) + n_; }

  Interval Input(int out, int axis, const Region& box) {
    row(out)[axis] = Rough(Interval::Point(1));
    return box.coordinates[axis];
  }
  void Constant(int out, Interval /*value*/) { ClearRow(out); }
  void Copy(int out, int a) { CopyRow(out, a); }

  // (u v)_i = u v_i + v u_i, and (u v)_ij = u v_ij + v u_ij + u_i v_j + u_j v_i.
  void Multiply(int out, int a, int b) {
    Map(out, a, b, [u = Rough(ranges_[a]), v = Rough(ranges_[b])](Rough du, Rough dv) {
      return u * dv + v * du;
    });
    const Rough* u = row(a);
    const Rough* v = row(b);
    Rough* entry = row(out) + n_;
    for (int j = 0; j < n_; ++j) {
      for (int i = 0; i <= j; ++i, ++entry) *entry = *entry + (u[i] * v[j] + u[j] * v[i]);
    }
  }

  // f(u)_i = f' u_i, and f(u)_ij = f' u_ij + f'' u_i u_j. False unless f is proven smooth.
  bool Unary(int out, const Instruction& in, Interval value) {
    const auto [first, second] = in.function->derivatives(ranges_[in.a], value, in.constant);
    if (!first.finite() || !second.finite()) return false;
    Scale(out, in.a, first);
    const Rough curvature(second);
    const Rough* u = row(in.a);
    Rough* entry = row(out) + n_;
    for (int j = 0; j < n_; ++j) {
      for (int i = 0; i <= j; ++i, ++entry) {
        *entry = *entry + curvature * (i == j ? Square(u[i]) : u[i] * u[j]);
      }
    }
    return true;
  }

  // f(u)_i = sum f_a u_a,i, and f(u)_ij = sum f_a u_a,ij + sum f_ab u_a,i u_b,j.
  bool Call(int out, const CallSite& site) {
    const ArgumentBox box = site.Gather([&](int slot) { return ranges_[slot]; });
    ArgumentBox first;
    std::array<Interval, EdgeCount(kMaxArguments)> second;
    if (!site.call->Derivatives(site.Used(box), first, second)) return false;
    Combine(out, site.slots, first);
    for (int b = 0; b < site.call->arguments(); ++b) {
      for (int a = 0; a <= b; ++a) {
        const Rough curvature(second[SymmetricIndex(a, b)]);
        const Rough* u = row(site.slots[a]);
        const Rough* v = row(site.slots[b]);
        Rough* entry = row(out) + n_;
        for (int j = 0; j < n_; ++j) {
          for (int i = 0; i <= j; ++i, ++entry) {
            const Rough product = a < b    ? u[i] * v[j] + u[j] * v[i]
                                  : i == j ? Square(u[i])
                                           : u[i] * u[j];
            *entry = *entry + curvature * product;
          }
        }
      }
    }
    return true;
  }

 private:
  int n_;
  std::span<const Interval> ranges_;
};

}  // namespace simplexnet
