#include "core/proof/star_proof.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/numeric/interrupt_scope.h"
#include "core/status_macros.h"

namespace simplexnet {

StarProof::StarProof(const Task* task, Allowance allowance, BisectedMesh& mesh,
                     double expected_simplices)
    : task_(task),
      allowance_(std::move(allowance)),
      mesh_(mesh),
      m_(allowance_.outputs()),
      stored_limits_(allowance_.relative() ? allowance_.groups() : 0),
      fixed_limits_(allowance_.groups()) {
  allowance_.Limits(std::vector(m_, Interval{0, 0}), fixed_limits_);
  const size_t simplices = 1.5 * expected_simplices;
  ranges_.reserve(simplices * m_);
  values_.reserve(simplices / mesh.mesh().dimension * m_);
  radii_.reserve(values_.capacity());
  hulls_.reserve(values_.capacity());
}

void StarProof::Grow() {
  const Complex& mesh = mesh_.mesh();
  values_.resize(mesh.vertex_count() * m_);
  radii_.resize(values_.size(), PackedBound(HUGE_VAL));
  hulls_.resize(values_.size());
  InterruptScope::StopIfInterrupted();
  vertex_limits_.resize(mesh.vertex_count() * stored_limits_);
  ranges_.resize(mesh.simplex_count() * m_);
  limits_.resize(mesh.simplex_count() * stored_limits_);
  entered_.resize(mesh.simplex_count());
}

void StarProof::SetVertex(VertexId v, std::span<const Interval> f) {
  if (radius(v, 0) < HUGE_VAL) return;  // Entries may rest on its values.
  for (size_t k = 0; k < m_; ++k) {
    values_[v * m_ + k] = f[k].mid();
    radii_[v * m_ + k] = PackedBound((f[k] - values_[v * m_ + k]).magnitude());
  }
}

void StarProof::SetSimplex(SimplexId s, std::span<const Interval> ranges,
                           std::span<const double> limits) {
  for (const VertexId v : mesh_.mesh().simplex(s)) {
    if (!(radius(v, 0) < HUGE_VAL)) return;
  }
  for (size_t k = 0; k < m_; ++k) {
    ranges_[s * m_ + k] =
        PackedInterval(ranges[k].lo <= ranges[k].hi ? ranges[k] : Interval::Whole());
  }
  for (size_t g = 0; g < stored_limits_; ++g)
    limits_[s * stored_limits_ + g] = PackedBound(-limits[g]);
  entered_[s] = mesh_.bisection().generation(s) + 1;
}

void StarProof::VertexLimits(VertexId v, std::span<double> limits) const {
  for (size_t g = 0; g < fixed_limits_.size(); ++g) {
    limits[g] =
        stored_limits_ > 0 ? -vertex_limits_[v * stored_limits_ + g].get() : fixed_limits_[g];
  }
}

inline void StarProof::ClearStar(VertexId v) {
  std::fill_n(hulls_.begin() + v * m_, m_, PackedInterval());
  std::fill_n(vertex_limits_.begin() + v * stored_limits_, stored_limits_, PackedBound(-HUGE_VAL));
}

inline void StarProof::AddToStars(SimplexId s) {
  for (const VertexId v : mesh_.mesh().simplex(s)) {
    if (unit_ == ErrorUnit::kShare) [[unlikely]] {
      for (size_t k = 0; k < m_; ++k) {
        const Interval weight = Weight(v, k);
        hulls_[v * m_ + k].Widen(PackedInterval(ranges_[s * m_ + k].get() * weight));
        vertex_limits_[v * m_ + k].Raise(PackedBound((weight * limits_[s * m_ + k].get()).hi));
      }
      continue;
    }
    for (size_t k = 0; k < m_; ++k) hulls_[v * m_ + k].Widen(ranges_[s * m_ + k]);
    for (size_t g = 0; g < stored_limits_; ++g) {
      vertex_limits_[v * stored_limits_ + g].Raise(limits_[s * stored_limits_ + g]);
    }
  }
}

absl::Status StarProof::GatherStars(const BuildOptions& options) {
  Grow();
  gathered_ = 0;
  for (VertexId v = 0, count = vertex_count(); v < count; ++v) ClearStar(v);
  for (SimplexId s = 0; s < entered_.size(); ++s) {
    if (s % kStepsPerPoll == 0) SN_RETURN_IF_ERROR(options.Interrupted());
    if (entered_[s] != mesh_.bisection().generation(s) + 1) {
      return absl::InternalError(absl::StrCat("simplex ", s, " has no proven error"));
    }
    AddToStars(s);
  }
  gathered_ = entered_.size();
  return absl::OkStatus();
}

void StarProof::GatherStars(std::span<const SimplexId> simplices,
                            std::span<const VertexId> vertices) {
  gathered_ = 0;
  for (const VertexId v : vertices) ClearStar(v);
  for (const SimplexId s : simplices) AddToStars(s);
}

absl::StatusOr<StarProof::Outcome> StarProof::Finish(
    absl::FunctionRef<void(VertexId, std::span<double>)> shift, const BuildOptions& options) && {
  if (task_ != nullptr && mesh_.region() != task_->domain) {
    return absl::InternalError("the mesh is not of the task's domain");
  }
  if (gathered_ != mesh_.mesh().simplex_count()) SN_RETURN_IF_ERROR(GatherStars(options));
  ranges_ = std::vector<PackedInterval>();
  radii_ = std::vector<PackedBound>();
  std::array<double, kMaxOutputs> before;
  for (VertexId v = 0, count = vertex_count(); v < count; ++v) {
    std::ranges::copy(values(v), before.begin());
    shift(v, {&values_[v * m_], m_});
    for (size_t k = 0; k < m_; ++k) {
      hulls_[v * m_ + k] = PackedInterval(hull(v, k) + (Interval::Point(before[k]) - values(v)[k]));
    }
  }
  if (gathered_ != mesh_.mesh().simplex_count())
    return absl::InternalError("the mesh changed during its proof");
  SN_ASSIGN_OR_RETURN(const RefinedMesh::Finished finished,
                      std::move(mesh_).Finish(std::move(values_), m_, options));

  // One bound on the rounding for the whole mesh costs less, and nearly always serves.
  Outcome overall = Test(finished, finished.evaluator->rounding(), 0);
  if (overall.proven) return overall;
  Outcome local = Test(finished, finished.evaluator->LocalRounding(), m_);
  local.rounding_share = std::min(local.rounding_share, overall.rounding_share);
  return local;
}

StarProof::Outcome StarProof::Test(const RefinedMesh::Finished& finished,
                                   std::span<const double> roundings, size_t stride) const {
  Outcome outcome = {.cause = finished.drift.cause};
  std::vector<double> bounds(allowance_.groups());
  std::vector<Interval> errors(m_);
  std::array<double, kMaxOutputs> limits, rounding;
  bool proven = true;
  for (size_t v = 0; v < hulls_.size() / m_; ++v) {
    VertexLimits(v, limits);
    for (size_t k = 0; k < m_; ++k) {
      if (v == 0 || stride > 0)
        rounding[k] = AddUp(roundings[v * stride + k], finished.drift.bound);
      errors[k] = hull(v, k) + Interval{-rounding[k], rounding[k]};
    }
    for (int g = 0; g < allowance_.groups(); ++g)
      bounds[g] = std::max(bounds[g], allowance_.Norm(errors, g));
    if (allowance_.Admits(errors, limits)) continue;
    proven = false;
    const double* const values = &finished.evaluator->map().values[v * m_];
    const double share =
        allowance_.Load([&](int k) { return rounding[k] + 0x1p-53 * std::abs(values[k]); }, limits);
    const double sides =
        allowance_.side() == Side::kBoth ? 1 : 2 * std::sqrt(allowance_.group_size());
    outcome.rounding_share = std::max(outcome.rounding_share, share * sides);
  }
  if (proven) outcome.proven = ProvenMap(task_, finished.evaluator, std::move(bounds));
  return outcome;
}

}  // namespace simplexnet
