#pragma once

#include <string>

namespace simplexnet {

// The cores' worth of time that this process's control groups allow it, or infinity. A container's
// CPU limit takes this form. Reads /proc and /sys under `root`.
double CpuQuota(const std::string& root = "");

// How many threads can compute at once, by the process's affinity and its quota.
int UsableCores();

}  // namespace simplexnet
