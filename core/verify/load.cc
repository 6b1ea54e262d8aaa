#include "core/verify/load.h"

#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/build/claims.h"
#include "core/build/prove_again.h"
#include "core/build/serialization.h"
#include "core/export/export.h"
#include "core/numeric/interval.h"
#include "core/parallel.h"
#include "core/problem/canonical.h"
#include "core/problem/json.h"
#include "core/proof/stated_proof.h"
#include "core/status_macros.h"
#include "core/verify/lattice_recovery.h"
#include "core/verify/verify.h"
#include "core/verify/weights_file.h"

namespace simplexnet {
namespace {

constexpr std::string_view kStoredMagic = "SIMPLXNT";
constexpr size_t kHeaderRoom = 1 << 20;  // Above the size of a header with both of its meshes.

absl::Status Damage(std::string_view cause) {
  return absl::DataLossError(absl::StrCat("the file is damaged: ", std::string(cause)));
}

absl::Status Check(const std::optional<Objection>& objection) {
  return objection ? Damage(objection->reason) : absl::OkStatus();
}

absl::StatusOr<std::string> WeightsOf(const Network& network, size_t most_bytes) {
  const std::shared_ptr<const Network> unowned(std::shared_ptr<void>(), &network);
  SN_ASSIGN_OR_RETURN(const auto file, Export::Create(unowned, {.as_built = true}));
  const auto size = static_cast<size_t>(file->size().value());
  if (size > most_bytes) return Damage("its layers are too small for its mesh");
  std::string bytes(size, '\0');
  file->Open()->Read(bytes);
  return bytes;
}

// The store's reader checks that all the parts of a network fit together, whatever their origin.
absl::StatusOr<Network> Reread(const Network& network) {
  SN_ASSIGN_OR_RETURN(StoredNetwork stored, ReadNetwork(SerializeNetwork(network)));
  return std::move(stored.network);
}

class Loader {
 public:
  Loader(const WeightsFile& file, size_t bytes, const BuildOptions& options)
      : file_(file), bytes_(bytes), options_(options) {}

  absl::StatusOr<LoadedNetwork> Run() && {
    absl::StatusOr<Problem> request = ProblemFromJson(file_.Text("request"));
    if (!request.ok()) return Damage("its request is unreadable");
    problem() = *std::move(request);
    if (problem().formula != file_.Text("formula")) return Damage("it states two formulas");
    SN_RETURN_IF_ERROR(file_.ReadTables(problem().tables));
    SN_RETURN_IF_ERROR(ReadBasis());
    SN_RETURN_IF_ERROR(file_.layered() || file_.integer() ? ReadGraph() : ReadUnit());
    network_.certificate = StatedProof::OnTrust(basis_, file_.Text("bound_assumption"), stated_);
    SN_ASSIGN_OR_RETURN(Network network, Reread(network_));

    // The layers repeat the mesh and its values, and a checksum covers what nothing repeats.
    SN_ASSIGN_OR_RETURN(const std::string bytes, WeightsOf(network, 2 * bytes_ + kHeaderRoom));
    SN_ASSIGN_OR_RETURN(const WeightsFile remade, WeightsFile::Read(bytes));
    SN_RETURN_IF_ERROR(Check(file_.CompareLayers(remade, network)));
    if (const std::string sum = file_.Text("checksum");
        !sum.empty() && sum != remade.Text("checksum"))
      return Damage("its tensors do not match its checksum");
    return LoadedNetwork{std::move(network), file_.Text("id")};
  }

 private:
  Problem& problem() { return network_.problem; }
  bool Omits(const char* part) const {
    return absl::StrContains(file_.Text("request_omits"), part);
  }

  absl::Status ReadBasis() {
    const std::string word = file_.Text("bound_basis");
    if (word == "none") return absl::OkStatus();
    if (word != "proven" && word != "declared" && word != "estimated") {
      return Damage("its bound_basis is unknown");
    }
    basis_ = word == "proven" ? Basis::kProven
                              : (word == "declared" ? Basis::kDeclared : Basis::kEstimated);
    SN_ASSIGN_OR_RETURN(stated_.errors, file_.Bounds("error_bound"));
    return absl::OkStatus();
  }

  absl::Status CanonicalizeRequest() {
    SN_RETURN_IF_ERROR(file_.Complete(problem(), options_.limits));
    // The id tells which release built it.
    while (problem().builder_version > 1 && NetworkId(problem()) != file_.Text("id")) {
      --problem().builder_version;
    }
    if (!file_.IsOf(problem())) {
      return Damage("its tensors are not those of its method");
    }
    return absl::OkStatus();
  }

  absl::Status ReadGraph() {
    SN_RETURN_IF_ERROR(CanonicalizeRequest());
    absl::StatusOr<Graph> graph = file_.ReadGraph(problem());
    if (!graph.ok()) return Damage(std::string(graph.status().message()));
    static_cast<Graph&>(network_) = *std::move(graph);
    return absl::OkStatus();
  }

  absl::Status ReadUnit() {
    PiecewiseLinear map;
    SN_RETURN_IF_ERROR(Check(file_.ReadMap(map)));
    Unit& unit = network_.units.emplace_back();
    if (problem().method == Method::kSimplicial || problem().target) {
      SN_RETURN_IF_ERROR(ReadVertexMap(map, unit.vertex_map));
    }
    auto* domain = std::get_if<Triangulation>(&problem().domain);
    if (domain != nullptr && Omits("domain")) domain->complex = map.mesh;
    if (Omits("vertex_map") && unit.vertex_map) problem().vertex_map = unit.vertex_map->images;
    SN_RETURN_IF_ERROR(CanonicalizeRequest());
    if (problem().variables.size() != map.mesh.dimension) {
      return Damage("its mesh does not fit its request");
    }
    SN_RETURN_IF_ERROR(ReadMaps(map.outputs));
    return MakeEvaluator(std::move(map), unit);
  }

  absl::Status ReadVertexMap(const PiecewiseLinear& map, std::optional<VertexMap>& vertex_map) {
    if (problem().method != Method::kSimplicial && !problem().formula.empty()) {
      return absl::OkStatus();
    }
    Complex& complex = vertex_map.emplace().target;
    SN_RETURN_IF_ERROR(Check(file_.ReadTarget(map, complex)));
    auto* target = problem().target ? std::get_if<Triangulation>(&*problem().target) : nullptr;
    if (target != nullptr && Omits("target")) target->complex = complex;
    return Check(file_.MatchImages(map, *vertex_map));
  }

  absl::Status ReadMaps(int outputs) {
    const std::string input_map = file_.Text("input_map");
    if (input_map.empty() && file_.Text("output_map").empty()) return absl::OkStatus();
    SN_ASSIGN_OR_RETURN(const Claim claim, ClaimOfBuilt(problem(), input_map, options_));
    network_.input_map = claim.domain().to_mesh;
    if (network_.input_map) {
      SN_ASSIGN_OR_RETURN(stated_.input_rounding, file_.RoundingOf("input_map", problem().domain,
                                                                   claim.domain().to_rounding));
    }
    if (file_.Text("output_map").empty()) return absl::OkStatus();
    if (!claim.target() || !claim.target()->from_mesh ||
        claim.target()->from_mesh->outputs() != outputs) {
      return Damage("its output_map does not fit its request");
    }
    network_.output_map = claim.target()->from_mesh;
    SN_ASSIGN_OR_RETURN(stated_.output_rounding, file_.RoundingOf("output_map", *problem().target,
                                                                  claim.target()->from_rounding));
    return absl::OkStatus();
  }

  // The stated bound covers the rounding of the evaluator that the build had. If that may have been
  // another, it grows by this one's.
  absl::Status MakeEvaluator(PiecewiseLinear map, Unit& unit) {
    const bool may_have_had_tables = problem().method != Method::kCompact &&
                                     !(problem().keep_shape && map.mesh.dimension == 1) &&
                                     !std::holds_alternative<Triangulation>(problem().domain);
    if (may_have_had_tables && problem().method == Method::kAdaptive) {
      if (std::optional<RecoveredLattice> found = RecoverLattice(map.mesh)) {
        map.mesh = std::move(found->mesh);
        SN_ASSIGN_OR_RETURN(unit.evaluator, Evaluator::OnLattice(std::move(map), found->lattice));
        return absl::OkStatus();
      }
    }
    SN_ASSIGN_OR_RETURN(unit.evaluator, Evaluator::OnMesh(std::move(map)));
    const std::vector<double>& rounding = unit.evaluator->rounding();
    std::vector<double>& errors = stated_.errors;
    for (size_t j = 0; j < rounding.size() && may_have_had_tables && !errors.empty(); ++j) {
      errors[j % errors.size()] = AddUp(errors[j % errors.size()], rounding[j]);
    }
    return absl::OkStatus();
  }

  const WeightsFile& file_;
  const size_t bytes_;
  const BuildOptions& options_;
  Network network_;
  Basis basis_ = Basis::kNone;
  StatedBounds stated_;
};

}  // namespace

absl::StatusOr<LoadedNetwork> LoadOnTrust(std::string_view file, const BuildOptions& options) {
  return WithThreads(options, [&]() -> absl::StatusOr<LoadedNetwork> {
    if (file.starts_with(kStoredMagic)) {
      SN_ASSIGN_OR_RETURN(StoredNetwork stored, ReadNetwork(file));
      std::string id = NetworkId(stored.network.problem);
      return LoadedNetwork{std::move(stored.network), std::move(id)};
    }
    SN_ASSIGN_OR_RETURN(const WeightsFile weights, WeightsFile::Read(file));
    return Loader(weights, file.size(), options).Run();
  });
}

absl::StatusOr<LoadedNetwork> LoadVerified(std::string_view file, const BuildOptions& options) {
  // A stored file's look-up tables could differ from its mesh, so they are made again.
  if (file.starts_with(kStoredMagic)) {
    SN_ASSIGN_OR_RETURN(const StoredNetwork stored, ReadNetwork(file));
    SN_ASSIGN_OR_RETURN(const std::string weights, WeightsOf(stored.network, SIZE_MAX));
    return LoadVerified(weights, options);
  }
  SN_ASSIGN_OR_RETURN(const Verification verification, Verify(file, options));
  if (verification.objection) {
    return absl::AbortedError(verification.objection->Describe(verification.problem.variables));
  }
  // That proof is for the exact network. This one covers the evaluator's rounding too.
  SN_ASSIGN_OR_RETURN(LoadedNetwork loaded, LoadOnTrust(file, options));
  SN_RETURN_IF_ERROR(ProveAgain(loaded.network, options));
  if (!loaded.network.certificate.current()) {
    return absl::AbortedError("the bound leaves no room for the rounding of an evaluation");
  }
  return loaded;
}

}  // namespace simplexnet
