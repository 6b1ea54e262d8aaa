#include <algorithm>
#include <cmath>
#include <map>

#include "core/methods/shape/draft.h"

namespace simplexnet::shape {
namespace {

// Clamps the values of a map N at its vertices. Splitting the edges along which N leaves a range
// brings that ever nearer to the clamp of N itself, whose error is no larger than N's.
class MeshDraft final : public Draft {
 public:
  MeshDraft(const Shape& shape, PiecewiseLinear start)
      : ranges_(shape.ranges()), map_(std::move(start)), m_(map_.outputs) {}

  PiecewiseLinear Map() const override {
    PiecewiseLinear map = map_;
    for (size_t at = 0; at < map.values.size(); ++at)
      map.values[at] = std::clamp(map.values[at], ranges_[at % m_].lo, ranges_[at % m_].hi);
    return map;
  }

  void Mend(const MapProof::Outcome& refusal) override {
    std::map<Edge, VertexId> splits;
    for (const SimplexId s : refusal.failures) {
      const Split split = SplitFor(s);
      if (splits.try_emplace(split.edge, map_.mesh.vertex_count()).second) AddVertex(split);
    }
    // All simplices take their edges in one order, so neighbours cut a shared facet alike.
    std::vector<VertexId>& simplices = map_.mesh.simplices;
    for (size_t s = 0; s < map_.mesh.simplex_count();) {
      auto first = splits.end();
      ForEdges(s, [&](Edge edge) {
        const auto found = splits.find(edge);
        if (found != splits.end() && (first == splits.end() || edge < first->first)) first = found;
      });
      if (first == splits.end()) {
        ++s;
        continue;
      }
      const auto [edge, middle] = *first;
      for (size_t corners = map_.mesh.dimension + 1, at = s * corners; at < (s + 1) * corners;
           ++at) {
        const VertexId v = simplices[at];
        simplices.push_back(v == edge.first ? middle : v);
        if (v == edge.second) simplices[at] = middle;
      }
    }
  }

 private:
  using Edge = std::pair<VertexId, VertexId>;  // Ascending.
  struct Split {
    Edge edge;
    double share = 0.5;
    // How far the clamp lifts the chord off N's clamp at the split. Then the edge's length.
    std::pair<double, double> rank = {-1, 0};
  };

  template <typename Visit>
  void ForEdges(size_t s, const Visit& visit) const {
    for (const VertexId from : map_.mesh.simplex(s)) {
      for (const VertexId to : map_.mesh.simplex(s)) {
        if (from < to) visit(Edge(from, to));
      }
    }
  }

  Split SplitFor(SimplexId s) const {
    Split best;
    ForEdges(s, [&](Edge edge) {
      double length = 0;
      for (int a = 0; a < map_.mesh.dimension; ++a)
        length += std::abs(map_.mesh.vertex(edge.first)[a] - map_.mesh.vertex(edge.second)[a]);
      if (best.rank < std::pair(0.0, length)) best = {edge, 0.5, {0, length}};
      for (size_t j = 0; j < m_; ++j) {
        const double first = map_.values[edge.first * m_ + j];
        const double rise = map_.values[edge.second * m_ + j] - first;
        for (const double level : {ranges_[j].lo, ranges_[j].hi}) {
          const double share = (level - first) / rise;
          const std::pair rank(share * (1 - share) * std::abs(rise), length);
          if (0 < share && share < 1 && best.rank < rank)
            best = {edge, std::clamp(share, kLeastSplit, 1 - kLeastSplit), rank};
        }
      }
    });
    return best;
  }

  void AddVertex(const Split& split) {
    const auto blend = [&](std::vector<double>& rows, size_t width) {
      for (size_t i = 0; i < width; ++i) {
        rows.push_back(std::lerp(rows[split.edge.first * width + i],
                                 rows[split.edge.second * width + i], split.share));
      }
    };
    blend(map_.mesh.vertices, map_.mesh.dimension);
    blend(map_.values, m_);
  }

  const std::vector<Interval>& ranges_;
  PiecewiseLinear map_;  // N, on the finer mesh.
  size_t m_;
};

}  // namespace

std::unique_ptr<Draft> Draft::OfMesh(const Shape& shape, const PiecewiseLinear& start) {
  return std::make_unique<MeshDraft>(shape, start);
}

}  // namespace simplexnet::shape
