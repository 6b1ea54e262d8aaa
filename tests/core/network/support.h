#pragma once

#include <functional>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "core/mesh/lattice.h"
#include "core/network/evaluator.h"

namespace simplexnet {

using VertexFunction = std::function<double(std::span<const double> point, int output)>;
using Random = std::mt19937_64;

double Uniform(Random& random, double lower = 0, double upper = 1);

// Rough values, so that a wrong simplex or table entry shows.
VertexFunction Noise(Random& random);

// A grid in lattice coordinates after `rounds` of bisecting the simplices that `split` picks.
Complex Bisected(const std::vector<uint32_t>& cells, int rounds,
                 const std::function<bool(const Complex&, size_t simplex)>& split);

// Picks the simplices whose bounding boxes hold the point. A NaN coordinate matches anything.
std::function<bool(const Complex&, size_t)> Around(std::vector<double> point);

// Gives each vertex f's value at its real place.
PiecewiseLinear Sample(Complex mesh, int outputs, const VertexFunction& f,
                       const Lattice* lattice = nullptr);

// Points inside simplices, on their faces and at their vertices, each also nudged by rounding.
std::vector<double> Probes(const Complex& mesh, int count, Random& random);

// Checks values, Jacobians and all three bounds against rational arithmetic, on the points that
// lie in the mesh. Returns the largest error as a fraction of rounding().
double ExpectExact(const Evaluator& evaluator, std::span<const double> points);

std::vector<double> Values(const Evaluator& evaluator, const std::vector<double>& points,
                           Outside outside = Outside::kNan);

// Values and then Jacobians, as bit patterns.
std::vector<uint64_t> Bits(const Evaluator& evaluator, std::span<const double> points);

}  // namespace simplexnet
