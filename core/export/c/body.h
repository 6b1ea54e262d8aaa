#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/export/c/text.h"
#include "core/export/document/piece.h"

namespace simplexnet::exports {

// The tables of a header, and its `static inline int @blend(const REAL *u, REAL *y)`, which writes
// N(u) and returns 1, or returns 0 for a point off the mesh.
struct CBody {
  std::vector<Section> sections;
  ForwardBounds bounds;
};

// For any mesh: the search of a PlaneTree.
absl::StatusOr<CBody> CTreeBody(const Network& network, const CText& c, const PieceFormat& format,
                                const Interrupt& interrupt);

// For a bisected box, if the arithmetic can index its grid: the evaluator's bricks, which are far
// smaller and faster. The format must clamp.
bool HasCBricks(const Network& network, Arithmetic arithmetic);
absl::StatusOr<CBody> CBricksBody(const Network& network, const CText& c, const PieceFormat& format,
                                  const Interrupt& interrupt);

}  // namespace simplexnet::exports
