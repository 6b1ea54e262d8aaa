#pragma once

#include <span>
#include <string>
#include <vector>

namespace simplexnet {

// Why a stated bound gets no certificate.
struct Objection {
  bool refuted = false;       // Intervals confirm that the bound fails at `point`.
  std::vector<double> point;  // In the caller's coordinates. Empty if the fault has no place.
  std::string reason;

  // "the bound is false at x = 1: ..." or "the bound cannot be proven near x = 1: ...".
  std::string Describe(std::span<const std::string> variables) const;
};

}  // namespace simplexnet
