#include "core/proof/refined_mesh.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/mesh/barycentric.h"
#include "core/mesh/geometry.h"
#include "core/mesh/tiling.h"
#include "core/mesh/validation.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// A barycentre is within 2^-50 of its size from the exact one, and a rounding length is 2^-48.
constexpr double kRoundingLengthsPerRound = 0.26;

void ReportIndexing(const Complex& mesh, const BuildOptions& options) {
  options.Report({"indexing", 0.95, static_cast<int64_t>(mesh.simplex_count())});
}

}  // namespace

void RefinedMesh::EncloseSimplex(SimplexId s, std::span<Interval> places) const {
  const int n = mesh().dimension;
  for (int i = 0; i <= n; ++i) EncloseVertex(mesh().simplex(s)[i], places.subspan(i * n, n));
}

absl::StatusOr<Retiling> Retiling::Check(const Region& region, Complex mesh,
                                         const Interrupt& interrupt) {
  Retiling result;
  SN_ASSIGN_OR_RETURN(result.drift_, CheckTiling(region, mesh, interrupt));
  SN_RETURN_IF_ERROR(CheckBisectable(mesh));
  result.region_ = &region;
  result.mesh_ = std::move(mesh);
  return result;
}

BisectedMesh::BisectedMesh(const Retiling& root)
    : RefinedMesh(*root.region_), bisection_(Bisection::OfComplex(root.mesh_, root.drift_)) {}

BisectedMesh::BisectedMesh(const Region& region, const std::vector<uint32_t>& cells,
                           const Knots& knots)
    : RefinedMesh(region),
      lattice_(LatticeOf(region, cells, knots)),
      bisection_(lattice_ ? Bisection::OfGrid(lattice_->cells)
                          : Bisection::OfComplex(std::get<Complex>(region))) {}

void BisectedMesh::EncloseVertex(VertexId v, std::span<Interval> place) const {
  const int n = mesh().dimension;
  for (int a = 0; a < n; ++a) {
    place[a] = Interval::Point(Coordinate(v, a));
    if (lattice_) continue;
    const double drift = bisection_.drift()[size_t{v} * n + a];
    place[a] = Intersect(place[a] + Interval{-drift, drift}, {bounds_.lower[a], bounds_.upper[a]});
  }
}

[[gnu::flatten]] void BisectedMesh::EncloseSimplex(SimplexId s, std::span<Interval> places) const {
  RefinedMesh::EncloseSimplex(s, places);
}

absl::StatusOr<RefinedMesh::Finished> BisectedMesh::Finish(std::vector<double> values, int outputs,
                                                           const BuildOptions& options) && {
  ReportIndexing(mesh(), options);
  const std::vector<double> drifts = bisection_.drift();
  PiecewiseLinear map = {std::move(bisection_).Release(), outputs, std::move(values)};
  SN_ASSIGN_OR_RETURN(std::shared_ptr<const Evaluator> evaluator,
                      lattice_ ? Evaluator::OnLattice(std::move(map), *lattice_, options.interrupt)
                               : Evaluator::OnMesh(std::move(map), options.interrupt));
  SN_ASSIGN_OR_RETURN(DriftBound drift, DriftError(region_, *evaluator, LongestDrift(drifts),
                                                   drifts, options.interrupt));
  return Finished{std::move(evaluator), std::move(drift)};
}

BarycentricMesh::BarycentricMesh(const Region& region, const std::vector<uint32_t>& cells)
    : RefinedMesh(region), mesh_(RootOf(region, cells)), step_(mesh_.dimension) {
  if (std::holds_alternative<Box>(region)) return;  // Its subdivision still fills it.
  const Coordinates lengths = RoundingLengths(mesh_);
  for (size_t a = 0; a < step_.size(); ++a) step_[a] = lengths[a] * kRoundingLengthsPerRound;
}

absl::Status BarycentricMesh::Subdivide(const BuildOptions& options) {
  options.Report({"subdividing", 0, static_cast<int64_t>(mesh_.simplex_count())});
  SN_ASSIGN_OR_RETURN(mesh_, BarycentricSubdivision(mesh_, [&] { return options.Interrupted(); }));
  ++rounds_;
  return absl::OkStatus();
}

void BarycentricMesh::EncloseVertex(VertexId v, std::span<Interval> place) const {
  for (size_t a = 0; a < step_.size(); ++a) {
    const double drift = step_[a] * rounds_;
    place[a] = Intersect(mesh_.vertex(v)[a] + Interval{-drift, drift},
                         {bounds_.lower[a], bounds_.upper[a]});
  }
}

absl::StatusOr<RefinedMesh::Finished> BarycentricMesh::Finish(std::vector<double> values,
                                                              int outputs,
                                                              const BuildOptions& options) && {
  ReportIndexing(mesh_, options);
  std::vector<double> drifts(mesh_.vertices.size());
  for (size_t i = 0; i < drifts.size(); ++i) drifts[i] = step_[i % step_.size()] * rounds_;
  const double longest = std::accumulate(step_.begin(), step_.end(), 0.0) * rounds_;
  SN_ASSIGN_OR_RETURN(
      std::shared_ptr<const Evaluator> evaluator,
      Evaluator::OnMesh({std::move(mesh_), outputs, std::move(values)}, options.interrupt));
  SN_ASSIGN_OR_RETURN(DriftBound drift,
                      DriftError(region_, *evaluator, longest, drifts, options.interrupt));
  return Finished{std::move(evaluator), std::move(drift)};
}

}  // namespace simplexnet
