#include "core/problem/canonical.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/domain/cut.h"
#include "core/domain/space.h"
#include "core/domain/space_text.h"
#include "core/formula/formula.h"
#include "core/mesh/dimensions.h"
#include "core/network/integer.h"
#include "core/numeric/float_environment.h"
#include "core/problem/tables.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

// Raise it whenever a problem that was built before would get other bytes.
constexpr int kBuilderVersion = 2;

constexpr int kMaxRounds = 1'000'000;
constexpr double kLargestScale = 1e100;  // Counts and their quotients stay far from overflow.
constexpr size_t kMaxNameBytes = 200;

bool HasTolerance(const Tolerance& tolerance) {
  return tolerance.relative != 0 || tolerance.side != Side::kBoth ||
         std::ranges::any_of(tolerance.absolute, [](double x) { return x != 0; });
}

absl::Status CanonicalizeTolerance(Problem& problem, int outputs) {
  Tolerance& tolerance = problem.tolerance;
  tolerance.relative += 0.0;
  if (!(tolerance.relative >= 0 && tolerance.relative < 1)) {
    return Invalid("the relative tolerance is ", FormatNumber(tolerance.relative),
                   "; it must be at least 0 and below 1");
  }
  if (tolerance.absolute.empty()) tolerance.absolute = {0};
  SN_RETURN_IF_ERROR(CheckToleranceCount(tolerance, outputs, "formula"));
  for (double& x : tolerance.absolute) {
    x += 0.0;
    if (!std::isfinite(x) || x < 0 || (x == 0 && tolerance.relative == 0)) {
      return Invalid("the tolerance must be positive and finite, but it is ", FormatNumber(x));
    }
    if (x == 0 && (std::holds_alternative<Ball>(problem.domain) || DeclaredPair(problem.domain))) {
      return Invalid("on a ball or through a homeomorphism the tolerance must be positive, even ",
                     "beside a relative one: it covers the rounding of the point");
    }
  }
  if (tolerance.side != Side::kBoth && problem.interpolate) {
    return Invalid("a one-sided tolerance moves the vertex values off the function, so it goes ",
                   "with neither interpolate nor a target");
  }
  return absl::OkStatus();
}

absl::Status CheckSimplicial(const Problem& problem, int outputs) {
  if (outputs > kMaxDimension) {
    return Invalid("the formula has ", outputs, " outputs; the simplicial method triangulates ",
                   "their space and takes at most ", kMaxDimension, ", the default method ",
                   kMaxOutputs);
  }
  if (problem.interpolate) {
    return Invalid("interpolate does not go with the simplicial method, whose vertex values are ",
                   "vertices of the target");
  }
  const Tolerance& tolerance = problem.tolerance;
  if (tolerance.absolute.size() > 1 || tolerance.relative != 0 || tolerance.side != Side::kBoth) {
    return Invalid("the simplicial method takes one absolute, two-sided tolerance; the other ",
                   "methods take the rest");
  }
  if (!problem.rounds) return absl::OkStatus();
  if (HasTolerance(tolerance)) return Invalid("give either a tolerance or rounds, not both");
  const auto [t1, t2] = *problem.rounds;
  if (std::min(t1, t2) < 0 || std::max(t1, t2) > kMaxRounds) {
    return Invalid("the rounds are t1 = ", t1, " and t2 = ", t2, "; each must be from 0 to ",
                   kMaxRounds);
  }
  return absl::OkStatus();
}

absl::Status CheckLayered(const Problem& problem) {
  if (!std::holds_alternative<Box>(problem.domain) || problem.target) {
    return Invalid("the layered method takes a box and no target");
  }
  if (problem.interpolate) {
    return Invalid(
        "interpolate does not go with the layered method, whose vertices are not points ",
        "of the domain");
  }
  return absl::OkStatus();
}

absl::Status CheckScale(const Problem& problem) {
  if (!(problem.scale >= 1 / kLargestScale && problem.scale <= kLargestScale)) {
    return Invalid("the scale is ", FormatNumber(problem.scale), "; it must be from ",
                   FormatNumber(1 / kLargestScale), " to ", FormatNumber(kLargestScale));
  }
  if (problem.formula.empty())
    return Invalid("a scale needs a formula or a table, to prove its bound");
  const Box* box = std::get_if<Box>(&problem.domain);
  if (box == nullptr || problem.target || !problem.where.empty()) {
    return Invalid(
        "a scale takes a whole box and no target, since its table is a grid over the box");
  }
  if (problem.method == Method::kSimplicial) {
    return Invalid("a scale goes with the adaptive, compact and layered methods, not simplicial");
  }
  if (problem.interpolate) {
    return Invalid("interpolate does not go with a scale, since the values are whole counts");
  }
  for (int a = 0; a < box->dimension(); ++a) {
    if (IsIntegerBox({{box->lower[a]}, {box->upper[a]}})) continue;
    return Invalid(
        "with a scale the inputs are int32_t, so their ranges must end at such integers; ",
        problem.variables[a], " runs from ", FormatNumber(box->lower[a]), " to ",
        FormatNumber(box->upper[a]));
  }
  return absl::OkStatus();
}

absl::Status CanonicalizeMethod(Problem& problem, int outputs) {
  if (const size_t n = problem.variables.size(); n > kMaxDimension) {
    if (problem.method == Method::kAdaptive && !problem.sampled) problem.method = Method::kLayered;
    if (problem.method != Method::kLayered) {
      return Invalid("there are ", n, " inputs, and only the layered method takes more than ",
                     kMaxDimension, problem.sampled ? "; it needs a formula" : "");
    }
  }
  if (problem.method == Method::kLayered) SN_RETURN_IF_ERROR(CheckLayered(problem));
  if (problem.method == Method::kCompact) {
    if (problem.variables.size() > kMaxCompactInputs) {
      return Invalid("the compact method takes at most ", kMaxCompactInputs, " inputs, not ",
                     problem.variables.size(), "; use the default method, adaptive");
    }
    if (problem.effort < 0 || problem.effort > kMaxEffort) {
      return Invalid("effort is ", problem.effort, "; it must be from 1 to ", kMaxEffort);
    }
    if (problem.effort == 0) problem.effort = kDefaultEffort;
  } else if (problem.effort != 0) {
    return Invalid("effort is ", problem.effort, ", but only the compact method takes it");
  }
  if (problem.method == Method::kSimplicial) return CheckSimplicial(problem, outputs);

  if (problem.rounds || problem.subdivision != Subdivision::kBarycentric) {
    return Invalid("only the simplicial method takes ", problem.rounds ? "rounds" : "a subdivision",
                   "; add --method simplicial");
  }
  if (problem.target) {
    if (DeclaredPair(*problem.target)) {
      return Invalid("only the simplicial method keeps outputs inside a target with a ",
                     "homeomorphism; add --method simplicial");
    }
    problem.interpolate = true;  // Shifted values could leave the target.
  }
  return absl::OkStatus();
}

absl::Status CanonicalizeFor(const VertexImages&, Problem& problem) {
  if (HasTolerance(problem.tolerance) || problem.rounds || problem.interpolate ||
      problem.effort != 0 || problem.method == Method::kCompact ||
      problem.method == Method::kLayered || problem.subdivision != Subdivision::kBarycentric) {
    return Invalid("a vertex_map fixes the network, so it takes no tolerance, rounds, ",
                   "subdivision, effort, interpolate or other method");
  }
  problem.tolerance = {};
  problem.method = Method::kSimplicial;
  const auto* domain = std::get_if<Triangulation>(&problem.domain);
  const auto* target = problem.target ? std::get_if<Triangulation>(&*problem.target) : nullptr;
  if (domain == nullptr || target == nullptr) {
    return Invalid("a vertex_map needs a mesh or a simplex as its domain and as its target");
  }
  if (problem.vertex_map.size() != domain->complex.vertex_count()) {
    return Invalid("vertex_map has ", problem.vertex_map.size(), " entries; it needs one for ",
                   "each of the domain's ", domain->complex.vertex_count(), " vertices");
  }
  const size_t count = target->complex.vertex_count();
  for (size_t v = 0; v < problem.vertex_map.size(); ++v) {
    if (problem.vertex_map[v] >= count) {
      return Invalid("vertex_map sends vertex ", v, " to ", problem.vertex_map[v],
                     "; the target's vertices run from 0 to ", count - 1);
    }
  }
  return CheckVariableNames(problem.variables);
}

absl::Status CheckSampledOptions(const Problem& problem) {
  const bool compact = problem.method == Method::kCompact;
  if (problem.target || DeclaredPair(problem.domain) ||
      (!compact && problem.method != Method::kAdaptive)) {
    return Invalid("a build from samples takes the default or the compact method, and no target ",
                   "or homeomorphism: the others need a formula");
  }
  if (compact && (problem.sampled->declared() || problem.interpolate)) {
    return Invalid(
        "the compact method moves vertices off the samples, so from samples it takes no ",
        problem.interpolate ? "interpolate" : "lipschitz or curvature");
  }
  if (problem.sampled->declared() &&
      (!problem.where.empty() || std::holds_alternative<Ball>(problem.domain))) {
    return Invalid("a proof from lipschitz or curvature needs samples at all vertices, and on a ",
                   "ball or with where some are outside; use a box, a simplex or a mesh, or ",
                   "declare neither");
  }
  return absl::OkStatus();
}

absl::Status CanonicalizeFor(const SampledFunction&, Problem& problem) {
  SampledFunction& function = *problem.sampled;
  SN_RETURN_IF_ERROR(CheckSampledName(function.name));
  SN_RETURN_IF_ERROR(CheckSampledOptions(problem));
  for (const auto& [field, value] : {std::pair{"lipschitz", &function.lipschitz},
                                     {"curvature", &function.curvature},
                                     {"noise", &function.noise}}) {
    *value += 0.0;
    if (!std::isfinite(*value) || *value < 0) {
      return Invalid(field, " is ", FormatNumber(*value), "; it must be finite and not negative");
    }
  }
  // Only the first samples show how many outputs there are.
  const int outputs = static_cast<int>(problem.tolerance.absolute.size());
  SN_RETURN_IF_ERROR(CanonicalizeMethod(problem, outputs));
  SN_RETURN_IF_ERROR(CanonicalizeTolerance(problem, outputs));
  return CheckVariableNames(problem.variables);
}

absl::Status CanonicalizeFor(const Formula& formula, Problem& problem) {
  problem.formula = formula.text();
  problem.tables = formula.tables();
  if (problem.target && Dimension(*problem.target) != formula.outputs()) {
    return Invalid("the target has ", Dimension(*problem.target), " dimensions; it needs one for ",
                   "each of the formula's ", formula.outputs(), " outputs");
  }
  SN_RETURN_IF_ERROR(CanonicalizeMethod(problem, formula.outputs()));
  if (problem.rounds) {
    problem.tolerance = {};
  } else {
    SN_RETURN_IF_ERROR(CanonicalizeTolerance(problem, formula.outputs()));
  }
  return absl::OkStatus();
}

// `tables` are all that the request brought.
absl::Status CanonicalizeWhere(Problem& problem, std::span<const Table> tables,
                               const Limits& limits) {
  if (problem.where.empty()) return absl::OkStatus();
  SN_ASSIGN_OR_RETURN(const auto inequalities,
                      CutBox(problem.domain, problem.where, problem.variables, tables, limits));
  for (const Table& table : inequalities->tables) {
    if (std::ranges::count(problem.tables, table) == 0) problem.tables.push_back(table);
  }
  std::ranges::sort(problem.tables, {}, &Table::name);
  problem.where = inequalities->texts;
  std::ranges::sort(problem.where);
  problem.where.erase(std::ranges::unique(problem.where).begin(), problem.where.end());
  if (problem.target || problem.method == Method::kSimplicial) {
    return Invalid("where goes with neither a target nor the simplicial method: the mesh covers ",
                   "the whole box, and its values outside the cut may leave any target");
  }
  return absl::OkStatus();
}

absl::Status CheckKeepShape(const Problem& problem) {
  if (problem.formula.empty())
    return Invalid("keep_shape needs a formula, to prove its shape from");
  if (problem.method != Method::kAdaptive && problem.method != Method::kCompact) {
    return Invalid(
        "keep_shape takes the adaptive or the compact method: in the others, a vertex's ",
        "value cannot be set to one of the function's");
  }
  if (problem.tolerance.side != Side::kBoth) {
    return Invalid(
        "keep_shape does not go with a one-sided tolerance: a network on one side of the ",
        "function leaves its range");
  }
  if (!problem.where.empty()) {
    return Invalid("keep_shape does not go with where: vertices outside the cut need values ",
                   "beyond the function's range");
  }
  if (problem.variables.size() == 1 && !std::holds_alternative<Box>(problem.domain))
    return Invalid("with one input, keep_shape needs a range as its domain, such as x=0:1");
  return absl::OkStatus();
}

// The rest of such a problem is checked as it will be built, with some tolerance.
absl::StatusOr<Problem> CanonicalizeWithBudget(Problem problem, const Limits& limits) {
  constexpr double kLoose = 1e100;
  const int64_t size = std::exchange(problem.size, 0), bytes = std::exchange(problem.bytes, 0);
  const char* const name = size < 0 || bytes == 0 ? "size" : "bytes";
  if (std::min(size, bytes) < 0)
    return Invalid(name, " is ", std::min(size, bytes), "; it must be positive");
  if (HasTolerance({problem.tolerance.absolute, problem.tolerance.relative}) || problem.rounds) {
    return Invalid("give either ", problem.rounds ? "rounds" : "a tolerance", " or ", name,
                   ", not both: a budget gives the least absolute error that fits");
  }
  if (problem.sampled || !problem.vertex_map.empty()) {
    return Invalid(name, " needs a formula, which it builds at several tolerances");
  }
  problem.tolerance.absolute = {kLoose};
  SN_ASSIGN_OR_RETURN(problem, Canonicalize(std::move(problem), limits));
  problem.tolerance.absolute.clear();
  problem.size = size;
  problem.bytes = bytes;
  return problem;
}

}  // namespace

absl::Status CheckToleranceCount(const Tolerance& tolerance, size_t outputs, const char* what) {
  const size_t count = tolerance.absolute.size();
  if (count == 1 || count == outputs) return absl::OkStatus();
  return Invalid("there are ", count, " tolerances, but the ", what, " has ", outputs,
                 outputs == 1 ? " output" : " outputs",
                 "; give one tolerance, or one for each output");
}

absl::Status CheckSampledName(const std::string& name) {
  if (name.empty()) return Invalid("give the function a name, under which its samples are kept");
  if (name.size() > kMaxNameBytes || std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return Invalid("a function's name has at most ", kMaxNameBytes,
                   " bytes and no control characters");
  }
  return absl::OkStatus();
}

absl::StatusOr<Function> FunctionOf(const Problem& problem, const std::optional<Limits>& limits) {
  if (problem.sampled) {
    if (problem.formula.empty() && problem.vertex_map.empty()) return *problem.sampled;
    return Invalid("a sampled function takes the place of a formula or vertex_map; give only one");
  }
  if (!problem.vertex_map.empty()) {
    if (problem.formula.empty()) return problem.vertex_map;
    return Invalid("give either a formula or a vertex_map, not both");
  }
  return limits ? Formula::Parse(problem.formula, problem.variables, *limits, problem.tables)
                : Formula::Restore(problem.formula, problem.variables, problem.tables);
}

absl::StatusOr<Problem> Canonicalize(Problem problem, const Limits& limits) {
  const FloatEnvironment environment;
  problem.builder_version = kBuilderVersion;
  problem.scale += 0.0;

  if (problem.has_budget()) return CanonicalizeWithBudget(std::move(problem), limits);
  if (Dimension(problem.domain) == 0 && problem.variables.empty()) {
    return Invalid("the domain is missing; give each variable a range, such as x=0:1");
  }
  SN_RETURN_IF_ERROR(CanonicalizeSpace(problem.domain, "domain", problem.variables, limits));
  if (problem.variables.empty()) problem.variables = DefaultVariables(Dimension(problem.domain));
  SN_RETURN_IF_ERROR(CheckTables(problem.tables, limits));
  if (!problem.tables.empty() && problem.formula.empty() && problem.where.empty())
    return Invalid("tables need a formula that calls them");
  if (problem.target) {
    const Homeomorphism* tau = DeclaredPair(*problem.target);
    const std::vector<std::string> names = tau ? tau->variables : std::vector<std::string>();
    SN_RETURN_IF_ERROR(CanonicalizeSpace(*problem.target, "target", names, limits));
  }
  SN_ASSIGN_OR_RETURN(const Function function, FunctionOf(problem, limits));
  const std::vector<Table> tables = std::exchange(problem.tables, {});
  SN_RETURN_IF_ERROR(
      std::visit([&](const auto& kind) { return CanonicalizeFor(kind, problem); }, function));
  SN_RETURN_IF_ERROR(CanonicalizeWhere(problem, tables, limits));
  if (problem.scale != 0) SN_RETURN_IF_ERROR(CheckScale(problem));
  if (problem.keep_shape) SN_RETURN_IF_ERROR(CheckKeepShape(problem));
  return problem;
}

std::string NetworkId(const Problem& canonical) {
  const FloatEnvironment environment;
  const Problem& p = canonical;
  Encoder encoder;
  encoder.Add(p.builder_version, p.formula, p.variables, p.domain,
              p.has_budget() ? std::vector<double>() : p.tolerance.absolute, p.tolerance.relative,
              p.tolerance.side, p.method, p.interpolate, p.effort, p.target, p.subdivision,
              p.rounds.has_value());
  if (p.rounds) encoder.Add(p.rounds->domain, p.rounds->target);
  encoder.Add(p.vertex_map);
  if (!p.where.empty()) encoder.Add(std::string("where"), p.where);
  if (const auto& f = p.sampled)
    encoder.Add(f->name, f->lipschitz, f->curvature, f->noise, f->digest);
  for (const Table& table : p.tables)
    encoder.Add(std::string("table"), table.name(), table.digest());
  if (p.scale != 0) encoder.Add(std::string("scale"), p.scale);
  if (p.has_budget()) encoder.Add(std::string("budget"), p.size, p.bytes);
  if (p.keep_shape) encoder.Add(std::string("keep_shape"));
  return Sha256().Add(encoder.bytes()).Finish().substr(0, 32);
}

}  // namespace simplexnet
