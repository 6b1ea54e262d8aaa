#include "core/build/serialization.h"

#include <gmock/gmock.h>
#include <xxhash.h>

#include <cstring>

#include "core/build/build.h"
#include "tests/core/network/support.h"
#include "tests/support/forgery.h"

namespace simplexnet {
namespace {

Network OnBox() {
  Random random(1);
  const Lattice lattice{{{0, -1}, {3, 1}}, {2, 1}};
  PiecewiseLinear map = Sample(Bisected(lattice.cells, 24, Around({0, 0})), 2, Noise(random));
  Network network = test::NetworkOf({"[x, y]", {"x", "y"}, lattice.box, {{0.5}}},
                                    Evaluator::OnLattice(std::move(map), lattice).value());
  network.certificate = test::ForgedCertificate(Basis::kDeclared, {0.25}, "a promise");
  network.certificate.largest_error = 0.125;
  network.certificate.largest_error_point = {1, 0.5};
  return network;
}

Network FromVertexMap() {
  const Complex domain{2, {0, 0, 1, 0, 0, 1, 1, 1}, {0, 1, 2, 1, 2, 3}}, target{1, {2, 5}, {0, 1}};
  const std::vector<VertexId> images = {0, 1, 1, 0};
  return test::NetworkOf({.variables = {"x", "y"},
                          .domain = Triangulation{domain},
                          .target = Triangulation{target},
                          .vertex_map = images},
                         Evaluator::OnMesh({domain, 1, {2, 5, 5, 2}}).value(),
                         VertexMap{target, images, {1, 2}});
}

Network BetweenDiscs() {
  return Build({.formula = "[x*y, y/2]",
                .variables = {"x", "y"},
                .domain = Ball{{0, 0.1}, 1},
                .tolerance = {{0.3}},
                .target = Ball{{0, 0}, 2}})
      .value();
}

Network BetweenCharts() {
  const Homeomorphism pair{{"x"}, "log(x)", "exp(x)"};
  const Triangulation space{{1, {0, 1}, {0, 1}}, pair};
  return Build({.formula = "1+x/2",
                .variables = {"x"},
                .domain = space,
                .tolerance = {{0.01}},
                .method = Method::kSimplicial,
                .target = space})
      .value();
}

std::string Write(const Network& network) { return SerializeNetwork(network, "note"); }

uint64_t Word(const std::string& file, size_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, &file[offset], sizeof(word));
  return word;
}

// Recomputes the checksums as docs/evaluation.md defines them.
std::string Seal(std::string file) {
  uint64_t checksum = XXH3_64bits(file.data(), 24);
  std::memcpy(&file[24], &checksum, 8);
  for (size_t at = 32; at + 40 <= file.size();) {
    const uint64_t size = Word(file, at + 24);
    if (size > file.size() - at - 40) break;
    checksum = XXH3_64bits_withSeed(&file[at], 32 + size, checksum);
    std::memcpy(&file[at + 32 + size], &checksum, 8);
    at += 40 + size;
  }
  return file;
}

TEST(Serialization, KeepsEveryFieldAndBit) {
  Random random(2);
  for (const Network& network : {OnBox(), FromVertexMap()}) {
    const std::string file = Write(network);
    EXPECT_EQ(file.size(), SerializedSize(network, "note"));
    EXPECT_EQ(Seal(file), file);
    const StoredNetwork stored = ReadNetwork(file).value();
    const Network& copy = stored.network;
    EXPECT_EQ(stored.note, "note");
    EXPECT_EQ(copy.problem, network.problem);
    EXPECT_EQ(copy.map().mesh, network.map().mesh);
    EXPECT_EQ(copy.certificate.error_bounds, network.certificate.error_bounds);
    EXPECT_EQ(copy.evaluator().LocalRounding(), network.evaluator().LocalRounding());
    EXPECT_EQ(copy.second_width(), network.second_width());
    const std::vector<double> points = Probes(network.map().mesh, 100, random);
    EXPECT_EQ(Bits(copy.evaluator(), points), Bits(network.evaluator(), points));
    EXPECT_EQ(Write(copy), file);
  }
}

TEST(Serialization, KeepsTheMapsOfCurvedSpaces) {
  for (const Network& network : {BetweenDiscs(), BetweenCharts()}) {
    const std::string file = Write(network);
    const Network copy = ReadNetwork(file).value().network;
    ASSERT_TRUE(copy.input_map.has_value());
    const std::vector<double> point =
        network.inputs() == 1 ? std::vector{2.0} : std::vector{0.6, 0.8};
    std::vector<double> before(point.size()), after(point.size());
    ASSERT_TRUE(network.Evaluate(point, before).ok() && copy.Evaluate(point, after).ok());
    EXPECT_EQ(after, before);
    EXPECT_NEAR(after[0], network.inputs() == 1 ? 2 : 0.48, network.certificate.error_bounds[0]);
    EXPECT_TRUE(absl::IsOutOfRange(copy.Evaluate(std::vector(point.size(), 0.9), after)));
    EXPECT_EQ(Write(copy), file);
  }
}

TEST(Serialization, ReadsTheSummaryFromTheHeadAlone) {
  const Network network = FromVertexMap();
  const std::string file = Write(network);
  const uint64_t size = HeadSize(file.substr(0, kPreambleBytes)).value();
  EXPECT_LT(size, 2048);
  const NetworkSummary summary = ReadSummary(file.substr(0, size)).value();
  EXPECT_EQ(summary.problem, network.problem);
  EXPECT_EQ(summary.simplex_count, 2);
  EXPECT_EQ(summary.first_width, 6);
  EXPECT_EQ(summary.rounds, (Rounds{1, 2}));
  EXPECT_EQ(summary.lipschitz, network.evaluator().lipschitz());
  EXPECT_TRUE(absl::IsDataLoss(ReadSummary(file.substr(0, size - 1)).status()));
}

TEST(Serialization, NoticesEveryChangedOrMissingByte) {
  const std::string file = Write(FromVertexMap());
  for (size_t i = 0; i < file.size(); ++i) {
    std::string changed = file;
    changed[i] ^= 1 << i % 8;
    ASSERT_TRUE(absl::IsDataLoss(ReadNetwork(changed).status())) << i;
    ASSERT_TRUE(absl::IsDataLoss(ReadNetwork(file.substr(0, i)).status())) << i;
  }
  EXPECT_TRUE(absl::IsDataLoss(ReadNetwork(file + "x").status()));
}

TEST(Serialization, SurvivesDamageThatPassesTheChecksums) {
  Random random(3);
  for (const Network& network : {OnBox(), FromVertexMap()}) {
    const std::string file = Write(network);
    std::vector<double> points = Probes(network.map().mesh, 20, random);
    points.insert(points.end(), {-5, 7});
    int refused = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      std::string changed = file;
      for (int i = 0; i <= trial % 3; ++i) changed[32 + random() % (file.size() - 32)] = random();
      const absl::StatusOr<StoredNetwork> stored = ReadNetwork(Seal(changed));
      if (stored.ok()) {
        Bits(stored->network.evaluator(), points);
      } else {
        ++refused;
        ASSERT_TRUE(absl::IsDataLoss(stored.status())) << stored.status();
      }
    }
    EXPECT_GT(refused, 1000);
  }
}

TEST(Serialization, SurvivesSuchDamageToALayeredNetwork) {
  Random random(4);
  const std::string file = Write(
      Build({"x*y + atan2(x, y - 3)", {"x", "y"}, Box{{1, 1}, {2, 2}}, {{0.02}}, Method::kLayered})
          .value());
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string changed = file;
    for (int i = 0; i <= trial % 3; ++i) changed[32 + random() % (file.size() - 32)] = random();
    const absl::StatusOr<StoredNetwork> stored = ReadNetwork(Seal(changed));
    std::vector<double> values(2), jacobians(4);
    if (stored.ok()) {
      EXPECT_TRUE(
          stored->network
              .Evaluate({{1.3, 1.9, -5, 7}}, values, jacobians, {.outside = Outside::kClamp})
              .ok());
    } else {
      ++refused;
      ASSERT_TRUE(absl::IsDataLoss(stored.status())) << stored.status();
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Serialization, SkipsUnknownSectionsAndRefusesLaterFormats) {
  const std::string file = Write(OnBox());
  std::string section(32 + 3 + 8, '\0');
  section.replace(0, 5, "later");
  section[24] = 3;
  std::string extended = file;
  extended.insert(file.size() - 40, section);
  EXPECT_EQ(Write(ReadNetwork(Seal(extended)).value().network), file);

  std::string later = file;
  later[8] = 99;
  EXPECT_TRUE(absl::IsUnimplemented(ReadNetwork(Seal(later)).status()));
}

TEST(Serialization, PassesOnTheErrorsOfSinksAndSources) {
  const absl::Status full = absl::ResourceExhaustedError("the disk is full");
  EXPECT_EQ(
      WriteNetwork(OnBox(), "", [&](std::string_view) -> const absl::Status& { return full; }),
      full);
  EXPECT_EQ(
      ReadNetwork([&](std::span<char>) -> const absl::Status& { return full; }, 1000).status(),
      full);
}

}  // namespace
}  // namespace simplexnet
