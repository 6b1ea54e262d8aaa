#include "core/domain/round_trip.h"

#include <algorithm>

#include "core/mesh/geometry.h"

namespace simplexnet {

bool RoundTrip::Carry(std::span<const Interval> box, std::span<Interval> image) {
  return there_.Values(box, image).defined() && std::ranges::all_of(image, &Interval::finite);
}

bool RoundTrip::Returns(std::span<const Interval> image, std::span<const Interval> box) {
  Sides back;
  if (!back_.Values(image, std::span(back).first(box.size())).defined()) return false;
  for (size_t a = 0; a < box.size(); ++a) {
    const double slack = 0x1p-46 * box[a].magnitude();
    if (Intersect(back[a], box[a] + Interval{-slack, slack}).empty()) return false;
  }
  return true;
}

double Diagonal(std::span<const Interval> box) {
  Interval squares = Interval::Point(0);
  for (const Interval side : box) squares += Square({0, side.width()});
  return Sqrt(squares).hi;
}

}  // namespace simplexnet
