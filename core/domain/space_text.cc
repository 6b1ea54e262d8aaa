#include "core/domain/space_text.h"

#include "core/json_fields.h"

namespace simplexnet {

using namespace json_fields;
using Names = std::vector<std::string>;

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

void Encode(const Homeomorphism& tau, Encoder& encoder) {
  encoder.Add(tau.variables, tau.to_complex, tau.from_complex);
}

void Encode(const Space& space, Encoder& encoder) {
  encoder.Add(uint64_t{space.index()});
  if (const auto* box = std::get_if<Box>(&space)) return encoder.Add(box->lower, box->upper);
  if (const auto* ball = std::get_if<Ball>(&space)) return encoder.Add(ball->center, ball->radius);
  const auto& [complex, tau] = std::get<Triangulation>(space);
  encoder.Add(complex.dimension, complex.vertices, complex.simplices, tau);
}

}  // namespace simplexnet
