#include "server/limiters.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {

Gate::Gate(int64_t limit, const char* things, const char* flag)
    : limit_(limit),
      refusal_(absl::ResourceExhaustedError(
          absl::StrCat("too many ", things, " (", flag, " is ", limit, "); try again later"))) {}

absl::StatusOr<Gate::Pass> Gate::Enter(int64_t amount) {
  Pass pass;
  SN_RETURN_IF_ERROR(Raise(pass, amount));
  return pass;
}

absl::Status Gate::Raise(Pass& pass, int64_t amount) {
  const int64_t held = pass ? pass.get_deleter().amount : 0;
  if (amount <= held) return absl::OkStatus();
  int64_t inside = inside_;
  do {
    if (inside != held && inside - held + amount > limit_) return refusal_;
  } while (!inside_.compare_exchange_weak(inside, inside - held + amount));
  if (!pass) pass.reset(this);
  pass.get_deleter().amount = amount;
  return absl::OkStatus();
}

StallWatch::StallWatch(double seconds) : seconds_(seconds) {
  if (seconds > 0) thread_ = std::thread([this] { Watch(); });
}

StallWatch::~StallWatch() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  thread_.join();
}

bool StallWatch::Run(absl::FunctionRef<bool()> transfer, absl::FunctionRef<void()> cancel) {
  std::unique_lock lock(mutex_);
  const auto entry = transfers_.insert(transfers_.end(), {SteadySeconds() + seconds_, cancel});
  lock.unlock();
  const absl::Cleanup leave = [&] {
    lock.lock();
    transfers_.erase(entry);
  };
  return transfer();
}

void StallWatch::Watch() {
  const std::chrono::duration<double> period(std::min(seconds_ / 4, 1.0));
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, period, [&] { return stopping_; })) {
    const double now = SteadySeconds();
    for (const Transfer& transfer : transfers_) {
      if (now > transfer.deadline) transfer.cancel();
    }
  }
}

}  // namespace simplexnet
