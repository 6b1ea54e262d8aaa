#include "core/methods/vertex_shifts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <string_view>
#include <utility>

#include "core/mesh/neighbors.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// With more than one fresh simplex in this many, a pass over the whole mesh is as quick.
constexpr size_t kFewFresh = 32;

constexpr uint8_t kChanged = 1, kCrowded = 2;

// A simplex whose range reaches this share of its star's is blamed for it.
constexpr double kNearlyFurthest = 0.95;

// The error around v, widened so that centring it leaves what the nearest value in the range does.
Interval ErrorAround(const StarProof& proof, const Budget& budget, VertexId v, size_t k) {
  const Interval hull = proof.hull(v, k);
  if (budget.ranges().empty()) return hull;
  const Interval range = budget.ranges()[k];
  const double value = proof.values(v)[k], centre = budget.shifts() ? (hull.lo + hull.hi) / 2 : 0;
  const double shift = std::clamp(centre, range.lo - value, range.hi - value);
  const double error = std::max(hull.hi - shift, shift - hull.lo);
  return {-error, error};
}

// Finds the simplices to split because no one shift suits the whole star of some vertex.
class Conflicts {
 public:
  Conflicts(StarProof& proof, const Bisection& bisection, const Budget& budget,
            const BuildOptions& options)
      : proof_(proof),
        bisection_(bisection),
        mesh_(bisection.complex()),
        budget_(budget),
        options_(options),
        m_(budget.allowance().outputs()) {}

  void NoteJudged(std::span<const SimplexId> batch) {
    fresh_.resize(mesh_.simplex_count());
    for (const SimplexId s : batch) fresh_[s] = 1;
  }

  struct Found {
    std::vector<SimplexId> culprits;  // Those that reach furthest in a crowded star.
    std::vector<SimplexId> suspects;  // Those too that reach furthest on its other side.
  };
  absl::StatusOr<Found> Find() {
    states_.resize(mesh_.vertex_count());
    if (const Changes near = FindChanges(); !near.simplices.empty()) {
      proof_.GatherStars(near.simplices, near.vertices);
      SN_ASSIGN_OR_RETURN(Found found, Among(near.simplices, near.vertices));
      if (!found.culprits.empty()) return found;
    }
    // That misses part of a star that is pinched at its vertex.
    SN_RETURN_IF_ERROR(proof_.GatherStars(options_));
    return Among(std::views::iota(SimplexId{0}, static_cast<SimplexId>(fresh_.size())),
                 std::views::iota(size_t{0}, states_.size()));
  }

 private:
  // The vertices of the fresh simplices, and their stars. Empty if that is much of the mesh.
  struct Changes {
    std::vector<SimplexId> simplices;
    std::vector<VertexId> vertices;
  };
  Changes FindChanges() {
    Changes near;
    const auto next_fresh = [&](size_t from) {
      return std::string_view(fresh_.data(), fresh_.size()).find('\1', from);
    };
    for (size_t s = next_fresh(0); s < fresh_.size(); s = next_fresh(s + 1)) {
      if (near.simplices.size() > fresh_.size() / kFewFresh) return {};
      near.simplices.push_back(s);
    }
    for (const SimplexId s : near.simplices) {
      for (const VertexId v : mesh_.simplex(s)) {
        if (std::exchange(states_[v], kChanged) == 0) near.vertices.push_back(v);
      }
    }
    const auto changed = [&](VertexId v) { return states_[v] != 0; };
    for (size_t i = 0; i < near.simplices.size(); ++i) {
      for (const SimplexId s : bisection_.neighbors(near.simplices[i])) {
        if (s == kNoSimplex || fresh_[s] != 0) continue;
        if (std::ranges::none_of(mesh_.simplex(s), changed)) continue;
        fresh_[s] = 1;
        near.simplices.push_back(s);
      }
    }
    return near;
  }

  // By the output that takes most of the limit at v.
  enum class Blame { kNone, kSuspect, kCulprit };
  Blame BlameOf(SimplexId s, VertexId v) const {
    std::array<double, kMaxOutputs> limits;
    proof_.VertexLimits(v, limits);
    size_t worst = 0;
    double most = -1;
    for (size_t k = 0; k < m_ && m_ > 1; ++k) {
      const double share = budget_.Spread(ErrorAround(proof_, budget_, v, k)) /
                           limits[k / budget_.allowance().group_size()];
      if (share > most) most = share, worst = k;
    }
    const Interval hull = proof_.hull(v, worst), own = proof_.range(s, v, worst);
    const bool above = own.hi >= kNearlyFurthest * hull.hi,
               below = own.lo <= kNearlyFurthest * hull.lo;
    if (hull.hi > -hull.lo ? above : below) return Blame::kCulprit;
    return above || below ? Blame::kSuspect : Blame::kNone;
  }

  template <typename Simplices, typename Vertices>
  absl::StatusOr<Found> Among(const Simplices& simplices, const Vertices& vertices) {
    for (const size_t s : simplices) fresh_[s] = 0;
    std::array<double, kMaxOutputs> limits;
    bool crowded = false;
    for (const size_t v : vertices) {
      if (v % kStepsPerPoll == 0) SN_RETURN_IF_ERROR(options_.Interrupted());
      proof_.VertexLimits(v, limits);
      if (budget_.Load([&](int k) { return ErrorAround(proof_, budget_, v, k); }, limits) <= 1)
        continue;
      states_[v] = kCrowded;
      crowded = true;
    }
    Found found;
    for (size_t i = 0; crowded && i < simplices.size(); ++i) {
      const SimplexId s = simplices[i];
      Blame blame = Blame::kNone;
      for (const VertexId v : mesh_.simplex(s)) {
        if (states_[v] == kCrowded) blame = std::max(blame, BlameOf(s, v));
      }
      if (blame == Blame::kCulprit) found.culprits.push_back(s);
      if (blame != Blame::kNone) found.suspects.push_back(s);
    }
    for (const size_t v : vertices) states_[v] = 0;
    return found;
  }

  StarProof& proof_;
  const Bisection& bisection_;
  const Complex& mesh_;
  const Budget& budget_;
  const BuildOptions& options_;
  size_t m_;
  std::vector<char> fresh_;      // Simplices judged since the last Find.
  std::vector<uint8_t> states_;  // Of vertices, within Find.
};

// Centres the error on the vertex's star, or moves it to the side that the tolerance asks for.
void Shift(const StarProof& proof, const Budget& budget, VertexId v, std::span<double> values) {
  const Allowance& allowance = budget.allowance();
  std::array<double, kMaxOutputs> limits;
  if (allowance.side() != Side::kBoth) proof.VertexLimits(v, limits);
  for (size_t k = 0; k < values.size() && budget.shifts(); ++k) {
    const Interval hull = proof.hull(v, k);
    if (allowance.side() == Side::kBoth) {
      values[k] += (hull.lo + hull.hi) / 2;
      continue;
    }
    // A one-sided network stands this share of its limit off the function, as room for rounding.
    const double clearance = budget.reserve() / 2 / std::sqrt(allowance.group_size());
    const double gap = clearance * limits[k / allowance.group_size()];
    values[k] += allowance.side() == Side::kBelow ? hull.lo - gap : hull.hi + gap;
  }
  for (size_t k = 0; k < budget.ranges().size(); ++k)
    values[k] = std::clamp(values[k], budget.ranges()[k].lo, budget.ranges()[k].hi);
}

}  // namespace

absl::StatusOr<StarProof::Outcome> RefineAndShift(
    StarProof& proof, Refinement& refinement, const Budget& budget, Refinement::Judge judge,
    absl::FunctionRef<absl::Status(SimplexId)> too_small, const BuildOptions& options,
    absl::FunctionRef<bool(SimplexId)> tighten) {
  for (Conflicts conflicts(proof, refinement.bisection(), budget, options);;) {
    SN_RETURN_IF_ERROR(refinement.Run([&](auto batch, auto split) {
      conflicts.NoteJudged(batch);
      return judge(batch, split);
    }));
    SN_ASSIGN_OR_RETURN(Conflicts::Found found, conflicts.Find());
    const std::vector<SimplexId>& culprits = found.culprits;
    std::erase_if(found.suspects, std::not_fn(tighten));
    for (const SimplexId s : found.suspects) refinement.Revisit(s);
    if (!found.suspects.empty()) {
      conflicts.NoteJudged(found.culprits);  // So that their stars are looked at again.
      continue;
    }
    if (culprits.empty()) break;
    for (const SimplexId s : culprits) {
      if (!refinement.Splittable(s)) return too_small(s);
    }
    SN_RETURN_IF_ERROR(refinement.Split(culprits));
  }
  // The shifts come before anything of the proof is spent.
  const auto shift = [&](VertexId v, std::span<double> y) { Shift(proof, budget, v, y); };
  return std::move(proof).Finish(shift, options);
}

}  // namespace simplexnet
