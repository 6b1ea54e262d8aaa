#include "server/registry.h"

#include <gtest/gtest.h>

#include "core/sha256.h"
#include "tests/server/fake_file_system.h"

namespace simplexnet {
namespace {

struct Collector : Downloads::Receiver {
  absl::Status Begin(const Downloads::Digest* first) override {
    return first != nullptr ? End(*first) : absl::OkStatus();
  }
  absl::Status Take(std::string& chunk) override {
    bytes += chunk;
    return absl::OkStatus();
  }
  absl::Status End(const Downloads::Digest& last) override {
    digest = last;
    return absl::OkStatus();
  }

  std::string bytes;
  Downloads::Digest digest;
};

class RegistryTest : public testing::Test {
 protected:
  RegistryTest() { Restart(); }

  void Restart() {
    registry_.emplace(ServerOptions{.cache_dir = "c"}, disk_, RemoteStores{}, observer_);
  }

  absl::StatusOr<Id> Build(const std::string& formula) {
    SN_ASSIGN_OR_RETURN(const Registry::Order order,
                        registry_->Check({formula, {"x"}, Box{{0}, {1}}, {{0.01}}}));
    const auto stay = [](const Progress&) { return absl::OkStatus(); };
    SN_RETURN_IF_ERROR(registry_->builds().Run(order.id, order.problem, stay).status());
    return order.id;
  }

  std::string Download(const Id& id, int64_t offset, bool digest_last = false) {
    auto download = registry_->Download(id, {}).value();
    Collector file;
    EXPECT_TRUE(registry_->downloads().Send(download, offset, digest_last, file).ok());
    EXPECT_EQ(file.digest.size, offset + file.bytes.size());
    EXPECT_EQ(Sha256().Add(file.bytes).Finish() == file.digest.sha256, offset == 0);
    return file.bytes;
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
  EXPECT_EQ(Download(id, 0, /*digest_last=*/true), weights);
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
