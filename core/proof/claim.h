#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/domain/chart.h"
#include "core/network/graph.h"
#include "core/proof/certificate.h"
#include "core/proof/task.h"

namespace simplexnet {

class ProvenGraph;

struct CertifiedGraph {
  Graph graph;
  Certificate certificate;
};

// That a network will be within a tolerance of a formula on a domain. It sets the task for a
// method, and certifies only what was proven for that very task.
class Claim {
 public:
  struct Terms {
    std::optional<Formula> formula;  // A vertex map has none.
    std::vector<std::string> variables;
    Tolerance tolerance;
    bool interpolate = false;
    bool into_target_mesh = false;  // N's values are points of the target's mesh.
    std::shared_ptr<const Inequalities> inequalities = nullptr;  // If they cut the domain, a box.
    bool layered = false;  // Its units know nothing of a cut, so they serve the whole box.
  };

  // The spaces are canonical. It checks their geometry.
  static absl::StatusOr<Claim> Make(Terms terms, const Space& domain,
                                    const std::optional<Space>& target,
                                    const BuildOptions& options);

  // The same claim, for a domain that is a ball, with a task on the whole cube around it.
  Claim OnCubeAroundBall() const;

  const std::optional<Formula>& formula() const { return terms_.formula; }
  const Chart& domain() const { return domain_; }
  const std::optional<Chart>& target() const { return target_; }
  const Task& task() const { return *task_; }  // Its address stays when the claim moves.

  // Extends the bound from the piecewise-linear map to the network with its maps. A vertex map must
  // be simplicial, and give the map's values.
  absl::StatusOr<CertifiedGraph> Certify(const ProvenMap& proven,
                                         std::optional<VertexMap> vertex_map = {}) const;

  absl::StatusOr<CertifiedGraph> Certify(const ProvenGraph& proven) const;

  // The network of a vertex map on `mesh`. It has no function, and so no bound.
  absl::StatusOr<CertifiedGraph> OfVertexMap(const Complex& mesh, VertexMap vertex_map) const;

 private:
  friend class StatedProof;

  Claim() = default;

  const Chart* output_chart() const;  // The target's, if values reach the caller through it.
  void SetTask();
  void StateBasis(Certificate& certificate) const;
  absl::StatusOr<CertifiedGraph> Assemble(Unit unit) const;
  absl::Status CoverMaps(double value_slack, CertifiedGraph& network) const;

  Terms terms_;
  Chart domain_;
  std::optional<Ball> ball_;  // The domain, if it is one.
  std::optional<Chart> target_;
  bool declared_domain_ = false, declared_target_ = false;  // Through the user's homeomorphism.
  std::unique_ptr<Task> task_;
};

}  // namespace simplexnet
