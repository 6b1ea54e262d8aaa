#include "server/registry.h"

#include <gtest/gtest.h>

#include "core/sha256.h"
#include "tests/server/fake_file_system.h"

namespace simplexnet {
namespace {

class RegistryTest : public testing::Test {
 protected:
  RegistryTest() { Restart(); }

  void Restart() { registry_.emplace(ServerOptions{.cache_dir = "c"}, disk_, nullptr, observer_); }

  absl::StatusOr<Id> Build(const std::string& formula) {
    SN_ASSIGN_OR_RETURN(const Registry::Order order,
                        registry_->Check({formula, {"x"}, Box{{0}, {1}}, {{0.01}}}));
    const auto stay = [](const Progress&) { return absl::OkStatus(); };
    SN_RETURN_IF_ERROR(registry_->builds().Run(order.id, order.problem, stay).status());
    return order.id;
  }

  std::string Download(const Id& id, int64_t offset) {
    const auto download = registry_->Download(id, {}, absl::OkStatus).value();
    std::string bytes(download.manifest.size - offset, '\0');
    EXPECT_TRUE(download.read(offset, bytes).ok());
    EXPECT_EQ(Sha256().Add(bytes).Finish() == download.manifest.sha256, offset == 0);
    return bytes;
  }

  test::FakeFileSystem::Node& Node(const Id& id) {
    return disk_.node("c/networks/" + id.text() + ".simplexnet");
  }
  std::string& File(const Id& id) { return Node(id).bytes; }

  test::FakeFileSystem disk_;
  Observer observer_;
  std::optional<Registry> registry_;
};

TEST_F(RegistryTest, AnAcknowledgedNetworkSurvivesAPowerCut) {
  const Id id = Build("x^2").value();
  const std::string weights = Download(id, 0);
  disk_.CutPower(false);
  Restart();
  EXPECT_EQ(Download(id, 0), weights);
}

TEST_F(RegistryTest, AFullDiskRefusesBuildsButStillServesDownloads) {
  const Id id = Build("x^2").value();
  const std::string weights = Download(id, 0);
  disk_.capacity = std::ssize(File(id));
  Restart();
  EXPECT_TRUE(absl::IsResourceExhausted(Build("x^3").status()));
  EXPECT_EQ(registry_->List({})->size(), 1);
  EXPECT_EQ(Download(id, 0), weights);
  EXPECT_EQ(Download(id, 100), weights.substr(100));
}

TEST_F(RegistryTest, NoFlippedBitOrCutIsServed) {
  const Id id = Build("x^2").value();
  const std::string intact = File(id);
  Restart();
  for (size_t at = 0; at < intact.size(); ++at) {
    File(id) = intact.substr(0, at);
    ASSERT_TRUE(absl::IsDataLoss(registry_->Acquire(id.text()).status())) << at;
    File(id) = intact;
    File(id)[at] ^= static_cast<char>(1 << at % 8);
    ASSERT_TRUE(absl::IsDataLoss(registry_->Acquire(id.text()).status())) << at;
  }
  ASSERT_TRUE(Build("x^2").ok());
  Restart();
  EXPECT_TRUE(registry_->Acquire(id.text()).ok());
}

TEST_F(RegistryTest, ABuildReplacesAFileThatWasDamagedUnderALoadedNetwork) {
  const Id id = Build("x^2").value();
  const std::function<void()> damages[] = {
      [&] { File(id).pop_back(); },
      [&] {
        File(id).back() ^= 1;
        Node(id).modified += 1;
      },
      [&] {
        File(id)[40] ^= 1;
        EXPECT_TRUE(absl::IsDataLoss(registry_->Describe(id).status()));
      }};
  for (const auto& damage : damages) {
    damage();
    ASSERT_TRUE(Build("x^2").ok());
    Restart();
    ASSERT_TRUE(registry_->Acquire(id.text()).ok());
  }
}

TEST_F(RegistryTest, AFileUnderAnotherNameIsNotServed) {
  const Id square = Build("x^2").value(), cube = Build("x^3").value();
  File(square) = File(cube);
  Restart();
  EXPECT_TRUE(absl::IsDataLoss(registry_->Acquire(square.text()).status()));
}

}  // namespace
}  // namespace simplexnet
