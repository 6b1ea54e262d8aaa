#pragma once

#include <algorithm>
#include <cstddef>

#include "simplexnet/v1/network.pb.h"

namespace simplexnet {

// The coordinates of a point of the request's domain, if the server accepts that.
inline size_t InputCount(const v1::BuildNetworkRequest& request) {
  size_t n = 0;
  while ((n + 1) * (n + 2) <= request.simplex().vertices_size()) ++n;
  return std::max<size_t>(n,
                          std::max({request.box().axes_size(), request.ball().center_size(),
                                    request.mesh().dimension(), request.mesh().variables_size()}));
}

}  // namespace simplexnet
