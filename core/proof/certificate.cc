#include "core/proof/certificate.h"

#include <algorithm>
#include <cmath>

namespace simplexnet {

Certificate Certificate::OfMovedValues(std::span<const double> from, std::span<const double> to,
                                       int outputs) const {
  constexpr double kOutward = 1 + 0x1p-40;  // Covers the few hundred roundings here.
  std::vector<double> farthest(outputs), moves(error_bounds.size());
  for (size_t i = 0; i < from.size(); ++i) {
    farthest[i % outputs] = std::max(std::abs(to[i] - from[i]), farthest[i % outputs]);
  }
  for (int k = 0; k < outputs && !moves.empty(); ++k) {
    double& move = moves[k % moves.size()];
    move = std::hypot(move, farthest[k]);
  }
  Certificate moved = *this;
  for (size_t g = 0; g < moves.size(); ++g)
    moved.error_bounds.value_[g] = kOutward * (error_bounds[g] + moves[g]);
  return moved;
}

}  // namespace simplexnet
