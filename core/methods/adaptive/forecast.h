#pragma once

#include <span>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/methods/budget.h"

namespace simplexnet {

// The error on a simplex is nearly a quadratic, which tells what a finer proof would find, and what
// its halves would give. This only steers the build, and proves nothing. One per thread.
class Forecast {
 public:
  Forecast(const Budget& budget, int inputs);

  // Takes the forms on a simplex, and returns its likely load. The spans must last while it is
  // used.
  double Read(std::span<const SimplexForm> forms, std::span<const double> limits);

  // If that simplex fails and has Maubach's `tag`: how many times to bisect it before any part has
  // a chance.
  int Bisections(int tag);

 private:
  static constexpr int kMost = 3;

  // Per output, the error at the midpoint of each edge: [outputs, n + 1, n + 1].
  double* Errors(int depth) { return &errors_[depth * size_]; }
  double Load(int depth);
  int Count(int depth, int tag);

  const Budget& budget_;
  int n_, m_;
  size_t size_;
  std::vector<double> errors_;
  std::span<const SimplexForm> forms_;
  std::span<const double> limits_;
  double hopeless_ = 0;  // A forecast load above this fails, whatever the forecast's own error.
};

}  // namespace simplexnet
