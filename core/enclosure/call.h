#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/enclosure/functions.h"
#include "core/formula/tape.h"
#include "core/numeric/rough.h"

namespace simplexnet {

// An interval for each argument of a call.
using ArgumentBox = std::array<Interval, kMaxArguments>;

// A call's arguments u on a simplex, as u = Iu + e. See SimplexForms.
struct ArgumentForms {
  int corner_count = 0;
  std::array<ArgumentBox, kMaxCorners> corners;  // The u_i, of which Iu = sum l_i u_i.
  std::array<Interval, kMaxCorners> values;      // The call's Range on each of those.
  ArgumentBox hull;                              // Of the u_i.
  ArgumentBox span;                              // Holds the u_i, and u everywhere.
  bool affine = false;                           // e = 0.
};

// f(u) - sum l_i f(u_i)  is in  slopes . e + sum_{i<j} l_i l_j edges[EdgeIndex(i, j)] + rest.
struct CallForm {
  ArgumentBox slopes;
  std::array<Rough, kMaxEdges> edges = {};
  Interval rest = {0, 0};
  std::optional<Cut> cut;
};

// All that is known about the function f that a Callee stands for. Threads share it, and results
// depend on the arguments alone. Spans have an entry for each argument.
class Call {
 public:
  explicit Call(int arguments) : arguments_(arguments) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  int arguments() const { return arguments_; }

  // Proves nothing. NaN where f is undefined; with `clamp`, an argument outside its Domain first
  // moves to the edge. `gradient` may be empty.
  virtual double Sample(std::span<const double> x, std::span<double> gradient,
                        bool clamp) const = 0;

  // If not null, its name, domain and poles are those of f in this argument. As for any function,
  // an argument that passes the edge only by rounding counts as on it.
  virtual const Function* Domain(int /*argument*/) const { return nullptr; }

  // Any other doubt that f is defined and continuous on the box.
  virtual Verdict Check(std::span<const Interval> /*box*/) const { return {}; }

  // Holds f wherever it is defined on the box, once that is clamped to each Domain. The box may be
  // unbounded and unchecked.
  virtual Interval Range(std::span<const Interval> box) const = 0;

  // True if f is proven defined and twice differentiable on the box, which may be unchecked, and
  // then fills these with finite intervals. The Hessian is packed by SymmetricIndex.
  virtual bool Derivatives(std::span<const Interval> box, std::span<Interval> gradient,
                           std::span<Interval> hessian) const = 0;

  // The same for the gradient alone, where f is continuous and may have kinks: f(a) - f(b) is in
  // gradient . (a - b). By default it rests on Derivatives.
  virtual bool Slopes(std::span<const Interval> box, std::span<Interval> gradient) const;

  // False if nothing is known beyond the range. By default it rests on Derivatives.
  virtual bool Form(const ArgumentForms& u, CallForm& form) const;

 protected:
  // Sets the edge terms of f(Iu) - sum l_i f(u_i), from f's Hessian on `u.hull`.
  void SetEdges(const ArgumentForms& u, std::span<const Interval> hessian, CallForm& form) const;

 private:
  int arguments_;
};

std::unique_ptr<const Call> MakeCall(const Node& node);

// A call in a program, with the slots of its arguments.
struct CallSite {
  std::unique_ptr<const Call> call;
  std::vector<int> slots;

  template <typename RangeOfSlot>
  ArgumentBox Gather(const RangeOfSlot& range) const {
    ArgumentBox box = {};
    for (size_t k = 0; k < slots.size(); ++k) box[k] = range(slots[k]);
    return box;
  }
  std::span<const Interval> Used(const ArgumentBox& box) const {
    return {box.data(), slots.size()};
  }
  template <typename RangeOfSlot>
  Interval Range(const RangeOfSlot& range) const {
    return call->Range(Used(Gather(range)));
  }
};

}  // namespace simplexnet
