#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/numeric/interval.h"

namespace simplexnet {

// An upper bound in 4 bytes: a double's sign, whole exponent and first 20 bits.
class PackedBound {
 public:
  PackedBound() = default;
  explicit PackedBound(double x) {
    const auto bits = std::bit_cast<uint64_t>(x);
    bits_ = (x > 0 ? bits + 0xffffffff : bits) >> 32;
  }
  double get() const { return std::bit_cast<double>(uint64_t{bits_} << 32); }
  void Raise(PackedBound other) { *this = Exact(std::max(get(), other.get())); }

 private:
  static PackedBound Exact(double x) {
    PackedBound bound;
    bound.bits_ = std::bit_cast<uint64_t>(x) >> 32;
    return bound;
  }

  uint32_t bits_ = 0;
};

// An enclosure in 8 bytes.
class PackedInterval {
 public:
  PackedInterval() = default;
  explicit PackedInterval(Interval x) : down_(-x.lo), up_(x.hi) {}
  Interval get() const { return {-down_.get(), up_.get()}; }
  void Widen(PackedInterval other) {
    down_.Raise(other.down_);
    up_.Raise(other.up_);
  }

 private:
  PackedBound down_, up_;
};

}  // namespace simplexnet
