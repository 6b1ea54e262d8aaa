#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/domain/cut.h"
#include "core/export/c/body.h"
#include "core/export/c/formula.h"
#include "core/export/document/description.h"
#include "core/export/document/formats.h"
#include "core/export/document/units.h"
#include "core/mesh/region.h"
#include "core/problem/canonical.h"
#include "core/proof/exports/wiring_bound.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

constexpr char kUsage[] = R"(/* A simplexnet network, for C99 and C++.
 *
 *   int @eval(const REAL x[$n], REAL y[$m]);
 *
 * It writes the outputs and returns 0, or for a point outside the domain writes NaN and returns 1.
 *
)";

// GCC, MSVC and Arm Compiler announce such options with macros. Clang does so only for -ffast-math
// and -ffinite-math-only, but it rejects the pragma, or the test for NaN, under the others.
constexpr char kNeedsIeee[] = R"(
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST) || \
    defined(__FP_FAST)
#error "The error bound needs IEEE arithmetic: compile this file without -ffast-math and its parts"
#elif defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma clang diagnostic error "-Wnan-infinity-disabled"
#pragma float_control(except, on, push) /* Compile without -ffast-math and its parts. */
#pragma float_control(pop)
typedef char @needs_nan[sizeof(__builtin_isnan(0.f))]; /* Compile without -ffast-math and its parts. */
#pragma clang diagnostic pop
#endif
)";

constexpr char kNeedsDouble[] = R"(
/* Fails where double has 32 bits, and under -fsingle-precision-constant. */
typedef char @needs_64_bit_double[sizeof(0.1) == 8 ? 1 : -1];
)";

std::string Opening(const Network& network, const CText& c, const ForwardBounds& bounds) {
  // With the id in the guard, two networks under one prefix fail to compile; else one would vanish.
  const std::string guard = absl::StrCat("@REAL_", NetworkId(network.problem));
  const bool has_maps = network.input_map || network.output_map || network.inequalities;
  return absl::StrCat(
      c.Expand(kUsage),
      AsComment(Describe(network, bounds, "returns 1, and every output is NaN"), " * "), " */\n",
      c.Expand(
          absl::StrCat("#ifndef ", guard, "\n#define ", guard, "\n", kNeedsIeee,
                       has_maps || !c.arithmetic().single ? kNeedsDouble : "", "\n",
                       has_maps ? "#include <math.h>\n" : "", "#include <stdint.h>\n\n",
                       "#define @inputs $n\n#define @outputs $m\n#define @forward_error_bound ",
                       CNumber(EuclideanBound(bounds.total), kDouble), "\n")));
}

// Moves each `array`[a] into the box. With a `margin`, it first turns away what is farther out.
absl::StatusOr<std::string> Clamp(const Box& box, const char* array, const CText& c,
                                  std::optional<double> margin = {}) {
  const Arithmetic arithmetic = c.arithmetic();
  std::string code;
  for (int a = 0; a < box.dimension(); ++a) {
    const double lower = arithmetic.RoundUp(box.lower[a]),
                 upper = arithmetic.RoundDown(box.upper[a]);
    const double least = arithmetic.RoundDown(box.lower[a] - margin.value_or(0));
    const double most = arithmetic.RoundUp(box.upper[a] + margin.value_or(0));
    if (lower > upper || !std::isfinite(arithmetic.Round(most - least))) {
      return absl::FailedPreconditionError(
          absl::StrCat("a range of ", margin ? "the domain" : "a unit",
                       " is too narrow or too wide for float: export it in double"));
    }
    const std::string u = absl::StrCat(array, "[", a, "]");
    if (margin) {
      absl::StrAppend(&code, "  if (!(", u, " >= ", c.Number(least), " && ", u,
                      " <= ", c.Number(most), ")) return @outside(y);\n");
    }
    if (!margin || least < lower) {
      absl::StrAppend(&code, "  if (", u, " < ", c.Number(lower), ") ", u, " = ", c.Number(lower),
                      ";\n");
    }
    if (!margin || most > upper) {
      absl::StrAppend(&code, "  if (", u, " > ", c.Number(upper), ") ", u, " = ", c.Number(upper),
                      ";\n");
    }
  }
  return code;
}

constexpr char kOutside[] = R"(
static inline int @outside(REAL *y) {
  volatile REAL zero = 0;
  for (int j = 0; j < $m; ++j) y[j] = zero / zero;
  return 1;
}

static inline int @eval(const REAL x[$n], REAL y[$m]) {
  REAL u[$n];
)";

constexpr char kCopyInput[] = "  for (int i = 0; i < $n; ++i) u[i] = x[i];\n";

constexpr char kWidenInput[] = R"(  double point[$n], place[$n];
  for (int i = 0; i < $n; ++i) point[i] = (double)x[i];
)";

// Moving a point to the nearest one of the ball brings it no farther from the one it stands for.
constexpr char kEnterBall[] =
    R"(  /* Rounding to float may have moved a point of the ball out of it. */
  static const double center[$n] = CENTER, radius = RADIUS;
  double squares = 0;
  for (int i = 0; i < $n; ++i) squares += (point[i] - center[i]) * (point[i] - center[i]);
  if (squares > radius * radius) {
    const double distance = sqrt(squares);
    if (distance > FARTHEST) return @outside(y);
    for (int i = 0; i < $n; ++i) point[i] = center[i] + (point[i] - center[i]) * (radius / distance);
  }
)";

constexpr char kMapInput[] = R"(  @input_map(point, place);
  for (int i = 0; i < $n; ++i) u[i] = (REAL)place[i];
)";

constexpr char kMapOutput[] = R"(  double value[$m], image[$m];
  for (int j = 0; j < $m; ++j) value[j] = (double)y[j];
  @output_map(value, image);
  for (int j = 0; j < $m; ++j) y[j] = (REAL)image[j];
)";

constexpr char kCheckWayBack[] = R"(  double again[$n], gap = 0;
  @way_back(place, again);
  for (int i = 0; i < $n; ++i) gap += fabs(again[i] - point[i]);
)";

constexpr char kCheckCut[] = R"(  double point[$n], inside;
  for (int i = 0; i < $n; ++i) point[i] = (double)x[i];
  @where(point, &inside);
  if (!(inside > 0)) return @outside(y);
)";

// Rounding the inputs to float moves a term by 2^-24 of its size for each power of them in it.
constexpr double kMarginRoundingInFloat = 0x1p-21;

std::string EnterBall(const Network& network, Arithmetic arithmetic) {
  const auto* ball = std::get_if<Ball>(&network.problem.domain);
  if (ball == nullptr || !arithmetic.single) return "";
  return absl::StrReplaceAll(
      kEnterBall,
      {{"CENTER", CText(network, "", kDouble).List(ball->center)},
       {"RADIUS", CNumber(ball->radius, kDouble)},
       {"FARTHEST", CNumber(ball->radius + RoundingInBall(*ball, arithmetic), kDouble)}});
}

// Takes back the rounding that carried an output past the vertices' values. An end moves inwards
// by under two roundings of a value, which every body's bound allows for.
std::string KeepInRanges(const Network& network, Arithmetic arithmetic) {
  std::string code;
  for (int j = 0; const Interval range : network.evaluator().ranges()) {
    const double least = arithmetic.RoundUp(range.lo), greatest = arithmetic.RoundDown(range.hi);
    absl::StrAppend(
        &code,
        absl::StrReplaceAll("  if (y[#] < LEAST) y[#] = LEAST;\n  if (y[#] > MOST) y[#] = MOST;\n",
                            {{"#", absl::StrCat(j++)},
                             {"LEAST", CNumber(least, arithmetic)},
                             {"MOST", CNumber(greatest, arithmetic)}}));
  }
  return code;
}

absl::StatusOr<std::string> Closing(const Network& network, Arithmetic arithmetic,
                                    const std::string& clamp) {
  std::string maps, body = kCopyInput;
  const auto add_map = [&](const Formula& map, const char* name) -> absl::Status {
    SN_ASSIGN_OR_RETURN(const std::string code, FormulaInC(map, name));
    maps += code;
    return absl::OkStatus();
  };
  if (network.input_map) {
    SN_RETURN_IF_ERROR(add_map(*network.input_map, "@input_map"));
    body = absl::StrCat(kWidenInput, EnterBall(network, arithmetic), kMapInput);
  }
  if (network.inequalities) {
    const double rounding = arithmetic.single ? kMarginRoundingInFloat : kMarginRounding;
    SN_RETURN_IF_ERROR(add_map(Admission(*network.inequalities, rounding), "@where"));
    body += kCheckCut;
  }
  if (const std::optional<WayBack> back = WayBackFromMesh(network, arithmetic)) {
    SN_RETURN_IF_ERROR(add_map(back->map, "@way_back"));
    absl::StrAppend(&body, kCheckWayBack, "  if (!(gap <= ", CNumber(back->slack, kDouble),
                    ")) return @outside(y);\n");
  }
  absl::StrAppend(&body, clamp, "  if (!@blend(u, y)) return @outside(y);\n");
  if (network.problem.keep_shape && !network.wiring) body += KeepInRanges(network, arithmetic);
  if (network.output_map) {
    SN_RETURN_IF_ERROR(add_map(*network.output_map, "@output_map"));
    body += kMapOutput;
  }
  return absl::StrCat(maps, kOutside, body, "  return 0;\n}\n\n#endif\n");
}

PieceFormat FormatOf(const Network& network, Arithmetic arithmetic) {
  return {.arithmetic = arithmetic,
          .shift = InputShift(network, arithmetic),
          .clamps = !std::holds_alternative<Triangulation>(network.problem.domain),
          .centers_facets = true};
}

absl::StatusOr<CBody> UnitBody(const Network& network, const CText& c, const Interrupt& interrupt) {
  const PieceFormat format = FormatOf(network, c.arithmetic());
  const auto layout = HeaderLayout::Of(network.evaluator(), format.clamps, c.arithmetic());
  if (layout.kind == HeaderLayout::Kind::kBricks) return CBricksBody(network, c, format, interrupt);
  return layout.kind == HeaderLayout::Kind::kLine
             ? CLineBody(network, c, format, layout, interrupt)
             : CPiecesBody(network, c, format, layout, interrupt);
}

std::string Assignment(const std::string& target, const Affine& affine, int inputs,
                       const CText& c) {
  std::string code = absl::StrCat("  ", target, " = ", c.Number(affine.bias));
  for (const auto& [value, weight] : affine.terms) {
    absl::StrAppend(&code, "\n    + ", c.Number(weight), value < inputs ? " * u[" : " * v[",
                    value < inputs ? value : value - inputs, "]");
  }
  return code + ";\n";
}

// Each unit has a blend of its own, which takes the arguments t and gives an entry of v.
absl::StatusOr<CBody> LayeredBody(const Network& network, const std::string& prefix, const CText& c,
                                  const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckTextSize(network, "a C header of a layered network"));
  const Wiring& wiring = *network.wiring;
  CBody body;
  SN_ASSIGN_OR_RETURN(const Measured measured, Measured::Of(network, interrupt));
  WiredFile file{c.arithmetic()};
  std::string code = "\nstatic inline int @blend(const REAL *u, REAL *y) {\n  (void)u;\n";
  if (!network.units.empty()) {
    absl::StrAppend(&code, "  REAL t[", kMaxUnitInputs, "], v[", network.units.size(), "];\n");
  }
  for (size_t i = 0; i < network.units.size(); ++i) {
    const Feed& feed = wiring.feeds[i];
    const Network unit = UnitAlone(measured, i);
    const std::string name = absl::StrCat("unit", i, "_");
    SN_ASSIGN_OR_RETURN(const std::string clamp, Clamp(feed.box, "t", c));
    SN_ASSIGN_OR_RETURN(CBody part,
                        UnitBody(unit, CText(unit, prefix + name, c.arithmetic()), interrupt));
    body.sections.insert(body.sections.end(), part.sections.begin(), part.sections.end());
    file.units.push_back(std::move(part.bounds));
    for (size_t a = 0; a < feed.arguments.size(); ++a) {
      code += Assignment(absl::StrCat("t[", a, "]"), feed.arguments[a], network.inputs(), c);
    }
    absl::StrAppend(&code, clamp, "  if (!@", name, "blend(t, &v[", i, "])) return 0;\n");
  }
  for (int j = 0; j < network.outputs(); ++j) {
    code += Assignment(absl::StrCat("y[", j, "]"), wiring.outputs[j], network.inputs(), c);
  }
  SN_ASSIGN_OR_RETURN(body.bounds, BoundWiredError(measured, file, interrupt));
  body.sections.push_back(Literal(c.Expand(code + "  return 1;\n}\n")));
  return body;
}

// Lets in each point that the domain's points can become, and moves it into the mesh.
absl::StatusOr<std::string> Entrance(const Network& network, const CText& c) {
  if (network.wiring) return Clamp(network.wiring->domain, "u", c, 0);
  const PieceFormat format = FormatOf(network, c.arithmetic());
  if (!format.clamps) return "";
  return Clamp(BoundsOf(network.map().mesh), "u", c,
               network.input_map ? format.shift.absolute[0] : 0);
}

}  // namespace

absl::StatusOr<Document> CDocument(const Network& network, const std::string& prefix,
                                   Arithmetic arithmetic, const Interrupt& interrupt) {
  if (arithmetic.single) SN_RETURN_IF_ERROR(CheckMappedSpacesInFloat(network));
  const CText c(network, prefix, arithmetic);
  SN_ASSIGN_OR_RETURN(const std::string clamp, Entrance(network, c));
  SN_ASSIGN_OR_RETURN(const CBody body, network.wiring ? LayeredBody(network, prefix, c, interrupt)
                                                       : UnitBody(network, c, interrupt));
  Document document{
      {Literal(Opening(network, c, body.bounds))}, body.bounds, HeaderBytes(network, arithmetic)};
  document.sections.insert(document.sections.end(), body.sections.begin(), body.sections.end());
  SN_ASSIGN_OR_RETURN(const std::string closing, Closing(network, arithmetic, clamp));
  document.sections.push_back(Literal(c.Expand(closing)));
  return document;
}

}  // namespace simplexnet::exports
