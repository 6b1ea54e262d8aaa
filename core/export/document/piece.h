#pragma once

#include "core/build/network.h"
#include "core/export/document/plane_tree.h"
#include "core/proof/exports/arithmetic.h"
#include "core/proof/exports/forward_bound.h"
#include "core/proof/exports/frame.h"

namespace simplexnet::exports {

// How a file holds the simplices at the leaves of its tree.
struct PieceFormat {
  Arithmetic arithmetic;
  Leeway shift;         // How far the file's x may be from the true one.
  bool clamps = false;  // Whether the file's x is in the mesh all the same.
  bool centers_facets = false;

  Leeway leeway() const { return clamps ? Leeway{} : shift; }
};

// One simplex in a file's numbers. The file accepts x if normal . (x - c) >= limit for each facet,
// where c is the origin if the format centers facets and else 0. Every point of the simplex is
// accepted, and so are some within rounding of it. Output j is then value + slopes . (x - origin).
class Piece {
 public:
  // All three must outlive it.
  Piece(const PiecewiseLinear& map, const Frame& frame, const PieceFormat& format);

  const PerAxis& origin() const { return origin_; }

  struct Facet {
    PerAxis normal;
    double limit;
    // An accepted x has l_i(x) >= -(fixed + growth * d), as in Frame::Overshoot.
    double fixed, growth;
  };
  Facet facet(int i) const;

  struct Output {
    PerAxis slopes;
    double value;
  };
  Output output(int j) const;

  void Bound(Miss& miss) const;

 private:
  // The largest |v - point| along an axis, over the vertices.
  double Distance(const PerAxis& point, int axis) const;

  const PiecewiseLinear& map_;
  const Frame& frame_;
  const PieceFormat& format_;
  PerAxis origin_{};
};

absl::StatusOr<ForwardBounds> BoundPieces(const Network& network, const PieceFormat& format,
                                          const Interrupt& interrupt);

}  // namespace simplexnet::exports
