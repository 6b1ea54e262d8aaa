#pragma once

#include <cstdint>

namespace simplexnet {

// The numbers in [0, 1) that surveys and estimates draw: the same on every machine.
class Draws {
 public:
  double Next() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX generator.
    return (state_ >> 11) * 0x1p-53;
  }

 private:
  uint64_t state_ = 1;
};

}  // namespace simplexnet
