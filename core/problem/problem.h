#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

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

enum class Side { kBoth, kBelow, kAbove };  // kBelow: the network is never above the function.

// With one absolute tolerance, ||f(x) - N(x)|| <= absolute + relative * ||f(x)|| in the Euclidean
// norm. With one per output, the same holds for each output alone.
struct Tolerance {
  std::vector<double> absolute;
  double relative = 0;
  Side side = Side::kBoth;

  bool operator==(const Tolerance&) const = default;
};

enum class Method { kAdaptive, kCompact, kSimplicial };
enum class Subdivision { kBarycentric, kBisection };

// How often the domain's complex K (t1) and the target's complex L (t2) are subdivided.
struct Rounds {
  int domain = 0, target = 0;

  bool operator==(const Rounds&) const = default;
};

// A function that only the caller can evaluate, and what the caller declares about each output.
struct SampledFunction {
  std::string name;
  double lipschitz = 0;  // If positive, it bounds the slope in the Euclidean norm.
  double curvature = 0;  // If positive, it bounds the size of every second partial derivative.
  double noise = 0;      // How far a value may be from the function.
  std::string digest;    // Of the samples that the build used. The build sets it.

  bool declared() const { return lipschitz > 0 || curvature > 0; }
  bool operator==(const SampledFunction&) const = default;
};

// Everything that decides a network's bytes.
struct Problem {
  std::string formula;  // Empty if `vertex_map` or `sampled` is given.
  std::vector<std::string> variables;
  Space domain;
  Tolerance tolerance;
  Method method = Method::kAdaptive;
  bool interpolate = false;  // Keep the vertex values on the function.
  int effort = 0;            // For kCompact; 0 is the default.

  std::optional<Space> target;
  Subdivision subdivision = Subdivision::kBarycentric;  // For kSimplicial.
  std::optional<Rounds> rounds;                         // For kSimplicial, in place of a tolerance.
  // In place of a formula: for each vertex of the domain's complex, one of the target's.
  std::vector<VertexId> vertex_map;
  std::optional<SampledFunction> sampled;  // In place of a formula, for BuildFromSamples.

  bool operator==(const Problem&) const = default;
};

}  // namespace simplexnet
