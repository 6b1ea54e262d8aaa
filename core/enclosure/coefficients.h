#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/numeric/rough.h"

namespace simplexnet {

// A row of coefficients per slot, on which linear operations act entry by entry.
class Coefficients {
 public:
  Coefficients(int slots, int width) : width_(width), rows_(static_cast<size_t>(slots) * width) {}

  void Add(int out, int a, int b) {
    Map(out, a, b, [](Rough u, Rough v) { return u + v; });
  }
  void Subtract(int out, int a, int b) {
    Map(out, a, b, [](Rough u, Rough v) { return u - v; });
  }
  void Scale(int out, int a, Interval factor) {
    Map(out, a, a, [factor = Rough(factor)](Rough u, Rough) { return factor * u; });
  }

 protected:
  Rough* row(int slot) { return rows_.data() + slot * width_; }
  const Rough* row(int slot) const { return rows_.data() + slot * width_; }
  void ClearRow(int slot) { std::fill_n(row(slot), width_, Rough()); }
  void CopyRow(int out, int a) { std::copy_n(row(a), width_, row(out)); }

  // Sets a row to the sum of factors[k] times the row of slots[k].
  void Combine(int out, std::span<const int> slots, std::span<const Interval> factors) {
    ClearRow(out);
    for (size_t k = 0; k < slots.size(); ++k) {
      Map(out, out, slots[k],
          [factor = Rough(factors[k])](Rough sum, Rough u) { return sum + factor * u; });
    }
  }

  template <typename Operation>
  void Map(int out, int a, int b, Operation operation) {
    Rough* w = row(out);
    const Rough* u = row(a);
    const Rough* v = row(b);
    for (int k = 0, count = width_; k < count; ++k) w[k] = operation(u[k], v[k]);
  }

 private:
  int width_;
  std::vector<Rough> rows_;
};

}  // namespace simplexnet
