#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace simplexnet {

// Admits calls while their amounts add up to no more than a limit. Thread-safe.
class Gate {
  struct Leave {
    int64_t amount;
    void operator()(Gate* gate) const { gate->inside_ -= amount; }
  };

 public:
  using Pass = std::unique_ptr<Gate, Leave>;

  // The refusal is "too many `things` (`flag` is `limit`)".
  Gate(int64_t limit, const char* things, const char* flag);

  // A call that is alone is admitted whatever its amount.
  absl::StatusOr<Pass> Enter(int64_t amount = 1);
  // Raises the amount of a pass, which may be null, to at least `amount`. A refusal leaves it as it
  // was.
  absl::Status Raise(Pass& pass, int64_t amount);

 private:
  const int64_t limit_;
  const absl::Status refusal_;
  std::atomic<int64_t> inside_ = 0;
};

// Cancels calls that wait too long for their peer, so that they free what they hold. Thread-safe.
class StallWatch {
 public:
  // With 0 seconds it cancels nothing.
  explicit StallWatch(double seconds);
  ~StallWatch();

  // Returns what `transfer` does, and calls `cancel` from another thread if that takes too long.
  bool Run(absl::FunctionRef<bool()> transfer, absl::FunctionRef<void()> cancel);

 private:
  struct Transfer {
    double deadline;
    absl::FunctionRef<void()> cancel;
  };

  void Watch();

  const double seconds_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::list<Transfer> transfers_;
  std::thread thread_;
};

}  // namespace simplexnet
