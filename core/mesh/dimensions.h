#pragma once

namespace simplexnet {

inline constexpr int kMaxDimension = 6;  // Of one mesh, which has n! simplices in each cube.
inline constexpr int kMaxInputs = 256;   // Of a function, which a layered network may have.
inline constexpr int kMaxOutputs = 64;
inline constexpr int kMaxCorners = kMaxDimension + 1;
inline constexpr int kMaxEdges = kMaxCorners * kMaxDimension / 2;

// The place of the pair i < j in a packed triangle: (0,1), (0,2), (1,2), (0,3), ...
constexpr int EdgeIndex(int i, int j) { return j * (j - 1) / 2 + i; }

// The place of the entry i <= j in a packed symmetric matrix: (0,0), (0,1), (1,1), (0,2), ...
constexpr int SymmetricIndex(int i, int j) { return j * (j + 1) / 2 + i; }

// Both the edges of an n-simplex and the packed entries of a symmetric n x n matrix.
constexpr int EdgeCount(int n) { return n * (n + 1) / 2; }

// At least the root of kMaxDimension: the Euclidean norm of a vector is at most this many times its
// largest entry.
inline constexpr double kRootOfMaxDimension = 2.45;

// n!, the simplices in a cube. A barycentric subdivision makes (n + 1)! of each.
constexpr double Factorial(int n) { return n <= 1 ? 1 : n * Factorial(n - 1); }

}  // namespace simplexnet
