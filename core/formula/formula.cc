#include "core/formula/formula.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/formula/algebra.h"
#include "core/formula/graph.h"
#include "core/formula/grid.h"
#include "core/formula/messages.h"
#include "core/formula/parser.h"
#include "core/formula/removable.h"
#include "core/formula/root.h"
#include "core/formula/spellings.h"
#include "core/mesh/dimensions.h"
#include "core/numeric/float_environment.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Kind = Syntax::Kind;

// Canonical text spells some aliases with more parentheses: np.sinc(a + b) is sinc(pi*(a + b)).
constexpr int64_t kDeepestCanonicalNesting = 3 * kDeepestNesting;

bool IsProduct(Kind kind) { return kind == Kind::kMultiply || kind == Kind::kDivide; }

// `a` holds the nodes of the term's arguments.
int LowerTerm(Algebra& algebra, const Syntax::Term& term, std::span<const int> a) {
  TapeBuilder& graph = algebra.graph();
  switch (term.kind) {
    case Kind::kNumber:
      return graph.Number(term.text);
    case Kind::kPi:
      return graph.Pi();
    case Kind::kVariable:
      return TapeBuilder::Input(term.index);
    case Kind::kStep:
      return a[0];
    case Kind::kNegate:
      return graph.Negate(a[0]);
    case Kind::kAdd:
      return graph.Apply(Op::kAdd, a[0], a[1]);
    case Kind::kSubtract:
      return graph.Apply(Op::kSubtract, a[0], a[1]);
    case Kind::kMultiply:
      return graph.Apply(Op::kMultiply, a[0], a[1]);
    case Kind::kDivide:
      return graph.Apply(Op::kDivide, a[0], a[1]);
    case Kind::kPower:
      // A negative base needs to know that an exponent such as 0.2*10 is whole. It is defined if
      // all its parts are rational.
      if (graph.IsConstant(a[1]) && graph[a[1]].arguments[0] >= 0 && algebra.Whole(a[1]) &&
          std::ranges::all_of(graph.Sources(a.subspan(1, 1)),
                              [&](int part) { return algebra.Rational(part).has_value(); })) {
        return graph.Apply(Op::kPow, a[0], algebra.Simplify(a[1]));
      }
      return graph.Apply(Op::kPow, a[0], a[1]);
    case Kind::kCall:
      if (term.function->lower) return term.function->lower(graph, a);
      return graph.Apply(term.function->op, a[0], a.size() > 1 ? a[1] : -1);
    case Kind::kTable:
      return graph.Call(term.table->grid(), a);
    case Kind::kRoot:
      return LowerRoot(graph, a[0], a[1], a[2], a[3]).value_or(-1);
    default:
      return 0;  // A condition has no node of its own.
  }
}

// The node that is p where a condition holds, and q elsewhere. `nodes` holds those of the terms.
int Choose(TapeBuilder& graph, const Syntax& syntax, std::span<const int> nodes, int condition,
           int p, int q) {
  const Syntax::Term& term = syntax.terms[condition];
  const std::vector<int>& parts = term.arguments;
  if (term.kind == Kind::kNot) return Choose(graph, syntax, nodes, parts[0], q, p);
  if (term.kind != Kind::kCompare) {
    int& rest = term.kind == Kind::kAnd ? p : q;
    for (size_t i = parts.size(); i-- > 0;) rest = Choose(graph, syntax, nodes, parts[i], p, q);
    return rest;
  }
  int a = nodes[parts[0]], b = nodes[parts[1]];
  if (term.text == "==" || term.text == "!=") {
    if (term.text == "!=") std::swap(p, q);
    return graph.Apply(Op::kIfLess, a, b, q, graph.Apply(Op::kIfLess, b, a, q, p));
  }
  if (term.text.starts_with('>')) std::swap(a, b);
  return graph.Apply(term.text.ends_with('=') ? Op::kIfLessEqual : Op::kIfLess, a, b, p, q);
}

// It has no outputs if a root has too many arguments.
Tape Lower(const Syntax& syntax, int inputs) {
  const std::vector<bool> live = syntax.LiveTerms();
  // a*b is only the start of the product a*b*c, which is looked at as a whole.
  std::vector<bool> unfinished(live.size());
  for (const Syntax::Term& term : syntax.terms) {
    if (IsProduct(term.kind)) unfinished[term.arguments[0]] = true;
  }
  TapeBuilder graph(inputs);
  Algebra algebra(graph);
  SingularityFiller filler(graph);
  std::vector<int> unknowns(syntax.unknowns.size());
  std::ranges::generate(unknowns, [&] { return graph.Unknown(); });
  std::vector<int> nodes(live.size());
  std::vector<int> arguments;
  for (size_t i = 0; i < live.size(); ++i) {
    if (!live[i]) continue;
    const Syntax::Term& term = syntax.terms[i];
    arguments.clear();
    for (const int argument : term.arguments) arguments.push_back(nodes[argument]);
    if (term.kind == Kind::kStep) arguments.push_back(nodes[syntax.steps[term.index].term]);
    nodes[i] = term.kind == Kind::kUnknown ? unknowns[term.index]
               : term.kind == Kind::kIf
                   ? Choose(graph, syntax, nodes, term.arguments[0], arguments[1], arguments[2])
                   : LowerTerm(algebra, term, arguments);
    if (nodes[i] < 0) return {};
    if (IsProduct(term.kind) && !unfinished[i]) nodes[i] = filler.Fill(nodes[i]);
  }
  arguments.clear();
  for (const int output : syntax.outputs) arguments.push_back(nodes[output]);
  return graph.Extract(arguments);
}

absl::StatusOr<Formula> Lowered(Formula formula) {
  if (formula.outputs() > 0) return formula;
  return absl::InvalidArgumentError(
      absl::StrCat("a root depends on at most ", kMaxArguments,
                   " inputs, or parts of its equation that are free of the unknown"));
}

std::vector<Table> CalledTables(const Syntax& syntax) {
  const std::vector<bool> live = syntax.LiveTerms();
  std::vector<Table> tables;
  for (size_t i = 0; i < live.size(); ++i) {
    const Table* table = syntax.terms[i].table;
    if (live[i] && table != nullptr && std::ranges::count(tables, *table) == 0)
      tables.push_back(*table);
  }
  std::ranges::sort(tables, {}, &Table::name);
  return tables;
}

// Appends `outer` to `inner`, whose outputs become the steps that stand for its variables.
Syntax Chain(Syntax inner, Syntax outer) {
  const int first_input = static_cast<int>(inner.steps.size());
  for (const int output : inner.outputs) inner.steps.push_back({.term = output});
  const int first_step = static_cast<int>(inner.steps.size());
  const int first_term = static_cast<int>(inner.terms.size());
  for (Syntax::Term& term : outer.terms) {
    for (int& argument : term.arguments) argument += first_term;
    if (term.kind == Kind::kStep) term.index += first_step;
    if (term.kind == Kind::kUnknown) term.index += static_cast<int>(inner.unknowns.size());
    if (term.kind == Kind::kVariable)
      term = {.kind = Kind::kStep, .index = first_input + term.index};
    inner.Add(std::move(term));
  }
  for (const Syntax::Step& step : outer.steps)
    inner.steps.push_back({.term = first_term + step.term});
  inner.unknowns.resize(inner.unknowns.size() + outer.unknowns.size());
  inner.outputs = std::move(outer.outputs);
  for (int& output : inner.outputs) output += first_term;
  return inner;
}

}  // namespace

absl::Status CheckVariableNames(std::span<const std::string> names) {
  if (names.size() > kMaxInputs) {
    return absl::InvalidArgumentError(
        absl::StrCat("a function has at most ", kMaxInputs, " variables, not ", names.size()));
  }
  for (const std::string& name : names) {
    if (const absl::Status status = CheckOwnName(name); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("bad variable name: ", status.message()));
    }
    if (std::ranges::count(names, name) > 1) {
      return absl::InvalidArgumentError("the variable " + Quote(name) + " is named twice");
    }
  }
  return absl::OkStatus();
}

Formula::Formula(const Syntax& syntax, std::span<const std::string> variables)
    : text_(syntax.Print(variables)),
      variables_(variables.begin(), variables.end()),
      tables_(CalledTables(syntax)),
      tape_(Lower(syntax, static_cast<int>(variables.size()))) {}

absl::StatusOr<Formula> Formula::Parse(std::string_view text,
                                       std::span<const std::string> variables, const Limits& limits,
                                       std::span<const Table> tables) {
  const FloatEnvironment environment;
  if (std::cmp_greater(text.size(), limits.max_formula_bytes)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the formula has ", text.size(), " bytes, and the limit is ",
                     limits.max_formula_bytes, " (--max-formula-bytes)"));
  }
  SN_RETURN_IF_ERROR(CheckVariableNames(variables));
  SN_ASSIGN_OR_RETURN(
      const Syntax syntax,
      ParseSyntax(text, variables, std::min(limits.max_formula_nesting, kDeepestNesting), tables));
  return Lowered(Formula(syntax, variables));
}

absl::StatusOr<Formula> Formula::Restore(std::string_view text,
                                         std::span<const std::string> variables,
                                         std::span<const Table> tables) {
  const FloatEnvironment environment;
  SN_RETURN_IF_ERROR(CheckVariableNames(variables));
  SN_ASSIGN_OR_RETURN(const Syntax syntax,
                      ParseSyntax(text, variables, kDeepestCanonicalNesting, tables));
  return Lowered(Formula(syntax, variables));
}

Formula Formula::OfTape(Tape tape, std::vector<std::string> variables) {
  Formula formula;
  formula.variables_ = std::move(variables);
  formula.tape_ = std::move(tape);
  return formula;
}

Formula Formula::Compose(const Formula& outer, const Formula& inner) {
  const FloatEnvironment environment;
  Syntax syntax = Chain(
      ParseSyntax(inner.text_, inner.variables_, kDeepestCanonicalNesting, inner.tables_).value(),
      ParseSyntax(outer.text_, outer.variables_, kDeepestCanonicalNesting, outer.tables_).value());
  int serial = 0;
  const auto rename = [&](std::string& name) {
    do {
      name = absl::StrCat("t", ++serial);
    } while (std::ranges::count(inner.variables_, name) > 0);
  };
  for (Syntax::Step& step : syntax.steps) rename(step.name);
  std::ranges::for_each(syntax.unknowns, rename);
  return {syntax, inner.variables_};
}

}  // namespace simplexnet
