#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/mesh/bisection.h"
#include "core/mesh/region.h"
#include "core/network/evaluator.h"
#include "core/numeric/interval.h"
#include "core/options.h"
#include "core/proof/drift.h"

namespace simplexnet {

// A mesh that tiles a region by construction: it starts as the region, and can only be subdivided.
// Threads may share the const methods.
class RefinedMesh {
 public:
  RefinedMesh(const RefinedMesh&) = delete;
  RefinedMesh& operator=(const RefinedMesh&) = delete;
  virtual ~RefinedMesh() = default;

  const Region& region() const { return region_; }
  const Box& bounds() const { return bounds_; }
  virtual const Complex& mesh() const = 0;

  // Intervals around a vertex, [n], or around a simplex's vertices, [n + 1, n]. They hold the real
  // coordinates, and also the exact points that tile the region.
  virtual void EncloseVertex(VertexId v, std::span<Interval> place) const = 0;
  virtual void EncloseSimplex(SimplexId s, std::span<Interval> places) const;

  struct Finished {
    std::shared_ptr<const Evaluator> evaluator;
    DriftBound drift;  // To be added to each output's rounding.
  };
  // `values` is [vertex_count, outputs]. The mesh is spent.
  virtual absl::StatusOr<Finished> Finish(std::vector<double> values, int outputs,
                                          const BuildOptions& options) && = 0;

 private:
  friend class BisectedMesh;
  friend class BarycentricMesh;

  explicit RefinedMesh(const Region& region) : region_(region), bounds_(BoundsOf(region)) {}

  const Region& region_;
  const Box bounds_;
};

// Another mesh of a region, from which bisection may start.
class Retiling {
 public:
  // Fails unless `mesh` tiles the region and can be bisected. The region must outlive the result.
  static absl::StatusOr<Retiling> Check(const Region& region, Complex mesh,
                                        const Interrupt& interrupt);

  const Complex& mesh() const { return mesh_; }

 private:
  friend class BisectedMesh;

  Retiling() = default;

  const Region* region_ = nullptr;
  Complex mesh_;
  std::vector<double> drift_;
};

// Under bisection. A box starts as its LatticeOf. The region must outlive this object.
class BisectedMesh : public RefinedMesh {
 public:
  BisectedMesh(const Region& region, const std::vector<uint32_t>& cells, const Knots& knots = {});
  explicit BisectedMesh(const Retiling& root);

  // On a lattice, the vertices are in lattice coordinates.
  const Complex& mesh() const final { return bisection_.complex(); }
  const Bisection& bisection() const { return bisection_; }
  const std::optional<Lattice>& lattice() const { return lattice_; }

  // A vertex's real coordinate, as the finished mesh will have it.
  double Coordinate(VertexId v, int axis) const {
    const double t = mesh().vertices[size_t{v} * mesh().dimension + axis];
    return lattice_ ? lattice_->ToReal(axis, t) : t;
  }

  void EncloseVertex(VertexId v, std::span<Interval> place) const final;
  void EncloseSimplex(SimplexId s, std::span<Interval> places) const final;
  absl::StatusOr<Finished>
      Finish(std::vector<double> values, int outputs, const BuildOptions& options) && final;

  // As in Bisection.
  std::vector<SimplexId> Refine(std::span<const SimplexId> simplices) {
    return bisection_.Refine(simplices);
  }
  void set_due(SimplexId s, int bisections) { bisection_.set_due(s, bisections); }
  void Reserve(size_t simplices) { bisection_.Reserve(simplices); }

 private:
  const std::optional<Lattice> lattice_;
  Bisection bisection_;
};

// Under barycentric subdivision, with the same arguments.
class BarycentricMesh final : public RefinedMesh {
 public:
  BarycentricMesh(const Region& region, const std::vector<uint32_t>& cells);

  const Complex& mesh() const override { return mesh_; }
  int rounds() const { return rounds_; }

  absl::Status Subdivide(const BuildOptions& options);
  void EncloseVertex(VertexId v, std::span<Interval> place) const override;
  absl::StatusOr<Finished>
      Finish(std::vector<double> values, int outputs, const BuildOptions& options) && override;

 private:
  Complex mesh_;
  int rounds_ = 0;
  std::vector<double> step_;  // Per axis, how far one round may move a vertex.
};

}  // namespace simplexnet
