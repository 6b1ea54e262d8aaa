#pragma once

#include <functional>

#include "absl/status/status.h"

namespace simplexnet {

// Polled every few milliseconds, from any thread. An error stops the work and is its result; once
// it has returned an error, it must keep doing so. It may be empty.
using Interrupt = std::function<absl::Status()>;

// For loops whose steps take nanoseconds.
inline constexpr size_t kStepsPerPoll = 1 << 14;

inline absl::Status Poll(const Interrupt& interrupt) {
  return interrupt ? interrupt() : absl::OkStatus();
}

}  // namespace simplexnet
