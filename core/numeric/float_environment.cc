#include "core/numeric/float_environment.h"

#include <oneapi/tbb/task_group.h>

#include <cfloat>
#include <cstdint>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    __FINITE_MATH_ONLY__ || FLT_EVAL_METHOD != 0
#error "The proofs need IEEE 754 arithmetic: compile the core without -ffast-math or x87 registers"
#endif

namespace simplexnet {
namespace {

// False is always safe. <cfenv> cannot tell whether subnormal numbers are flushed.
bool HasDefaults() {
#if defined(__x86_64__)
  // The C library takes its rounding mode from the x87 unit, as in strtod.
  constexpr uint32_t kSseControls = 0xffc0, kSseDefaults = 0x1f80;
  constexpr uint16_t kX87Controls = 0x0f3f, kX87Defaults = 0x033f;
  uint32_t sse = 0;
  uint16_t x87 = 0;
  asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
  return (sse & kSseControls) == kSseDefaults && (x87 & kX87Controls) == kX87Defaults;
#elif defined(__aarch64__)
  // Flush-to-zero (bit 24), rounding (22, 23), traps (8 to 12) and the alternate modes (0 to 2).
  constexpr uint64_t kControls = 0x01c01f07;
  uint64_t fpcr = 0;
  asm volatile("mrs %0, fpcr" : "=r"(fpcr));
  return (fpcr & kControls) == 0;
#else
  return false;
#endif
}

}  // namespace

FloatEnvironment::FloatEnvironment() : changed_(!HasDefaults()) {
  if (!changed_) return;
  std::fegetenv(&found_);
  std::fesetenv(FE_DFL_ENV);
}

void FloatEnvironment::Reset() {
  if (!HasDefaults()) std::fesetenv(FE_DFL_ENV);
}

// The context captures the state, and those of nested algorithms inherit it. It is isolated, so a
// caller that cancels its own task group cannot cut a loop of ours short.
void FloatEnvironment::RunAsTaskGroup(absl::FunctionRef<void()> work) {
  const FloatEnvironment environment;
  tbb::task_group_context context(tbb::task_group_context::isolated,
                                  tbb::task_group_context::fp_settings);
  tbb::task_group group(context);
  group.run_and_wait(work);
}

}  // namespace simplexnet
