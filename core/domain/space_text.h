#pragma once

// A space in JSON, and in an id.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/domain/space.h"
#include "core/encoder.h"

namespace simplexnet {

// Adds the key "box", "ball" or "mesh" to an object, as the service's request has it.
void PutSpace(nlohmann::json& object, const Space& space, const std::vector<std::string>& names);

// The inverse. It throws as core/json_fields.h does.
Space GetSpace(const nlohmann::json& object, std::vector<std::string>& names);

// For a network's id.
void Encode(const Homeomorphism& tau, Encoder& encoder);
void Encode(const Space& space, Encoder& encoder);

}  // namespace simplexnet
