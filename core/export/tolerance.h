#pragma once

// A file's error, measured against the tolerance that its network was built for.

#include <memory>

#include "absl/status/statusor.h"
#include "core/export/export.h"
#include "core/proof/exports/forward_bound.h"

namespace simplexnet::exports {

// A budget promises no tolerance, so its files need only keep to its side.
ToleranceUse UseOfTolerance(const Network& network, const ForwardBounds& bounds);

// Whether a file in float will do where one in double could be had: it keeps to all of the
// tolerance, or would with a Retreat or with a little room, if those are allowed.
bool FloatWillDo(const Network& network, const ForwardBounds& bounds, bool as_built);

// A one-sided network, with its values moved away from the function so that a file's rounding
// cannot carry them across.
class Retreat {
 public:
  // Moved values round a little differently, and now and then much more. So the move covers the
  // first of these multiples of the rounding that is enough.
  static constexpr double kMargins[] = {1.0625, 2, 8};

  // `bounds` are those of the file of `network` itself.
  static bool IsNeeded(const Network& network, const ForwardBounds& bounds);
  static absl::StatusOr<Retreat> Create(const Network& network, const ForwardBounds& bounds,
                                        double margin, const Interrupt& interrupt);

  const std::shared_ptr<const Network>& network() const { return network_; }

  // For the file of network(). The total is infinite if that file may cross all the same.
  ToleranceUse UseOfTolerance(const ForwardBounds& bounds) const;

 private:
  static absl::StatusOr<Retreat> OfLayered(const Network& network, const ForwardBounds& bounds,
                                           double margin, const Interrupt& interrupt);
  void Take(std::shared_ptr<Network> moved);

  std::shared_ptr<const Network> network_;
  Tolerance tolerance_;  // That of the network before the move.
  double loosened_ = 1;  // The factor on it in network().
  // In shares of the tolerance: the rounding that the move covers, and what it adds to the error.
  double covers_ = 0, costs_ = 0;
  // For a layered network, in place of the first: the rounding bounds that the move covers.
  std::vector<double> covered_;
};

}  // namespace simplexnet::exports
