#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/export/c/body.h"
#include "core/export/document/formats.h"
#include "core/mesh/region.h"
#include "core/network/mesh_evaluator.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

constexpr int kLeafSize = HeaderLayout::kPiecesPerLeaf;
// A search of the tree costs about as much as a walk of this many steps.
constexpr int kLongestWalk = 16;

constexpr char kPiece[] = R"(
/* Facets end in their least height and outputs in their value, both seen from the origin. A piece
   is its own neighbour across the boundary. */
struct @piece {
  REAL origin[$n], facets[$n + 1][$n + 1], outputs[$m][$n + 1];
  INDEX neighbors[$n + 1];
};
)";

constexpr char kSplit[] = R"(
/* A tree of planes with a run of pieces at each leaf. Leaf i is link 2 i, and the split after it is
   link 2 i + 1. The sides of a split may overlap. */
struct @split {
  REAL normal[$n], left_top, right_bottom;
  INDEX left, right, last_leaf;
};
)";

constexpr char kScan[] = R"(
static inline int @scan(uint32_t leaf, const REAL *u, REAL *y) {
  for (uint32_t at = leaf * LEAF; at < (leaf + 1) * LEAF && at < PIECES; ++at) {
    if (@try(&@pieces[at], u, y) < 0) return 1;
  }
  return 0;
}
)";

constexpr char kSearch[] = R"(
static inline REAL @height(uint32_t split, const REAL *u) {
  REAL sum = @splits[split].normal[0] * u[0];
  for (int i = 1; i < $n; ++i) sum += @splits[split].normal[i] * u[i];
  return sum;
}

static inline int @search(const REAL *u, REAL *y) {
  uint32_t at = ROOT;
  for (;;) {
    while (at & 1) {
      at >>= 1;
      at = @height(at, u) <= @splits[at].left_top ? @splits[at].left : @splits[at].right;
    }
    at >>= 1;
    if (@scan(at, u, y)) return 1;
    while (at != LAST && !(@height(at, u) >= @splits[at].right_bottom)) at = @splits[at].last_leaf;
    if (at == LAST) return 0;
    at = @splits[at].right;
  }
}
)";

constexpr char kWalk[] = R"(
/* Walks from a guess towards u. A walk may cycle or meet the boundary, but the search misses no piece. */
static inline int @blend(const REAL *u, REAL *y) {
  uint32_t at = @hint(u);
  for (int step = 0; step < STEPS; ++step) {
    const int facet = @try(&@pieces[at], u, y);
    if (facet < 0) return 1;
    if (at == @pieces[at].neighbors[facet]) break;
    at = @pieces[at].neighbors[facet];
  }
  return SEARCH;
}
)";

// The test and the affine map of a Piece.
std::string Try(int n) {
  const auto dot = [&](const std::string& row) {
    std::string sum;
    for (int a = 0; a < n; ++a) absl::StrAppend(&sum, a == 0 ? "" : " + ", row, "[", a, "] * d", a);
    return sum;
  };
  CCode code(n);
  code.Add(
      "\n/* Writes y and returns -1 if the piece holds u, or else returns a facet to leave by. */");
  code.Add("static inline int @try(const struct @piece *piece, const REAL *u, REAL *y) {");
  code.ForAxes("  const REAL d# = u[#] - piece->origin[#];");
  code.Add("  int inside = 1;");
  for (int i = 0; i <= n; ++i) {
    code.ForAxis(i, "  REAL h# = ", dot("piece->facets[#]"), ";");
    code.ForAxis(i, "  inside &= h# >= piece->facets[#][$n];");
  }
  code.Add("  if (inside) {\n    for (int j = 0; j < $m; ++j) {");
  code.Add("      y[j] = piece->outputs[j][$n] + (", dot("piece->outputs[j]"), ");");
  code.Add(
      "    }\n    return -1;\n  }\n  int facet = 0;\n  REAL least = h0 - piece->facets[0][$n];");
  for (int i = 1; i <= n; ++i) {
    code.ForAxis(i, "  h# -= piece->facets[#][$n];\n  facet += (# - facet) * (h# < least);");
    if (i < n) code.ForAxis(i, "  least = h# < least ? h# : least;");
  }
  return code.text() + "  return facet;\n}\n";
}

std::string SplitEntry(const PlaneTree& tree, size_t i, int n, const CText& c) {
  const PlaneTree::Split& split = tree.splits[i];
  return absl::StrCat("{", c.List(std::span(tree.normals).subspan(i * n, n)), ",",
                      c.Number(split.left_top), ",", c.Number(split.right_bottom), ",", split.left,
                      ",", split.right, ",", split.last_leaf, "}");
}

std::string PieceNumbers(const Piece& piece, int n, int m, const CText& c) {
  const auto row = [&](const PerAxis& weights, double last) {
    std::array<double, kMaxCorners> numbers;
    *std::copy_n(weights.begin(), n, numbers.begin()) = last;
    return c.List(std::span(numbers).first(n + 1));
  };
  std::string entry = c.List(std::span(piece.origin()).first(n));
  for (int i = 0; i <= n; ++i) {
    const Piece::Facet facet = piece.facet(i);
    absl::StrAppend(&entry, i == 0 ? ",{" : ",", row(facet.normal, facet.limit));
  }
  for (int j = 0; j < m; ++j) {
    const Piece::Output output = piece.output(j);
    absl::StrAppend(&entry, j == 0 ? "},{" : ",", row(output.slopes, output.value));
  }
  return entry + "}";
}

// The pieces stand in the order of the tree's leaves.
struct Tables {
  std::shared_ptr<const MeshEvaluator> evaluator;
  PlaneTree tree;
  std::vector<SimplexId> places;  // Of the simplices among the pieces.
};

std::string PieceEntry(const Tables& tables, size_t place, const PieceFormat& format,
                       const CText& c) {
  const PiecewiseLinear& map = tables.evaluator->map();
  const int n = map.mesh.dimension;
  const size_t s = tables.tree.leaves[place];
  const Frame frame(map.mesh, s);
  std::string entry = "{" + PieceNumbers(Piece(map, frame, format), n, map.outputs, c);
  for (int i = 0; i <= n; ++i) {
    const SimplexId across = tables.evaluator->index().neighbors[s * (n + 1) + i];
    absl::StrAppend(&entry, i == 0 ? ",{" : ",",
                    across == kNoSimplex ? place : tables.places[across]);
  }
  return entry + "}}";
}

absl::StatusOr<std::shared_ptr<const Tables>> MakeTables(const Network& network,
                                                         const PieceFormat& format,
                                                         const Interrupt& interrupt) {
  std::shared_ptr<const Evaluator> evaluator = network.units[0].evaluator;
  if (dynamic_cast<const MeshEvaluator*>(evaluator.get()) == nullptr) {
    SN_ASSIGN_OR_RETURN(evaluator, Evaluator::OnMesh(network.map(), interrupt));
  }
  Tables tables = {std::static_pointer_cast<const MeshEvaluator>(evaluator),
                   PlaneTree::Build(network.map().mesh, format.arithmetic, format.leeway(),
                                    interrupt, kLeafSize)};
  const std::vector<uint32_t>& leaves = tables.tree.leaves;
  tables.places.resize(leaves.size());
  for (SimplexId place = 0; place < leaves.size(); ++place) tables.places[leaves[place]] = place;
  return std::make_shared<const Tables>(std::move(tables));
}

}  // namespace

absl::StatusOr<CBody> CPiecesBody(const Network& network, const CText& c, const PieceFormat& format,
                                  const HeaderLayout& layout, const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckTextSize(network, "a C header of such a mesh"));
  const int n = network.inputs();
  const size_t k = network.simplex_count();
  CBody body;
  SN_ASSIGN_OR_RETURN(body.bounds, BoundPieces(network, format, interrupt));
  SN_ASSIGN_OR_RETURN(const auto tables, MakeTables(network, format, interrupt));
  const size_t splits = tables->tree.splits.size();

  std::vector<Section>& out = body.sections;
  const auto add_code = [&](const std::string& code, const std::string& index = "") {
    out.push_back(Literal(c.Expand(
        absl::StrReplaceAll(code, {{"INDEX", index},
                                   {"PIECES", absl::StrCat(k)},
                                   {"LEAF", absl::StrCat(kLeafSize)},
                                   {"ROOT", absl::StrCat(tables->tree.root)},
                                   {"LAST", absl::StrCat(splits)},
                                   {"STEPS", absl::StrCat(kLongestWalk)},
                                   {"SEARCH", splits > 0 ? "@search(u, y)" : "@scan(0, u, y)"}}))));
  };
  add_code(kPiece, CText::IndexType(k - 1));
  c.AddArray(
      absl::StrCat("struct @piece @pieces[", k, "]"), k,
      [tables, format, c](int64_t i) { return PieceEntry(*tables, i, format, c); }, out);
  add_code(Try(n) + kScan);
  if (splits > 0) {
    add_code(kSplit, CText::IndexType(2 * (splits + 1)));
    c.AddArray(
        absl::StrCat("struct @split @splits[", splits, "]"), splits,
        [tables, n, c](int64_t i) { return SplitEntry(tables->tree, i, n, c); }, out);
    add_code(kSearch);
  }
  std::vector<SimplexId> hints = tables->evaluator->index().HintsOn(layout.grid, interrupt);
  for (SimplexId& hint : hints) hint = tables->places[hint];
  AddHints(c, BoundsOf(network.map().mesh), layout.grid, std::move(hints), k, out);
  add_code(kWalk);
  return body;
}

}  // namespace simplexnet::exports
