#include "core/formula/spellings.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/formula/lexer.h"
#include "core/formula/messages.h"
#include "core/numeric/special.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Kind = Syntax::Kind;
using Pair = std::pair<std::string_view, std::string_view>;

constexpr size_t kLongestName = 64;

// Each module, and the library that it stands for.
// clang-format off
constexpr auto kModules = std::to_array<Pair>({
    {"np", "numpy"}, {"numpy", "numpy"}, {"jnp", "numpy"}, {"jax.numpy", "numpy"},
    {"torch", "torch"}, {"torch.special", "torch"}, {"torch.nn.functional", "torch"},
    {"f", "torch"}, {"scipy.special", "scipy"}, {"special", "scipy"}, {"sp.special", "scipy"},
    {"math", "math"}, {"std", "c++"}, {"std::numbers", "c++"}, {"sympy", "sympy"},
    {"sp", "scipy or sympy"}, {"jax.nn", "jax"},
});

constexpr auto kAliases = std::to_array<Pair>({
    {"ln", "log"}, {"arcsin", "asin"}, {"arccos", "acos"}, {"arctan", "atan"},
    {"arctan2", "atan2"}, {"arcsinh", "asinh"}, {"arccosh", "acosh"}, {"arctanh", "atanh"},
    {"arsinh", "asinh"}, {"arcosh", "acosh"}, {"artanh", "atanh"}, {"fabs", "abs"},
    {"absolute", "abs"}, {"maximum", "max"}, {"minimum", "min"}, {"fmax", "max"}, {"fmin", "min"},
    {"clip", "clamp"}, {"ceiling", "ceil"}, {"sgn", "sign"}, {"signum", "sign"},
    {"expit", "sigmoid"}, {"logistic", "sigmoid"}, {"power", "pow"}, {"float_power", "pow"},
    {"where", "if"}, {"ifelse", "if"}, {"gammaln", "lgamma"}, {"tgamma", "gamma"},
    {"psi", "digamma"}, {"rad2deg", "degrees"}, {"deg2rad", "radians"},
});

// Spellings that mean one thing in one language and another thing in the next. Case matters here.
constexpr auto kAmbiguous = std::to_array<Pair>({
    {"LOG", "LOG has base 10 in spreadsheets and base e elsewhere; write log10 or ln"},
    {"ATAN2", "ATAN2 takes (x, y) in spreadsheets and (y, x) elsewhere; write atan2(y, x)"},
    {"lg", "lg may have base 2 or 10; write log2 or log10"},
});
// clang-format on

// Calls that are written as operators.
constexpr auto kOperators =
    std::to_array<std::string_view>({"pow", "square", "exp2", "if", "root"});

std::optional<std::string_view> Lookup(std::span<const Pair> table, std::string_view key) {
  const auto found = std::ranges::find(table, key, &Pair::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

struct Spelling {
  std::optional<std::string_view> library;  // Empty text for no module, nothing for an unknown one.
  std::string written;                      // In lower case, without the module.
  std::string name;                         // With an alias resolved.

  explicit Spelling(std::string_view text) : library(""), written(text) {
    absl::AsciiStrToLower(&written);
    if (const size_t joint = written.find_last_of(".:"); joint != std::string::npos) {
      library = Lookup(kModules, written.substr(0, joint - (written[joint] == ':' ? 1 : 0)));
      written.erase(0, joint + 1);
    }
    name = Lookup(kAliases, written).value_or(written);
  }

  bool IsFunction() const {
    return FindFunction(name) != nullptr || std::ranges::count(kOperators, name) > 0;
  }
};

absl::Status CheckCount(std::string_view name, size_t count, int fewest, int most) {
  if (std::cmp_less_equal(fewest, count) && std::cmp_less_equal(count, most)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(std::string(name), " takes ", most == kAnyCount ? "at least " : "", fewest,
                   fewest == 1 ? " argument" : " arguments", ", not ", count));
}

absl::StatusOr<int> AddSinc(Syntax& syntax, std::string_view library, int argument) {
  if (library == "numpy" || library == "torch" || library == "scipy") {
    argument = syntax.Apply(Kind::kMultiply, {syntax.Apply(Kind::kPi, {}), argument});
  } else if (!library.empty() && library != "sympy") {
    return absl::InvalidArgumentError(
        "this sinc may be sin(x)/x or sin(pi*x)/(pi*x); write sinc(x) or sinc(pi*x)");
  }
  return syntax.Call("sinc", {argument});
}

absl::StatusOr<int> AddLogarithm(Syntax& syntax, std::string_view library, int value, int base) {
  if (library != "math" && library != "sympy") {
    return absl::InvalidArgumentError(
        "languages disagree on which argument of log is the base; write log(x)/log(base)");
  }
  return syntax.Apply(Kind::kDivide, {syntax.Call("log", {value}), syntax.Call("log", {base})});
}

bool IsConstant(const Syntax& syntax, int root) {
  std::vector<bool> seen(syntax.terms.size());
  for (std::vector<int> pending = {root}; !pending.empty();) {
    const int index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    const Syntax::Term& term = syntax.terms[index];
    if (term.kind == Kind::kVariable) return false;
    if (term.kind == Kind::kStep) pending.push_back(syntax.steps[term.index].term);
    pending.insert(pending.end(), term.arguments.begin(), term.arguments.end());
  }
  return true;
}

// In the array libraries, a further argument may be an axis or the place for the result.
absl::Status CheckArrayArguments(const Syntax& syntax, std::string_view name,
                                 const Spelling& spelling, std::span<const int> arguments) {
  if (spelling.library != "numpy" && spelling.library != "torch") return absl::OkStatus();
  if (spelling.written == "max" || spelling.written == "min") {
    // PyTorch compares two tensors, and takes a number for an axis.
    if (spelling.library == "torch" && arguments.size() == 2 && !IsConstant(syntax, arguments[1])) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        absl::StrCat(std::string(name), " reduces an array along an axis; write ", spelling.name,
                     "(a, b) to compare values, and list an array's entries in the same way"));
  }
  const Builtin* function = FindFunction(spelling.name);
  if (function != nullptr && function->most_arguments == kAnyCount && arguments.size() > 2) {
    return absl::InvalidArgumentError(
        absl::StrCat("a third argument of ", std::string(name), " receives the result; write ",
                     spelling.name, "(a, b, c) for three values, or ", spelling.name, "(a, b)"));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsFunctionName(std::string_view name) {
  const Spelling spelling(name);
  const Builtin* function = FindFunction(spelling.name);
  const bool may_be_own = spelling.name == "root" || (function != nullptr && !function->reserved);
  return spelling.IsFunction() && !(may_be_own && spelling.library == "");
}

bool IsRootName(std::string_view name) { return Spelling(name).name == "root"; }

bool IsConditionalName(std::string_view name) { return Spelling(name).name == "if"; }

absl::Status CheckFunctionName(std::string_view name) {
  if (const auto message = Lookup(kAmbiguous, name)) {
    return absl::InvalidArgumentError(std::string(*message));
  }
  const Spelling spelling(name);
  if (spelling.IsFunction() && spelling.library) return absl::OkStatus();
  std::vector<std::string_view> known(kOperators.begin(), kOperators.end());
  known.reserve(known.size() + Functions().size() + kAliases.size());
  for (const Builtin& function : Functions()) known.push_back(function.name);
  for (const auto& [alias, meaning] : kAliases) known.push_back(alias);
  const std::string closest(Closest(spelling.written, known));
  std::string message = "unknown function " + Quote(name);
  if (!closest.empty()) {
    absl::StrAppend(&message, "; did you mean ", closest, "?");
  } else {
    message += "; the functions are if, pow, root";
    for (const Builtin& function : Functions()) message.append(", ").append(function.name);
  }
  return absl::InvalidArgumentError(message);
}

absl::StatusOr<int> AddCall(Syntax& syntax, std::string_view name, std::vector<int> arguments) {
  const Spelling spelling(name);
  const std::string_view library = spelling.library.value_or("");
  const size_t count = arguments.size();
  if (spelling.name == "log" && count == 2) {
    return AddLogarithm(syntax, library, arguments[0], arguments[1]);
  }
  SN_RETURN_IF_ERROR(CheckArrayArguments(syntax, name, spelling, arguments));
  const Builtin* function = FindFunction(spelling.name);
  const int operands = spelling.name == "pow" ? 2 : 1;
  SN_RETURN_IF_ERROR(CheckCount(name, count, function ? function->fewest_arguments : operands,
                                function ? function->most_arguments : operands));
  if (function != nullptr && IsSpecial(function->op)) SN_RETURN_IF_ERROR(LoadArb());
  if (spelling.name == "pow") return syntax.Power(arguments[0], arguments[1]);
  if (spelling.name == "square") return syntax.Power(arguments[0], syntax.Number("2"));
  if (spelling.name == "exp2") return syntax.Power(syntax.Number("2"), arguments[0]);
  if (spelling.name == "sinc") return AddSinc(syntax, library, arguments[0]);
  return syntax.Call(spelling.name, std::move(arguments));
}

std::optional<int> AddConstant(Syntax& syntax, std::string_view name) {
  const Spelling spelling(name);
  if (!spelling.library) return std::nullopt;
  if (spelling.name == "pi" || name == "M_PI") return syntax.Apply(Kind::kPi, {});
  // A bare E is as often a modulus or an energy whose range was forgotten.
  if ((spelling.name == "e" && name != "E") || name == "M_E") {
    return syntax.Call("exp", {syntax.Number("1")});
  }
  return std::nullopt;
}

absl::Status CheckOwnName(std::string_view name) {
  const char* fault = nullptr;
  if (name == "pi" || name == "π") {
    fault = " is a constant";
  } else if (name.empty() || NameLength(name) != name.size()) {
    fault = " is not a name: use letters, digits and _, and start with a letter";
  } else if (name.size() > kLongestName) {
    fault = " is longer than the 64 bytes that a name may have";
  } else if (name == "if" || (FindFunction(name) != nullptr && FindFunction(name)->reserved)) {
    fault = " is a function";
  }
  return fault ? absl::InvalidArgumentError(Quote(name) + fault) : absl::OkStatus();
}

}  // namespace simplexnet
