#include "core/verify/verify.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "core/build/build.h"
#include "core/build/claims.h"
#include "core/export/export.h"
#include "core/proof/stated_proof.h"
#include "core/verify/safetensors_reader.h"

namespace simplexnet {
namespace {

using ::testing::HasSubstr;

Problem OnSquare(const std::string& formula, double tolerance, Method method = Method::kAdaptive) {
  return {formula, {"x", "y"}, Box{{0, 0}, {1, 1}}, {{tolerance}}, method};
}

std::string WeightsOf(const Problem& problem) {
  const auto file = Export::Create(std::make_shared<Network>(Build(problem).value())).value();
  std::string bytes(*file->size(), '\0');
  file->Open()->Read(bytes);
  return bytes;
}

std::string FileOf(const std::string& header, size_t data_bytes) {
  const uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header +
         std::string(data_bytes, '\0');
}

StatedProof::Outcome Prove(const Problem& problem, const PiecewiseLinear& map, double bound) {
  return StatedProof::OfExactMap(ClaimOf(problem, {}).value(), map, {}, {{bound}}, {}).value();
}

TEST(SafetensorsReader, RefusesWhatDoesNotAddUp) {
  const auto read = [](const std::string& shape, const std::string& offsets, size_t bytes) {
    const std::string header =
        R"({"a":{"dtype":"F64","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}}";
    return Safetensors::Read(FileOf(header, bytes)).status();
  };
  EXPECT_TRUE(read("[2,1]", "[0,16]", 16).ok());
  EXPECT_THAT(read("[2,1]", "[0,16]", 15).message(), HasSubstr("ends before"));
  EXPECT_THAT(read("[2,1]", "[8,24]", 24).message(), HasSubstr("do not fill"));
  EXPECT_THAT(read("[2,1]", "[0,16]", 17).message(), HasSubstr("do not fill"));
  EXPECT_THAT(read("[2305843009213693954]", "[0,16]", 16).message(), HasSubstr("does not fit"));
  EXPECT_THAT(read("[-2]", "[0,16]", 16).message(), HasSubstr("lacks"));
  EXPECT_THAT(read("[2]", "[16,0]", 16).message(), HasSubstr("ends before"));
  EXPECT_THAT(read(std::string(100'000, '[') + std::string(100'000, ']'), "[0,16]", 16).message(),
              HasSubstr("lacks"));
}

TEST(Verify, NoChangedBitOfATensorPassesAndNoOtherCrashes) {
  std::minstd_rand random(1);
  Problem on_triangle = OnSquare("x*y", 0.05, Method::kCompact);
  on_triangle.domain = Triangulation{{2, {0.1, 0, 1, 0.3, 0.2, 0.9}, {0, 1, 2}}};
  const Problem simplicial = {"x^2", {"x"}, Box{{0}, {1}}, {{0.3}}, Method::kSimplicial};
  for (const Problem& problem : {OnSquare("[x*y, x]", 0.1), on_triangle, simplicial}) {
    const std::string file = WeightsOf(problem);
    ASSERT_FALSE(Verify(file).value().objection);
    const auto start_of = [&](const char* name) -> size_t {
      return Safetensors::Read(file)->tensors[name].bytes.data() - file.data();
    };
    const size_t data = start_of("layer1.weight"), mesh = start_of("mesh.vertices");
    for (int round = 0; round < 400; ++round) {
      std::string changed = file;
      const size_t at = random() % file.size();
      changed[at] = static_cast<char>(changed[at] ^ (1 << random() % 8));
      const absl::StatusOr<Verification> result = Verify(changed);
      if (at >= data && result.ok() && !result->objection) {
        // A vertex or a value may move too little to change a weight, which leaves an honest file.
        const Safetensors::Tensor before = {.bytes = file}, after = {.bytes = changed};
        EXPECT_GE(at, mesh);
        EXPECT_NEAR(before.at<double>(at / 8), after.at<double>(at / 8), 1e-15) << at;
      }
      EXPECT_FALSE(Verify(file.substr(0, at)).ok());
    }
  }
}

// x^2 + y^2 - N is convex on a simplex, so sampling finds its range to a few digits.
TEST(StatedProof, DecidesAsDenseSamplingDoes) {
  constexpr int kSteps = 200;
  std::mt19937 random(1);
  const Problem problem = OnSquare("x^2 + y^2", 1);
  for (int trial = 0; trial < 20; ++trial) {
    PiecewiseLinear map = Build(OnSquare(problem.formula, 0.05)).value().map();
    for (double& value : map.values) value += std::uniform_real_distribution(-0.02, 0.03)(random);
    double largest = 0;
    for (size_t s = 0; s < map.mesh.simplex_count(); ++s) {
      for (int i = 0; i <= kSteps; ++i) {
        for (int j = 0; i + j <= kSteps; ++j) {
          const double weights[] = {1.0 * i / kSteps, 1.0 * j / kSteps, 1 - 1.0 * (i + j) / kSteps};
          double x = 0, y = 0, value = 0;
          for (int c = 0; c < 3; ++c) {
            const VertexId v = map.mesh.simplices[s * 3 + c];
            x += weights[c] * map.mesh.vertices[v * 2];
            y += weights[c] * map.mesh.vertices[v * 2 + 1];
            value += weights[c] * map.values[v];
          }
          largest = std::max(largest, std::abs(x * x + y * y - value));
        }
      }
    }
    EXPECT_TRUE(Prove(problem, map, largest * 1.001).network);
    const StatedProof::Outcome low = Prove(problem, map, largest * 0.999);
    EXPECT_FALSE(low.network);
    EXPECT_TRUE(low.objection.refuted) << low.objection.reason;
  }
}

TEST(StatedProof, FindsASpikeThatNoVertexShows) {
  const PiecewiseLinear map = Build(OnSquare("x", 0.1)).value().map();
  const Objection objection =
      Prove(OnSquare("x + exp(-1e12*((x-0.3)^2 + (y-0.6)^2))", 0.1), map, 0.1).objection;
  EXPECT_TRUE(objection.refuted);
  EXPECT_LT(std::hypot(objection.point.at(0) - 0.3, objection.point.at(1) - 0.6), 2e-6);
}

TEST(StatedProof, KeepsTheSideAndTheRelativeTolerance) {
  const PiecewiseLinear map = Build(OnSquare("x^2 + 0.001", 0.01)).value().map();
  Problem sided = OnSquare("x^2 + 0.001", 0.01), relative = sided;
  ASSERT_TRUE(Prove(sided, map, 0.01).network);
  sided.tolerance.side = Side::kAbove;
  EXPECT_THAT(Prove(sided, map, 0.01).objection.reason, HasSubstr("wrong side"));
  relative.tolerance = {{0}, 0.1};
  EXPECT_TRUE(Prove(relative, map, 0.01).objection.refuted);
}

TEST(StatedProof, CountsTheEvaluatorsRoundingOnlyForAUnit) {
  for (const Method method : {Method::kAdaptive, Method::kSimplicial}) {
    Problem problem = OnSquare("1e8 + x*y", 0.9, method);
    if (method == Method::kSimplicial) problem.subdivision = Subdivision::kBisection;
    const Network network = Build(problem).value();
    const Claim claim = ClaimOf(network.problem, {}).value();
    const StatedBounds stated = {network.certificate.error_bounds};
    const double exact = Prove(problem, network.map(), stated.errors[0]).reached.at(0);
    const double served = StatedProof::OfUnit(claim, network.units[0], stated, {})->reached.at(0);
    EXPECT_GE(served - exact, 0x1p-53 * 1e8);
  }
}

}  // namespace
}  // namespace simplexnet
