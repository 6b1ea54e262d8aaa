#pragma once

#include <cstdint>
#include <string>

#include "server/limiters.h"
#include "server/registry.h"
#include "simplexnet/v1/network_service.pb.h"

namespace simplexnet {

// Answers the batches of one call. It holds their network, so deleting that does not end the call.
class Evaluation {
 public:
  Evaluation(Registry& registry, Gate& memory, int64_t max_batch_values)
      : registry_(registry), memory_(memory), max_batch_values_(max_batch_values) {}

  // Reuses the memory of `response`.
  absl::Status Answer(const v1::EvaluateRequest& request, v1::EvaluateResponse& response);

  // Whether a batch was large enough to count against the memory limit.
  bool counted() const { return pass_ != nullptr; }

 private:
  Registry& registry_;
  Gate& memory_;
  const int64_t max_batch_values_;
  std::string network_id_;
  RecordHandle record_;
  int64_t rows_ = 0;
  Gate::Pass pass_;  // For the largest batch so far, since its buffers are kept.
};

}  // namespace simplexnet
