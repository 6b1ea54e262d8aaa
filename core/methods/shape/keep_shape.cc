#include "core/methods/shape/keep_shape.h"

#include <optional>

#include "core/methods/adaptive/adaptive.h"
#include "core/methods/refinement.h"
#include "core/methods/shape/draft.h"
#include "core/methods/shape/extremes.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace shape {
namespace {

// Most drafts pass within five proofs. One that has grown this much is not going to.
constexpr int kMostProofs = 24;
constexpr size_t kMostGrowth = 4, kSpareSimplices = 256;
constexpr int kMostPieces = 1 << 16;  // In the proof of one simplex, as for the compact method.

size_t SizeOf(const ProvenMap& proven) { return proven.map().mesh.simplex_count(); }

// Empty if mending does not end.
absl::StatusOr<std::optional<ProvenMap>> Finish(const Task& task, Draft& draft,
                                                const BuildOptions& options) {
  const size_t most = kMostGrowth * draft.Map().mesh.simplex_count() + kSpareSimplices;
  for (int round = 0; round < kMostProofs; ++round) {
    PiecewiseLinear map = draft.Map();
    const size_t size = map.mesh.simplex_count();
    if (size > most) break;
    SN_RETURN_IF_ERROR(CheckSize(size, map.mesh.dimension, map.outputs, options.limits));
    absl::StatusOr<MapProof::Outcome> outcome =
        MapProof::Prove(task, std::move(map), options, kMostPieces);
    if (absl::IsInvalidArgument(outcome.status())) break;  // A simplex has become flat.
    SN_RETURN_IF_ERROR(outcome.status());
    if (outcome->proven || !outcome->flaw.ok()) return std::move(outcome->proven);
    draft.Mend(*outcome);
  }
  return std::nullopt;
}

absl::StatusOr<ProvenMap> OnLine(const Task& task, const Shape& shape, const ProvenMap& start,
                                 const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(std::optional<ProvenMap> kept,
                      Finish(task, *Draft::OfLine(task, shape, start.evaluator()), options));
  if (kept) return *std::move(kept);
  // Under a Euclidean tolerance, outputs that are held back at different knots may add up to too
  // much. Values on the function need no holding back.
  Task on_function = task;
  on_function.interpolate = true;
  SN_ASSIGN_OR_RETURN(kept,
                      Finish(task, *Draft::OfLine(on_function, shape, start.evaluator()), options));
  if (kept) return *std::move(kept);
  return Invalid("no network that keeps the function's shape was found; a function that only ",
                 "changes by jumps has none");
}

// The default method keeps its lattice, which evaluates faster, by running again within the ranges.
absl::StatusOr<ProvenMap> OnMesh(const Task& task, const Shape& shape, const ProvenMap& start,
                                 bool compact, const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(ProvenMap bisected, BuildAdaptive(task, options, shape.ranges()));
  if (!compact) return bisected;
  SN_ASSIGN_OR_RETURN(std::optional<ProvenMap> cut,
                      Finish(task, *Draft::OfMesh(shape, start.map()), options));
  return cut && SizeOf(*cut) < SizeOf(bisected) ? *std::move(cut) : std::move(bisected);
}

}  // namespace
}  // namespace shape

absl::StatusOr<ProvenMap> KeepShape(const Task& task, const ProvenMap& start, bool compact,
                                    const BuildOptions& options) {
  BuildOptions last = options;
  last.on_progress = [&](const Progress& step) { options.Report({"shaping", 1, step.simplices}); };
  last.Report({.simplices = static_cast<int64_t>(shape::SizeOf(start))});
  SN_ASSIGN_OR_RETURN(const std::vector<double> points, shape::FindExtremes(task, start, last));
  SN_ASSIGN_OR_RETURN(const Shape proven, Shape::Prove(task, points, last));
  // Only the evaluator of a plain mesh is monotone to the last bit.
  const bool line = task.formula.inputs() == 1;
  if (proven.IsKeptBy(start.map()) && !(line && start.evaluator().bricks())) return start;
  SN_ASSIGN_OR_RETURN(ProvenMap kept, line ? shape::OnLine(task, proven, start, last)
                                           : shape::OnMesh(task, proven, start, compact, last));
  if (!proven.IsKeptBy(kept.map())) return absl::InternalError("the network lost its shape");
  return kept;
}

}  // namespace simplexnet
