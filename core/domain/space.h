#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "core/limits.h"
#include "core/mesh/box.h"
#include "core/mesh/complex.h"

namespace simplexnet {

// The closed Euclidean ball.
struct Ball {
  std::vector<double> center;
  double radius = 0;

  bool operator==(const Ball&) const = default;
};

// A map tau from a space onto a complex, and its inverse. Both are formulas in `variables`; for a
// domain these are the problem's variables.
struct Homeomorphism {
  std::vector<std::string> variables;
  std::string to_complex, from_complex;

  bool operator==(const Homeomorphism&) const = default;
};

// The union of a complex's simplices or, with a homeomorphism, the space that it triangulates.
struct Triangulation {
  Complex complex;
  std::optional<Homeomorphism> homeomorphism;

  bool operator==(const Triangulation&) const = default;
};

using Space = std::variant<Box, Ball, Triangulation>;

inline constexpr char kFullDimensionHint[] =
    "A surface or a curve is not full-dimensional: parametrise it, and use its parameters' space";

int Dimension(const Space& space);

// The user's homeomorphism, or null.
const Homeomorphism* DeclaredPair(const Space& space);

// x, y, z for up to three coordinates, and else x1, x2, ...
std::vector<std::string> DefaultVariables(int dimension);

// Checks all of a space but the geometry of its complex, and puts it in canonical form. `role` is
// "domain" or "target"; `names` are its coordinates, or empty if it has none.
absl::Status CanonicalizeSpace(Space& space, const std::string& role,
                               const std::vector<std::string>& names, const Limits& limits);

// Whether a stored one has n dimensions, and no index out of range.
bool Fits(const Space& space, int n);
bool Fits(const Complex& complex, int n);

// What its arrays take.
size_t Bytes(const Space& space);

}  // namespace simplexnet
