#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/export/c/body.h"
#include "core/export/document/formats.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

constexpr char kTypes[] = R"(
/* A tree of planes with one simplex at each leaf. Leaf i is link 2 i, and the split after it is
   link 2 i + 1. The sides of a split may overlap. */
struct @split {
  REAL normal[$n], left_top, right_bottom;
  INDEX left, right, last_leaf;
};

/* Facets end in their least height and outputs in their value, both seen from the origin. */
struct @piece {
  REAL origin[$n], facets[$n + 1][$n + 1], outputs[$m][$n + 1];
};

)";

constexpr char kSearch[] = R"(
static inline REAL @dot(const REAL *a, const REAL *b) {
  REAL sum = a[0] * b[0];
  for (int i = 1; i < $n; ++i) sum += a[i] * b[i];
  return sum;
}

static inline int @blend(const REAL *u, REAL *y) {
  uint32_t at = ROOT;
  for (;;) {
    while (at & 1) {
      const struct @split *split = &@splits[at >> 1];
      at = @dot(split->normal, u) <= split->left_top ? split->left : split->right;
    }
    at >>= 1;
    const struct @piece *piece = &@pieces[at];
    REAL offset[$n];
    int inside = 1;
    for (int i = 0; i < $n; ++i) offset[i] = u[i] - piece->origin[i];
    for (int i = 0; i <= $n; ++i) inside &= @dot(piece->facets[i], offset) >= piece->facets[i][$n];
    if (inside) {
      for (int j = 0; j < $m; ++j) y[j] = piece->outputs[j][$n] + @dot(piece->outputs[j], offset);
      return 1;
    }
    while (at != LAST && !(@dot(@splits[at].normal, u) >= @splits[at].right_bottom)) {
      at = @splits[at].last_leaf;
    }
    if (at == LAST) return 0;
    at = @splits[at].right;
  }
}
)";

std::string SplitEntry(const PlaneTree& tree, size_t i, int n, const CText& c) {
  const PlaneTree::Split& split = tree.splits[i];
  return absl::StrCat("{", c.List(std::span(tree.normals).subspan(i * n, n)), ",",
                      c.Number(split.left_top), ",", c.Number(split.right_bottom), ",", split.left,
                      ",", split.right, ",", split.last_leaf, "}");
}

std::string PieceEntry(const Piece& piece, int n, int m, const CText& c) {
  const auto row = [&](const PerAxis& weights, double last) {
    std::array<double, kMaxCorners> numbers;
    *std::copy_n(weights.begin(), n, numbers.begin()) = last;
    return c.List(std::span(numbers).first(n + 1));
  };
  std::string entry = absl::StrCat("{", c.List(std::span(piece.origin()).first(n)));
  for (int i = 0; i <= n; ++i) {
    const Piece::Facet facet = piece.facet(i);
    absl::StrAppend(&entry, i == 0 ? ",{" : ",", row(facet.normal, facet.limit));
  }
  for (int j = 0; j < m; ++j) {
    const Piece::Output output = piece.output(j);
    absl::StrAppend(&entry, j == 0 ? "},{" : ",", row(output.slopes, output.value));
  }
  return entry + "}}";
}

}  // namespace

absl::StatusOr<CBody> CTreeBody(const Network& network, const CText& c, const PieceFormat& format,
                                const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckTextSize(network, "a C header of such a mesh"));
  const PiecewiseLinear& map = network.map();
  const int n = network.inputs();
  const size_t k = map.mesh.simplex_count();
  CBody body;
  SN_ASSIGN_OR_RETURN(body.bounds, BoundPieces(network, format, interrupt));
  PlaneTree built = PlaneTree::Build(map.mesh, c.arithmetic(), format.leeway(), interrupt);
  built.splits.emplace_back();  // C has no empty array, which a single simplex would give.
  built.normals.resize(k * n);
  const auto tree = std::make_shared<const PlaneTree>(std::move(built));

  std::vector<Section>& out = body.sections;
  out.push_back(
      Literal(c.Expand(absl::StrReplaceAll(kTypes, {{"INDEX", CText::IndexType(2 * k)}}))));
  c.AddArray(
      absl::StrCat("struct @split @splits[", k, "]"), k,
      [tree, n, c](int64_t i) { return SplitEntry(*tree, i, n, c); }, out);
  c.AddArray(
      absl::StrCat("struct @piece @pieces[", k, "]"), k,
      [tree, n, c, format, &map](int64_t leaf) {
        const Frame frame(map.mesh, tree->leaves[leaf]);
        return PieceEntry(Piece(map, frame, format), n, map.outputs, c);
      },
      out);
  out.push_back(Literal(c.Expand(absl::StrReplaceAll(
      kSearch, {{"ROOT", absl::StrCat(tree->root)}, {"LAST", absl::StrCat(k - 1)}}))));
  return body;
}

}  // namespace simplexnet::exports
