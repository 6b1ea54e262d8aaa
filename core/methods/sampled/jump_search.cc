#include "core/methods/sampled/jump_search.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/methods/refinement.h"
#include "core/status_macros.h"

namespace simplexnet::sampled {
namespace {

// A round cuts a stretch of old steps into new ones. The stretch has two to each side, so that a
// jump at the end of a step stays inside, and the new steps are enough to tell noise from a jump.
constexpr int kOldSteps = 4, kSteps = 16;
// A jump is then found before it has taken more than this multiple of the calls so far.
constexpr size_t kGrowthBetweenSearches = 4;
// A difference this much smaller than one that was seen is not its cause, and one of this load
// fits.
constexpr double kSmallShare = 0.125, kHarmlessLoad = 0.5;
// A jump spoils two second differences of a round, and a pole a few more. Noise spoils most.
constexpr int kMostRoughAtJump = 4;
// The largest second difference of a round is about this multiple of the noise.
constexpr double kBendPerNoise = 3;

absl::Status Refusal(const BlackBox& f, Index place, double size, bool everywhere) {
  if (!everywhere) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the function jumps by about %.2g at %s, or has a pole there. A continuous network cannot "
        "follow that within the tolerance: split the domain there, or choose a larger tolerance",
        size, f.Name(place, kPlaceDigits)));
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("the function's values have noise of about %.2g near %s, which is too much "
                      "for the tolerance. "
                      "Make them more accurate, declare the noise, or choose a larger tolerance",
                      size / kBendPerNoise + f.function().noise, f.Name(place, kRegionDigits)));
}

}  // namespace

absl::Status JumpSearch::Follow(Line line) {
  const auto point = [&](double t) {
    line.middle[line.axis] = t;
    return f_.PointAt(line.middle);
  };
  const double side = f_.box().upper[line.axis] - f_.box().lower[line.axis];
  return Descend(
      point, [&](double t) { return Resolution(f_.box(), line.axis, t) / side; },
      line.middle[line.axis], line.step, line.load);
}

absl::Status JumpSearch::Follow(const Edge& edge) {
  Coordinates from = {}, to = {};
  std::ranges::copy(f_.samples().point(edge.from), from.begin());
  std::ranges::copy(f_.samples().point(edge.to), to.begin());
  double least = 1;
  for (int a = 0; a < f_.inputs(); ++a)
    least = std::min(least, Resolution(f_.box(), a) / std::abs(to[a] - from[a]));
  const auto point = [&](double t) {
    Coordinates x = {};
    for (int a = 0; a < f_.inputs(); ++a) x[a] = std::lerp(from[a], to[a], t);
    return x;
  };
  return Descend(point, [&](double) { return least; }, 0.5, 0.5, edge.load);
}

absl::Status JumpSearch::Descend(absl::FunctionRef<Coordinates(double)> point,
                                 absl::FunctionRef<double(double)> resolution, double middle,
                                 double step, double load) {
  next_ = kGrowthBetweenSearches * f_.samples().size();
  const double enough = std::min(kHarmlessLoad, load * kSmallShare);
  while (true) {
    const double length = std::min(kOldSteps * step, 1.0);
    const double start = std::clamp(middle - length / 2, 0.0, 1 - length);
    step = length / kSteps;
    std::array<Index, kSteps + 1> points;
    for (int i = 0; i <= kSteps; ++i)
      points[i] = f_.Want({point(start + i * step).data(), f_.samples().inputs()});
    SN_RETURN_IF_ERROR(f_.Fetch());

    const auto bend = [&](int i, int k) {
      const double difference =
          f_.value(points[i - 1], k) - 2 * f_.value(points[i], k) + f_.value(points[i + 1], k);
      return std::max(0.0, std::abs(difference) - kNoiseInDifference * f_.function().noise);
    };
    std::array<double, kSteps> loads = {};
    for (int i = 1; i < kSteps; ++i) {
      const bool real = std::ranges::none_of(std::span(points).subspan(i - 1, 3),
                                             [&](Index p) { return f_.IsStandIn(p); });
      if (real) loads[i] = f_.Load(points[i], [&](int k) { return bend(i, k); });
    }
    const int worst = std::ranges::max_element(loads) - loads.begin();
    if (loads[worst] < enough) return absl::OkStatus();
    middle = start + worst * step;
    if (step * kOldSteps / kSteps >= resolution(start + length)) continue;

    double size = 0;
    for (int k = 0; k < f_.outputs(); ++k) size = std::max(size, bend(worst, k));
    const auto rough =
        std::ranges::count_if(loads, [&](double x) { return x > loads[worst] * kSmallShare; });
    return Refusal(f_, points[worst], size, rough > kMostRoughAtJump);
  }
}

}  // namespace simplexnet::sampled
