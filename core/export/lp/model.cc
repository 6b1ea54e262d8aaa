#include "core/export/lp/model.h"

namespace simplexnet::exports::lp {
namespace {

// Of the tolerance.
constexpr double kFlatShare = 0x1p-10;

}  // namespace

absl::StatusOr<ForwardBounds> BoundUnit(const Network& unit, const std::vector<Row>& rows,
                                        const Interrupt& interrupt) {
  const int n = unit.inputs(), m = unit.outputs();
  return BoundForwardError(unit, kDouble, interrupt, [&](const Frame& frame, Miss& miss) {
    for (int a = 0; a < n; ++a) miss.reach[a] = rows[a].Error(frame);
    for (int j = 0; j < m; ++j) miss.value[j] = rows[n + j].Error(frame);
  });
}

double FlatRange(const Tolerance& tolerance, int output) {
  const std::vector<double>& absolute = tolerance.absolute;
  return absolute.empty() ? 0 : kFlatShare * absolute[output % absolute.size()];
}

}  // namespace simplexnet::exports::lp
