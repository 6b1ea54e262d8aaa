#pragma once

#include <optional>

#include "core/domain/space.h"
#include "core/network/graph.h"
#include "core/proof/certificate.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

// A graph with its certificate and what that is about. It only refers to them.
struct Promise {
  const Graph& graph;
  const Certificate& certificate;
  const Space& domain;
  const std::optional<Space>& target;
  const Tolerance& tolerance;
};

}  // namespace simplexnet
