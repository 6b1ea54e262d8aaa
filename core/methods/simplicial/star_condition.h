#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/enclosure/prover.h"
#include "core/mesh/stars.h"
#include "core/options.h"
#include "core/proof/refined_mesh.h"

namespace simplexnet {

// The simplices of K, and intervals around the coordinates of each vertex.
struct MeshView {
  explicit MeshView(const Complex& exact) : mesh(exact) {}
  explicit MeshView(const RefinedMesh& refined) : mesh(refined.mesh()), refined(&refined) {}

  const Complex& mesh;
  const RefinedMesh* refined = nullptr;

  void EncloseVertex(VertexId v, std::span<Interval> place) const;
  using Places = std::array<Interval, kMaxCorners * kMaxDimension>;
  std::span<const Interval> Enclose(SimplexId s, Places& places) const;
  std::vector<double> Point(VertexId v) const;
};

// Algorithm 1 for a function F into L: finds for each vertex v of K a vertex w of L whose open star
// holds F of the star of v. The proof covers the closed star of v, and what of it F sends into L.
class StarCondition {
 public:
  // `stars` and `options` must outlive this object.
  StarCondition(const Formula& function, const Stars& stars, const BuildOptions& options);

  // Finds the vertices of L whose stars hold each simplex's image, and flags simplices with none.
  absl::Status Judge(const MeshView& view, std::span<const SimplexId> batch,
                     std::span<uint8_t> failed);

  // Whether a judged simplex's image is proven to miss L.
  bool Misses(SimplexId s) const { return holders_[s].everything(); }

  struct Choice {
    std::vector<VertexId> images;  // Complete only if `obstacles` is empty.
    // The simplices to refine for the vertices that have no image yet, and the first such vertex.
    std::vector<SimplexId> obstacles;
    VertexId failed_vertex = 0;
  };
  // Once every simplex has been judged: sends each vertex to the nearest of those that will do.
  Choice Choose(const MeshView& view) const;

 private:
  VertexSet Holders(Prover& prover, std::span<const Interval> places) const;

  const Formula& function_;
  const Stars& stars_;
  const BuildOptions& options_;
  std::vector<Prover> provers_;
  std::vector<VertexSet> holders_;
};

}  // namespace simplexnet
