#include <algorithm>
#include <cmath>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/export/c/body.h"
#include "core/export/document/formats.h"
#include "core/mesh/region.h"
#include "core/network/mesh_index.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

constexpr char kBlend[] = R"(
/* The last piece that starts at or below x. */
static inline uint32_t @search(REAL x) {
  uint32_t at = 0;
  for (uint32_t left = PIECES; left > 1; left -= left / 2) {
    at += (left / 2) & (0 - (uint32_t)(x >= @knots[at + left / 2][0]));
  }
  return at;
}

static inline int @blend(const REAL *u, REAL *y) {
  const REAL x = u[0];
FIND  const REAL *from = @knots[at], *to = @knots[at + 1];
  const REAL run = x - from[0], share = run > 0 ? run / (to[0] - from[0]) : 0;
  for (int j = 1; j <= $m; ++j) {
    REAL value = from[j] + share * (to[j] - from[j]);
STOP    y[j - 1] = value;
  }
  return 1;
}
)";

constexpr char kSearch[] = "  const uint32_t at = @search(x);\n";

constexpr char kGuess[] = R"(  uint32_t at = @hint(u);
  at += (uint32_t)(x >= @knots[at + 1][0]);
  if (!(x >= @knots[at][0] && x < @knots[at + 1][0])) at = @search(x);
)";

// Rounding is monotone, so within a piece the value is too.
constexpr char kStopAtKnot[] = R"(    /* Rounding must not carry it past the next knot's. */
    if (to[j] > from[j] ? value > to[j] : value < to[j]) value = to[j];
)";

// The computed share s is from 0 to 1, and within three roundings of x's share of the way between
// the rounded knots. So x is near the point at s of the true simplex, whose value the code rounds.
void Bound(const PiecewiseLinear& map, const PieceFormat& format, const Frame& frame, Miss& miss) {
  const Arithmetic& arithmetic = format.arithmetic;
  const auto rounding = [&](double x) { return std::abs(arithmetic.Round(x) - x); };
  const double moved = std::max(rounding(*frame.vertex(0)), rounding(*frame.vertex(1))) +
                       (arithmetic.Gamma(3) + arithmetic.underflow()) * frame.extent()[0] +
                       arithmetic.underflow();
  miss.reach[0] = moved + format.shift.At(0, frame.magnitude()[0] + moved);
  for (int j = 0; j < map.outputs; ++j) {
    // Infinite on overflow.
    const double size = arithmetic.RoundUp(frame.Peak(map, j) + frame.Range(map, j));
    miss.value[j] = arithmetic.Gamma(3) * size + 5 * arithmetic.underflow();
  }
}

// The piece at the start of each cell, but never the last one, so that a step up is safe.
std::vector<SimplexId> Hints(const std::vector<double>& vertices, std::span<const VertexId> order,
                             uint32_t cells) {
  const double lower = vertices[order.front()], length = vertices[order.back()] - lower;
  std::vector<SimplexId> hints(cells);
  for (uint32_t cell = 0, at = 0; cell < cells; ++cell) {
    while (at + 3 < order.size() && vertices[order[at + 1]] <= lower + length / cells * cell) ++at;
    hints[cell] = at;
  }
  return hints;
}

}  // namespace

absl::StatusOr<CBody> CLineBody(const Network& network, const CText& c, const PieceFormat& format,
                                const HeaderLayout& layout, const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckTextSize(network, "a C header of such a mesh"));
  const PiecewiseLinear& map = network.map();
  const std::vector<double>& vertices = map.mesh.vertices;
  const size_t k = map.mesh.simplex_count(), m = map.outputs;
  CBody body;
  SN_ASSIGN_OR_RETURN(body.bounds, BoundForwardError(network, format.arithmetic, interrupt,
                                                     [&](const Frame& frame, Miss& miss) {
                                                       Bound(map, format, frame, miss);
                                                     }));
  const auto order = std::make_shared<std::vector<VertexId>>(AscendingVertices(map.mesh));
  if (order->empty()) return absl::InternalError("the mesh is not of an interval");

  std::vector<Section>& out = body.sections;
  out.push_back(Literal("\n/* Each knot, then the values there. */\n"));
  c.AddArray(
      absl::StrCat("REAL @knots[", k + 1, "][1 + $m]"), k + 1,
      [order, c, m, &map](int64_t i) {
        const size_t v = (*order)[i];
        return absl::StrCat("{", c.Number(map.mesh.vertices[v]), ",",
                            c.Numbers(std::span(map.values).subspan(v * m, m)), "}");
      },
      out);
  if (!layout.grid.empty()) {
    AddHints(c, BoundsOf(map.mesh), layout.grid, Hints(vertices, *order, layout.grid[0]), k, out);
  }
  out.push_back(Literal(c.Expand(
      absl::StrReplaceAll(kBlend, {{"PIECES", absl::StrCat(k)},
                                   {"FIND", layout.grid.empty() ? kSearch : kGuess},
                                   {"STOP", network.problem.keep_shape ? kStopAtKnot : ""}}))));
  return body;
}

}  // namespace simplexnet::exports
