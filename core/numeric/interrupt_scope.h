#pragma once

// Interrupts for steps that may be slow but are too deep to return a status, such as one enclosure
// of a root. They unwind the stack, so nothing half done is ever used or remembered.

#include <exception>
#include <functional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"

namespace simplexnet {

class InterruptScope {
 public:
  using Source = std::function<absl::Status()>;

  // Returns the Status or StatusOr of `work`, or the error with which StopIfInterrupted ended it.
  template <typename Work>
  static std::invoke_result_t<Work> Run(const Source& interrupt, const Work& work) {
    const InterruptScope scope(&interrupt);
    try {
      return work();
    } catch (const Stop& stop) {
      return stop.status;
    }
  }

  // Polls this thread's interrupt, if it has one, at most once a millisecond. It costs a reading of
  // the clock.
  static void StopIfInterrupted();

  // A task takes on the scope of the thread that waits for it, to which oneTBB carries its stop.
  static const Source* current();
  explicit InterruptScope(const Source* interrupt);

  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  struct Stop : std::exception {
    explicit Stop(absl::Status why) : status(std::move(why)) {}

    absl::Status status;
  };

  const Source* const outer_;
};

}  // namespace simplexnet
