#pragma once

#include "core/build/network.h"
#include "server/options.h"
#include "server/pool.h"
#include "server/samples/sample_exchange.h"

namespace simplexnet {

// Runs builds from samples, each on the thread of its call. They take turns to compute, and one
// that waits for its caller holds no turn. Thread-safe.
class SampleBuilder {
 public:
  SampleBuilder(const ServerOptions& options, SampleStore& store)
      : options_(options), store_(store), turns_(options.concurrent_builds) {}

  // `problem` is canonical and has a sampled function. `fingerprint` is the caller's, if any.
  absl::StatusOr<Network> Build(const Problem& problem, const std::string& fingerprint,
                                const InterviewLimits& limits, Respondent& caller);

 private:
  const ServerOptions options_;
  SampleStore& store_;
  Pool turns_;
};

}  // namespace simplexnet
