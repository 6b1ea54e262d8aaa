#include "server/this_work.h"

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet::this_work {
namespace {

// In seconds. A pause is drawn from zero up to a limit, which doubles from the one to the other.
constexpr double kFirstPause = 0.05, kLongestPause = 2;

thread_local const Interrupt* current = nullptr;

}  // namespace

Scope::Scope(Interrupt interrupt)
    : interrupt_(std::move(interrupt)), outer_(std::exchange(current, &interrupt_)) {}

Scope::~Scope() { current = outer_; }

const Interrupt& interrupt() {
  static const Interrupt never;
  return current != nullptr ? *current : never;
}

Interrupt WithinBuildTime(Interrupt interrupt, double max_build_seconds, const char* work) {
  return [=, interrupt = std::move(interrupt), deadline = SteadySeconds() + max_build_seconds] {
    SN_RETURN_IF_ERROR(Poll(interrupt));
    if (SteadySeconds() <= deadline) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat(
        "the ", work, " took longer than --max-build-seconds (", max_build_seconds, ")"));
  };
}

absl::Status Sleep(double seconds) {
  const double end = SteadySeconds() + seconds;
  while (seconds > 0) {
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::min(seconds, kSecondsBetweenPolls)));
    SN_RETURN_IF_ERROR(Interrupted());
    seconds = end - SteadySeconds();
  }
  return absl::OkStatus();
}

absl::Status Retry(double seconds, absl::FunctionRef<absl::Status()> attempt) {
  const double end = SteadySeconds() + seconds;
  for (double limit = kFirstPause;; limit = std::min(2 * limit, kLongestPause)) {
    absl::Status status = attempt();
    const double left = end - SteadySeconds();
    if (!absl::IsUnavailable(status) || left <= 0) return status;
    std::random_device random;
    SN_RETURN_IF_ERROR(Sleep(std::min(left, std::uniform_real_distribution(0.0, limit)(random))));
  }
}

}  // namespace simplexnet::this_work
