#include "core/methods/sampled/sample_set.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"

namespace simplexnet {
namespace {

using Point = std::span<const double>;

// Hashes and compares numbers of points as the points themselves, so the table holds no copies.
struct ByPoint {
  using is_transparent = void;

  Point Of(SampleSet::Index i) const { return set->point(i); }
  static Point Of(Point point) { return point; }

  size_t operator()(const auto& key) const {
    return absl::Hash<absl::Span<const double>>()(
        absl::MakeConstSpan(Of(key).data(), Of(key).size()));
  }
  bool operator()(const auto& a, const auto& b) const { return std::ranges::equal(Of(a), Of(b)); }

  const SampleSet* set;
};

}  // namespace

struct SampleSet::Table {
  absl::flat_hash_set<Index, ByPoint, ByPoint> indices;
};

SampleSet::SampleSet(int inputs)
    : inputs_(inputs),
      table_(std::make_unique<Table>(decltype(Table::indices)(0, ByPoint{this}, ByPoint{this}))) {}

SampleSet::~SampleSet() = default;

std::optional<SampleSet::Index> SampleSet::Find(Point point) const {
  const auto found = table_->indices.find(point);
  return found == table_->indices.end() ? std::nullopt : std::optional(*found);
}

SampleSet::Index SampleSet::Insert(Point point) {
  return *table_->indices.lazy_emplace(point, [&](const auto& construct) {
    points_.insert(points_.end(), point.begin(), point.end());
    construct(static_cast<Index>(size() - 1));
  });
}

void SampleSet::Answer(std::span<const double> values, size_t outputs) {
  outputs_ = outputs;
  values_.insert(values_.end(), values.begin(), values.end());
}

}  // namespace simplexnet
