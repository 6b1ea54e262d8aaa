#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "server/observer.h"
#include "server/pool.h"
#include "server/store/store.h"

namespace simplexnet {

// The requests of detached builds that have not ended, kept in a store so that the next server to
// start on it can resume them. Thread-safe.
class PendingBuilds {
 public:
  PendingBuilds(Store& store, Observer& observer) : store_(store), observer_(observer) {}

  // Durably.
  absl::Status Add(const Id& id, std::string_view request);
  // Removes the request if this server added it. So it costs nothing for any other build.
  void Finish(const Id& id);
  // Removes it whoever added it, and returns whether it was there.
  absl::StatusOr<bool> Remove(const Id& id);

  // Passes on each request, the oldest first, and reports what fails as a fault of the store.
  // False if an outage kept any back.
  bool ForEach(absl::FunctionRef<absl::Status(const Id&, const std::string& request)> resume);
  // While the result lives, ForEach is between two requests. So it cannot undo a removal.
  absl::StatusOr<Pool::Place> PauseForEach();

 private:
  bool Forget(const Id& id);

  Store& store_;
  Observer& observer_;
  std::mutex mutex_;
  std::set<Id> added_;
  Pool resuming_{1};
  std::atomic<bool> kept_back_ = false;  // Only then does ForEach run beside calls.
};

}  // namespace simplexnet
