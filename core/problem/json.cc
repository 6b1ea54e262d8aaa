#include "core/problem/json.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/numeric/float_environment.h"

namespace simplexnet {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

constexpr std::array kSides = {"SIDE_UNSPECIFIED", "SIDE_BELOW", "SIDE_ABOVE"};
constexpr std::array kMethods = {"METHOD_ADAPTIVE", "METHOD_COMPACT", "METHOD_SIMPLICIAL"};
constexpr std::array kSubdivisions = {"SUBDIVISION_BARYCENTRIC", "SUBDIVISION_BISECTION"};

template <typename T>
void Put(Json& object, const char* key, const T& value) {
  if (value != T{}) object[key] = value;
}

template <typename Enum, size_t kCount>
void Put(Json& object, const char* key, Enum value, const std::array<const char*, kCount>& names) {
  if (value != Enum{}) object[key] = names[static_cast<size_t>(value)];
}

void PutSpace(Json& object, const Space& space, const Names& names) {
  if (const auto* box = std::get_if<Box>(&space)) {
    Json& axes = object["box"]["axes"] = Json::array();
    for (size_t i = 0; i < box->lower.size(); ++i) {
      axes.push_back({{"lower", box->lower[i]}, {"upper", box->upper[i]}});
      if (i < names.size()) axes.back()["name"] = names[i];
    }
  } else if (const auto* ball = std::get_if<Ball>(&space)) {
    Json& json = object["ball"] = {{"center", ball->center}, {"radius", ball->radius}};
    Put(json, "variables", names);
  } else {
    const auto& [complex, tau] = std::get<Triangulation>(space);
    Json& json = object["mesh"];
    json["dimension"] = complex.dimension;
    Put(json, "vertices", complex.vertices);
    Put(json, "simplices", complex.simplices);
    Put(json, "variables", tau ? tau->variables : names);
    if (tau) {
      json["homeomorphism"] = {{"to_mesh", tau->to_complex}, {"from_mesh", tau->from_complex}};
    }
  }
}

// The readers below throw, as the library does, and ProblemFromJson catches both.

void CheckKeys(const Json& json, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(keys, key) == keys.end()) {
      throw std::invalid_argument("unknown field " + key);
    }
  }
}

// The library's own conversion would cast a fraction or a number that does not fit.
template <typename T>
void Read(const Json& json, T& out) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (!json.is_number_unsigned() || !std::in_range<T>(json.get<uint64_t>())) {
      throw std::invalid_argument("a count or an index is not a small whole number");
    }
  }
  json.get_to(out);
}

template <typename T>
void Read(const Json& json, std::vector<T>& out) {
  for (const Json& item : json.get_ref<const Json::array_t&>()) Read(item, out.emplace_back());
}

template <typename T>
void Get(const Json& object, const char* key, T& out) {
  if (object.contains(key)) Read(object[key], out);
}

template <typename Enum, size_t kCount>
void Get(const Json& object, const char* key, Enum& out,
         const std::array<const char*, kCount>& names) {
  if (!object.contains(key)) return;
  const auto found = std::find(names.begin(), names.end(), object[key].get<std::string>());
  if (found == names.end()) throw std::invalid_argument(absl::StrCat("unknown ", key));
  out = static_cast<Enum>(found - names.begin());
}

Space GetSpace(const Json& object, Names& names) {
  if (object.count("box") + object.count("ball") + object.count("mesh") != 1) {
    throw std::invalid_argument("a space must be one box, ball or mesh");
  }
  if (object.contains("box")) {
    Box box;
    CheckKeys(object["box"], {"axes"});
    for (const Json& axis : object["box"].at("axes")) {
      CheckKeys(axis, {"name", "lower", "upper"});
      if (axis.contains("name")) Read(axis["name"], names.emplace_back());
      Get(axis, "lower", box.lower.emplace_back());
      Get(axis, "upper", box.upper.emplace_back());
    }
    return box;
  }
  if (object.contains("ball")) {
    const Json& json = object["ball"];
    CheckKeys(json, {"variables", "center", "radius"});
    Ball ball;
    Get(json, "variables", names);
    Get(json, "center", ball.center);
    Get(json, "radius", ball.radius);
    return ball;
  }
  const Json& json = object["mesh"];
  CheckKeys(json, {"variables", "dimension", "vertices", "simplices", "homeomorphism"});
  Triangulation mesh;
  Get(json, "variables", names);
  mesh.complex.dimension = static_cast<int>(names.size());
  Get(json, "dimension", mesh.complex.dimension);
  Get(json, "vertices", mesh.complex.vertices);
  Get(json, "simplices", mesh.complex.simplices);
  if (json.contains("homeomorphism")) {
    const Json& tau = json["homeomorphism"];
    CheckKeys(tau, {"to_mesh", "from_mesh"});
    mesh.homeomorphism = {names, tau.at("to_mesh").get<std::string>(),
                          tau.at("from_mesh").get<std::string>()};
  }
  return mesh;
}

Problem GetProblem(const Json& json) {
  CheckKeys(json, {"formula", "box", "ball", "mesh", "tolerance", "tolerances",
                   "relative_tolerance", "side", "method", "interpolate", "effort", "target",
                   "subdivision", "rounds", "vertex_map", "sampled"});
  Problem problem;
  Get(json, "formula", problem.formula);
  problem.domain = GetSpace(json, problem.variables);
  Tolerance& tolerance = problem.tolerance;
  if (json.contains("tolerance")) Read(json["tolerance"], tolerance.absolute.emplace_back());
  Get(json, "tolerances", tolerance.absolute);
  Get(json, "relative_tolerance", tolerance.relative);
  Get(json, "side", tolerance.side, kSides);
  Get(json, "method", problem.method, kMethods);
  Get(json, "interpolate", problem.interpolate);
  Get(json, "effort", problem.effort);
  if (json.contains("target")) {
    Names names;
    CheckKeys(json["target"], {"box", "ball", "mesh"});
    problem.target = GetSpace(json["target"], names);
  }
  Get(json, "subdivision", problem.subdivision, kSubdivisions);
  if (json.contains("rounds")) {
    const Json& rounds = json["rounds"];
    CheckKeys(rounds, {"t1", "t2"});
    problem.rounds = Rounds{};
    Get(rounds, "t1", problem.rounds->domain);
    Get(rounds, "t2", problem.rounds->target);
  }
  Get(json, "vertex_map", problem.vertex_map);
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
  return problem;
}

}  // namespace

std::string ProblemToJson(const Problem& problem) {
  const FloatEnvironment environment;
  Json json = Json::object();
  Put(json, "formula", problem.formula);
  PutSpace(json, problem.domain, problem.variables);
  const Tolerance& tolerance = problem.tolerance;
  if (tolerance.absolute.size() == 1) {
    json["tolerance"] = tolerance.absolute[0];
  } else {
    Put(json, "tolerances", tolerance.absolute);
  }
  Put(json, "relative_tolerance", tolerance.relative);
  Put(json, "side", tolerance.side, kSides);
  Put(json, "method", problem.method, kMethods);
  Put(json, "interpolate", problem.interpolate);
  Put(json, "effort", problem.effort);
  if (problem.target) PutSpace(json["target"], *problem.target, {});
  Put(json, "subdivision", problem.subdivision, kSubdivisions);
  if (problem.rounds) {
    json["rounds"] = {{"t1", problem.rounds->domain}, {"t2", problem.rounds->target}};
  }
  Put(json, "vertex_map", problem.vertex_map);
  if (problem.sampled) {
    Json& sampled = json["sampled"] = {{"name", problem.sampled->name}};
    Put(sampled, "lipschitz", problem.sampled->lipschitz);
    Put(sampled, "curvature", problem.sampled->curvature);
    Put(sampled, "noise", problem.sampled->noise);
    Put(sampled, "digest", problem.sampled->digest);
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
