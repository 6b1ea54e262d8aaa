#include "core/enclosure/squares.h"

#include <map>
#include <set>
#include <utility>
#include <vector>

namespace simplexnet {
namespace {

constexpr int kUnit = -1;  // Stands for the number 1 among the slots.
constexpr int kMaxVisits = 200;
constexpr size_t kMaxFactors = 12;

// Multiplies a slot out into products of two factors, as the symmetric matrix of a quadratic form.
class Expansion {
 public:
  // With `waves_as_weights`, a factor that is a sine or cosine counts as any number from -1 to 1.
  Expansion(std::span<const Instruction> code, bool waves_as_weights)
      : code_(code), waves_as_weights_(waves_as_weights) {}

  // Adds weight * a * b.
  void Add(Interval weight, int a, int b) {
    if (++visits_ > kMaxVisits || Split(weight, a, b) || Split(weight, b, a)) return;
    factors_.insert({a, b});
    matrix_[{a, b}] += 0.5 * weight;
    matrix_[{b, a}] += 0.5 * weight;
  }

  // Completes one square after another. A pivot that may be zero needs a row of zeros.
  bool IsSemidefinite() {
    if (visits_ > kMaxVisits || factors_.size() > kMaxFactors) return false;
    for (std::vector<int> left(factors_.begin(), factors_.end()); !left.empty();) {
      const int k = left.back();
      left.pop_back();
      const Interval pivot = matrix_[{k, k}];
      if (pivot.lo < 0) return false;
      for (const int i : left) {
        const Interval entry = matrix_[{i, k}];
        if (entry == Interval{}) continue;
        if (pivot.lo == 0) return false;
        for (const int j : left) matrix_[{i, j}] -= entry * matrix_[{k, j}] / pivot;
      }
    }
    return true;
  }

 private:
  // Adds weight * a * b by the parts of a, if it has any.
  bool Split(Interval weight, int a, int b) {
    if (a == kUnit) return false;
    const Instruction& in = code_[a];
    if (in.kind == Kind::kConstant) {
      Add(weight * in.constant, kUnit, b);
    } else if (in.kind == Kind::kScale || in.kind == Kind::kDivideBy) {
      Add(weight * in.constant, in.a, b);
    } else if (in.kind == Kind::kAdd || in.kind == Kind::kSubtract) {
      Add(weight, in.a, b);
      Add(in.kind == Kind::kAdd ? weight : -weight, in.b, b);
    } else if (in.kind == Kind::kMultiply && (IsWeight(in.a) || IsWeight(in.b))) {
      Add(weight * kUnitRange, IsWeight(in.a) ? in.b : in.a, b);
    } else if (b == kUnit && (in.kind == Kind::kMultiply || in.function == &kSquareFunction)) {
      Add(weight, in.a, in.b);
    } else {
      return false;
    }
    return true;
  }

  bool IsWeight(int slot) const {
    const Function* function = code_[slot].function;
    return waves_as_weights_ &&
           (function == &FunctionOf(Op::kSin) || function == &FunctionOf(Op::kCos));
  }

  std::span<const Instruction> code_;
  bool waves_as_weights_;
  int visits_ = 0;
  std::set<int> factors_;
  std::map<std::pair<int, int>, Interval> matrix_;
};

}  // namespace

bool IsSumOfSquares(std::span<const Instruction> code, int slot) {
  for (const bool waves_as_weights : {false, true}) {
    Expansion expansion(code, waves_as_weights);
    expansion.Add({1, 1}, slot, kUnit);
    if (expansion.IsSemidefinite()) return true;
  }
  return false;
}

}  // namespace simplexnet
