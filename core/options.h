#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "absl/status/status.h"
#include "core/interrupt.h"
#include "core/limits.h"

namespace simplexnet {

struct Progress {
  std::string_view stage;  // A literal, such as "refining".
  double fraction = 0;     // A guess from 0 to 1.
  int64_t simplices = 0;   // So far; for the compact method, the best count so far.
};

// How a build runs. None of it changes the network.
struct BuildOptions {
  Limits limits;
  int threads = 0;  // 0 uses all cores.
  // Called from the thread that called Build.
  std::function<void(const Progress&)> on_progress;
  Interrupt interrupt;

  void Report(const Progress& progress) const {
    if (on_progress) on_progress(progress);
  }
  absl::Status Interrupted() const { return Poll(interrupt); }
};

}  // namespace simplexnet
