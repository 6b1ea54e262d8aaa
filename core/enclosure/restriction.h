#pragma once

// A formula that matters only where some inequalities hold. Its Encloser and its Sampler hand their
// work to the classes below, so methods and proofs treat it as any other formula on the box:
//   - An enclosure holds the formula at the points of its region that are inside, and a verdict is
//     about those points.
//   - Forms visits an empty span of forms for the branch that is outside, where nothing is asked.
//   - Elsewhere it has stand-in values, which continue it from the inside. Nothing rests on them.

#include <memory>
#include <span>
#include <vector>

#include "core/enclosure/inequalities.h"

namespace simplexnet {

struct Restriction {
  std::shared_ptr<const Inequalities> inequalities;
  Formula whole;    // With no regard to them.
  Formula guarded;  // if(they hold, whole, 0), and one more output: if(they hold, 1, 0).
  bool keeps_sign = false;
};

// With `keeps_sign`, stand-in values stay away from 0, where a relative tolerance has no room.
Formula Restrict(const Formula& formula, std::shared_ptr<const Inequalities> inequalities,
                 bool keeps_sign);

// A plain formula that equals this one inside. If this one may be undefined on the box, its
// arguments are clamped to the ranges that they are proven to have inside.
Formula Extend(const Formula& formula, const Inequalities& inequalities);

// Of the value at the boundary, the least share that a stand-in has if it keeps its sign.
inline constexpr double kLeastStandInShare = 0.25;

// The methods are those of Sampler. One per thread.
class RestrictedSampler {
 public:
  explicit RestrictedSampler(std::shared_ptr<const Restriction> restriction);

  void Sample(std::span<const double> points, std::span<double> values,
              std::span<double> gradients);
  // The stand-in values at one point, which is outside.
  void StandIn(std::span<const double> point, std::span<double> values,
               std::span<double> gradients = {});

 private:
  std::shared_ptr<const Restriction> restriction_;
  Membership membership_;
  Sampler whole_;
  std::vector<double> spreads_;  // Of each output over the anchors.
};

// The methods are those of Encloser. One per thread.
class RestrictedEncloser {
 public:
  using Visit = absl::FunctionRef<void(std::span<const SimplexForm>)>;

  explicit RestrictedEncloser(const std::shared_ptr<const Restriction>& restriction);

  Verdict Values(std::span<const Interval> box, std::span<Interval> values);
  Verdict Forms(std::span<const Interval> vertices, Visit visit);
  std::optional<Cut> cut() const { return cut_; }

  // Hessians or Gradients, with `entries` for each output.
  using Derive = bool (Encloser::*)(std::span<const Interval>, std::span<Interval>,
                                    std::span<Interval>);
  bool Derivatives(Derive derive, size_t entries, std::span<const Interval> box,
                   std::span<Interval> values, std::span<Interval> derivatives);

 private:
  // Fills `branches_` for a simplex that may cross the boundary. They are none if it is outside.
  Verdict FindBranches(std::span<const Interval> vertices);
  void StandIn(std::span<const Interval> box, std::span<Interval> values);

  size_t m_;
  RestrictedSampler sampler_;  // It keeps the restriction alive.
  Membership membership_;
  Encloser whole_, guarded_;
  std::vector<SimplexForm> branches_;  // [count, m]
  std::optional<Cut> cut_;
};

}  // namespace simplexnet
