#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/mesh/geometry.h"
#include "core/mesh/lattice.h"
#include "core/methods/budget.h"
#include "core/methods/sampled/oracle.h"
#include "core/methods/sampled/sample_set.h"
#include "core/options.h"

namespace simplexnet::sampled {

using Index = SampleSet::Index;

// The function as one build sees it: points are gathered by Want, and evaluated together by Fetch.
class BlackBox {
 public:
  // `problem` is canonical. All three must outlive this object.
  BlackBox(const Problem& problem, const Oracle& oracle, const BuildOptions& options)
      : problem_(problem),
        oracle_(oracle),
        options_(options),
        samples_(static_cast<int>(problem.variables.size())) {}

  const Problem& problem() const { return problem_; }
  const SampledFunction& function() const { return *problem_.sampled; }
  const Box& box() const { return std::get<Box>(problem_.domain); }
  const BuildOptions& options() const { return options_; }
  int64_t most_points() const { return oracle_.most_points; }
  const SampleSet& samples() const { return samples_; }
  int inputs() const { return static_cast<int>(samples_.inputs()); }

  Index Want(std::span<const double> point) { return samples_.Insert(point); }
  // Cell counts are powers of two, so every lattice gives the same doubles for the same place.
  Index Want(const Lattice& lattice, std::span<const double> t);
  bool Wanted(const Lattice& lattice, std::span<const double> t) const;
  absl::Status Fetch();

  // Refuses a lattice whose simplices pass a limit.
  absl::Status CheckGridSize(const Lattice& lattice) const;

  // The rest needs a first Fetch.
  int outputs() const { return static_cast<int>(samples_.outputs()); }
  const Budget& budget() const { return *budget_; }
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
  void Reach(double load) { reached_ = load; }
  std::string DescribeLoad(double load) const;
  // "(x = 0.5, y = 1)"
  std::string Name(Index i, int digits = 0) const;
  std::string Digest() const;

 private:
  absl::Status Accept(std::span<const double> values, size_t count);
  absl::Status CheckRoom(Index i) const;

  const Problem& problem_;
  const Oracle& oracle_;
  const BuildOptions& options_;
  SampleSet samples_;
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

Coordinates ToReal(const Lattice& lattice, std::span<const double> t);

}  // namespace simplexnet::sampled
