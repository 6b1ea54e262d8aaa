// The proof is given what a faulty method might propose, and must refuse it.

#include <gmock/gmock.h>

#include <type_traits>

#include "core/methods/adaptive/adaptive.h"
#include "core/methods/compact/compact.h"
#include "core/methods/simplicial/simplicial.h"
#include "core/proof/cell_proof.h"
#include "core/proof/claim.h"
#include "core/proof/distance_proof.h"
#include "core/proof/map_proof.h"
#include "core/proof/sample_proof.h"

namespace simplexnet {
namespace {

using testing::HasSubstr;

static_assert(!std::is_aggregate_v<Certificate> && !std::is_default_constructible_v<ProvenMap>);
static_assert(!std::is_assignable_v<decltype(Certificate::error_bounds)&, std::vector<double>>);
static_assert(!std::is_copy_assignable_v<decltype(Certificate::error_bounds)>);
static_assert(!std::is_assignable_v<decltype(Certificate::basis)&, Basis>);
static_assert(!std::is_constructible_v<ProvenMap, const Task*, std::shared_ptr<const Evaluator>,
                                       std::vector<double>>);

constexpr double kTolerance = 0.1;
const Space kSquare = Box{{0, 0}, {1, 1}};
const Space kTriangle = Triangulation{{2, {0.1, 0, 1.3, 0.2, 0.3, 0.9}, {0, 1, 2}}};
const BuildOptions kOptions;

Claim ClaimOn(const Space& domain, double tolerance = kTolerance,
              const char* formula = "sin(3*x)*y") {
  const std::vector<std::string> names = {"x", "y"};
  return Claim::Make({Formula::Parse(formula, names).value(), names, {{tolerance}}}, domain, {},
                     kOptions)
      .value();
}

SimplicialMap Simplicial(const Task& task) {
  return BuildSimplicial({task, Subdivision::kBisection, {}, nullptr, task.tolerance.absolute[0]},
                         kOptions)
      .value();
}

TEST(MapProof, RefusesEachMethodsMapOnceItIsSpoilt) {
  for (const Space& domain : {kSquare, kTriangle}) {
    const Claim claim = ClaimOn(domain, 0.3), finer = ClaimOn(domain, 0.02);
    const auto prove = [&](const PiecewiseLinear& map) {
      return MapProof::Prove(claim.task(), map, kOptions).value();
    };
    for (const ProvenMap& proposal :
         {BuildAdaptive(finer.task(), kOptions).value(),
          BuildCompact(finer.task(), 1, kOptions).value(), Simplicial(claim.task()).proven}) {
      const PiecewiseLinear& map = proposal.map();
      EXPECT_TRUE(prove(map).proven);
      const size_t count = map.mesh.simplex_count();
      for (const size_t s : {size_t{0}, count / 2, count - 1}) {
        PiecewiseLinear moved = map, missing = map, overlap = map;
        moved.values[map.mesh.simplex(s)[0]] += 0.7;
        missing.mesh.simplices.erase(missing.mesh.simplices.begin() + 3 * s,
                                     missing.mesh.simplices.begin() + 3 * s + 3);
        std::ranges::copy(map.mesh.simplex(s), std::back_inserter(overlap.mesh.simplices));
        EXPECT_THAT(prove(moved).failures, testing::Contains(s));
        for (const PiecewiseLinear& spoilt : {moved, missing, overlap})
          EXPECT_FALSE(prove(spoilt).proven);
      }
    }
  }
}

// What the default method does, step by step.
class StarProofTest : public testing::Test {
 protected:
  void Enter(SimplexId first_simplex = 0, VertexId first_vertex = 0) {
    stars_.Grow();
    CellProof cells(stars_);
    std::array<Interval, 2> place;
    Interval value;
    for (VertexId v = first_vertex; v < mesh_.mesh().vertex_count(); ++v)
      cells.EnterVertex(v, place, {&value, 1});
    for (SimplexId s = first_simplex; s < mesh_.mesh().simplex_count(); ++s) {
      cells.EnterByForms(s, [](const Piece&) { return Step::kKeep; });
    }
  }

  absl::StatusOr<StarProof::Outcome> Finish(double first_shift = 0) {
    return std::move(stars_).Finish(
        [&](VertexId v, std::span<double> y) { y[0] += v == 0 ? first_shift : 0; }, kOptions);
  }

  const Claim claim_ = ClaimOn(kSquare);
  BisectedMesh mesh_{claim_.task().domain, {8, 8}};
  StarProof stars_{claim_.task(), mesh_, 0};
};

TEST_F(StarProofTest, ProvesAMeshThatIsAllEntered) {
  Enter();
  EXPECT_EQ(claim_.Certify(*Finish()->proven)->certificate.basis, Basis::kProven);
}

TEST_F(StarProofTest, RefusesKnotsThatLeaveOutPartOfTheBox) {
  BisectedMesh mesh(claim_.task().domain, {8, 8}, {{{0, 0.1, 0.2}}});
  EXPECT_THAT(std::move(mesh).Finish(std::vector<double>(27), 1, kOptions).status().ToString(),
              HasSubstr("knots"));
}

TEST(Retiling, RefusesAMeshOfAnotherRegion) {
  const Claim claim = ClaimOn(kTriangle);
  const Region& region = claim.task().domain;
  const std::vector<double> vertices = {0.1, 0, 1.3, 0.2, 0.3, 0.9, 0.7, 0.1, 0.7, 0.11};
  EXPECT_TRUE(
      Retiling::Check(region, {2, {vertices.begin(), vertices.end() - 2}, {0, 3, 2, 3, 1, 2}}, {})
          .ok());
  EXPECT_FALSE(Retiling::Check(region, {2, vertices, {0, 4, 2, 4, 1, 2}}, {}).ok());
}

TEST_F(StarProofTest, RefusesAMovedValue) {
  Enter();
  EXPECT_FALSE(Finish(1.01 * kTolerance)->proven);
}

TEST_F(StarProofTest, RefusesASimplexThatWasNeverEntered) {
  Enter(1);
  EXPECT_THAT(Finish().status().ToString(), HasSubstr("simplex 0 has no proven error"));
}

TEST_F(StarProofTest, RefusesAVertexThatWasNeverEntered) {
  Enter(0, 1);
  EXPECT_FALSE(Finish().ok());
}

TEST_F(StarProofTest, RefusesTheEntryOfASimplexThatWasSplitSince) {
  Enter();
  ASSERT_TRUE(stars_.GatherStars(kOptions).ok());
  const SimplexId count = mesh_.mesh().simplex_count();
  mesh_.Refine({{5}});
  Enter(count);
  EXPECT_FALSE(Finish().ok());
}

TEST_F(StarProofTest, DoesNotRelyOnStarsThatTheCallerNames) {
  const Claim strict = ClaimOn(kSquare, 1e-4);
  BisectedMesh mesh(strict.task().domain, {1, 1});
  StarProof stars(strict.task(), mesh, 0);
  stars.Grow();
  CellProof cells(stars);
  std::array<Interval, 3> scratch;
  for (VertexId v = 0; v < 4; ++v)
    cells.EnterVertex(v, std::span(scratch).first(2), std::span(scratch).last(1));
  for (SimplexId s = 0; s < 2; ++s) cells.EnterByForms(s, [](const Piece&) { return Step::kKeep; });
  ASSERT_TRUE(stars.GatherStars(kOptions).ok());
  stars.GatherStars({}, {{0, 1, 2, 3}});
  EXPECT_FALSE(std::move(stars).Finish([](VertexId, std::span<double>) {}, kOptions)->proven);
}

TEST_F(StarProofTest, RefusesAMeshOfAnotherDomain) {
  const Region half = Box{{0, 0}, {0.5, 1}};
  BisectedMesh mesh(half, {});
  EXPECT_THAT(StarProof(claim_.task(), mesh, 0)
                  .Finish([](VertexId, std::span<double>) {}, kOptions)
                  .status()
                  .ToString(),
              HasSubstr("domain"));
}

TEST(DistanceProof, RefusesAMovedValueAndAMeshThatChanged) {
  const Claim claim = ClaimOn(kSquare, kTolerance, "x/100");
  for (const auto& [last, rounds, proven] :
       {std::tuple(0.0, 0, true), {0.2, 0, false}, {0.0, 1, false}}) {
    BarycentricMesh mesh(claim.task().domain, {});
    DistanceProof proof(claim.task(), mesh, 0, kOptions);
    ASSERT_TRUE(proof.Measure({0, 0, 0, last}, kTolerance).ok());
    for (int i = 0; i < rounds; ++i) ASSERT_TRUE(mesh.Subdivide(kOptions).ok());
    EXPECT_EQ(std::move(proof).Finish().ok(), proven);
  }
}

TEST(Claim, CertifiesOnlyWhatWasProvenForIt) {
  const Claim claim = ClaimOn(kSquare, 0.3), other = ClaimOn(kSquare, 0.3, "x*y");
  SimplicialMap map = Simplicial(claim.task());
  EXPECT_TRUE(claim.Certify(map.proven, map.vertex_map).ok());
  EXPECT_FALSE(other.Certify(map.proven).ok());
  map.vertex_map.images[0] ^= 1;
  EXPECT_FALSE(claim.Certify(map.proven, map.vertex_map).ok());
}

TEST(MapProof, LeavesPartOfARelativeToleranceForFiles) {
  const std::vector<std::string> names = {"x"};
  const Formula one = Formula::Parse("1 + 0*x", names).value();
  const Claim claim = Claim::Make({one, names, {{0}, 0.5}}, Box{{0}, {1}}, {}, kOptions).value();
  for (const double free : {kSpareShare / 2, 2 * kSpareShare}) {
    const double value = 1.5 - 0.5 * free;
    const PiecewiseLinear map = {{1, {0, 1}, {0, 1}}, 1, {value, value}};
    EXPECT_EQ(MapProof::Prove(claim.task(), map, kOptions)->proven.has_value(), free > kSpareShare);
  }
}

TEST(BisectedMesh, PassesOnTheRoundingOfItsMidpoints) {
  const Claim claim = ClaimOn(kTriangle);
  BisectedMesh mesh(claim.task().domain, {});
  mesh.Refine(std::array{SimplexId{0}});
  const double drift = std::ranges::max(mesh.bisection().drift());
  ASSERT_GT(drift, 0);
  const auto finished = std::move(mesh).Finish({0, 0, 0, 1}, 1, kOptions).value();
  EXPECT_GE(finished.drift.bound, drift * finished.evaluator->lipschitz());
}

// The midpoint of the triangle's long side is rounded, so points of that side lie outside the mesh.
TEST(SampleProof, CoversTheSlopeOnTheWayToARoundedSimplex) {
  const Claim claim = ClaimOn(kTriangle);
  const SampledFunction function = {.name = "f", .curvature = 1e-30};
  BisectedMesh mesh(claim.task().domain, {});
  mesh.Refine(std::array{SimplexId{0}});
  SampleProof proof(function, {{kTolerance}}, 1, mesh);
  proof.stars().Grow();
  for (VertexId v = 0; v < 4; ++v) proof.EnterVertex(v, {{1e12 * mesh.Coordinate(v, 0)}});
  const double drift = mesh.bisection().drift()[3 * 2];
  ASSERT_GT(drift, 0);
  Interval error;
  double limit = 0;
  proof.EnterSimplex(0, {&error, 1}, {&limit, 1});
  EXPECT_GE(error.hi, 1e12 * drift);
}

TEST(SampleProof, NeverMakesAProofOfAnEstimateAndIgnoresOneBesideADeclaration) {
  const Claim claim = ClaimOn(kSquare);
  for (const double lipschitz : {0.0, 1.0}) {
    const SampledFunction function = {"f", lipschitz};
    BisectedMesh mesh(claim.task().domain, {});
    SampleProof proof(function, {{kTolerance}}, 1, mesh);
    proof.stars().Grow();
    for (VertexId v = 0; v < 4; ++v) proof.EnterVertex(v, {{0.0}});
    for (SimplexId s = 0; s < 2; ++s) {
      Interval estimate = {0, 0};
      double limit = 0;
      proof.EnterSimplex(s, {&estimate, 1}, {&limit, 1});
    }
    const auto proven =
        std::move(proof.stars()).Finish([](VertexId, std::span<double>) {}, kOptions)->proven;
    ASSERT_EQ(proven.has_value(), lipschitz == 0);
    if (!proven) continue;
    EXPECT_FALSE(claim.Certify(*proven).ok());
    EXPECT_EQ(SampleProof::Certify(function, claim.domain(), *proven, "").certificate.basis,
              Basis::kEstimated);
  }
}

}  // namespace
}  // namespace simplexnet
