#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/claim.h"
#include "core/proof/objection.h"

namespace simplexnet {

// What a file says about a network that is already built. The fields are as in Certificate.
struct StatedBounds {
  std::vector<double> errors;
  double input_rounding = 0, output_rounding = 0;
};

// Proves afresh that a finished network keeps the bounds stated for it, and the tolerance of a
// claim that has a formula. It runs on all cores.
class StatedProof {
 public:
  struct Outcome {
    std::optional<CertifiedGraph> network;  // With the stated bounds. If none, see the objection.
    std::vector<double> reached;            // The bounds that the proof found, which are no larger.
    Objection objection;
  };

  // For the map in exact arithmetic, which may hold anything. The certificate leaves out the
  // rounding of Evaluate, so it serves only to bound the network's files.
  static absl::StatusOr<Outcome> OfExactMap(const Claim& claim, PiecewiseLinear map,
                                            std::optional<VertexMap> vertex_map,
                                            const StatedBounds& stated,
                                            const BuildOptions& options);

  // For what Evaluate returns.
  static absl::StatusOr<Outcome> OfUnit(const Claim& claim, const Unit& unit,
                                        const StatedBounds& stated, const BuildOptions& options);

  // For a layered graph from MakeLayered or an integer one, both in exact arithmetic and as
  // Evaluate runs it.
  static absl::StatusOr<Outcome> OfGraph(const Claim& claim, const Graph& graph,
                                         const StatedBounds& stated, const BuildOptions& options);

  // No proof at all: a file's own word, for a caller who has chosen to take it.
  static Certificate OnTrust(Basis basis, std::string assumption, const StatedBounds& stated);

 private:
  class Run;
};

// The same objection, with its point carried from the claim's mesh to the caller's coordinates.
Objection InDomain(const Claim& claim, Objection objection);

}  // namespace simplexnet
