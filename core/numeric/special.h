#pragma once

#include "absl/status/status.h"
#include "core/numeric/elementary.h"

namespace simplexnet {

class Series;

// Special functions need Arb, and may be called only once this has succeeded.
absl::Status LoadArb();

// A special function, by its Taylor series and what is known of its shape.
struct Special {
  enum Trend { kWaving, kRising, kFalling };

  // Of x + t. Its last term may be wrong.
  Series (*series)(const Series& x);
  Interval domain = Interval::Whole();
  Interval image = Interval::Whole();  // With a trend, its ends are the limits at the domain's.
  Trend trend = kWaving;
  // No derivative of a high order turns, except at 0 or 1/2.
  bool monotone_derivatives = false;
  // Without a trend: above `last_pole`, this holds the value at each turning point.
  Interval turning_values = Interval::Whole();
  double last_pole = 0;

  // Arb is slow, so these use polynomial pieces with proven remainders, which each thread makes as
  // it needs them. A result is unbounded at a pole, and may be on an interval of many pieces.
  Interval Range(Interval u) const;
  Derivatives DerivativesOn(Interval u) const;
};

extern const Special kGamma, kLgamma, kDigamma, kJ0, kJ1, kY0, kY1, kI0, kI1, kK0, kK1, kErfinv,
    kErfcx, kNdtri, kLambertw, kEllipk, kEllipe;

}  // namespace simplexnet
