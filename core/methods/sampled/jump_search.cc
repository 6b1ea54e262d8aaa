#include "core/methods/sampled/jump_search.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/methods/refinement.h"
#include "core/status_macros.h"

namespace simplexnet::sampled {
namespace {

constexpr int kSteps = 16;  // In a round.

absl::Status Refusal(const BlackBox& f, Index place, double size, bool everywhere) {
  if (!everywhere) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the function jumps by about %.2g at %s, or has a pole there. A continuous network cannot "
        "follow that within the tolerance: split the box there, or choose a larger tolerance",
        size, f.Name(place, 10)));
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("the function's values have noise of about %.2g near %s, which is too much "
                      "for the tolerance. "
                      "Make them more accurate, declare the noise, or choose a larger tolerance",
                      size / 3 + f.function().noise, f.Name(place, 6)));
}

}  // namespace

absl::Status JumpSearch::Follow(const Lattice& lattice, Line line) {
  next_ = 4 * f_.samples().size();
  const int axis = line.axis;
  const double cells = lattice.cells[axis];
  const double side = (lattice.box.upper[axis] - lattice.box.lower[axis]) / cells;
  // A jump that is much smaller than what was seen is not its cause.
  const double enough = std::min(0.5, line.load / 8);
  while (true) {
    // Two steps to each side, so that a jump at the end of the stretch stays inside.
    const double length = std::min(4 * line.step, cells), step = length / kSteps;
    const double start = std::clamp(line.middle[axis] - length / 2, 0.0, cells - length);
    std::array<Index, kSteps + 1> points;
    for (int i = 0; i <= kSteps; ++i) {
      line.middle[axis] = start + i * step;
      points[i] = f_.Want(lattice, line.middle);
    }
    SN_RETURN_IF_ERROR(f_.Fetch());

    const auto bend = [&](int i, int k) {
      const double difference =
          f_.value(points[i - 1], k) - 2 * f_.value(points[i], k) + f_.value(points[i + 1], k);
      return std::max(0.0, std::abs(difference) - 4 * f_.function().noise);
    };
    std::array<double, kSteps> loads = {};
    for (int i = 1; i < kSteps; ++i) {
      loads[i] = f_.Load(points[i], [&](int k) { return bend(i, k); });
    }
    const int worst = std::ranges::max_element(loads) - loads.begin();
    if (loads[worst] < enough) return absl::OkStatus();
    line.middle[axis] = start + worst * step;
    line.step = step;
    if (side * step / 4 >= Resolution(lattice.box, axis, (start + length) / cells)) continue;

    double size = 0;
    for (int k = 0; k < f_.outputs(); ++k) size = std::max(size, bend(worst, k));
    const auto rough = std::ranges::count_if(loads, [&](double x) { return x > loads[worst] / 8; });
    return Refusal(f_, points[worst], size, rough > 4);
  }
}

}  // namespace simplexnet::sampled
