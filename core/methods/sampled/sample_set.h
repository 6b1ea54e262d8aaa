#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace simplexnet {

// Points, numbered in the order of their arrival and found by their exact coordinates, with a
// function's values at the first `answered()` of them. Not thread-safe.
class SampleSet {
 public:
  using Index = uint32_t;

  explicit SampleSet(int inputs);
  SampleSet(const SampleSet&) = delete;
  SampleSet& operator=(const SampleSet&) = delete;
  ~SampleSet();

  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }  // 0 until there is a value.
  size_t size() const { return points_.size() / inputs_; }
  size_t answered() const { return outputs_ == 0 ? 0 : values_.size() / outputs_; }

  // `count` rows, from the i-th.
  std::span<const double> point(size_t i, size_t count = 1) const {
    return std::span(points_).subspan(i * inputs_, count * inputs_);
  }
  std::span<const double> value(size_t i, size_t count = 1) const {
    return std::span(values_).subspan(i * outputs_, count * outputs_);
  }

  std::optional<Index> Find(std::span<const double> point) const;
  // Adds the point unless it is there.
  Index Insert(std::span<const double> point);
  // Gives values, [count, outputs], to the next points that have none. `outputs` never changes.
  void Answer(std::span<const double> values, size_t outputs);
  // Both at once, for a set in which every point has a value. A known point keeps its own.
  void Add(std::span<const double> point, std::span<const double> value) {
    if (Insert(point) == answered()) Answer(value, value.size());
  }

 private:
  struct Table;
  size_t inputs_, outputs_ = 0;
  std::vector<double> points_, values_;
  std::unique_ptr<Table> table_;
};

}  // namespace simplexnet
