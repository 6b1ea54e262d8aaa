#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/export/c/body.h"
#include "core/network/bricks.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

constexpr int64_t kValuesPerLine = 8;

// How far a point may be, along one axis, from the one in `frame` that the code answers for. The
// code finds a place in the grid with three roundings, or on a graded axis four that leave it in
// its cell, and a step back from the upper face that counts as two. All that follows up to the
// blend is exact. The simplex's vertices are rounded places themselves.
double Moved(const Bricks& bricks, Arithmetic arithmetic, const Frame& frame, int axis) {
  const Lattice& lattice = bricks.lattice;
  const auto rounding = [&](double x) { return std::abs(arithmetic.Round(x) - x); };
  Interval side = Interval::Point(frame.vertex(0)[axis]);
  for (int i = 1; i <= frame.dimension(); ++i) {
    side = Hull(side, Interval::Point(frame.vertex(i)[axis]));
  }
  const double of_vertices = kDouble.Gamma(1) * frame.magnitude()[axis];
  if (!lattice.graded(axis)) {
    const double lower = lattice.box.lower[axis];
    return rounding(lower) + (arithmetic.Gamma(5) + kDouble.Gamma(6)) * (side.hi - lower) +
           of_vertices + arithmetic.underflow() * (2 + 1 / TopCellsPerLength(bricks, axis));
  }
  const std::vector<double>& knots = lattice.knots[axis];
  const auto knot = std::upper_bound(knots.begin(), knots.end() - 1, side.lo) - 1;
  const double width = knot[1] - knot[0], run = side.hi - knot[0];
  return rounding(knot[0]) + run / width * rounding(knot[1]) +
         (arithmetic.Gamma(6) + kDouble.Gamma(6)) * run +
         arithmetic.Gamma(3) * width * (knot - knots.begin()) + of_vertices +
         arithmetic.underflow() * (6 + width);
}

// `local` is the evaluator's LocalRounding, or empty.
void Bound(const Network& network, const PieceFormat& format, std::span<const double> local,
           const Frame& frame, Miss& miss) {
  const Bricks& bricks = *network.evaluator().bricks();
  const Arithmetic& arithmetic = format.arithmetic;
  const int n = frame.dimension();
  for (int a = 0; a < n; ++a) {
    const double moved = Moved(bricks, arithmetic, frame, a);
    miss.reach[a] = moved + format.shift.At(a, frame.magnitude()[a] + moved);
  }
  for (int j = 0; j < network.outputs(); ++j) {
    const double size =  // Infinite on overflow.
        arithmetic.RoundUp(frame.Peak(network.map(), j) + n * frame.Range(network.map(), j));
    // An entry's own error and its conversion enter once, since the weights sum to 1.
    double entry = local.empty() ? network.evaluator().rounding()[j] : 0;
    for (int i = 0; i <= n && !local.empty(); ++i) {
      Raise(entry, local[size_t{frame.id(i)} * network.outputs() + j]);
    }
    miss.value[j] = entry + arithmetic.Gamma(n + 3) * (size + (2 * n + 1) * entry) +
                    (3 * n + 1) * arithmetic.underflow();
  }
}

// Leaves `at`, the index in @values of the cell's lowest corner, and for each axis its stride s and
// the point's place f in cells, with whole part c. Places count from an even corner, so c has the
// cell's parity at every depth.
void AddDescent(const Bricks& bricks, const CText& c, CCode& code) {
  const int n = static_cast<int>(bricks.lattice.cells.size());
  const bool flat = bricks.directory.empty();
  code.Add("  uint32_t at = 0;");
  int64_t stride = 1;
  for (int a = 0; a < n; ++a) {
    const double cells = TopCells(bricks, a);
    const std::string last = c.Number(c.arithmetic().Next(cells, 0));
    if (bricks.lattice.graded(a)) {
      code.ForAxis(a, "  REAL f# = @place(@knots#, ", bricks.lattice.cells[a], ", u[#]) * ",
                   c.Number(PowerOfTwo(bricks.level)), ";");
    } else {
      code.ForAxis(a, "  REAL f# = (u[#] - ", c.Number(bricks.lattice.box.lower[a]), ") * ",
                   c.Number(TopCellsPerLength(bricks, a)), ";");
    }
    code.ForAxis(a, "  f# = f# < ", last, " ? f# : ", last,
                 ";\n  uint32_t c# = (uint32_t)(int32_t)f#;");
    if (flat) {
      code.ForAxis(a, "  const uint32_t s# = (uint32_t)", stride, " * $m;\n  at += c# * s#;");
    } else {
      code.ForAxis(a, "  at += c# * ", stride, ";");
    }
    stride *= static_cast<int64_t>(cells) + flat;
  }
  if (flat) return;

  const bool nests = std::ranges::any_of(bricks.directory, &Brick::nested);
  code.Add("  const struct @brick *brick;\n  uint32_t width;\n  ", nests ? "for (;;) {" : "{");
  code.Add("    brick = &@bricks[at];\n    width = (uint32_t)1 << brick->depth;");
  code.ForAxes(
      "    f# = (f# - @real(c# >> 1 << 1)) * @real(width);\n    c# = (uint32_t)(int32_t)f#;");
  if (nests) {
    code.Add("    if (!brick->nested) break;\n    at = 0;");
    for (int a = n - 1; a >= 0; --a) code.ForAxis(a, "    at = at * width + (c# & (width - 1));");
    code.Add("    at += brick->offset;");
  }
  code.Add("  }\n  at = brick->offset;");
  for (int a = 0; a < n; ++a) {
    code.ForAxis(
        a, "  const uint32_t s# = ", a == 0 ? "$m" : absl::StrCat("s", a - 1, " * (width + 1)"),
        ";\n  at += (c# & (width - 1)) * s#;");
  }
}

void AddBlend(int n, CCode& code) {
  code.Add(
      "  /* The simplex starts at the cell's even corner, and steps along the axes in the order");
  code.Add("     of the point's distances from it, largest first. A step down wraps around. */");
  code.ForAxes(
      "  const uint32_t up# = s# & (0 - (c# & 1));\n  uint32_t step# = s# - 2 * up#;\n  at += "
      "up#;");
  code.ForAxes("  f# -= @real((c# + 1) >> 1 << 1);\n  f# = f# > -f# ? f# : -f#;");
  // The far corner does not wait for the order, so both ends of the cell load at once.
  std::string far = "at";
  for (int a = 0; a < n; ++a) absl::StrAppend(&far, " + step", a);
  code.Add("  const uint32_t at0 = at, at", n, " = ", far, ";");
  for (int a = 1; a < n; ++a) {
    for (int b = a; b > 0; --b)
      code.Add("  @order(&f", b - 1, ", &step", b - 1, ", &f", b, ", &step", b, ");");
  }
  for (int a = 1; a < n; ++a)
    code.Add("  const uint32_t at", a, " = at", a - 1, " + step", a - 1, ";");
  std::string rise;
  for (int a = 0; a < n; ++a) {
    absl::StrAppend(&rise, a == 0 ? "" : " + ", "f", a, " * (v[at", a + 1, "] - v[at", a, "])");
  }
  code.Add("  for (int j = 0; j < $m; ++j) {\n    const REAL *v = @values + j;");
  code.Add("    y[j] = v[at0] + (", rise, ");\n  }\n  return 1;");
}

constexpr char kOrder[] = R"(
/* Puts the larger distance first, with its step, and without a branch. */
static inline void @order(REAL *f, uint32_t *step, REAL *g, uint32_t *next) {
  const REAL a = *f, b = *g;
  const uint32_t swap = (*step ^ *next) & (0 - (uint32_t)(b > a));
  *f = a > b ? a : b;
  *g = a < b ? a : b;
  *step ^= swap;
  *next ^= swap;
}
)";

constexpr char kPlace[] = R"(
/* Counts the cells below x, and the share of its own. */
static inline REAL @place(const REAL *knots, int32_t cells, REAL x) {
  int32_t cell = 0;
  for (int32_t left = cells; left > 1; left -= left / 2) {
    cell += (left / 2) & -(int32_t)(x >= knots[cell + left / 2]);
  }
  const REAL run = x - knots[cell];
  return (REAL)cell + (run > 0 ? run / (knots[cell + 1] - knots[cell]) : 0);
}
)";

void AddNumbers(const CText& c, const std::string& name, std::span<const double> numbers,
                std::vector<Section>& out) {
  const auto count = static_cast<int64_t>(numbers.size());
  c.AddArray(
      absl::StrCat("REAL @", name, "[", count, "]"), (count + kValuesPerLine - 1) / kValuesPerLine,
      [numbers, c, count](int64_t line) {
        const int64_t first = line * kValuesPerLine;
        return c.Numbers(numbers.subspan(first, std::min(kValuesPerLine, count - first)));
      },
      out);
}

constexpr char kOpening[] = R"(
static inline REAL @real(uint32_t whole) { return (REAL)(int32_t)whole; }

static inline int @blend(const REAL *u, REAL *y) {
)";

}  // namespace

absl::StatusOr<CBody> CBricksBody(const Network& network, const CText& c, const PieceFormat& format,
                                  const Interrupt& interrupt) {
  const Bricks& bricks = *network.evaluator().bricks();
  const std::vector<double> local = network.problem.tolerance.relative > 0
                                        ? network.evaluator().LocalRounding()
                                        : std::vector<double>();
  CBody body;
  SN_ASSIGN_OR_RETURN(body.bounds, BoundForwardError(network, format.arithmetic, interrupt,
                                                     [&](const Frame& frame, Miss& miss) {
                                                       Bound(network, format, local, frame, miss);
                                                     }));

  std::vector<Section>& out = body.sections;
  out.push_back(Literal("\n/* Values at the corners of uniform tables, with axis 0 fastest. */\n"));
  AddNumbers(c, "values", bricks.values, out);
  if (bricks.lattice.graded()) {
    out.push_back(
        Literal("\n/* The faces of the cells, on the axes where their widths vary. */\n"));
    for (int a = 0; a < network.inputs(); ++a) {
      if (!bricks.lattice.graded(a)) continue;
      AddNumbers(c, absl::StrCat("knots", a), bricks.lattice.knots[a], out);
    }
    out.push_back(Literal(c.Expand(kPlace)));
  }
  if (!bricks.directory.empty()) {
    out.push_back(Literal(c.Expand(absl::StrCat(
        "\n/* A brick has 2^depth cells along each axis: more bricks if nested, else a table. */\n"
        "struct @brick {\n  ",
        CText::IndexType(std::max(bricks.values.size(), bricks.directory.size())),
        " offset;\n  uint8_t depth, nested;\n};\n"))));
    c.AddArray(
        absl::StrCat("struct @brick @bricks[", bricks.directory.size(), "]"),
        bricks.directory.size(),
        [&bricks](int64_t i) {
          const Brick brick = bricks.directory[i];
          return absl::StrCat("{", brick.offset(), ",", std::countr_zero(brick.width()), ",",
                              brick.nested() ? 1 : 0, "}");
        },
        out);
  }
  CCode code(network.inputs());
  AddDescent(bricks, c, code);
  AddBlend(network.inputs(), code);
  out.push_back(Literal(
      c.Expand(absl::StrCat(network.inputs() > 1 ? kOrder : "", kOpening, code.text(), "}\n"))));
  return body;
}

}  // namespace simplexnet::exports
