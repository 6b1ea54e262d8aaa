#pragma once

#include <map>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/formula/algebra.h"

namespace simplexnet {

// Writes nodes as u = At(u) + z Slope(u), for z = w - c. At(u) is u with c in the place of the node
// w. The identity is exact wherever its parts are defined, and Slope(u) does not divide by z.
class Expansion {
 public:
  // `positive` tells whether a node is proven positive everywhere, and must outlive this object.
  Expansion(Algebra& algebra, int w, int c, absl::FunctionRef<bool(int)> positive);

  int z() const { return z_; }
  int At(int node);
  bool Vanishes(int node) { return algebra_.Is(At(node), 0); }
  // Nothing where no rule applies, as at a kink or a vertical tangent.
  std::optional<int> Slope(int node);

 private:
  std::optional<int> ByRule(int node);
  std::optional<int> OfPower(int node, int base, int exponent);
  std::optional<int> Secant(int node);

  Algebra& algebra_;
  TapeBuilder& graph_;
  int z_;
  absl::FunctionRef<bool(int)> positive_;
  std::map<int, int> values_;
  std::map<int, std::optional<int>> slopes_;
  int depth_ = 0;
};

// Whether a tape is proven to have no jump along its first input, where it is defined.
bool BranchesMeet(const Tape& tape);

}  // namespace simplexnet
