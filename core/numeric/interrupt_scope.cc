#include "core/numeric/interrupt_scope.h"

#include <chrono>
#include <utility>

namespace simplexnet {
namespace {

using Clock = std::chrono::steady_clock;

thread_local const InterruptScope::Source* innermost = nullptr;
thread_local Clock::time_point next_poll;

}  // namespace

InterruptScope::InterruptScope(const Source* interrupt)
    : outer_(std::exchange(innermost, interrupt)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

const InterruptScope::Source* InterruptScope::current() { return innermost; }

void InterruptScope::StopIfInterrupted() {
  if (innermost == nullptr || !*innermost || Clock::now() < next_poll) return;
  if (absl::Status status = (*innermost)(); !status.ok()) throw Stop(std::move(status));
  next_poll = Clock::now() + std::chrono::milliseconds(1);
}

}  // namespace simplexnet
