#include <variant>

#include "core/mesh/validation.h"
#include "core/problem/canonical.h"
#include "core/problem/json.h"
#include "server/rpc/messages.h"
#include "tests/fuzz/targets/targets.h"

namespace simplexnet::fuzz {
namespace {

void CheckGeometry(const Space& space) {
  const auto* mesh = std::get_if<Triangulation>(&space);
  if (mesh != nullptr && ValidateComplex(mesh->complex, absl::OkStatus).ok()) {
    CheckBisectable(WithoutUnusedVertices(mesh->complex)).IgnoreError();
  }
}

}  // namespace

void CheckRequest(std::string_view bytes) {
  v1::BuildNetworkRequest request;
  if (!request.ParseFromString(std::string(bytes))) return;
  absl::StatusOr<Problem> problem = ReadProblem(request);
  if (problem.ok()) problem = Canonicalize(*std::move(problem));
  if (!problem.ok()) {
    Require(
        absl::IsInvalidArgument(problem.status()) || absl::IsResourceExhausted(problem.status()),
        "a refusal blames the request");
    return;
  }
  absl::StatusOr<Problem> stored = ProblemFromJson(ProblemToJson(*problem));
  Require(stored.ok(), "a stored request parses");
  stored->builder_version = problem->builder_version;  // It is stored beside it.
  Require(*stored == *problem, "a stored request reads back");
  stored->tables = problem->tables;  // So are their numbers.
  const absl::StatusOr<Problem> again = Canonicalize(*stored);
  Require(again.ok() && NetworkId(*again) == NetworkId(*problem), "a stored request keeps its id");
  CheckGeometry(problem->domain);
  if (problem->target) CheckGeometry(*problem->target);
}

}  // namespace simplexnet::fuzz
