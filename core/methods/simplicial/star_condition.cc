#include "core/methods/simplicial/star_condition.h"

#include <algorithm>
#include <cmath>

#include "core/enclosure/sampler.h"
#include "core/parallel.h"

namespace simplexnet {
namespace {

constexpr int kMostPieces = 64;  // Past this, refining the mesh is the cheaper way.

struct Holding {
  VertexSet proven;
  VertexSet
      at_best;  // For the hull of the corners' values, which no finer proof will beat by much.
};

// A quadratic on a simplex lies in the hull of its Bernstein coefficients: its corners, and
// (c_i + c_j + e_ij) / 2 for each edge.
void Narrow(const Stars& stars, int n, std::span<const SimplexForm> forms, Holding& holding) {
  const size_t m = forms.size();
  std::array<double, (kMaxCorners + kMaxEdges) * kMaxDimension> points;
  PaddedHull region = {std::span(points).first((n + 1 + EdgeCount(n)) * m)};
  for (size_t k = 0; k < m; ++k) {
    const SimplexForm& form = forms[k];
    Interval hull = form.corners[0] + form.rest;
    const auto place = [&](int row, Interval value) {
      value += form.rest;
      points[row * m + k] = value.mid();
      region.margin[k] = std::max(region.margin[k], (value - value.mid()).magnitude());
      hull = Hull(hull, value);
    };
    for (int j = 0; j <= n; ++j) {
      place(j, form.corners[j]);
      for (int i = 0; i < j; ++i) {
        const Interval sum = form.corners[i] + form.corners[j] + form.edges[EdgeIndex(i, j)];
        place(n + 1 + EdgeIndex(i, j), sum * 0.5);
      }
    }
    region.box[k] = Intersect(hull, form.range);
    if (region.box[k].empty()) return;  // The formula takes this branch nowhere on the simplex.
  }
  const VertexSet proven = stars.Holding(region);
  holding.proven.Intersect(proven);
  if (proven.ids().size() == m + 1) return holding.at_best.Intersect(proven);

  region.points = region.points.first((n + 1) * m);
  region.margin = {};
  for (size_t k = 0; k < m; ++k) {
    region.box[k] = Interval::Point(points[k]);
    for (int j = 1; j <= n; ++j) {
      region.box[k] = Hull(region.box[k], Interval::Point(points[j * m + k]));
    }
  }
  holding.at_best.Intersect(stars.Holding(region));
}

}  // namespace

void MeshView::EncloseVertex(VertexId v, std::span<Interval> place) const {
  if (refined != nullptr) return refined->EncloseVertex(v, place);
  std::ranges::transform(mesh.vertex(v), place.begin(), Interval::Point);
}

std::span<const Interval> MeshView::Enclose(SimplexId s, Places& places) const {
  const size_t n = mesh.dimension;
  for (size_t i = 0; i <= n; ++i)
    EncloseVertex(mesh.simplex(s)[i], std::span(places).subspan(i * n, n));
  return std::span(places).first((n + 1) * n);
}

std::vector<double> MeshView::Point(VertexId v) const {
  Sides place;
  EncloseVertex(v, std::span(place).first(mesh.dimension));
  std::vector<double> point(mesh.dimension);
  std::ranges::transform(place.begin(), place.begin() + mesh.dimension, point.begin(),
                         &Interval::mid);
  return point;
}

StarCondition::StarCondition(const Formula& function, const Stars& stars,
                             const BuildOptions& options)
    : function_(function),
      stars_(stars),
      options_(options),
      provers_(ThreadCount(), Prover(function)) {}

VertexSet StarCondition::Holders(Prover& prover, std::span<const Interval> places) const {
  const int n = function_.inputs();
  const auto prove = [&](std::span<const Interval> piece) {
    Holding holding;
    const Verdict verdict = prover.encloser().Forms(
        piece, [&](std::span<const SimplexForm> forms) { Narrow(stars_, n, forms, holding); });
    return verdict.defined() ? holding : Holding{VertexSet::None(), {}};
  };
  const Holding whole = prove(places);
  if (!whole.proven.empty() || whole.at_best.empty()) return whole.proven;

  // The enclosure is the obstacle, so subdivide the proof.
  VertexSet holders;
  int pieces = 0;
  const std::array<double, kMaxCorners * kMaxDimension> zeros = {};  // Only the pieces are of use.
  const bool covered = prover.Walk(
      places, std::span(zeros).first((n + 1) * function_.outputs()), [&](const Piece& piece) {
        if (piece.depth == 0) return Step::kSplit;
        Holding part = prove(piece.vertices);
        part.proven.Intersect(holders);
        part.at_best.Intersect(holders);
        if (!part.proven.empty()) {
          holders = part.proven;
          return Step::kKeep;
        }
        return part.at_best.empty() || ++pieces > kMostPieces || piece.depth >= 2 * n
                   ? Step::kStop
                   : Step::kSplit;
      });
  return covered ? holders : VertexSet::None();
}

absl::Status StarCondition::Judge(const MeshView& view, std::span<const SimplexId> batch,
                                  std::span<uint8_t> failed) {
  holders_.resize(view.mesh.simplex_count());
  return ParallelFor(batch.size(), 64, options_, [&](int thread, size_t i) {
    MeshView::Places places;
    const VertexSet& holders = holders_[batch[i]] =
        Holders(provers_[thread], view.Enclose(batch[i], places));
    failed[i] = holders.ids().empty() ? 1 : 0;
    return absl::OkStatus();
  });
}

// A simplex's holders are vertices of one simplex of L, so the map that results is simplicial.
StarCondition::Choice StarCondition::Choose(const MeshView& view) const {
  const Complex &mesh = view.mesh, &target = stars_.complex();
  std::vector<VertexSet> common(mesh.vertex_count());
  for (SimplexId s = 0; s < mesh.simplex_count(); ++s) {
    for (const VertexId v : mesh.simplex(s)) common[v].Intersect(holders_[s]);
  }
  const auto first_failed = std::ranges::find_if(common, &VertexSet::empty);
  const bool complete = first_failed == common.end();
  Choice choice = {.images = std::vector<VertexId>(common.size()),
                   .failed_vertex = static_cast<VertexId>(first_failed - common.begin())};

  Sampler sampler(function_);
  std::vector<double> value(target.dimension);
  const auto distance = [&](VertexId w) {
    double squares = 0;
    for (size_t k = 0; k < value.size(); ++k) {
      squares += (target.vertex(w)[k] - value[k]) * (target.vertex(w)[k] - value[k]);
    }
    return squares;
  };
  for (VertexId v = 0; v < common.size(); ++v) {
    if (!complete && !common[v].empty()) continue;
    if (common[v].ids().size() != 1) sampler.Sample(view.Point(v), value);
    // A failed vertex aims at the star that it is deepest in, which refinement will reach.
    choice.images[v] = complete ? std::ranges::min(common[v].ids(), {}, distance)
                                : stars_.Deepest(value).value_or(target.vertex_count());
  }
  for (SimplexId s = 0; s < mesh.simplex_count() && !complete; ++s) {
    const auto blocks = [&](VertexId v) {
      return common[v].empty() && !holders_[s].Contains(choice.images[v]);
    };
    if (std::ranges::any_of(mesh.simplex(s), blocks)) choice.obstacles.push_back(s);
  }
  return choice;
}

}  // namespace simplexnet
