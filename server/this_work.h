#pragma once

// Each call and each build has a thread to itself. Whatever waits or computes on that thread, in
// any layer of the server, learns here when to stop.

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/interrupt.h"

namespace simplexnet {

inline absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

namespace this_work {

// How often a thread that waits looks at its interrupt. A thousand may be waiting.
inline constexpr double kSecondsBetweenPolls = 0.05;

// Sets the thread's interrupt while it lives.
class Scope {
 public:
  explicit Scope(Interrupt interrupt);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  const Interrupt interrupt_;
  const Interrupt* const outer_;
};

// Empty outside any scope. Other threads may poll it while the scope lives.
const Interrupt& interrupt();
inline absl::Status Interrupted() { return Poll(interrupt()); }

// Adds a time limit, which starts now, to `interrupt`. `work` is its name in the error.
Interrupt WithinBuildTime(Interrupt interrupt, double max_build_seconds, const char* work);

// Ends early with the interrupt's error.
absl::Status Sleep(double seconds);

// Runs `attempt` again for as long as it gives Unavailable, up to `seconds`. The pauses grow, and
// are random so that callers who failed together do not come back together.
absl::Status Retry(double seconds, absl::FunctionRef<absl::Status()> attempt);

}  // namespace this_work
}  // namespace simplexnet
