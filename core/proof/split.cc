#include "core/proof/split.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

constexpr auto kRuleNames =
    std::to_array<std::string_view>({"separate", "squares", "logs", "reduce", "sum", "unit"});

constexpr double kLargestExponent = 1 << 20;  // So that sums of exponents are exact.
constexpr int kDeepestLog = 16;               // Roots and powers within each other.

absl::Status Misapplied() { return Invalid("a step of the split does not apply to its node"); }

bool NeedsNoLimit(const Expressions& all) {
  for (int node = 0; node < all.size(); ++node) {
    if (!all.IsBounded(node) || !all.InputsAtPole(node).empty()) return false;
  }
  return true;
}

// A tape is rewritten wherever plain intervals allow a pole, and then splits worse. So the formula
// is taken as it was written if searched ranges show that it needs no limit.
absl::StatusOr<Expressions> ExpressionsOf(const Formula& formula, const Box& box,
                                          const Interrupt& interrupt) {
  const absl::StatusOr<Formula> written =
      Formula::Restore(formula.text(), formula.variables(), formula.tables());
  if (written.ok() && written->tape().nodes.size() != formula.tape().nodes.size()) {
    absl::StatusOr<Expressions> all = Expressions::Make(written->tape(), box, interrupt);
    if (!all.ok() || NeedsNoLimit(*all)) return all;
  }
  return Expressions::Make(formula.tape(), box, interrupt);
}

}  // namespace

absl::StatusOr<Split> Split::Make(const Task& task, const Interrupt& interrupt) {
  SN_ASSIGN_OR_RETURN(Expressions expressions,
                      ExpressionsOf(task.formula, std::get<Box>(task.domain), interrupt));
  Split split(std::move(expressions));
  split.SetGoals(task.tolerance);
  return split;
}

// With a and r the tolerance's parts, a + r ||f|| is at least each output's yardstick. So errors of
// e_k yardsticks are allowed if ||e|| <= 1.
//
// With a side, f - (h + s |f|) is the middle of a band of half-width h + s |f|, where h = a / 2 and
// s = r / 2. That is at least (h + s |middle|) / (1 + s). Outputs that share a tolerance each take
// a / sqrt(m), and Minkowski's inequality joins them.
void Split::SetGoals(const Tolerance& tolerance) {
  Expressions& all = expressions_;
  const std::vector<int> outputs = all.outputs();
  const bool shared = tolerance.absolute.size() < outputs.size();
  const double r = tolerance.relative;
  euclidean_ = shared && tolerance.side == Side::kBoth;
  double least_norm = 0;
  if (euclidean_ && r > 0) {
    int squares = -1;
    for (const int f : outputs) squares = Add(squares, 1, all.Apply(Op::kMultiply, f, f));
    least_norm = Sqrt(all.Range(squares)).lo;
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    const int f = outputs[k];
    Goal goal = {f, {tolerance.absolute[shared ? 0 : k], r}};
    if (tolerance.side != Side::kBoth) {
      const Interval sharers =
          Sqrt(Interval::Point(shared ? static_cast<double>(outputs.size()) : 1));
      const double h = (goal.yardstick.absolute / sharers / 2).lo, s = DivDown(r, 2);
      const int half_width = r > 0 ? Add(all.Number(h), s, all.Apply(Op::kAbs, f)) : all.Number(h);
      goal = {Add(f, tolerance.side == Side::kBelow ? -1 : 1, half_width),
              {DivDown(h, AddUp(1, s)), DivDown(s, AddUp(1, s))},
              all.Range(half_width).hi};
    }
    if (r > 0) goal.yardstick.floor = std::max(least_norm, all.Range(goal.node).mignitude());
    goals_.push_back(goal);
  }
}

int Split::Meaning(int node) const {
  const auto found = meanings_.find(node);
  return found == meanings_.end() ? node : found->second;
}

int Split::Replace(int node, int equal) {
  if (equal != node) meanings_[node] = equal;
  return equal;
}

// sum + weight * node, where -1 is the empty sum.
int Split::Add(int sum, double weight, int node) {
  Expressions& all = expressions_;
  if (weight != 1) node = all.Apply(Op::kMultiply, all.Number(weight), node);
  return sum < 0 ? node : all.Apply(Op::kAdd, sum, node);
}

// product * by, where -1 stands for 1.
int Split::Multiply(const Product& product, int by) {
  Expressions& all = expressions_;
  int result = -1;
  for (const auto& [node, exponent] : product.factors) {
    const int power = exponent == 1 ? node : all.Apply(Op::kPow, node, all.Number(exponent));
    result = result < 0 ? power : all.Apply(Op::kMultiply, result, power);
  }
  if (by >= 0) result = result < 0 ? by : all.Apply(Op::kMultiply, result, by);
  if (result < 0) result = all.Number(1);
  return product.sign < 0 ? all.Apply(Op::kNegate, result) : result;
}

Split::Product Split::Factors(int node) {
  Expressions& all = expressions_;
  Product product;
  std::map<int, double> open = {{node, 1}};
  while (!open.empty()) {
    const auto [at, exponent] = *open.rbegin();
    open.erase(at);
    if (exponent == 0) continue;
    const Op op = all[at].op;
    const int a = all[at].arguments[0], b = all[at].arguments[1];
    // A negative power is taken only of what cannot be 0.
    const auto allows = [&](int factor, double power) {
      return all.IsBounded(factor) && std::abs(power) < kLargestExponent &&
             (power > 0 || !all.Range(factor).Contains(0));
    };
    const double power_of_b = op == Op::kDivide ? -exponent : exponent;
    if (op == Op::kNegate && allows(a, exponent)) {
      open[a] += exponent;
      if (std::fmod(exponent, 2) != 0) product.sign = -product.sign;
    } else if ((op == Op::kMultiply || op == Op::kDivide) && !all.IsConstant(at) &&
               allows(a, exponent) && allows(b, power_of_b) &&
               (op == Op::kMultiply || !all.Range(b).Contains(0))) {
      open[a] += exponent;
      open[b] += power_of_b;
    } else {
      product.factors[at] = exponent;
    }
  }
  return product;
}

Split::Product Split::TakeConstants(Product& product) const {
  Product constants = {std::exchange(product.sign, 1)};
  for (const auto& [node, exponent] : std::exchange(product.factors, {})) {
    (expressions_.IsConstant(node) ? constants : product).factors[node] = exponent;
  }
  return constants;
}

absl::StatusOr<int> Split::Separate(int node, std::span<const int> parts) {
  Product rest = Factors(node), chosen;
  const Product constants = TakeConstants(rest);
  for (const int part : parts) {
    if (!rest.factors.contains(part)) return Misapplied();
    chosen.factors.insert(rest.factors.extract(part));
  }
  const int product = Multiply(rest, chosen.factors.empty() ? -1 : Multiply(chosen));
  Replace(node, Multiply(constants, product));
  return product;
}

// With p = a - c and q = b - d:  a b = ((p + r q)^2 - (p - r q)^2) / (4 r) + d p + c q + c d.
absl::StatusOr<int> Split::Squares(int node, std::span<const double> numbers) {
  Expressions& all = expressions_;
  const int a = all[node].arguments[0], b = all[node].arguments[1];
  if (all[node].op != Op::kMultiply || numbers.size() != 3 || numbers[2] == 0 ||
      !all.IsBounded(a) || !all.IsBounded(b)) {
    return Misapplied();
  }
  const double c = numbers[0], d = numbers[1], r = numbers[2];
  const int p = Add(a, 1, all.Number(-c)), q = Add(b, 1, all.Number(-d));
  const int u = Add(p, r, q), w = Add(p, -r, q);
  const int first = all.Apply(Op::kMultiply, u, u), second = all.Apply(Op::kMultiply, w, w);
  const int difference = all.Apply(Op::kSubtract, first, second);
  int sum = Add(-1, 0.25, all.Apply(Op::kDivide, difference, all.Number(r)));
  sum = Add(Add(sum, d, p), c, q);
  return Replace(node, Add(sum, c, all.Number(d)));
}

// The sum of exponent * log |node|.
absl::StatusOr<int> Split::LogOfSize(const std::map<int, double>& factors, int depth) {
  Expressions& all = expressions_;
  int sum = -1;
  for (const auto& [node, exponent] : factors) {
    const Interval range = all.Range(node);
    if (range.Contains(0)) return Misapplied();
    const Op op = all[node].op;
    const int a = all[node].arguments[0], b = all[node].arguments[1];
    int log = a;
    const bool power = (op == Op::kSqrt || op == Op::kPow) && depth < kDeepestLog &&
                       !all.Range(a).Contains(0) && (op == Op::kSqrt || all.IsBounded(b));
    if (const auto inner = power ? LogOfSize(Factors(a).factors, depth + 1) : Misapplied();
        inner.ok()) {
      log = all.Apply(Op::kMultiply, op == Op::kPow ? b : all.Number(0.5), *inner);
    } else if (op != Op::kExp || !all.IsBounded(a)) {
      log = all.Apply(Op::kLog, range.lo > 0 ? node : all.Apply(Op::kNegate, node));
    }
    sum = Add(sum, exponent, log);
  }
  return sum < 0 ? all.Number(0) : sum;
}

absl::StatusOr<int> Split::Logs(int node) {
  Product product = Factors(node);
  Product constants = TakeConstants(product);
  SN_ASSIGN_OR_RETURN(const int log, LogOfSize(product.factors, 0));
  for (const auto& [factor, exponent] : product.factors) {
    if (expressions_.Range(factor).hi < 0 && std::fmod(exponent, 2) != 0) constants.sign *= -1;
  }
  return Replace(node, Multiply(constants, expressions_.Apply(Op::kExp, log)));
}

absl::StatusOr<int> Split::Reduce(int node) {
  Expressions& all = expressions_;
  const Op op = all[node].op;
  const int a = all[node].arguments[0], b = all[node].arguments[1];
  if (b < 0 || !all.IsBounded(a) || !all.IsBounded(b)) return Misapplied();
  // if(a < b, b, a) is the larger of the two, and if(a < b, a, b) the smaller.
  const auto picks = [&](int first, int second) {
    return (op == Op::kIfLess || op == Op::kIfLessEqual) && all[node].arguments[2] == first &&
           all[node].arguments[3] == second;
  };
  if (const bool larger = op == Op::kMax || picks(b, a); larger || picks(a, b)) {
    const int gap = all.Apply(Op::kSubtract, a, b);
    const int excess = all.Apply(Op::kMax, gap, all.Number(0));
    return Replace(node, larger ? Add(b, 1, excess) : Add(a, -1, excess));
  }
  if (all.Range(b).lo <= 0) return Misapplied();
  if (op == Op::kXlogy) return Replace(node, all.Apply(Op::kMultiply, a, all.Apply(Op::kLog, b)));
  if (op == Op::kAtan2) return Replace(node, all.Apply(Op::kAtan, all.Apply(Op::kDivide, a, b)));
  return Misapplied();
}

absl::StatusOr<int> Split::Follow(const Step& step) {
  const auto is_bounded = [&](int node) {
    return node >= 0 && node < expressions_.size() && expressions_.IsBounded(node);
  };
  if (!is_bounded(step.node) || !std::ranges::all_of(step.parts, is_bounded) ||
      !std::ranges::all_of(step.numbers, [](double x) { return std::isfinite(x); })) {
    return Invalid("a step of the split names a part that is not proven defined and finite");
  }
  switch (step.rule) {
    case Rule::kSeparate:
      return Separate(step.node, step.parts);
    case Rule::kSquares:
      return Squares(step.node, step.numbers);
    case Rule::kLogs:
      return Logs(step.node);
    case Rule::kReduce:
      return Reduce(step.node);
    case Rule::kSum: {
      if (step.parts.empty() || step.parts.size() != step.numbers.size()) break;
      int sum = -1;
      for (size_t i = 0; i < step.parts.size(); ++i) sum = Add(sum, step.numbers[i], step.parts[i]);
      return sum;
    }
    case Rule::kUnit:
      if (step.parts.empty() || step.numbers.size() != (step.parts.size() > 1 ? 1 : 0)) break;
      units_.push_back(step);
      return step.node;
  }
  return Misapplied();
}

// A line is the rule's name, the node, the parts, a colon and the numbers.
absl::StatusOr<int> Split::Take(const Step& step) {
  SN_ASSIGN_OR_RETURN(const int made, Follow(step));
  absl::StrAppend(&text_, std::string(kRuleNames[static_cast<int>(step.rule)]), " ", step.node);
  for (const int part : step.parts) absl::StrAppend(&text_, " ", part);
  text_ += " :";
  for (const double number : step.numbers) absl::StrAppend(&text_, " ", FormatNumber(number));
  text_ += "\n";
  return made;
}

absl::Status Split::TakeAll(std::string_view text, const Interrupt& interrupt) {
  const std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n', absl::SkipEmpty());
  for (const std::string& line : lines) {
    SN_RETURN_IF_ERROR(Poll(interrupt));
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    const size_t rule = std::ranges::find(kRuleNames, words[0]) - kRuleNames.begin();
    const size_t colon = std::ranges::find(words, ":") - words.begin();
    Step step = {static_cast<Rule>(rule)};
    bool read = rule < kRuleNames.size() && colon > 1 && colon < words.size() &&
                absl::SimpleAtoi(words[1], &step.node);
    for (size_t i = 2; read && i < words.size(); ++i) {
      if (i < colon) read = absl::SimpleAtoi(words[i], &step.parts.emplace_back());
      if (i > colon) read = absl::SimpleAtod(words[i], &step.numbers.emplace_back());
    }
    if (!read) return Invalid("a line of the split is not a step");
    SN_RETURN_IF_ERROR(Take(step).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<Split::Sum> Split::Expand(Sum sum, absl::FunctionRef<bool(int)> keep) const {
  const Expressions& all = expressions_;
  // What a node is a sum of, or nothing.
  const auto parts_of = [&](int node) -> std::vector<std::pair<int, Interval>> {
    constexpr Interval kOne = {1, 1};
    if (all.IsConstant(node) || keep(node)) return {};
    if (Meaning(node) != node) return {{Meaning(node), kOne}};
    if (!all.IsLinear(node)) return {};
    const int a = all[node].arguments[0], b = all[node].arguments[1];
    switch (all[node].op) {
      case Op::kAdd:
        return {{a, kOne}, {b, kOne}};
      case Op::kSubtract:
        return {{a, kOne}, {b, -kOne}};
      case Op::kNegate:
        return {{a, -kOne}};
      case Op::kDivide:
        return {{a, 1 / all.RoughRange(b)}};
      default:
        return {all.IsConstant(a) ? std::pair(b, all.RoughRange(a))
                                  : std::pair(a, all.RoughRange(b))};
    }
  };
  std::vector<int> roots;
  roots.reserve(sum.terms.size());
  for (const auto& [node, coefficient] : sum.terms) roots.push_back(node);
  const std::vector<int> order = InOrder(roots, [&](int node) {
    std::vector<int> nodes;
    for (const auto& [part, factor] : parts_of(node)) nodes.push_back(part);
    return nodes;
  });
  if (order.empty() && !roots.empty()) return Invalid("the split defines a part by itself");
  for (const int node : std::views::reverse(order)) {
    const Interval coefficient = sum.terms[node];
    const auto parts = parts_of(node);
    for (const auto& [part, factor] : parts) sum.terms[part] += coefficient * factor;
    if (all.IsConstant(node)) sum.constant += coefficient * all.RoughRange(node);
    if (all.IsConstant(node) || !parts.empty() || coefficient == Interval{}) sum.terms.erase(node);
  }
  return sum;
}

absl::StatusOr<Formula> Split::FunctionOf(const Step& unit, const Box& box) const {
  std::vector<Interval> sides(box.dimension());
  for (int a = 0; a < box.dimension(); ++a) sides[a] = {box.lower[a], box.upper[a]};
  std::optional<Formula> function =
      expressions_.Cut(unit.node, unit.parts, sides, [](int node) { return node; });
  if (!function) {
    function = expressions_.Cut(unit.node, unit.parts, sides, [&](int at) { return Meaning(at); });
  }
  if (!function) return Invalid("a unit of the split is no function of its arguments alone");
  return *std::move(function);
}

}  // namespace simplexnet
