#include "server/cores.h"

#include <oneapi/tbb/info.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/strings/str_split.h"

namespace simplexnet {
namespace {

// With no limit, version 2 has "max" in place of the time, and version 1 has -1.
double QuotaOf(const std::string& group, bool version_2) {
  double time = 0, period = 0;
  if (version_2) {
    std::ifstream(group + "/cpu.max") >> time >> period;
  } else {
    std::ifstream(group + "/cpu.cfs_quota_us") >> time;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? time / period : HUGE_VAL;
}

}  // namespace

double CpuQuota(const std::string& root) {
  double quota = HUGE_VAL;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // NUMBER:CONTROLLERS:PATH, where version 2 names no controller.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    const bool version_2 = fields[1].empty();
    if (!version_2 && std::ranges::count(controllers, "cpu") == 0) continue;
    // Every ancestor's limit holds too. In a container, the mount may be of the group itself.
    const std::string mount = root + (version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (std::filesystem::path path = fields[2];; path = path.parent_path()) {
      quota = std::min(quota, QuotaOf(mount + path.string(), version_2));
      if (!path.has_relative_path()) break;
    }
  }
  return quota;
}

int UsableCores() {
  static const int cores =
      std::min<double>(tbb::info::default_concurrency(), std::ceil(CpuQuota()));
  return cores;
}

}  // namespace simplexnet
