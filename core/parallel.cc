#include "core/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/numeric/float_environment.h"

namespace simplexnet {

void RunWithThreads(const BuildOptions& options, absl::FunctionRef<void()> work) {
  const FloatEnvironment environment;  // The arena's tasks take the state that it is made in.
  // The arena keeps a slot for this thread, so the work starts here and reports come from here.
  const auto most = static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  tbb::task_arena(options.threads > 0 ? std::min(options.threads, most) : most).execute(work);
}

int ThreadCount() { return tbb::this_task_arena::max_concurrency(); }

absl::Status ParallelFor(size_t count, size_t grain, const BuildOptions& options,
                         absl::FunctionRef<absl::Status(int, size_t)> body) {
  std::atomic<size_t> first_failure = count;
  std::mutex mutex;
  absl::Status result;
  const Interrupt* const interrupt = InterruptScope::current();
  const auto run = [&](int thread, size_t begin, size_t end) {
    const FloatEnvironment environment;
    const InterruptScope scope(interrupt);
    for (size_t i = begin, poll = begin; i < end && i < first_failure; ++i) {
      absl::Status status;
      if (i == poll) status = options.Interrupted(), poll += grain;
      if (status.ok()) status = body(thread, i);
      if (status.ok()) continue;
      const std::lock_guard lock(mutex);
      if (i < first_failure) first_failure = i, result = status;
    }
  };
  if (count <= grain || ThreadCount() == 1) {
    run(0, 0, count);
  } else {
    tbb::parallel_for(tbb::blocked_range<size_t>(0, count, grain), [&](const auto& range) {
      run(tbb::this_task_arena::current_thread_index(), range.begin(), range.end());
    });
  }
  return result;
}

}  // namespace simplexnet
