#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "core/mesh/geometry.h"
#include "core/mesh/lattice.h"
#include "core/methods/budget.h"
#include "core/methods/sampled/oracle.h"
#include "core/methods/sampled/sample_set.h"
#include "core/methods/sampled/scope.h"
#include "core/options.h"

namespace simplexnet::sampled {

using Index = SampleSet::Index;

// Models fitted or simplices judged: far less than 0.1 s, even with 6 inputs and 64 outputs.
inline constexpr size_t kStepsBetweenPolls = 64;

// The weights of a second difference, 1, -2 and 1, or of a twist, multiply the noise by this.
inline constexpr double kNoiseInDifference = 4;
// A parabola leaves its chord by this share of its second difference.
inline constexpr double kSagPerBend = 1. / 8;
// Places in messages have so many digits: enough to split a domain there, and few enough to read.
inline constexpr int kPlaceDigits = 10, kRegionDigits = 6;

Tolerance Scaled(Tolerance tolerance, double factor);

// The function as one build sees it: points are gathered by Want, and evaluated together by Fetch.
// They are in the mesh's coordinates. The oracle gets only those that are well inside a cut; any
// other has a stand-in value, the function's reflection in its value at the boundary.
class BlackBox {
 public:
  // `problem` is canonical. All three must outlive this object.
  BlackBox(const Problem& problem, Scope scope, const Oracle& oracle, const BuildOptions& options);

  const Problem& problem() const { return problem_; }
  const SampledFunction& function() const { return *problem_.sampled; }
  const Scope& scope() const { return scope_; }
  const Box& box() const { return scope_.box; }
  Membership* membership() { return membership_ ? &*membership_ : nullptr; }  // Of the cut.
  // What networks are built for: at first the problem's, less room for a ball's map.
  const Tolerance& tolerance() const { return tolerance_; }
  void set_tolerance(Tolerance tolerance);
  bool only_relative() const { return std::ranges::min(tolerance_.absolute) == 0; }
  const BuildOptions& options() const { return options_; }
  int64_t most_points() const { return oracle_.most_points; }
  const SampleSet& samples() const { return samples_; }
  int inputs() const { return static_cast<int>(samples_.inputs()); }

  Index Want(std::span<const double> point) { return samples_.Insert(point); }
  // The point at these shares of the box's sides. They come from halving, which is exact, so every
  // lattice of every build gives the same doubles for the same place.
  Coordinates PointAt(const Coordinates& shares) const;
  Index WantAt(const Coordinates& shares) {
    return Want({PointAt(shares).data(), samples_.inputs()});
  }
  bool WantedAt(const Coordinates& shares) const;
  absl::Status Fetch();

  // Refuses a lattice whose simplices pass a limit.
  absl::Status CheckGridSize(const Lattice& lattice) const;

  // The rest needs a first Fetch.
  int outputs() const { return static_cast<int>(samples_.outputs()); }
  const Budget& budget() const { return *budget_; }
  bool IsStandIn(Index i) const { return i < stands_in_.size() && stands_in_[i]; }
  size_t calls() const { return calls_; }
  double value(Index i, int k) const { return samples_.value(i)[k]; }
  // Per output, how far noise and rounding in the caller's code may move a value.
  std::vector<double> Slacks() const;

  // The share of the tolerance at sample i that errors of magnitude size(k) take.
  template <typename Size>
  double Load(Index i, const Size& size) const {
    return budget_->allowance().Load(size, LimitsAt(i));
  }
  std::array<double, kMaxOutputs> LimitsAt(Index i) const;

  // Notes the error that the samples so far would give, in tolerances, for a build that is cut off.
  void Reach(double load);
  std::string DescribeLoad(double load) const;
  // "(x = 0.5, y = 1)"
  std::string Name(Index i, int digits = 0) const { return Name(samples_.point(i), digits); }
  std::string Name(std::span<const double> point, int digits) const;
  std::string Digest() const;

 private:
  struct StandIn {
    Index sample, boundary, mirror;
  };

  std::vector<StandIn> WantSupports();
  absl::StatusOr<std::vector<double>> Ask(std::span<const double> points);
  std::vector<double> WithStandIns(std::span<const double> answers, size_t m,
                                   std::span<const StandIn> stand_ins) const;
  absl::Status CheckRoom(Index i) const;

  const Problem& problem_;
  const Scope scope_;
  const Oracle& oracle_;
  const BuildOptions& options_;
  Tolerance tolerance_;
  std::optional<Membership> membership_;
  SampleSet samples_;
  std::vector<bool> stands_in_;  // Empty without a cut.
  size_t calls_ = 0;
  std::optional<Budget> budget_;
  std::optional<double> reached_;
};

// A function's samples at all the vertices of a lattice.
class Grid {
 public:
  using Place = std::array<uint32_t, kMaxDimension>;

  // Refuses a lattice that passes a limit.
  static absl::StatusOr<Grid> Sample(BlackBox& f, const Lattice& lattice);

  size_t size() const { return indices_.size(); }
  Index operator[](size_t v) const { return indices_[v]; }
  size_t stride(int axis) const { return strides_[axis]; }
  Place place(size_t v) const;

 private:
  std::vector<uint32_t> counts_;
  std::vector<size_t> strides_;
  std::vector<Index> indices_;
};

// A lattice point as shares of the box's sides. A lattice with knots must be on the unit cube.
Coordinates SharesOf(const Lattice& lattice, std::span<const double> t);

}  // namespace simplexnet::sampled
