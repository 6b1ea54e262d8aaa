#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/mesh/box.h"
#include "tests/support/expression.h"
#include "tests/support/random.h"

namespace simplexnet::test {

// The first n of x, y, z.
Formula ParseInXyz(const std::string& text, int n);

// Compares the three kinds of enclosure with MPFR, on random regions.
class SoundnessCheck {
 public:
  // Limits are taken in `box`, if there is one.
  SoundnessCheck(const std::vector<std::string>& variables, std::vector<Expression> outputs,
                 const std::optional<Box>& box = {});

  // Draws a box and a simplex in `bounds`, which often touch its faces.
  testing::AssertionResult Within(const std::vector<Interval>& bounds, Random& random);

  // How many regions were proven defined, and how many smooth.
  int defined() const { return defined_; }
  int smooth() const { return smooth_; }

 private:
  using Point = std::vector<double>;

  testing::AssertionResult OnBox(const std::vector<Interval>& box, Random& random);
  testing::AssertionResult OnSimplex(const std::vector<Point>& vertices, Random& random);
  testing::AssertionResult HessianHolds(const std::vector<Interval>& box, int output,
                                        const Interval* hessian, Random& random) const;
  testing::AssertionResult Failure(const std::string& what, const Point& point) const;

  std::vector<Expression> outputs_;
  Encloser encloser_;
  int n_;
  int defined_ = 0, smooth_ = 0;
};

}  // namespace simplexnet::test
