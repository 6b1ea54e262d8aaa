#pragma once

// How a formula falls into units. A method chooses the steps, and each step checks what it needs,
// so that whatever is chosen the parts still equal the formula.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/network/influence.h"
#include "core/proof/expressions.h"
#include "core/proof/task.h"

namespace simplexnet {

class Split {
 public:
  // The network's output must be within one `yardstick` of this node. With a side, the node is the
  // middle of the band that the tolerance allows, and at most `offset` from the formula.
  struct Goal {
    int node = 0;
    Yardstick yardstick;
    double offset = 0;
  };

  // The first four replace `node` by an equal expression. Weights files hold their names.
  enum class Rule {
    kSeparate,  // A product, as constants * (the factors `parts` * the other factors).
    kSquares,   // a * b, with p = a - numbers[0] and q = b - numbers[1], through (p +- r q)^2.
    kLogs,      // A product or power of factors that keep their sign, as constants * exp(sum).
    kReduce,    // max, xlogy, or atan2 right of the origin, through a function of one argument.
    kSum,       // Makes the node that is the sum of numbers[i] * parts[i].
    kUnit,      // The next unit is `node`, of the arguments `parts`. With several, it keeps within
                // numbers[0] of the node.
  };
  struct Step {
    Rule rule = Rule::kSum;
    int node = 0;
    std::vector<int> parts = {};
    std::vector<double> numbers = {};
  };

  // sign * the product of node^exponent.
  struct Product {
    double sign = 1;
    std::map<int, double> factors;
  };

  // constant + the sum of coefficient * node.
  struct Sum {
    Interval constant = {0, 0};
    std::map<int, Interval> terms;
  };

  // The task's domain is a box.
  static absl::StatusOr<Split> Make(const Task& task, const Interrupt& interrupt);

  Expressions& expressions() { return expressions_; }
  const Expressions& expressions() const { return expressions_; }
  const std::vector<Goal>& goals() const { return goals_; }
  // Whether the outputs' errors, in yardsticks, may have a Euclidean norm of 1, and not each be 1.
  bool euclidean() const { return euclidean_; }
  const std::vector<Step>& units() const { return units_; }

  // The step may hold anything. Returns the node that it made: for kSeparate the product without
  // its constants.
  absl::StatusOr<int> Take(const Step& step);

  // The steps so far, one to a line, and the same steps taken again.
  const std::string& text() const { return text_; }
  absl::Status TakeAll(std::string_view text, const Interrupt& interrupt);

  int Meaning(int node) const;  // What replaced it, or itself.
  Product Factors(int node);    // Of a bounded node, before any replacement.

  // Multiplies out `sum` through replacements and linear nodes, but for those that `keep` names.
  absl::StatusOr<Sum> Expand(Sum sum, absl::FunctionRef<bool(int)> keep) const;

  // A unit's function of its arguments, on a box.
  absl::StatusOr<Formula> FunctionOf(const Step& unit, const Box& box) const;

 private:
  explicit Split(Expressions expressions) : expressions_(std::move(expressions)) {}

  void SetGoals(const Tolerance& tolerance);
  absl::StatusOr<int> Follow(const Step& step);
  absl::StatusOr<int> Separate(int node, std::span<const int> parts);
  absl::StatusOr<int> Squares(int node, std::span<const double> numbers);
  absl::StatusOr<int> Logs(int node);
  absl::StatusOr<int> Reduce(int node);
  absl::StatusOr<int> LogOfSize(const std::map<int, double>& factors, int depth);
  Product TakeConstants(Product& product) const;
  int Multiply(const Product& product, int by = -1);
  int Add(int sum, double weight, int node);
  int Replace(int node, int equal);

  Expressions expressions_;
  std::vector<Goal> goals_;
  bool euclidean_ = false;
  absl::flat_hash_map<int, int> meanings_;
  std::vector<Step> units_;
  std::string text_;
};

}  // namespace simplexnet
