#include "core/problem/json.h"

#include <array>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "core/domain/space_text.h"
#include "core/json_fields.h"
#include "core/numeric/float_environment.h"

namespace simplexnet {
namespace {

using namespace json_fields;
using Names = std::vector<std::string>;

constexpr std::array kSides = {"SIDE_UNSPECIFIED", "SIDE_BELOW", "SIDE_ABOVE"};
constexpr std::array kMethods = {"METHOD_ADAPTIVE", "METHOD_COMPACT", "METHOD_SIMPLICIAL",
                                 "METHOD_LAYERED"};
constexpr std::array kSubdivisions = {"SUBDIVISION_BARYCENTRIC", "SUBDIVISION_BISECTION"};

// The fields that are one key each. Listing one here writes it and reads it.
void PlainFields(auto& problem, const auto& visit) {
  visit("formula", problem.formula);
  visit("relative_tolerance", problem.tolerance.relative);
  visit("side", problem.tolerance.side, kSides);
  visit("method", problem.method, kMethods);
  visit("interpolate", problem.interpolate);
  visit("effort", problem.effort);
  visit("scale", problem.scale);
  visit("size", problem.size);
  visit("bytes", problem.bytes);
  visit("keep_shape", problem.keep_shape);
  visit("subdivision", problem.subdivision, kSubdivisions);
  visit("vertex_map", problem.vertex_map);
  visit("where", problem.where);
}

Problem GetProblem(const Json& json) {
  Problem problem;
  std::vector<std::string_view> keys = {"box",    "ball",   "mesh",    "tolerance", "tolerances",
                                        "target", "rounds", "sampled", "tables"};
  PlainFields(problem, [&](const char* key, auto&...) { keys.emplace_back(key); });
  CheckKeys(json, keys);
  PlainFields(problem, [&](const char* key, auto&... field) { Get(json, key, field...); });
  problem.domain = GetSpace(json, problem.variables);
  Tolerance& tolerance = problem.tolerance;
  if (json.contains("tolerance")) Read(json["tolerance"], tolerance.absolute.emplace_back());
  Get(json, "tolerances", tolerance.absolute);
  if (json.contains("target")) {
    Names names;
    CheckKeys(json["target"], {"box", "ball", "mesh"});
    problem.target = GetSpace(json["target"], names);
  }
  if (json.contains("rounds")) {
    const Json& rounds = json["rounds"];
    CheckKeys(rounds, {"t1", "t2"});
    problem.rounds = Rounds{};
    Get(rounds, "t1", problem.rounds->domain);
    Get(rounds, "t2", problem.rounds->target);
  }
  if (json.contains("sampled")) {
    const Json& given = json["sampled"];
    CheckKeys(given, {"name", "lipschitz", "curvature", "noise", "digest"});
    problem.sampled = SampledFunction{};
    Get(given, "name", problem.sampled->name);
    Get(given, "lipschitz", problem.sampled->lipschitz);
    Get(given, "curvature", problem.sampled->curvature);
    Get(given, "noise", problem.sampled->noise);
    Get(given, "digest", problem.sampled->digest);
  }
  for (const Json& table : json.value("tables", Json::array_t())) {
    CheckKeys(table, {"name", "shape", "digest"});
    std::vector<int64_t> shape;
    Get(table, "shape", shape);
    if (shape.empty() || shape.size() > kMaxTableAxes)
      throw std::invalid_argument("a table's shape is wrong");
    problem.tables.push_back(
        Table::Outline(table.at("name"), std::move(shape), table.at("digest")));
  }
  return problem;
}

}  // namespace

std::string ProblemToJson(const Problem& problem) {
  const FloatEnvironment environment;
  Json json = Json::object();
  PlainFields(problem, [&](const char* key, const auto&... field) { Put(json, key, field...); });
  PutSpace(json, problem.domain, problem.variables);
  const Tolerance& tolerance = problem.tolerance;
  if (tolerance.absolute.size() == 1) {
    json["tolerance"] = tolerance.absolute[0];
  } else {
    Put(json, "tolerances", tolerance.absolute);
  }
  if (problem.target) PutSpace(json["target"], *problem.target, {});
  if (problem.rounds) {
    json["rounds"] = {{"t1", problem.rounds->domain}, {"t2", problem.rounds->target}};
  }
  if (problem.sampled) {
    Json& sampled = json["sampled"] = {{"name", problem.sampled->name}};
    Put(sampled, "lipschitz", problem.sampled->lipschitz);
    Put(sampled, "curvature", problem.sampled->curvature);
    Put(sampled, "noise", problem.sampled->noise);
    Put(sampled, "digest", problem.sampled->digest);
  }
  for (const Table& table : problem.tables) {
    json["tables"].push_back(
        {{"name", table.name()}, {"shape", table.shape()}, {"digest", table.digest()}});
  }
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

absl::StatusOr<Problem> ProblemFromJson(std::string_view json) {
  const FloatEnvironment environment;
  const auto refuse = [](const std::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("not a problem in JSON: ", std::string(error.what()).substr(0, 200)));
  };
  try {
    return GetProblem(Json::parse(json));
  } catch (const Json::exception& error) {
    return refuse(error);
  } catch (const std::invalid_argument& error) {
    return refuse(error);
  }
}

}  // namespace simplexnet
