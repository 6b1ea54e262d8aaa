#include "server/pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <vector>

#include "server/cores.h"

namespace simplexnet {
namespace {

TEST(Pool, AnInterruptedWaiterLeavesTheLine) {
  Pool pool(1);
  Pool::Place place = pool.Enter().value();
  {
    const this_work::Scope scope([] { return absl::CancelledError(""); });
    EXPECT_TRUE(absl::IsCancelled(pool.Enter().status()));
  }
  place.reset();
  EXPECT_TRUE(pool.Enter().ok());
}

TEST(Turns, EveryThreadComputesButNoMoreAtOnceThanThereArePlaces) {
  constexpr int kPlaces = 2, kThreads = 6;
  Pool cores(kPlaces);
  std::atomic<int> inside = 0, served = 0;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Turns turns(cores);
      // None leaves before all have had a turn.
      for (bool first = true; first || served < kThreads; first = false) {
        ASSERT_TRUE(turns.Take().ok());
        EXPECT_LE(++inside, kPlaces);
        served += first;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        --inside;
      }
    });
  }
}

double QuotaWith(const std::vector<std::pair<std::string, std::string>>& files) {
  std::string root = testing::TempDir() + "/quota-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text << "\n";
  }
  const double quota = CpuQuota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheLeastOfTheGroupAndItsAncestors) {
  EXPECT_EQ(QuotaWith({}), HUGE_VAL);
  EXPECT_EQ(QuotaWith({{"/proc/self/cgroup", "0::/"}, {"/sys/fs/cgroup/cpu.max", "max 100000"}}),
            HUGE_VAL);
  EXPECT_EQ(QuotaWith({{"/proc/self/cgroup", "0::/pod/a:b"},
                       {"/sys/fs/cgroup/pod/cpu.max", "150000 100000"},
                       {"/sys/fs/cgroup/pod/a:b/cpu.max", "400000 100000"}}),
            1.5);
  for (const auto& [time, quota] : {std::pair{"50000", 0.5}, {"-1", HUGE_VAL}}) {
    EXPECT_EQ(QuotaWith({{"/proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/1"},
                         {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", time},
                         {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}),
              quota);
  }
}

}  // namespace
}  // namespace simplexnet
