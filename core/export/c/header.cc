#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/export/c/body.h"
#include "core/export/c/formula.h"
#include "core/export/document/description.h"
#include "core/export/document/formats.h"
#include "core/mesh/region.h"
#include "core/problem/canonical.h"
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
  const bool has_maps = network.input_map || network.output_map;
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

// Lets in each point that the box's points can become, and moves it into the box.
absl::StatusOr<std::string> Clamp(const Network& network, const CText& c, const Leeway& shift) {
  const Arithmetic arithmetic = c.arithmetic();
  const Box box = BoundsOf(network.map().mesh);
  const double margin = network.input_map ? shift.absolute[0] : 0;
  std::string code;
  for (int a = 0; a < box.dimension(); ++a) {
    const double lower = arithmetic.RoundUp(box.lower[a]),
                 upper = arithmetic.RoundDown(box.upper[a]);
    const double least = arithmetic.RoundDown(box.lower[a] - margin);
    const double most = arithmetic.RoundUp(box.upper[a] + margin);
    if (lower > upper || !std::isfinite(arithmetic.Round(most - least))) {
      return absl::FailedPreconditionError(
          "a range of the domain is too narrow or too wide for float: export it in double");
    }
    const std::string u = absl::StrCat("u[", a, "]");
    absl::StrAppend(&code, "  if (!(", u, " >= ", c.Number(least), " && ", u,
                    " <= ", c.Number(most), ")) return @outside(y);\n");
    if (least < lower) {
      absl::StrAppend(&code, "  if (", u, " < ", c.Number(lower), ") ", u, " = ", c.Number(lower),
                      ";\n");
    }
    if (most > upper) {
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

std::string EnterBall(const Network& network, Arithmetic arithmetic) {
  const auto* ball = std::get_if<Ball>(&network.problem.domain);
  if (ball == nullptr || !arithmetic.single) return "";
  return absl::StrReplaceAll(
      kEnterBall,
      {{"CENTER", CText(network, "", kDouble).List(ball->center)},
       {"RADIUS", CNumber(ball->radius, kDouble)},
       {"FARTHEST", CNumber(ball->radius + RoundingInBall(*ball, arithmetic), kDouble)}});
}

std::string Closing(const Network& network, Arithmetic arithmetic, const std::string& clamp) {
  std::string maps, body = kCopyInput;
  if (network.input_map) {
    maps += FormulaInC(*network.input_map, "@input_map");
    body = absl::StrCat(kWidenInput, EnterBall(network, arithmetic), kMapInput);
  }
  if (const std::optional<WayBack> back = WayBackFromMesh(network, arithmetic)) {
    maps += FormulaInC(back->map, "@way_back");
    absl::StrAppend(&body, kCheckWayBack, "  if (!(gap <= ", CNumber(back->slack, kDouble),
                    ")) return @outside(y);\n");
  }
  absl::StrAppend(&body, clamp, "  if (!@blend(u, y)) return @outside(y);\n");
  if (network.output_map) {
    maps += FormulaInC(*network.output_map, "@output_map");
    body += kMapOutput;
  }
  return absl::StrCat(maps, kOutside, body, "  return 0;\n}\n\n#endif\n");
}

}  // namespace

absl::StatusOr<Document> CDocument(const Network& network, const std::string& prefix,
                                   Arithmetic arithmetic, const Interrupt& interrupt) {
  if (arithmetic.single) SN_RETURN_IF_ERROR(CheckMappedSpacesInFloat(network));
  const CText c(network, prefix, arithmetic);
  const PieceFormat format{.arithmetic = arithmetic,
                           .shift = InputShift(network, arithmetic),
                           .clamps = !std::holds_alternative<Triangulation>(network.problem.domain),
                           .centers_facets = true};
  SN_ASSIGN_OR_RETURN(const std::string clamp,
                      format.clamps ? Clamp(network, c, format.shift) : std::string());
  SN_ASSIGN_OR_RETURN(const CBody body, format.clamps&& HasCBricks(network, arithmetic)
                                            ? CBricksBody(network, c, format, interrupt)
                                            : CTreeBody(network, c, format, interrupt));
  Document document{{Literal(Opening(network, c, body.bounds))}, body.bounds};
  document.sections.insert(document.sections.end(), body.sections.begin(), body.sections.end());
  document.sections.push_back(Literal(c.Expand(Closing(network, arithmetic, clamp))));
  return document;
}

}  // namespace simplexnet::exports
