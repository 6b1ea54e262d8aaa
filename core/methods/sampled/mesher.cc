#include "core/methods/sampled/mesher.h"

#include <algorithm>

#include "core/domain/space.h"
#include "core/methods/rounding_room.h"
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
        refinement_(root, f.outputs(), expected_simplices, f.options()),
        ledger_(budget_, f.inputs(), 0) {}

  absl::StatusOr<Ledger::Outcome> Run() && {
    return ledger_.Settle(
        refinement_, [&](auto batch, auto split) { return Judge(batch, split); },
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

  void SetVertex(VertexId v, std::span<const double> values) {
    std::array<Interval, kMaxOutputs> points;
    std::ranges::transform(values, points.begin(), Interval::Point);
    ledger_.SetVertex(v, points);
  }

  absl::Status Judge(std::span<const SimplexId> batch, std::span<uint8_t> split) {
    const Complex& mesh = refinement_.mesh();
    const size_t first = samples_.size();
    ledger_.Grow(mesh);
    std::vector<double> predicted(f_.outputs());
    for (size_t v = first; v < mesh.vertex_count(); ++v) {
      const bool known = source_.Predict(mesh.vertex(v), predicted);
      if (known) SetVertex(v, predicted);
      samples_.push_back(known ? kNoSample : f_.Want(*refinement_.lattice(), mesh.vertex(v)));
    }
    SN_RETURN_IF_ERROR(source_.Prepare(refinement_, batch));
    for (size_t v = first; v < samples_.size(); ++v) {
      if (samples_[v] != kNoSample) SetVertex(v, f_.samples().value(samples_[v]));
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

  // Enters the simplex in the ledger if its load is at most 1.
  absl::StatusOr<double> Measure(size_t i, SimplexId s) {
    const size_t corners = f_.inputs() + 1, m = f_.outputs();
    const std::span<const VertexId> ids = refinement_.mesh().simplex(s);
    std::array<Index, kMaxCorners> vertices;
    std::ranges::transform(ids, vertices.begin(), [&](VertexId v) { return samples_[v]; });
    std::array<Interval, kMaxOutputs> ranges, values;
    SN_RETURN_IF_ERROR(source_.Ranges(refinement_, i, s, std::span(vertices).first(corners),
                                      std::span(ranges).first(m)));
    // I is a convex combination of the values, so their noise moves it by no more than its own
    // size.
    const double noise = f_.function().noise;
    for (size_t k = 0; k < m; ++k) {
      ranges[k] += Interval{-noise, noise};
      values[k] = Interval::Point(ledger_.values(ids[0])[k]);
      for (size_t j = 1; j < corners; ++j) {
        values[k] = Hull(values[k], Interval::Point(ledger_.values(ids[j])[k]));
      }
      values[k] += ranges[k];
    }
    std::array<double, kMaxOutputs> limits;
    budget_.allowance().Limits(values, limits);
    const double load = budget_.Load([&](int k) { return ranges[k]; }, limits);
    if (load <= 1) ledger_.SetSimplex(s, ranges, limits);
    return load;
  }

  BlackBox& f_;
  ErrorSource& source_;
  const Budget budget_;
  Refinement refinement_;
  Ledger ledger_;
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
