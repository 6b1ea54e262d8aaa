#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/build/network.h"

namespace simplexnet::test {

// A network of one unit that no build has made. It has no bound.
Network NetworkOf(Problem problem, std::shared_ptr<const Evaluator> evaluator,
                  std::optional<VertexMap> vertex_map = {});

// What a forged file with these sections gives. There is no other way around the proof.
Certificate ForgedCertificate(Basis basis, const std::vector<double>& error_bounds,
                              const std::string& assumption = "");

}  // namespace simplexnet::test
