#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "server/pool.h"
#include "server/store/store.h"

namespace simplexnet {

// Keeps a store within a byte budget. Thread-safe. Processes that share the store do not
// coordinate, so together they can pass the budget by what they write at the same time.
class Quota {
 public:
  struct Options {
    int64_t bytes = 0;
    std::string flag;  // Named in refusals.
    // Files unused for this long may be removed, least recently used first, to make room.
    std::optional<double> expire_seconds;
    std::function<void(const Id&)> on_expiry = [](const Id&) {};
    std::function<bool(const Id&)> may_expire = [](const Id&) { return true; };
    std::string contents = "networks";  // Named in refusals.
  };

  Quota(Store& store, Options options) : store_(store), options_(std::move(options)) {}

  // Store::Put for a file of `size` bytes, or ResourceExhausted if there is no room for it.
  absl::Status Put(const Id& id, int64_t size, Store::Writer write);

  // The same refusal, without a file.
  absl::Status CheckRoom(int64_t size);

 private:
  absl::Status Reserve(const Id& id, int64_t size);

  Store& store_;
  const Options options_;

  Pool reserving_{1};  // Counting a remote store may take long, and a wait for it can be stopped.
  std::atomic<int64_t> stored_ = 0;   // As last counted, plus what was put since.
  std::atomic<int64_t> writing_ = 0;  // By calls of Put that are under way.
  double count_expiry_ = 0;           // When to count again.
};

}  // namespace simplexnet
