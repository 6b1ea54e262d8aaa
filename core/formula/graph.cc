#include "core/formula/graph.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "core/formula/decimal.h"

namespace simplexnet {

TapeBuilder::TapeBuilder(int inputs) : inputs_(inputs) {
  for (int i = 0; i < inputs; ++i) Append({.op = Op::kInput, .input = i}, {});
}

int TapeBuilder::Append(const Node& node, Facts facts) {
  nodes_.push_back(node);
  facts_.push_back(facts);
  return static_cast<int>(nodes_.size()) - 1;
}

int TapeBuilder::Number(std::string_view canonical_decimal) {
  const auto [entry, is_new] = constants_.try_emplace(std::string(canonical_decimal));
  if (is_new) {
    Node node = DecimalConstant(canonical_decimal);
    node.literal = canonical_decimal;
    entry->second = Append(node, {.constant = true, .nonzero = canonical_decimal != "0"});
  }
  return entry->second;
}

int TapeBuilder::Pi() {
  const auto [entry, is_new] = constants_.try_emplace("pi");
  if (is_new) {
    constexpr double kBelow = std::numbers::pi;  // 3.14159265358979311..., pi is ...323...
    entry->second = Append(
        {.lower = kBelow, .upper = std::nextafter(kBelow, 4.0), .nearest = kBelow, .literal = "pi"},
        {.constant = true, .nonzero = true});
  }
  return entry->second;
}

int TapeBuilder::Apply(Op op, int a, int b, int c, int d) {
  const Arguments arguments = {a, b, c, d, -1, -1, -1, -1};
  Arguments key = arguments;
  if ((op == Op::kAdd || op == Op::kMultiply || op == Op::kMax) && b < a) std::swap(key[0], key[1]);
  const auto [entry, is_new] = operations_.try_emplace(std::pair(op, key));
  if (!is_new) return entry->second;
  Facts facts = {.constant = true,
                 .nonzero = op == Op::kMultiply || op == Op::kDivide || op == Op::kNegate ||
                            op == Op::kPow || op == Op::kSqrt || op == Op::kExp};
  for (const int argument : arguments) {
    if (argument < 0) break;
    facts.constant &= facts_[argument].constant;
    facts.nonzero &= facts_[argument].nonzero;
  }
  return entry->second = Append({.op = op, .arguments = arguments}, facts);
}

int TapeBuilder::Negate(int a) {
  return nodes_[a].op == Op::kNegate ? nodes_[a].arguments[0] : Apply(Op::kNegate, a);
}

int TapeBuilder::Call(std::shared_ptr<const Callee> callee, std::span<const int> arguments) {
  Node node = {.op = Op::kCall, .callee = std::move(callee)};
  std::ranges::copy(arguments, node.arguments.begin());
  const auto [entry, is_new] = calls_.try_emplace(std::pair(node.callee.get(), node.arguments));
  if (!is_new) return entry->second;
  const bool constant = std::ranges::all_of(arguments, [&](int a) { return IsConstant(a); });
  return entry->second = Append(node, {.constant = constant});
}

int TapeBuilder::Constant(double value) {
  return Append({.lower = value, .upper = value, .nearest = value}, {.constant = true});
}

int TapeBuilder::Unknown() { return Append({.op = Op::kInput}, {}); }

int TapeBuilder::Copy(const Node& node, absl::FunctionRef<int(int)> place) {
  if (node.op == Op::kInput) return Input(node.input);
  if (node.op == Op::kConstant) {
    if (node.literal.empty()) return Append(node, {.constant = true});
    return node.literal == "pi" ? Pi() : Number(node.literal);
  }
  Arguments a = node.arguments;
  const auto end = std::ranges::find(a, -1);
  std::transform(a.begin(), end, a.begin(), place);
  return node.op == Op::kCall ? Call(node.callee, {a.begin(), end})
                              : Apply(node.op, a[0], a[1], a[2], a[3]);
}

std::vector<int> TapeBuilder::Copy(const Tape& tape) {
  std::vector<int> place;
  place.reserve(tape.nodes.size());
  for (const Node& node : tape.nodes) place.push_back(Copy(node, [&](int a) { return place[a]; }));
  return place;
}

std::vector<int> TapeBuilder::Sources(std::span<const int> nodes,
                                      absl::FunctionRef<bool(int)> leaf) const {
  std::set<int> found;
  for (std::vector<int> pending(nodes.begin(), nodes.end()); !pending.empty();) {
    const int node = pending.back();
    pending.pop_back();
    if (node < 0 || !found.insert(node).second || leaf(node)) continue;
    pending.insert(pending.end(), nodes_[node].arguments.begin(), nodes_[node].arguments.end());
  }
  return {found.begin(), found.end()};
}

int TapeBuilder::EarlierOpposite(int node) const {
  if (nodes_[node].op != Op::kSubtract) return -1;
  Arguments arguments = nodes_[node].arguments;
  std::swap(arguments[0], arguments[1]);
  const auto found = operations_.find(std::pair(Op::kSubtract, arguments));
  return found != operations_.end() && found->second < node ? found->second : -1;
}

Tape TapeBuilder::Extract(std::span<const int> outputs) const {
  Tape tape{.inputs = inputs_};
  std::vector<int> place(nodes_.size(), -1);
  std::vector<int> path;
  for (const int output : outputs) {
    if (place[output] < 0) path.push_back(output);
    while (!path.empty()) {
      Node node = nodes_[path.back()];
      const auto missing =
          std::ranges::find_if(node.arguments, [&](int a) { return a >= 0 && place[a] < 0; });
      if (missing != node.arguments.end()) {
        path.push_back(*missing);
        continue;
      }
      for (int& argument : node.arguments) {
        if (argument >= 0) argument = place[argument];
      }
      place[path.back()] = static_cast<int>(tape.nodes.size());
      tape.nodes.push_back(node);
      path.pop_back();
    }
    tape.outputs.push_back(place[output]);
  }
  return tape;
}

}  // namespace simplexnet
