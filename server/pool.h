#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "absl/status/statusor.h"
#include "server/this_work.h"

namespace simplexnet {

// A fixed number of places, for which threads wait in line. Thread-safe.
class Pool {
  struct Leave {
    void operator()(Pool* pool) const { pool->PassOn(); }
  };

 public:
  using Place = std::unique_ptr<Pool, Leave>;
  // The back line moves only while the front one is empty.
  enum class Line { kFront, kBack };

  explicit Pool(int places) : free_(places) {}

  // Waits until there is a place, or this thread's work is interrupted.
  absl::StatusOr<Place> Enter(Line line = Line::kFront);

 private:
  struct Waiter {
    std::condition_variable called;
    bool admitted = false;
  };

  void PassOn();

  std::mutex mutex_;
  int free_;
  std::list<Waiter*> front_, back_;
};

// Lets any number of calls compute, but only as many at once as a pool has places, so that short
// calls always find a core. A call keeps its place for one time slice, and then goes to the back
// line. For the thread that makes it, which must not wait for other calls while it has a place.
class Turns {
 public:
  explicit Turns(Pool& cores) : cores_(cores) {}
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;

  // Waits for a place, unless it has one and time is left.
  absl::Status Take();
  // Gives up the place, and keeps the rest of the slice.
  void Pause();

  // The interrupt of this thread's work, which also takes turns when this thread polls it. Work
  // that ends within a millisecond of its first poll takes none.
  Interrupt interrupt() {
    return [this] { return Poll(); };
  }

 private:
  // Long enough to hide the switch, and short enough that a newcomer soon has a place.
  static constexpr double kSliceSeconds = 0.02;

  absl::Status Poll();

  Pool& cores_;
  const Interrupt& interrupt_ = this_work::interrupt();
  const std::thread::id owner_ = std::this_thread::get_id();
  Pool::Place place_;
  double first_poll_ = 0, since_ = 0, seconds_left_ = kSliceSeconds;
};

}  // namespace simplexnet
