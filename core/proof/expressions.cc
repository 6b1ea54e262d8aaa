#include "core/proof/expressions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/domain/space.h"
#include "core/enclosure/slot_facts.h"
#include "core/enclosure/squares.h"
#include "core/network/graph.h"
#include "core/proof/range_search.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// A search for one node's range looks at no more nodes under it, so that a long formula takes time
// in proportion to its length.
constexpr int kMostSearchedNodes = 128;
// A value that is larger than this many times its width has lost digits.
constexpr double kMostSizePerWidth = 0x1p16;

std::tuple<Op, int, int> KeyOf(Op op, int a, int b) {
  const bool commutes = op == Op::kAdd || op == Op::kMultiply || op == Op::kMax;
  return commutes && b < a ? std::tuple(op, b, a) : std::tuple(op, a, b);
}

int Itself(int node) { return node; }

// Makes the first argument of a node that is about to join the tape stay within `edges`.
void ClampArgument(Interval edges, Node& node, Tape& tape) {
  const auto push = [&](Op op, int a, int b = -1, double value = 0) {
    Node& made =
        tape.nodes.emplace_back(Node{.op = op, .lower = value, .upper = value, .nearest = value});
    made.arguments[0] = a;
    made.arguments[1] = b;
    return static_cast<int>(tape.nodes.size()) - 1;
  };
  int& u = node.arguments[0];
  if (std::isfinite(edges.lo)) u = push(Op::kMax, u, push(Op::kConstant, -1, -1, edges.lo));
  if (std::isfinite(edges.hi)) {
    const int least = push(Op::kConstant, -1, -1, -edges.hi);
    u = push(Op::kNegate, push(Op::kMax, push(Op::kNegate, u), least));
  }
}

}  // namespace

std::span<const int> ArgumentsOf(const Node& node) {
  return {node.arguments.begin(), std::ranges::find(node.arguments, -1)};
}

std::vector<int> InOrder(std::span<const int> roots,
                         absl::FunctionRef<std::vector<int>(int)> arguments) {
  std::vector<int> order;
  absl::flat_hash_map<int, bool> finished;
  // A formula can be too deep for recursion. ~node stands for the return to it.
  std::vector<int> stack(roots.rbegin(), roots.rend());
  while (!stack.empty()) {
    const int node = stack.back();
    stack.pop_back();
    if (node < 0) {
      finished[~node] = true;
      order.push_back(~node);
    } else if (const auto [entry, is_new] = finished.try_emplace(node, false); is_new) {
      stack.push_back(~node);
      const std::vector<int> below = arguments(node);
      stack.insert(stack.end(), below.rbegin(), below.rend());
    } else if (!entry->second) {
      return {};
    }
  }
  return order;
}

absl::StatusOr<Expressions> Expressions::Make(const Tape& tape, const Box& box,
                                              const Interrupt& interrupt) {
  Expressions all;
  all.inputs_ = tape.inputs;
  for (int k = 0; k < tape.inputs; ++k) {
    all.nodes_.push_back({.op = Op::kInput, .input = k});
    const Interval side = {box.lower[k], box.upper[k]};
    all.facts_.push_back({.range = side, .searched = true, .tight = side});
    all.facts_.back().support.set(k);
  }
  all.thin_poles_ = !tape.bounds.empty() && PolesAreThin(Program(tape), tape.bounds);
  std::vector<int> places;
  for (Node node : tape.nodes) {
    SN_RETURN_IF_ERROR(Poll(interrupt));
    for (int& argument : node.arguments) argument = argument < 0 ? -1 : places[argument];
    places.push_back(node.op == Op::kInput ? node.input : all.Append(node));
  }
  for (const int output : tape.outputs) all.outputs_.push_back(places[output]);
  return all;
}

int Expressions::Number(double finite_value) {
  const double x = finite_value + 0.0;
  const auto found = numbers_.find(x);
  return found != numbers_.end() ? found->second : Append({.lower = x, .upper = x, .nearest = x});
}

int Expressions::Apply(Op op, int a, int b) {
  const auto found = operations_.find(KeyOf(op, a, b));
  if (found != operations_.end()) return found->second;
  Node node = {.op = op};
  node.arguments[0] = a;
  node.arguments[1] = b;
  return Append(node);
}

int Expressions::Append(const Node& node) {
  const int index = size();
  const std::span<const int> arguments = ArgumentsOf(node);
  const int a = node.arguments[0], b = node.arguments[1];
  if (node.op == Op::kConstant) {
    if (node.lower == node.upper) numbers_.try_emplace(node.lower, index);
  } else if (node.op != Op::kCall && arguments.size() <= 2) {
    operations_.try_emplace(KeyOf(node.op, a, b), index);
  }
  Facts facts;
  for (const int argument : arguments) facts.support |= facts_[argument].support;
  facts.linear =
      std::ranges::all_of(arguments, [&](int argument) { return IsBounded(argument); }) &&
      (node.op == Op::kAdd || node.op == Op::kSubtract || node.op == Op::kNegate ||
       (node.op == Op::kMultiply && (IsConstant(a) || IsConstant(b))) ||
       (node.op == Op::kDivide && IsConstant(b) && !RoughRange(b).Contains(0)));
  nodes_.push_back(node);
  facts_.push_back(facts);

  Interval range = RangeFromArguments(index);
  // Most linear nodes are partial sums, whose range nobody needs.
  if (!facts.linear) range = Intersect(range, Search(index, /*to_inputs=*/false, range.finite()));
  // These may give a limit to what is only bounded, as in x*(y/(x + y)).
  const bool may_mend = node.op == Op::kIfLess || node.op == Op::kIfLessEqual ||
                        (node.op == Op::kMultiply && !facts.linear);
  const bool is_log = node.op == Op::kLog || node.op == Op::kLog2 || node.op == Op::kLog10;
  const auto may_vanish = [&](int at) { return IsBounded(at) && Range(at).Contains(0); };
  facts_[index].at_pole = (node.op == Op::kDivide && may_vanish(b)) ||
                          ((is_log || node.op == Op::kPow) && !range.finite() && may_vanish(a)) ||
                          std::ranges::any_of(arguments, [&](int at) {
                            return facts_[at].at_pole && (may_mend || !IsBounded(at));
                          });
  if (const std::vector<int> inputs = InputsAtPole(index); !inputs.empty() && !range.finite())
    range = SearchOn(index, inputs, /*subdivide=*/true).value_or(range);
  // Only near the inputs does it show that an argument passes an edge by rounding alone.
  if (!range.finite() && std::ranges::all_of(arguments, [&](int at) { return IsBounded(at); })) {
    range = Search(index, /*to_inputs=*/true, /*defined=*/false);
  }
  if (range.finite()) facts_[index].range = range;
  return index;
}

Interval Expressions::Range(int node) {
  if (!IsLinear(node) || !IsBounded(node)) return RoughRange(node);
  if (!facts_[node].searched) {
    facts_[node].tight =
        Intersect(RoughRange(node), Search(node, /*to_inputs=*/false, /*defined=*/true));
    facts_[node].searched = true;
  }
  return facts_[node].tight;
}

// As if the arguments were independent.
Interval Expressions::RangeFromArguments(int index) {
  const Node& node = nodes_[index];
  if (node.op == Op::kConstant) return {node.lower, node.upper};
  const std::span<const int> arguments = ArgumentsOf(node);
  // Asked of every argument, so that no later search has to start another.
  std::vector<Interval> ranges;
  for (const int a : arguments) ranges.push_back(IsLinear(index) ? RoughRange(a) : Range(a));
  if (!std::ranges::all_of(ranges, &Interval::finite)) return Interval::Whole();
  const Interval a = ranges.front(), b = ranges.back();
  if (node.op == Op::kAdd) return a + b;
  if (node.op == Op::kSubtract) return a - b;
  if (node.op == Op::kNegate) return -a;
  if (node.op == Op::kMultiply) return arguments[0] == arguments[1] ? Square(a) : a * b;
  if (node.op == Op::kDivide && !b.Contains(0)) return a / b;
  std::vector<int> variables;
  for (const int argument : arguments) {
    if (!IsConstant(argument) && std::ranges::count(variables, argument) == 0) {
      variables.push_back(argument);
    }
  }
  return SearchOn(index, variables, /*subdivide=*/false).value_or(Interval::Whole());
}

std::optional<Interval> Expressions::SearchOn(int node, std::span<const int> variables,
                                              bool subdivide) {
  if (variables.size() > kMaxDimension) return std::nullopt;
  std::vector<Interval> box;
  for (const int variable : variables) box.push_back(Range(variable));
  return SearchRange(Cut(node, variables, box, Itself).value(), box, subdivide);
}

// Takes account of the inputs that the node's arguments share.
Interval Expressions::Search(int node, bool to_inputs, bool defined) {
  // At the edge of a function's domain, an enclosure excuses the rounding of any of its variables.
  const auto lost_digits = [&](int at) {
    return at >= inputs_ && Range(at).magnitude() > kMostSizePerWidth * Range(at).width();
  };
  Interval range = Interval::Whole();
  for (const std::vector<int>& variables : Frontiers(node, to_inputs)) {
    if (!defined && std::ranges::any_of(variables, lost_digits)) continue;
    range = Intersect(range, SearchOn(node, variables, /*subdivide=*/true).value_or(range));
  }
  if (range.finite() && range.lo < 0 && IsLinear(node) && IsSumOfSquares(node)) range.lo = 0;
  return range;
}

// Sets of a few nodes, whose ranges are at hand, of which `node` is a function: the nearest on
// which a search can improve the plain range, and the one that shares the fewest inputs.
std::vector<std::vector<int>> Expressions::Frontiers(int node, bool to_inputs) const {
  // With whether each range is at hand. That of a linear node is, if a nonlinear one uses it.
  std::map<int, bool, std::greater<>> frontier = {{node, false}};
  std::vector<std::vector<int>> found;
  bool gains = to_inputs;
  for (int opened = 0; opened <= kMostSearchedNodes; ++opened) {
    std::bitset<kMaxInputs> used, shared;
    std::vector<int> members;
    for (const auto& [member, at_hand] : frontier) {
      shared |= used & facts_[member].support;
      used |= facts_[member].support;
      if (at_hand) members.push_back(member);
    }
    if (gains && members.size() == frontier.size() && members.size() <= kMaxDimension) {
      found.resize(found.empty() ? 1 : 2);
      found.back() = members;
    }
    // The latest node goes first, so that none comes back once it is opened.
    const auto next = std::ranges::find_if(frontier, [&](const auto& entry) {
      return entry.first >= inputs_ &&
             (to_inputs || !entry.second || (facts_[entry.first].support & shared).any());
    });
    if (next == frontier.end()) break;
    const int parent = frontier.extract(next).key();
    const std::span<const int> arguments = ArgumentsOf(nodes_[parent]);
    for (size_t k = 0; k < arguments.size(); ++k) {
      const int a = arguments[k];
      const bool repeated = frontier.contains(a) && (k == 0 || a != arguments[0]);
      gains |= repeated || !IsBounded(a);
      if (!IsConstant(a)) frontier[a] |= IsBounded(a) && !(IsLinear(parent) && IsLinear(a));
    }
  }
  return found;
}

std::vector<int> Expressions::InputsOf(int node) const {
  std::vector<int> inputs;
  for (int k = 0; k < inputs_; ++k) {
    if (facts_[node].support[k]) inputs.push_back(k);
  }
  return inputs;
}

std::vector<int> Expressions::InputsAtPole(int node) const {
  const Facts& facts = facts_[node];
  return facts.at_pole && facts.support.count() <= kMaxUnitInputs ? InputsOf(node)
                                                                  : std::vector<int>();
}

bool Expressions::IsSumOfSquares(int node) const {
  int count = 0;
  InOrder({&node, 1}, [&](int at) {
    const std::span<const int> arguments = ArgumentsOf(nodes_[at]);
    return std::vector(arguments.begin(),
                       ++count > kMostSearchedNodes ? arguments.begin() : arguments.end());
  });
  if (count > kMostSearchedNodes) return false;
  const Program program(Cut(node, InputsOf(node), {}, Itself).value().tape());
  return simplexnet::IsSumOfSquares(program.code, program.outputs[0]);
}

// The ends of its function's domain that the range of a node's argument passes, though the node is
// proven defined. The others are infinite.
Interval Expressions::EdgesPassed(int index) const {
  const Node& node = nodes_[index];
  Interval edges = Interval::Whole();
  if (!IsBounded(index) || IsConstant(index)) return edges;
  Interval domain = Interval::Whole();
  if (node.op == Op::kSqrt || node.op == Op::kAsin || node.op == Op::kAcos ||
      node.op == Op::kAcosh) {
    domain = FunctionOf(node.op).domain;
  } else if (node.op == Op::kPow && IsConstant(node.arguments[1])) {
    const Interval exponent = RoughRange(node.arguments[1]);
    if (std::ceil(exponent.lo) > exponent.hi) domain = kNotNegative;
  }
  const Facts& argument = facts_[node.arguments[0]];
  const Interval range = Intersect(argument.range, argument.tight);
  if (range.lo < domain.lo) edges.lo = domain.lo;
  if (range.hi > domain.hi) edges.hi = domain.hi;
  return edges;
}

std::optional<Formula> Expressions::Cut(int root, std::span<const int> arguments,
                                        std::span<const Interval> box,
                                        absl::FunctionRef<int(int)> meaning) const {
  const auto position = [&](int node) { return std::ranges::find(arguments, node); };
  const std::vector<int> order = InOrder({&root, 1}, [&](int node) -> std::vector<int> {
    if (position(node) != arguments.end()) return {};
    if (meaning(node) != node) return {meaning(node)};
    const std::span<const int> below = ArgumentsOf(nodes_[node]);
    return {below.begin(), below.end()};
  });
  if (order.empty()) return std::nullopt;
  Tape tape = {.inputs = static_cast<int>(arguments.size())};
  // An argument such as max(x, 0) is 0 on an open set, where a limit in that argument means
  // nothing.
  if (thin_poles_ || std::ranges::all_of(arguments, [&](int node) { return node < inputs_; }))
    tape.bounds.assign(box.begin(), box.end());
  absl::flat_hash_map<int, int> places;
  for (const int index : order) {
    Node node = nodes_[index];
    if (position(index) != arguments.end()) {
      node = {.op = Op::kInput, .input = static_cast<int>(position(index) - arguments.begin())};
    } else if (meaning(index) != index) {
      const int place = places.at(meaning(index));
      places[index] = place;
      continue;
    } else if (node.op == Op::kInput) {
      return std::nullopt;
    }
    for (int& argument : node.arguments) argument = argument < 0 ? -1 : places.at(argument);
    if (node.op != Op::kInput && !box.empty()) ClampArgument(EdgesPassed(index), node, tape);
    places[index] = static_cast<int>(tape.nodes.size());
    tape.nodes.push_back(std::move(node));
  }
  tape.outputs = {places.at(root)};
  return Formula::OfTape(std::move(tape), DefaultVariables(static_cast<int>(arguments.size())));
}

}  // namespace simplexnet
