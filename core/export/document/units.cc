#include "core/export/document/units.h"

#include "core/proof/exports/wiring_bound.h"

namespace simplexnet::exports {

Network UnitAlone(const Network& network, size_t unit) {
  Network alone;
  alone.units = {network.units[unit]};
  alone.problem.domain = network.wiring->feeds[unit].box;
  alone.problem.tolerance = UnitTolerance(network, unit);
  return alone;
}

}  // namespace simplexnet::exports
