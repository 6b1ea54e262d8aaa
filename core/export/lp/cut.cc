#include "core/export/lp/cut.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/export/lp/row.h"
#include "core/text.h"

namespace simplexnet::exports::lp {
namespace {

bool IsAffine(const Tape& tape) {
  std::vector<int> degrees;  // 2 stands for all that is not affine.
  for (const Node& node : tape.nodes) {
    int most = node.op == Op::kInput ? 1 : 0, sum = 0;
    for (const int argument : node.arguments) {
      if (argument >= 0) most = std::max(most, degrees[argument]), sum += degrees[argument];
    }
    const bool keeps = node.op == Op::kInput || node.op == Op::kAdd || node.op == Op::kSubtract ||
                       node.op == Op::kNegate || (node.op == Op::kMultiply && sum == most) ||
                       (node.op == Op::kDivide && degrees[node.arguments[1]] == 0);
    degrees.push_back(keeps || most == 0 ? most : 2);
  }
  return degrees[tape.outputs[0]] <= 1;
}

}  // namespace

absl::StatusOr<std::string> CutRows(const Inequalities& inequalities, const std::string& prefix) {
  const Box& box = inequalities.box;
  std::vector<double> point, weights(box.dimension());
  for (int a = 0; a < box.dimension(); ++a)
    point.push_back(std::clamp(0.0, box.lower[a], box.upper[a]));
  std::string rows;
  for (size_t i = 0; i < inequalities.margins.size(); ++i) {
    const Inequalities::Margin& margin = inequalities.margins[i];
    const auto refuse = [&](const char* cause) {
      return absl::FailedPreconditionError(
          absl::StrCat("an LP model cannot hold the cut ", inequalities.texts[margin.text], cause));
    };
    if (!IsAffine(margin.formula.tape()))
      return refuse(", which is not linear: cut with linear inequalities, or build on a mesh");
    double height = 0, largest = 0;
    Sampler(margin.formula).Sample(point, {&height, 1}, weights);
    for (const double weight : weights) largest = std::max(largest, std::abs(weight));
    if (largest == 0) continue;  // It holds everywhere, since it holds somewhere.
    const double scale = std::ldexp(1, -std::ilogb(largest));
    absl::StrAppend(&rows, " ", prefix, "where", i, ":");
    for (size_t a = 0; a < weights.size(); ++a) {
      if (weights[a] == 0) continue;
      const double size = scale * std::abs(weights[a]);
      if (size <= kSmallestCoefficient) return refuse(": solvers drop its smallest coefficient");
      absl::StrAppend(&rows, weights[a] < 0 ? " - " : " + ", FormatNumber(size), " ", prefix, "x",
                      a);
      height -= weights[a] * point[a];
    }
    absl::StrAppend(&rows, " >= ", FormatNumber(0.0 - scale * height), "\n");
  }
  return rows;
}

}  // namespace simplexnet::exports::lp
