#pragma once

#include <cstdint>

#include "core/formula/graph.h"

namespace simplexnet {

// Fills the removable singularities of products and quotients, by the identities
//   sin(u) = u sinc(u),   exp(u) - 1 = u exprel(u),   log(u) = xlogy(u, u) / u,
// wherever a factor of u then cancels. Only factors of u cancel, and u itself is still evaluated,
// so the only points that become defined are zeros of u.
class SingularityFiller {
 public:
  explicit SingularityFiller(TapeBuilder& graph) : graph_(graph) {}

  // A node equal to `product` wherever that is defined; `product` itself if nothing cancels.
  int Fill(int product);

 private:
  struct Quotient;

  Quotient Factor(int node, bool inverted);
  bool FillOne(Quotient& quotient, int factor, bool below);
  int Multiply(const Quotient& quotient);

  TapeBuilder& graph_;
  // Named steps let a short text hold very many long products. Past this, they stay as written.
  int64_t work_left_ = 1'000'000;
};

}  // namespace simplexnet
