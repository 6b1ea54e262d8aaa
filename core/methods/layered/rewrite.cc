#include "core/methods/layered/rewrite.h"

#include <algorithm>
#include <cmath>

#include "core/methods/layered/describe.h"
#include "core/status_macros.h"

namespace simplexnet::layered {
namespace {

using Rule = Split::Rule;

// How far the search for an opaque node's arguments goes.
constexpr int kMostOpened = 64;

class Rewriter {
 public:
  Rewriter(Split& split, const Strategy& strategy, std::span<const std::string> names)
      : split_(split), all_(split.expressions()), strategy_(strategy), names_(names) {}

  absl::StatusOr<Rewriting> Run(const Interrupt& interrupt) {
    for (const Split::Goal& goal : split_.goals()) waiting_.push_back(goal.node);
    std::set<int> visited;
    while (!waiting_.empty()) {
      SN_RETURN_IF_ERROR(Poll(interrupt));
      const int node = Base(waiting_.back());
      waiting_.pop_back();
      if (node < all_.inputs() || !visited.insert(node).second) continue;
      if (all_.IsLinear(node)) {
        std::ranges::copy(ArgumentsOf(all_[node]), std::back_inserter(waiting_));
        continue;
      }
      if (split_.Meaning(node) == node) SN_RETURN_IF_ERROR(TakeApart(node));
      if (split_.Meaning(node) != node) {
        waiting_.push_back(split_.Meaning(node));
      } else {
        SN_ASSIGN_OR_RETURN(result_.opaque[node], Arguments(node));
        std::ranges::copy(result_.opaque[node], std::back_inserter(waiting_));
      }
    }
    return result_;
  }

 private:
  int Base(int node) {
    while (std::ssize(bases_) <= node) {
      bases_.push_back(BaseOf(all_, static_cast<int>(bases_.size()), bases_));
    }
    return bases_[node];
  }

  // It stays as it is if no rule applies.
  absl::Status TakeApart(int node) {
    if (!all_.InputsAtPole(node).empty()) return absl::OkStatus();
    const Op op = all_[node].op;
    if (op == Op::kMultiply || op == Op::kDivide) return TakeApartProduct(node);
    split_.Take({op == Op::kPow ? Rule::kLogs : Rule::kReduce, node}).IgnoreError();
    return absl::OkStatus();
  }

  // Factors with one base make a group, which one unit can take.
  absl::Status TakeApartProduct(int node) {
    const Split::Product product = split_.Factors(node);
    if (product.factors.contains(node)) return absl::OkStatus();
    std::map<int, std::vector<int>> groups;
    std::set<int> changing;  // The groups that may be 0.
    for (const auto& [factor, exponent] : product.factors) {
      if (all_.IsConstant(factor)) continue;
      groups[Base(factor)].push_back(factor);
      if (all_.Range(factor).Contains(0)) changing.insert(Base(factor));
    }
    if (groups.size() < 2) return split_.Take({Rule::kSeparate, node}).status();
    if (changing.empty()) {
      const bool logs = std::ssize(groups) >= strategy_.fewest_for_logs;
      if (logs != strategy_.exceptions.contains(result_.choices++)) {
        return split_.Take({Rule::kLogs, node}).status();
      }
    }
    // Halves keep the graph shallow. Factors that keep their signs stay together, for logs.
    std::vector<int> chosen;
    const bool mixed = !changing.empty() && changing.size() < groups.size();
    size_t index = 0;
    for (const auto& [base, factors] : groups) {
      if (mixed ? changing.contains(base) : 2 * index++ >= groups.size()) {
        std::ranges::copy(factors, std::back_inserter(chosen));
      }
    }
    SN_ASSIGN_OR_RETURN(const int pair, split_.Take({Rule::kSeparate, node, chosen}));
    if (split_.Meaning(pair) != pair) return absl::OkStatus();
    // Both factors are centred, and scaled to one width.
    const Interval a = all_.Range(all_[pair].arguments[0]), b = all_.Range(all_[pair].arguments[1]);
    const double ratio = a.width() / b.width();
    return split_
        .Take({Rule::kSquares, pair, {}, {a.mid(), b.mid(), std::isnormal(ratio) ? ratio : 1}})
        .status();
  }

  // The fewest bounded nodes of which `node` is a function.
  absl::StatusOr<std::vector<int>> Arguments(int node) {
    if (std::vector<int> inputs = all_.InputsAtPole(node); !inputs.empty()) return inputs;
    // Branches meet only because of what they share, so of equally few the deepest are taken.
    const bool branches = all_[node].op == Op::kIfLess || all_[node].op == Op::kIfLessEqual;
    std::set<int> frontier = {node};
    std::vector<int> best;
    for (int opened = 0;
         opened < kMostOpened && !frontier.empty() && *frontier.rbegin() >= all_.inputs();
         ++opened) {
      const int latest = frontier.extract(std::prev(frontier.end())).value();
      for (const int argument : ArgumentsOf(all_[latest])) {
        if (!all_.IsConstant(argument)) frontier.insert(Base(argument));
      }
      if ((best.empty() || frontier.size() < best.size() + (branches ? 1 : 0)) &&
          std::ranges::all_of(frontier, [&](int member) { return all_.IsBounded(member); })) {
        best.assign(frontier.begin(), frontier.end());
      }
    }
    if (!best.empty() && best.size() <= kMaxUnitInputs) return best;
    return Invalid("the layered method cannot split ", Describe(all_, node, names_),
                   " into units of at most ", kMaxUnitInputs, " inputs");
  }

  Split& split_;
  Expressions& all_;
  const Strategy& strategy_;
  std::span<const std::string> names_;
  std::vector<int> bases_, waiting_;
  Rewriting result_;
};

}  // namespace

int BaseOf(const Expressions& all, int node, const std::vector<int>& bases) {
  if (all.IsConstant(node)) return -1;
  int base = -1;
  for (const int argument : ArgumentsOf(all[node])) {
    if (all.IsConstant(argument)) continue;
    if (base >= 0 && bases[argument] != base) return node;
    base = bases[argument];
  }
  if (base >= all.inputs() && !all.InputsAtPole(node).empty()) return node;
  return base >= 0 && all.IsBounded(base) ? base : node;
}

absl::StatusOr<Rewriting> Rewrite(Split& split, const Strategy& strategy,
                                  std::span<const std::string> names, const Interrupt& interrupt) {
  return Rewriter(split, strategy, names).Run(interrupt);
}

}  // namespace simplexnet::layered
