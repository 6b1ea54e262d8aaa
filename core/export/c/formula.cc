#include "core/export/c/formula.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/export/c/text.h"
#include "core/formula/functions.h"

namespace simplexnet::exports {
namespace {

// An expression in the arguments $0 to $3. An argument that passes the edge of a function's domain
// counts as on it.
std::string Pattern(Op op) {
  switch (op) {
    case Op::kAdd:
      return "$0 + $1";
    case Op::kSubtract:
      return "$0 - $1";
    case Op::kMultiply:
      return "$0 * $1";
    case Op::kDivide:
      return "$0 / $1";
    case Op::kPow:
      return "pow($0 < 0 && $1 != floor($1) ? 0 : $0, $1)";
    case Op::kSqrt:
      return "sqrt($0 < 0 ? 0 : $0)";
    case Op::kAsin:
      return "asin($0 < -1 ? -1 : $0 > 1 ? 1 : $0)";
    case Op::kAcos:
      return "acos($0 < -1 ? -1 : $0 > 1 ? 1 : $0)";
    case Op::kAcosh:
      return "acosh($0 < 1 ? 1 : $0)";
    case Op::kMax:
      return "$0 < $1 ? $1 : $0";
    case Op::kAtan2:
      return "atan2($0 + 0.0, $1 + 0.0)";
    case Op::kXlogy:
      return "$0 == 0 || ($1 <= 0 && $0 == $1) ? 0 : $0 * log($1)";
    case Op::kIfLess:
      return "$0 < $1 ? $2 : $3";
    case Op::kIfLessEqual:
      return "$0 <= $1 ? $2 : $3";
    case Op::kNegate:
      return "-$0";
    case Op::kAbs:
      return "fabs($0)";
    case Op::kSign:
      return "($0 > 0) - ($0 < 0)";
    case Op::kSigmoid:
      return "1 / (1 + exp(-$0))";
    case Op::kSoftplus:
      return "fmax($0, 0) + log1p(exp(-fabs($0)))";
    case Op::kSinc:
      return "$0 == 0 ? 1 : sin($0) / $0";
    case Op::kExprel:
      return "$0 == 0 ? 1 : expm1($0) / $0";
    case Op::kGamma:
      return "tgamma($0)";
    default:  // C has the rest under the same names.
      return NameOf(op) + "($0)";
  }
}

}  // namespace

absl::StatusOr<std::string> FormulaInC(const Formula& formula, const std::string& name) {
  const Tape& tape = formula.tape();
  std::string code =
      absl::StrCat("\nstatic inline void ", name, "(const double *in, double *out) {\n");
  for (size_t i = 0; i < tape.nodes.size(); ++i) {
    const Node& node = tape.nodes[i];
    const auto argument = [&](int place) { return absl::StrCat("t", node.arguments[place]); };
    absl::StrAppend(&code, "  const double t", i, " = ");
    if (node.op == Op::kInput) {
      absl::StrAppend(&code, "in[", node.input, "]");
    } else if (node.op == Op::kConstant) {
      code += CNumber(node.nearest, kDouble);
    } else if (node.op == Op::kCall ||
               (IsSpecial(node.op) && node.op != Op::kGamma && node.op != Op::kLgamma)) {
      return absl::FailedPreconditionError(
          "the homeomorphism or inequality calls " + NameOf(node.op) +
          ", which standard C does not have: export safetensors, or do without it");
    } else {
      code +=
          absl::Substitute(Pattern(node.op), argument(0), argument(1), argument(2), argument(3));
    }
    code += ";\n";
  }
  for (size_t j = 0; j < tape.outputs.size(); ++j) {
    absl::StrAppend(&code, "  out[", j, "] = t", tape.outputs[j], ";\n");
  }
  return code + "}\n";
}

}  // namespace simplexnet::exports
