#pragma once

#include <cfenv>
#include <type_traits>

#include "absl/functional/function_ref.h"

namespace simplexnet {

// Every bound assumes IEEE 754's defaults: rounding to nearest, subnormal numbers, and no traps.
// A program that links the core may have set others, even unawares: a library that was linked
// with -ffast-math turns on flush-to-zero as it loads.
//
// This gives its thread the defaults while it lives, and then puts back what it found. Where they
// hold already, it only reads the control registers. Each entry point of the core starts with one.
class FloatEnvironment {
 public:
  FloatEnvironment();
  FloatEnvironment(const FloatEnvironment&) = delete;
  FloatEnvironment& operator=(const FloatEnvironment&) = delete;
  ~FloatEnvironment() {
    if (changed_) std::fesetenv(&found_);
  }

  // Sets the defaults again after a callback, which may have left others.
  static void Reset();

  // Returns work(), which runs on this thread. The defaults hold there and in every oneTBB task
  // that it starts. Such a task would otherwise take the state that its arena was created in,
  // whatever the thread that starts it has.
  template <typename Work>
  static std::invoke_result_t<Work> WithTasks(const Work& work) {
    std::invoke_result_t<Work> result;
    RunAsTaskGroup([&] { result = work(); });
    return result;
  }

 private:
  static void RunAsTaskGroup(absl::FunctionRef<void()> work);

  bool changed_;
  std::fenv_t found_;  // Set only if `changed_`.
};

}  // namespace simplexnet
