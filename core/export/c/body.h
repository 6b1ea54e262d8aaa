#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/build/header_layout.h"
#include "core/export/c/text.h"
#include "core/export/document/piece.h"

namespace simplexnet::exports {

// The tables of a header, and its `static inline int @blend(const REAL *u, REAL *y)`, which writes
// N(u) and returns 1, or returns 0 for a point off the mesh.
struct CBody {
  std::vector<Section> sections;
  ForwardBounds bounds;
};

// One for each kind of HeaderLayout.
absl::StatusOr<CBody> CBricksBody(const Network& network, const CText& c, const PieceFormat& format,
                                  const Interrupt& interrupt);
absl::StatusOr<CBody> CLineBody(const Network& network, const CText& c, const PieceFormat& format,
                                const HeaderLayout& layout, const Interrupt& interrupt);
absl::StatusOr<CBody> CPiecesBody(const Network& network, const CText& c, const PieceFormat& format,
                                  const HeaderLayout& layout, const Interrupt& interrupt);

// Adds @hints, the simplices that a grid over `box` suggests, and `uint32_t @hint(const REAL *u)`,
// which looks one up for any u. No bound rests on a hint.
void AddHints(const CText& c, const Box& box, const std::vector<uint32_t>& grid,
              std::vector<SimplexId> hints, size_t simplices, std::vector<Section>& out);

}  // namespace simplexnet::exports
