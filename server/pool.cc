#include "server/pool.h"

#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {

absl::StatusOr<Pool::Place> Pool::Enter(Line line) {
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    return Place(this);
  }
  Waiter waiter;
  std::list<Waiter*>& waiters = line == Line::kFront ? front_ : back_;
  const auto position = waiters.insert(waiters.end(), &waiter);
  const std::chrono::duration<double> period(this_work::kSecondsBetweenPolls);
  while (!waiter.called.wait_for(lock, period, [&] { return waiter.admitted; })) {
    lock.unlock();
    absl::Status status = this_work::Interrupted();
    lock.lock();
    if (status.ok() || waiter.admitted) continue;
    waiters.erase(position);
    return status;
  }
  return Place(this);
}

void Pool::PassOn() {
  const std::lock_guard lock(mutex_);
  std::list<Waiter*>& waiters = front_.empty() ? back_ : front_;
  if (waiters.empty()) {
    ++free_;
    return;
  }
  waiters.front()->admitted = true;
  waiters.front()->called.notify_one();
  waiters.pop_front();
}

absl::Status Turns::Take() {
  if (place_ && SteadySeconds() - since_ < seconds_left_) return absl::OkStatus();
  Pause();
  const bool used_up = seconds_left_ <= 0;
  SN_ASSIGN_OR_RETURN(place_, cores_.Enter(used_up ? Pool::Line::kBack : Pool::Line::kFront));
  if (used_up) seconds_left_ = kSliceSeconds;
  since_ = SteadySeconds();
  return simplexnet::Poll(interrupt_);
}

void Turns::Pause() {
  if (place_) seconds_left_ -= SteadySeconds() - since_;
  place_.reset();
}

absl::Status Turns::Poll() {
  constexpr double kFreeSeconds = 1e-3;
  SN_RETURN_IF_ERROR(simplexnet::Poll(interrupt_));
  if (std::this_thread::get_id() != owner_) return absl::OkStatus();
  if (since_ == 0) {
    const double now = SteadySeconds();
    if (first_poll_ == 0) first_poll_ = now;
    if (now - first_poll_ < kFreeSeconds) return absl::OkStatus();
  }
  return Take();
}

}  // namespace simplexnet
