#pragma once

// Which stored samples to ask for again, since an edit may touch only a part of the box.

#include <vector>

#include "core/mesh/box.h"
#include "core/methods/sampled/sample_set.h"

namespace simplexnet {

// Enough to notice a change all over the box, where the fingerprint shows none.
inline constexpr size_t kFewRechecks = 16;

// Enough to notice what the first grid and the final check of a new build would.
size_t SpreadCount(const SampleSet& samples);

// Every index once. The first kFewRechecks lie all over the box, and so do the first SpreadCount.
std::vector<SampleSet::Index> SpreadOrder(const SampleSet& samples, const Box& box);

}  // namespace simplexnet
