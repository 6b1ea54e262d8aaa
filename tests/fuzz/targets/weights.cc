#include <atomic>

#include "core/verify/load.h"
#include "tests/fuzz/targets/targets.h"

namespace simplexnet::fuzz {
namespace {

constexpr int kMostPolls = 1000;  // A forged bound can ask for a proof of any length.

}  // namespace

void LoadWeights(std::string_view file) {
  std::atomic<int> polls = 0;
  const BuildOptions options = {.threads = 1, .interrupt = [&] {
                                  return ++polls > kMostPolls ? absl::CancelledError()
                                                              : absl::OkStatus();
                                }};
  for (const auto load : {LoadOnTrust, LoadVerified}) {
    const absl::StatusOr<LoadedNetwork> loaded = load(file, options);
    Require(!absl::IsInternal(loaded.status()), "a refusal blames the file");
    if (loaded.ok()) Evaluate(loaded->network);
  }
}

}  // namespace simplexnet::fuzz
