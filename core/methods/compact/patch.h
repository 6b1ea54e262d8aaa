#pragma once

#include <span>
#include <vector>

#include "core/mesh/dimensions.h"
#include "core/methods/compact/mesh.h"

namespace simplexnet::compact {

inline constexpr double kGuardImportance = 0.5;

// A place where the error is sampled.
struct Probe {
  Corners corners{};  // Indices into Patch::vertices.
  Weights weights{};
  double importance = 0;  // Its factor in the norm; 0 for a vertex that is left out.
  double share = 0;       // The part of that which a typical cell around it bears.
};

// The distinct faces of some cells, with their probes: one for each vertex, in order, and then two
// for each edge, one for each higher face and one for each guard.
class Patch {
 public:
  struct Face {
    int probe = 0;                                          // The first.
    std::array<int, EdgeCount(kMaxCompactInputs)> edges{};  // By EdgeIndex of the probe's corners.
  };
  struct Edge {
    int from = 0, to = 0;
    int probe = -1;  // The first, unless the edge is left out.
  };

  // As ErrorModel::Bind.
  void Assign(const Mesh& mesh, std::span<const Cell* const> cells,
              const std::vector<bool>& moving);

  std::span<const int> ProbesOf(int cell) const {
    return {cell_probes_.data() + cell_starts_[cell], cell_probes_.data() + cell_starts_[cell + 1]};
  }

  std::vector<int> vertices;  // Indices into the mesh.
  std::vector<Edge> edges;
  std::vector<Face> triangles, tetrahedra;
  std::vector<Probe> probes;

 private:
  // Numbers pairs in order of first use. Each key has few partners, so they are kept in lists.
  class PairIndex {
   public:
    void Clear();
    int Find(int key, int partner);

   private:
    std::vector<int> heads_;
    std::vector<std::array<int, 2>> entries_;  // The partner, and the next entry.
  };

  int AddEdge(int from, int to);
  void AddTriangle(int a, int b, int c);
  int AddProbe(const Corners& corners, double importance, double cells_around);
  bool Moves(int vertex) const { return probes[vertex].importance > 0; }

  int dimension_ = 0;
  std::vector<int> local_;  // By vertex of the mesh; -1 between calls.
  PairIndex edge_index_, triangle_index_;
  std::vector<int> cell_starts_, cell_probes_;
};

}  // namespace simplexnet::compact
