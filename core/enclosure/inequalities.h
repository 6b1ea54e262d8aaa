#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/enclosure/encloser.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/box.h"

namespace simplexnet {

class Membership;

// The part of a box where some inequalities hold. core/domain/cut.h makes one. Immutable.
struct Inequalities {
  // One comparison, as g >= 0 or g > 0.
  struct Margin {
    Formula formula;  // g
    Formula sized;    // g, and the size of the terms that it is summed from.
    bool strict = false;
    size_t text = 0;  // The one of `texts` that it comes from.
  };

  Box box;
  std::vector<std::string> texts;  // Canonical.
  std::vector<Margin> margins;
  std::vector<Table> tables;                 // That they call.
  std::vector<std::vector<double>> anchors;  // Some points that are well inside.

  // Calls `use` with a Membership that no other thread has. One is kept for the next call, since
  // making it takes several times as long as testing a point.
  void WithMembership(absl::FunctionRef<void(Membership&)> use) const;

  ~Inequalities();

 private:
  mutable std::atomic<Membership*> kept_ = nullptr;
};

// Computing g in doubles seldom moves it by more than this share of the size of its terms.
inline constexpr double kMarginRounding = 0x1p-46;

// Tells what is inside some inequalities, and finds the way there. One per thread.
class Membership {
 public:
  // Proven of all of a region, or else kUnknown.
  enum class Place { kInside, kOutside, kUnknown };

  // `inequalities` must outlive this object.
  explicit Membership(const Inequalities& inequalities);

  Place OfBox(std::span<const Interval> box);
  Place OfSimplex(std::span<const Interval> vertices);  // As in Encloser::Forms.

  // For each of `points`, [count, n], a margin that it fails by more than rounding, or -1. A point
  // fails one that is undefined there.
  std::vector<int> Failures(std::span<const double> points);

  // Whether every margin is proven positive within rounding of a point of the box.
  bool IsWellInside(std::span<const double> point);

  // Moves a point into the box, and then to one that is well inside: near a smooth boundary, the
  // nearest one if the box is scaled to a cube. It can fail only if there are no anchors.
  bool MoveInside(std::span<double> point);

  // Along the axis on which it is longest, as a share of the box.
  double Distance(std::span<const double> from, std::span<const double> to) const;

 private:
  // Made when first used, since a test of one point seldom needs more than `sized`.
  struct Tools {
    std::optional<Encloser> encloser;
    std::optional<Sampler> sampler, sized;
  };

  Encloser& EncloserOf(size_t i);
  template <typename Enclose>
  Place Locate(const Enclose& enclose);
  // Margin i near a point, or nothing if it is undefined.
  Interval MarginAt(size_t i, std::span<const double> point, bool widen);
  bool StepInside(std::span<double> point, double depth);
  void Approach(std::span<const double> goal, std::span<double> inside);

  const Inequalities& inequalities_;
  std::vector<Tools> tools_;  // For each margin.
  std::vector<Interval> place_;
  std::vector<double> gradient_;
};

}  // namespace simplexnet
