#include "core/methods/sampled/mesher.h"

#include <algorithm>

#include "core/domain/space.h"
#include "core/methods/rounding_room.h"
#include "core/methods/vertex_shifts.h"
#include "core/proof/sample_proof.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::sampled {
namespace {

class Mesher {
 public:
  Mesher(BlackBox& f, const Lattice& root, ErrorSource& source, double expected_simplices,
         double reserve)
      : f_(f),
        source_(source),
        budget_(f.problem().tolerance, f.outputs(), f.problem().interpolate, reserve),
        box_(root.box),
        refinement_(box_, root.cells, f.outputs(), expected_simplices, f.options()),
        proof_(f.function(), budget_.allowance(), refinement_) {}

  absl::StatusOr<StarProof::Outcome> Run() && {
    return RefineAndShift(
        proof_.stars(), refinement_, budget_,
        [&](auto batch, auto split) { return Judge(batch, split); },
        [&](SimplexId s) { return TooSmall(s); }, f_.options());
  }

 private:
  absl::Status TooSmall(SimplexId s) const {
    const Complex& mesh = refinement_.mesh();
    const Coordinates place = ToReal(*refinement_.lattice(), mesh.vertex(mesh.simplex(s)[0]));
    return Invalid("near (",
                   FormatPoint(f_.problem().variables, {place.data(), f_.samples().inputs()}, 8),
                   ") the tolerance needs steps below what float64 can hold: the function has a ",
                   "jump or a pole there, or its noise or rounding exceeds the tolerance");
  }

  absl::Status Judge(std::span<const SimplexId> batch, std::span<uint8_t> split) {
    const Complex& mesh = refinement_.mesh();
    const size_t first = samples_.size();
    proof_.stars().Grow();
    std::vector<double> predicted(f_.outputs());
    for (size_t v = first; v < mesh.vertex_count(); ++v) {
      const bool known = source_.Predict(mesh.vertex(v), predicted);
      if (known) proof_.EnterVertex(v, predicted);
      samples_.push_back(known ? kNoSample : f_.Want(*refinement_.lattice(), mesh.vertex(v)));
    }
    SN_RETURN_IF_ERROR(source_.Prepare(refinement_, batch));
    for (size_t v = first; v < samples_.size(); ++v) {
      if (samples_[v] != kNoSample) proof_.EnterVertex(v, f_.samples().value(samples_[v]));
    }

    loads_.resize(mesh.simplex_count());
    for (size_t i = 0; i < batch.size(); ++i) {
      if (i % 64 == 0) SN_RETURN_IF_ERROR(f_.options().Interrupted());
      SN_ASSIGN_OR_RETURN(const double load, Measure(i, batch[i]));
      loads_[batch[i]] = static_cast<float>(std::min(load, 1e30));
      if (load <= 1) continue;
      if (!refinement_.Splittable(batch[i])) return TooSmall(batch[i]);
      split[i] = 1;
    }
    judged_ += batch.size();
    if (8 * judged_ > loads_.size()) {
      f_.Reach(std::max(1.0F, std::ranges::max(loads_)));
      judged_ = 0;
    }
    return absl::OkStatus();
  }

  // Enters the simplex in the proof, and returns its load.
  absl::StatusOr<double> Measure(size_t i, SimplexId s) {
    const size_t corners = f_.inputs() + 1, m = f_.outputs();
    const std::span<const VertexId> ids = refinement_.mesh().simplex(s);
    std::array<Index, kMaxCorners> vertices;
    std::ranges::transform(ids, vertices.begin(), [&](VertexId v) { return samples_[v]; });
    std::array<Interval, kMaxOutputs> ranges;
    SN_RETURN_IF_ERROR(source_.Ranges(refinement_, i, s, std::span(vertices).first(corners),
                                      std::span(ranges).first(m)));
    std::array<double, kMaxOutputs> limits;
    proof_.EnterSimplex(s, std::span(ranges).first(m), limits);
    return budget_.Load([&](int k) { return ranges[k]; }, limits);
  }

  BlackBox& f_;
  ErrorSource& source_;
  const Budget budget_;
  const Region box_;
  Refinement refinement_;
  SampleProof proof_;
  std::vector<Index> samples_;  // Of each vertex.
  // Of each simplex when it was last judged. A split one hands it on to the half that keeps its id.
  std::vector<float> loads_;
  size_t judged_ = 0;  // Since the loads were last searched.
};

}  // namespace

absl::StatusOr<ProvenMap> Approximate(BlackBox& f, const Lattice& root, ErrorSource& source,
                                      double expected_simplices) {
  return WithRoomForRounding(
      [&](double reserve) { return Mesher(f, root, source, expected_simplices, reserve).Run(); });
}

}  // namespace simplexnet::sampled
