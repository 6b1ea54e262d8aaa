#pragma once

#include "core/methods/sampled/black_box.h"
#include "core/proof/task.h"

namespace simplexnet::sampled {

// The compact method's search needs far more values than a black box can give, so it takes those of
// `guide`, a network within `share` of the tolerance. Replaces `best` by any smaller map that is
// within the rest of the tolerance of the guide, as far as samples of the guide show.
absl::Status CoarsenTowards(const BlackBox& f, const Evaluator& guide, double share,
                            ProvenMap& best);

}  // namespace simplexnet::sampled
