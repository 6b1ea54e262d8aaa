#include "core/verify/verify.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/build/claims.h"
#include "core/export/export.h"
#include "core/parallel.h"
#include "core/problem/json.h"
#include "core/proof/stated_proof.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "core/verify/weights_file.h"

// The proof is about the mesh and its values. The layers and the maps are then made again from
// those, as a download makes them, and must be the file's.

namespace simplexnet {
namespace {

// Keys that follow from the request, and that a user of the file relies on.
constexpr const char* kDerivedKeys[] = {
    "variables",           "absolute_tolerance", "relative_tolerance",   "side",  "input_map",
    "input_map_variables", "output_map",         "output_map_variables", "where", "scale"};

// A rounding bound takes the network's slope from the evaluator that the build had, and its gaps
// from a mesh that the file may omit, so it is not reproduced to the digit.
constexpr double kRoundingLeeway = 2;

// In the forward_assumption of the first release's files, which did not bound the jump across a
// gap.
constexpr char kAssumesNoGaps[] = "Where two parts of the mesh's boundary are within rounding";

constexpr size_t kHeaderRoom = 1 << 20;  // Above the size of a header with both of its meshes.

class Verifier {
 public:
  Verifier(const WeightsFile& file, size_t bytes, const BuildOptions& options)
      : file_(file), bytes_(bytes), options_(options) {}

  absl::StatusOr<Verification> Run() && {
    SN_RETURN_IF_ERROR(ReadRequest());
    if (file_.layered() || file_.integer()) {
      SN_ASSIGN_OR_RETURN(result_.objection, CheckGraph());
      return std::move(result_);
    }
    PiecewiseLinear map;
    result_.objection = file_.ReadMap(map);
    result_.simplex_count = static_cast<int64_t>(map.mesh.simplex_count());
    if (result_.objection && result_.on_own_mesh) return std::move(result_);
    SN_ASSIGN_OR_RETURN(const Claim claim, MakeClaim(map));
    if (result_.objection) {
      result_.objection = InDomain(claim, *result_.objection);
    } else {
      SN_ASSIGN_OR_RETURN(result_.objection, Check(claim, std::move(map)));
    }
    return std::move(result_);
  }

 private:
  Problem& problem() { return result_.problem; }
  bool Omits(const char* part) const {
    return absl::StrContains(file_.Text("request_omits"), part);
  }

  absl::Status ReadRequest() {
    absl::StatusOr<Problem> request = ProblemFromJson(file_.Text("request"));
    if (!request.ok())
      return Invalid("the file's request is unreadable: ", request.status().message());
    problem() = *std::move(request);
    if (problem().sampled) {
      return Invalid("the file has no formula to verify it by: it was built from samples");
    }
    if (problem().formula.empty()) {
      return Invalid("the file has no formula to verify it by: it is a vertex map, with no bound");
    }
    // Readers of the file go by this key, so a counterexample should too.
    SN_RETURN_IF_ERROR(file_.ReadTables(problem().tables));
    request_formula_ = std::exchange(problem().formula, file_.Text("formula"));
    result_.on_own_mesh = Omits("domain");
    return absl::OkStatus();
  }

  // Meshes that the request leaves out are taken from the tensors.
  absl::StatusOr<Claim> MakeClaim(const PiecewiseLinear& map) {
    auto* domain = std::get_if<Triangulation>(&problem().domain);
    result_.on_own_mesh &= domain != nullptr;
    if (result_.on_own_mesh) domain->complex = map.mesh;
    if (problem().method == Method::kSimplicial && !result_.objection && !map.values.empty()) {
      target_objection_ = file_.ReadTarget(map, vertex_map_.target);
    }
    auto* target = problem().target ? std::get_if<Triangulation>(&*problem().target) : nullptr;
    if (target != nullptr && Omits("target")) {
      target->complex = vertex_map_.target;
      if (target->complex.simplices.empty() || target_objection_) problem().target.reset();
    }
    SN_RETURN_IF_ERROR(file_.Complete(problem(), options_.limits));
    if (!file_.IsOf(problem())) {
      return Invalid("the file's tensors are not those of its method");
    }
    return ClaimOfBuilt(problem(), file_.Text("input_map"), options_);
  }

  absl::StatusOr<StatedBounds> ReadBounds(const Claim& claim) {
    StatedBounds stated;
    SN_ASSIGN_OR_RETURN(stated.errors, file_.Bounds("error_bound"));
    SN_ASSIGN_OR_RETURN(stated.input_rounding, file_.RoundingOf("input_map", problem().domain,
                                                                claim.domain().to_rounding));
    if (claim.task().output_map) {
      SN_ASSIGN_OR_RETURN(stated.output_rounding, file_.RoundingOf("output_map", *problem().target,
                                                                   claim.target()->from_rounding));
    }
    return stated;
  }

  // The file that a download of the network would give.
  absl::StatusOr<std::string> Remake(const std::shared_ptr<const Network>& network) const {
    SN_ASSIGN_OR_RETURN(
        const auto file,
        Export::Create(network, {.as_built = true, .interrupt = options_.interrupt}));
    const auto size = static_cast<size_t>(file->size().value());
    if (size > 2 * bytes_ + kHeaderRoom)
      return Invalid("the file's layers are too small for its mesh");
    std::string bytes(size, '\0');
    file->Open()->Read(bytes);
    return bytes;
  }

  absl::StatusOr<std::optional<Objection>> Check(const Claim& claim, PiecewiseLinear map) {
    std::optional<VertexMap> vertex_map;
    if (problem().method == Method::kSimplicial && !target_objection_) {
      const Region target = claim.target() ? claim.target()->mesh : BoundsOf(vertex_map_.target);
      target_objection_ = file_.FindImages(map, target, vertex_map_);
      if (!target_objection_) vertex_map = std::move(vertex_map_);
    }
    SN_ASSIGN_OR_RETURN(const StatedBounds stated, ReadBounds(claim));
    SN_ASSIGN_OR_RETURN(
        StatedProof::Outcome proof,
        StatedProof::OfExactMap(claim, std::move(map), std::move(vertex_map), stated, options_));
    if (!proof.network) return proof.objection;
    if (target_objection_) return InDomain(claim, *target_objection_);
    return CheckFile(claim, stated, std::move(proof));
  }

  absl::StatusOr<std::optional<Objection>> CheckGraph() {
    SN_ASSIGN_OR_RETURN(const Claim claim, MakeClaim({}));
    const absl::StatusOr<Graph> graph = file_.ReadGraph(problem());
    if (!graph.ok()) return Objection{.reason = std::string(graph.status().message())};
    result_.simplex_count = graph->simplex_count();
    SN_ASSIGN_OR_RETURN(const StatedBounds stated, ReadBounds(claim));
    SN_ASSIGN_OR_RETURN(StatedProof::Outcome proof,
                        StatedProof::OfGraph(claim, *graph, stated, options_));
    if (!proof.network) return proof.objection;
    return CheckFile(claim, stated, std::move(proof));
  }

  // Whether the rest of the file is that of the network that was proven.
  absl::StatusOr<std::optional<Objection>> CheckFile(const Claim& claim, const StatedBounds& stated,
                                                     StatedProof::Outcome proof) {
    const auto network = std::make_shared<Network>(
        Network{std::move(proof.network->graph), problem(), std::move(proof.network->certificate)});
    auto* domain = std::get_if<Triangulation>(&network->problem.domain);
    if (domain != nullptr && absl::StrContains(file_.Text("forward_assumption"), kAssumesNoGaps)) {
      domain->complex.simplices.resize(domain->complex.dimension + 1);  // One simplex has no gaps.
    }
    SN_ASSIGN_OR_RETURN(const std::string bytes, Remake(network));
    SN_ASSIGN_OR_RETURN(const WeightsFile remade, WeightsFile::Read(bytes));
    if (auto objection = file_.CompareLayers(remade, *network)) {
      return InDomain(claim, *std::move(objection));
    }
    if (auto objection = CompareKeys(remade)) return objection;
    SN_ASSIGN_OR_RETURN(auto objection,
                        CheckForward(claim, *network, remade, stated, proof.reached));
    if (objection) return objection;

    result_.basis = network->certificate.basis;
    result_.assumption = network->certificate.assumption;
    result_.forward_assumption = file_.Text("forward_assumption");
    result_.error_bounds = stated.errors;
    SN_ASSIGN_OR_RETURN(result_.forward_error_bounds, file_.Bounds("forward_error_bound"));
    return std::nullopt;
  }

  std::optional<Objection> CompareKeys(const WeightsFile& remade) const {
    const auto differs = [](const std::string& key) {
      return Objection{.reason =
                           absl::StrCat("the file's ", key, " does not follow from its request")};
    };
    if (file_.Text("formula") != request_formula_) return differs("formula");
    for (const char* key : kDerivedKeys) {
      if (file_.Text(key) != remade.Text(key)) return differs(key);
    }
    if (!file_.Text("forward_assumption").ends_with(remade.Text("forward_assumption"))) {
      return differs("forward_assumption");
    }
    if (file_.Text("bound_basis") == "proven" && remade.Text("bound_basis") != "proven") {
      return differs("bound_basis");
    }
    return std::nullopt;
  }

  // The forward bound must hold the error of the exact network and the rounding as found here.
  absl::StatusOr<std::optional<Objection>> CheckForward(const Claim& claim, const Network& network,
                                                        const WeightsFile& remade,
                                                        StatedBounds stated,
                                                        const std::vector<double>& reached) const {
    SN_ASSIGN_OR_RETURN(const std::vector<double> rounding, remade.Bounds("rounding_bound"));
    SN_ASSIGN_OR_RETURN(const std::vector<double> said, file_.Bounds("rounding_bound"));
    SN_ASSIGN_OR_RETURN(const std::vector<double> forward, file_.Bounds("forward_error_bound"));
    if (said.size() != reached.size() || forward.size() != reached.size()) {
      return Invalid("the file's lists of bounds differ in length");
    }
    bool has_room = true;
    for (size_t g = 0; g < reached.size(); ++g) {
      stated.errors[g] = std::min(stated.errors[g], AddDown(forward[g], -rounding[g]));
      if (stated.errors[g] < 0 || kRoundingLeeway * said[g] < rounding[g]) {
        return Objection{.reason =
                             absl::StrCat("running the file may round by ",
                                          FormatNumber(rounding[g]), ", more than it states")};
      }
      has_room &= reached[g] <= stated.errors[g];
    }
    if (has_room) return std::nullopt;
    SN_ASSIGN_OR_RETURN(StatedProof::Outcome proof,
                        network.wiring || network.integer
                            ? StatedProof::OfGraph(claim, network, stated, options_)
                            : StatedProof::OfExactMap(claim, network.map(), {}, stated, options_));
    if (proof.network) return std::nullopt;
    return Objection{
        .point = std::move(proof.objection.point),
        .reason = "forward_error_bound leaves too little room for the file's rounding"};
  }

  const WeightsFile& file_;
  const size_t bytes_;
  const BuildOptions& options_;
  Verification result_;
  std::string request_formula_;
  VertexMap vertex_map_;
  // It waits for the proof, which may find a counterexample.
  std::optional<Objection> target_objection_;
};

}  // namespace

absl::StatusOr<Verification> Verify(std::string_view file, const BuildOptions& options) {
  return WithThreads(options, [&]() -> absl::StatusOr<Verification> {
    SN_ASSIGN_OR_RETURN(const WeightsFile weights, WeightsFile::Read(file));
    return Verifier(weights, file.size(), options).Run();
  });
}

}  // namespace simplexnet
