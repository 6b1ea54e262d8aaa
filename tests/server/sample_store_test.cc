#include "server/samples/sample_store.h"

#include <gtest/gtest.h>

#include "server/store/folder_store.h"
#include "tests/server/fake_file_system.h"

namespace simplexnet {
namespace {

class SampleStoreTest : public testing::Test {
 protected:
  static Problem Named(const std::string& name = "f", double upper = 1) {
    return {.variables = {"x"}, .domain = Box{{0}, {upper}}, .sampled = SampledFunction{name}};
  }

  // The latest version, or a new one.
  std::unique_ptr<SampleStore::Series> Open(const std::string& name = "f", double upper = 1) {
    const auto versions = store_.Versions(Named(name, upper), "").value();
    return versions.empty() ? store_.Create(Named(name, upper), 1)
                            : store_.Open(versions[0]).value();
  }

  static absl::Status Append(SampleStore::Series& series, double x) {
    const double y = 2 * x;
    return series.Append({&x, 1}, {&y, 1});
  }

  std::vector<Store::Entry> Files() { return folder_.List({}).value(); }

  test::FakeFileSystem disk_;
  FolderStore folder_{disk_, "samples", "tmp"};
  Observer observer_;
  SampleStore store_{folder_, 1 << 20, observer_};
};

TEST_F(SampleStoreTest, ManySmallAnswersSurviveAPowerCutInFewFiles) {
  const auto series = Open();
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(Append(*series, i).ok());
  disk_.CutPower(/*keep_names=*/false);
  EXPECT_LT(Files().size(), 64);
  const auto again = Open();
  const SampleSet& samples = again->samples();
  ASSERT_EQ(samples.size(), 200);
  for (size_t i = 0; i < 200; ++i) EXPECT_EQ(samples.value(i)[0], 2 * samples.point(i)[0]);
}

TEST_F(SampleStoreTest, ADamagedByteCostsOnlyItsFile) {
  const auto series = Open();
  ASSERT_TRUE(Append(*series, 1).ok() && Append(*series, 2).ok());
  for (char& byte : disk_.node("samples/" + Files()[0].id.text() + ".simplexnet").bytes) {
    byte ^= 1;
    ASSERT_EQ(Open()->samples().size(), 1);
    byte ^= 1;
  }
  EXPECT_EQ(Open()->samples().size(), 2);
}

TEST_F(SampleStoreTest, NamesBoxesVersionsAndRivalsStayApart) {
  const auto first = Open(), rival = Open();
  ASSERT_TRUE(Append(*first, 1).ok() && Append(*rival, 2).ok());
  EXPECT_EQ(Open()->samples().size(), 1);
  EXPECT_EQ(Open("g")->samples().size(), 0);
  EXPECT_EQ(Open("f", 2)->samples().size(), 0);
  ASSERT_TRUE(Append(*store_.Create(Named(), 2), 3).ok() && Append(*Open("g"), 4).ok());
  EXPECT_EQ(Open()->samples().point(0)[0], 3);

  const SampleStore::Page one = store_.List({}, 1).value(), two = store_.List(one.next, 1).value();
  EXPECT_EQ(one.names.at(0).samples + two.names.at(0).samples, 4);
  EXPECT_EQ(two.next, Id());
  ASSERT_TRUE(store_.Delete("f").ok());
  EXPECT_EQ(Files().size(), 1);
}

TEST_F(SampleStoreTest, AReceiptOutlastsMergesAndADamagedOneVouchesForNothing) {
  const std::string fingerprint(64, 'a'), similar = fingerprint.substr(1) + "b";
  const auto known = [&](const std::string& text) {
    return store_.Versions(Named(), text).value().at(0).has_fingerprint;
  };
  const auto series = Open();
  series->RecordBeforeAppend({.fingerprint = fingerprint, .coverage = Receipt::Coverage::kAll});
  EXPECT_TRUE(Files().empty());
  ASSERT_TRUE(Append(*series, 0).ok());
  const auto reopened = Open();
  for (int i = 1; i < 100; ++i) ASSERT_TRUE(Append(*reopened, i).ok());
  ASSERT_TRUE(reopened->Record({.fingerprint = similar, .checked = 20}).ok());
  EXPECT_TRUE(known(fingerprint));
  EXPECT_FALSE(known(similar));
  EXPECT_EQ(Open()->receipts().size(), 2);

  for (const Store::Entry& file : Files()) {
    if (file.size != ReceiptBytes(1)) continue;
    disk_.node("samples/" + file.id.text() + ".simplexnet").bytes.back() ^= 1;
  }
  EXPECT_FALSE(known(fingerprint));
  EXPECT_EQ(Open()->samples().size(), 100);
}

TEST_F(SampleStoreTest, AFullDiskLosesNothingStored) {
  const auto series = Open();
  ASSERT_TRUE(Append(*series, 1).ok());
  disk_.capacity = Files()[0].size + 10;
  EXPECT_TRUE(absl::IsResourceExhausted(Append(*series, 2)));
  EXPECT_EQ(Open()->samples().size(), 1);
}

}  // namespace
}  // namespace simplexnet
