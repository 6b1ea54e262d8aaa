#include "core/methods/sampled/mesher.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/domain/space.h"
#include "core/methods/rounding_room.h"
#include "core/methods/vertex_shifts.h"
#include "core/proof/sample_proof.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::sampled {
namespace {

// The loads of all simplices are searched once this share of them has been judged anew.
constexpr double kJudgedPerSearch = 0.125;

Knots RealKnots(const BlackBox& f, Knots knots) {
  for (int a = 0; a < f.inputs(); ++a) {
    for (double& knot : knots[a]) {
      Coordinates shares = {};
      shares[a] = knot;
      knot = f.PointAt(shares)[a];
    }
  }
  return knots;
}

class Mesher {
 public:
  Mesher(BlackBox& f, const Lattice& root, ErrorSource& source, double simplices, double reserve)
      : f_(f),
        source_(source),
        budget_(f.tolerance(), f.outputs(), f.problem().interpolate, reserve),
        root_(root),
        refinement_(f.scope().chart.mesh, root.cells, f.outputs(), simplices, f.options(),
                    RealKnots(f, root.knots)),
        proof_(f.function(), f.tolerance(), f.outputs(), refinement_) {
    const double growth = simplices / refinement_.mesh().simplex_count();
    if (!refinement_.lattice() && growth > 1) least_generation_ = std::ilogb(growth);
  }

  absl::StatusOr<StarProof::Outcome> Run() && {
    return RefineAndShift(
        proof_.stars(), refinement_, budget_,
        [&](auto batch, auto split) { return Judge(batch, split); },
        [&](SimplexId s) { return TooSmall(s); }, f_.options());
  }

 private:
  absl::Status TooSmall(SimplexId s) const {
    const Coordinates place = PointOf(refinement_.mesh().simplex(s)[0]);
    return Invalid("near ", f_.Name({place.data(), f_.samples().inputs()}, kPlaceDigits),
                   " the tolerance needs steps below what float64 can hold: the function has a ",
                   "jump or a pole there, or its noise or rounding exceeds the tolerance");
  }

  Coordinates PointOf(VertexId v) const {
    const std::span<const double> t = refinement_.mesh().vertex(v);
    if (refinement_.lattice()) return f_.PointAt(SharesOf(root_, t));
    Coordinates point = {};
    std::ranges::copy(t, point.begin());
    return point;
  }

  bool IsOutside(SimplexId s) const {
    if (f_.membership() == nullptr) return false;
    std::array<Interval, kMaxCorners * kMaxDimension> storage;
    const std::span<Interval> places = std::span(storage).first((f_.inputs() + 1) * f_.inputs());
    refinement_.EncloseSimplex(s, places);
    return f_.membership()->OfSimplex(places) == Membership::Place::kOutside;
  }

  absl::Status Judge(std::span<const SimplexId> batch, std::span<uint8_t> split) {
    const Complex& mesh = refinement_.mesh();
    const size_t first = samples_.size();
    proof_.stars().Grow();
    std::vector<double> predicted(f_.outputs());
    for (size_t v = first; v < mesh.vertex_count(); ++v) {
      const bool known = source_.Predict(mesh.vertex(v), predicted);
      if (known) proof_.EnterVertex(v, predicted);
      samples_.push_back(known ? kNoSample : f_.Want({PointOf(v).data(), f_.samples().inputs()}));
    }
    std::vector<SimplexId> shown;
    for (size_t i = 0; i < batch.size(); ++i) {
      split[i] = refinement_.bisection().generation(batch[i]) < least_generation_ &&
                 refinement_.Splittable(batch[i]);
      if (split[i] == 0 && !IsOutside(batch[i])) shown.push_back(batch[i]);
    }
    SN_RETURN_IF_ERROR(source_.Prepare(refinement_, shown));
    for (size_t v = first; v < samples_.size(); ++v) {
      if (samples_[v] != kNoSample) proof_.EnterVertex(v, f_.samples().value(samples_[v]));
    }

    loads_.resize(mesh.simplex_count());
    for (size_t i = 0, next = 0; i < batch.size(); ++i) {
      if (i % kStepsBetweenPolls == 0) SN_RETURN_IF_ERROR(f_.options().Interrupted());
      if (split[i] != 0) continue;
      const bool is_shown = next < shown.size() && shown[next] == batch[i];
      SN_ASSIGN_OR_RETURN(const double load,
                          Measure(batch[i], is_shown ? std::optional(next++) : std::nullopt));
      loads_[batch[i]] =
          load < std::numeric_limits<float>::max() ? static_cast<float>(load) : HUGE_VALF;
      if (load <= 1) continue;
      if (!refinement_.Splittable(batch[i])) return TooSmall(batch[i]);
      split[i] = 1;
    }
    judged_ += shown.size();
    if (judged_ > kJudgedPerSearch * loads_.size()) {
      f_.Reach(std::max(1.0F, std::ranges::max(loads_)));
      judged_ = 0;
    }
    return absl::OkStatus();
  }

  // Enters the simplex in the proof, and returns its load. `shown` is its place in the source's
  // batch.
  absl::StatusOr<double> Measure(SimplexId s, std::optional<size_t> shown) {
    const size_t corners = f_.inputs() + 1, m = f_.outputs();
    const std::span<const VertexId> ids = refinement_.mesh().simplex(s);
    std::array<Index, kMaxCorners> vertices;
    std::ranges::transform(ids, vertices.begin(), [&](VertexId v) { return samples_[v]; });
    std::array<Interval, kMaxOutputs> ranges;
    std::fill_n(ranges.begin(), m, Interval{0, 0});
    if (shown) {
      SN_RETURN_IF_ERROR(source_.Ranges(refinement_, *shown, s, std::span(vertices).first(corners),
                                        std::span(ranges).first(m)));
    }
    std::array<double, kMaxOutputs> limits;
    proof_.EnterSimplex(s, std::span(ranges).first(m), limits);
    return budget_.Load([&](int k) { return ranges[k]; }, limits);
  }

  BlackBox& f_;
  ErrorSource& source_;
  const Budget budget_;
  const Lattice& root_;
  Refinement refinement_;
  SampleProof proof_;
  int least_generation_ = 0;
  std::vector<Index> samples_;  // Of each vertex.
  // Of each simplex when it was last judged. A split one hands it on to the half that keeps its id.
  std::vector<float> loads_;
  size_t judged_ = 0;  // Since the loads were last searched.
};

}  // namespace

absl::StatusOr<ProvenMap> Approximate(BlackBox& f, const Lattice& root, ErrorSource& source,
                                      double simplices) {
  return WithRoomForRounding(
      [&](double reserve) { return Mesher(f, root, source, simplices, reserve).Run(); });
}

}  // namespace simplexnet::sampled
