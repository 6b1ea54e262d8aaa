#pragma once

#include <cstddef>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/numeric/interrupt_scope.h"
#include "core/options.h"

namespace simplexnet {

// Runs `work` on this thread. Its parallel steps get options.threads threads, and all of it the
// default FloatEnvironment.
void RunWithThreads(const BuildOptions& options, absl::FunctionRef<void()> work);

// The same for work that returns a Status or a StatusOr, within an InterruptScope.
template <typename Work>
std::invoke_result_t<Work> WithThreads(const BuildOptions& options, const Work& work) {
  std::invoke_result_t<Work> result;
  RunWithThreads(options, [&] { result = InterruptScope::Run(options.interrupt, work); });
  return result;
}

// How many threads the current build has. Scratch space per thread is indexed below this.
int ThreadCount();

// Calls body(thread, i) for every i below `count`, in runs of about `grain`, and polls for an
// interruption between runs. Returns the error of the least i that has one, so the result does not
// depend on the threads. The body must not start parallel work of its own.
absl::Status ParallelFor(size_t count, size_t grain, const BuildOptions& options,
                         absl::FunctionRef<absl::Status(int, size_t)> body);

}  // namespace simplexnet
