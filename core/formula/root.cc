#include "core/formula/root.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/formula/messages.h"

namespace simplexnet {
namespace {

// Each level multiplies the cost of one evaluation by some twenty, and nothing can interrupt that.
constexpr int kDeepestRoots = 2;

}  // namespace

absl::Status CheckUnknowns(const Syntax& syntax) {
  struct Facts {
    std::set<int> free;  // The unknowns that no root in the term binds.
    int roots = 0;       // How deeply roots are nested around them.
  };
  if (syntax.unknowns.empty()) return absl::OkStatus();
  std::vector<Facts> facts(syntax.terms.size());
  for (size_t i = 0; i < facts.size(); ++i) {
    const Syntax::Term& term = syntax.terms[i];
    Facts& own = facts[i];
    if (term.kind == Syntax::Kind::kUnknown) own.free = {term.index};
    if (term.kind == Syntax::Kind::kStep) own = facts[syntax.steps[term.index].term];
    for (size_t k = 0; k < term.arguments.size(); ++k) {
      Facts part = facts[term.arguments[k]];
      if (term.kind == Syntax::Kind::kRoot && k < 2) {
        part.free.erase(syntax.terms[term.arguments[1]].index);
        if (++part.roots > kDeepestRoots) {
          return absl::InvalidArgumentError(
              "a root's equation may hold another that depends on its unknown, but not a third");
        }
      }
      if (!part.free.empty()) own.roots = std::max(own.roots, part.roots);
      own.free.merge(part.free);
    }
  }
  for (const int output : syntax.outputs) {
    if (facts[output].free.empty()) continue;
    return absl::InvalidArgumentError(Quote(syntax.unknowns[*facts[output].free.begin()]) +
                                      " is the unknown of a root, and has a value only in its "
                                      "equation; give the root a name, as in r = root(...)");
  }
  return absl::OkStatus();
}

std::optional<int> LowerRoot(TapeBuilder& graph, int g, int t, int lo, int hi) {
  std::set<int> moving = {t};
  for (const int node : graph.Sources({&g, 1})) {
    if (std::ranges::any_of(graph[node].arguments, [&](int a) { return moving.contains(a); }))
      moving.insert(node);
  }
  // If the parts are too many, the inputs take their place.
  for (const bool parts : {true, false}) {
    const auto is_argument = [&](int node) {
      return node != t && !graph.IsConstant(node) &&
             (graph[node].op == Op::kInput || (parts && !moving.contains(node)));
    };
    // In the bracket, t is that of an enclosing root.
    const auto is_end = [&](int node) { return !graph.IsConstant(node); };
    const std::vector<int> inside = graph.Sources({&g, 1}, is_argument);
    const std::vector<int> ends = graph.Sources(std::array{lo, hi}, is_end);
    std::set<int> found;
    std::ranges::copy_if(inside, std::inserter(found, found.end()), is_argument);
    std::ranges::copy_if(ends, std::inserter(found, found.end()), is_end);
    if (found.size() > kMaxArguments) continue;
    if (found.empty()) found.insert(lo);  // Every operation has an argument.

    const std::vector<int> arguments(found.begin(), found.end());
    const auto extract = [&](std::span<const int> nodes, auto is_input, std::vector<int> outputs) {
      TapeBuilder part(1 + static_cast<int>(arguments.size()));
      std::map<int, int> place;
      for (const int node : nodes) {
        place[node] =
            is_input(node)
                ? 1 + static_cast<int>(std::ranges::find(arguments, node) - arguments.begin())
            : node == t ? 0
                        : part.Copy(graph[node], [&](int a) { return place[a]; });
      }
      for (int& output : outputs) output = place[output];
      return part.Extract(outputs);
    };
    const auto root = std::make_shared<Root>();
    root->equation = extract(inside, is_argument, {g});
    root->bracket = extract(ends, is_end, {lo, hi});
    return graph.Call(root, arguments);
  }
  return std::nullopt;
}

}  // namespace simplexnet
