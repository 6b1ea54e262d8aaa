#include "core/methods/table_nodes.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/formula/grid.h"

namespace simplexnet {
namespace {

// Places that are closer than this share of their size differ by rounding.
constexpr double kSamePlace = 0x1p-46;

// scale * input + offset, or a constant if `input` is -1.
struct Line {
  int input = -1;
  double scale = 0, offset = 0;
};

std::optional<Line> LineOf(const Node& node, const std::vector<std::optional<Line>>& lines) {
  if (node.op == Op::kInput) return Line{node.input, 1, 0};
  if (node.op == Op::kConstant) return Line{.offset = node.nearest};
  if (node.arguments[0] < 0) return std::nullopt;
  const std::optional<Line>& a = lines[node.arguments[0]];
  const std::optional<Line>& b = node.arguments[1] < 0 ? a : lines[node.arguments[1]];
  if (!a || !b || (a->input != b->input && std::min(a->input, b->input) >= 0)) return std::nullopt;
  const int input = std::max(a->input, b->input);
  switch (node.op) {
    case Op::kNegate:
      return Line{input, -a->scale, -a->offset};
    case Op::kAdd:
      return Line{input, a->scale + b->scale, a->offset + b->offset};
    case Op::kSubtract:
      return Line{input, a->scale - b->scale, a->offset - b->offset};
    case Op::kMultiply:
      if (std::min(a->input, b->input) >= 0) return std::nullopt;
      return Line{input, a->scale * b->offset + b->scale * a->offset, a->offset * b->offset};
    case Op::kDivide:
      if (b->input >= 0) return std::nullopt;
      return Line{input, a->scale / b->offset, a->offset / b->offset};
    case Op::kMax:  // As in clamp(x, 0, 1): where it is no constant, it is the line.
      if ((a->input < 0) == (b->input < 0)) return std::nullopt;
      return a->input < 0 ? b : a;
    default:
      return std::nullopt;
  }
}

std::vector<double> WithEnds(std::vector<double> places, double lower, double upper) {
  const auto apart = [](double below, double above) {
    return above - below > kSamePlace * std::max(std::abs(below), std::abs(above));
  };
  const double least = kSamePlace * (upper - lower);
  std::erase_if(places, [&](double x) { return !(x - lower > least && upper - x > least); });
  std::ranges::sort(places);
  std::vector<double> knots = {lower};
  for (const double x : places) {
    if (apart(knots.back(), x) && apart(x, upper)) knots.push_back(x);
  }
  knots.push_back(upper);
  return knots;
}

}  // namespace

Knots TableNodes(const Task& task) {
  Knots knots;
  std::vector<std::optional<Line>> lines;
  for (const Node& node : task.formula.tape().nodes) {
    lines.push_back(LineOf(node, lines));
    const auto* grid = dynamic_cast<const Grid*>(node.callee.get());
    for (int a = 0; grid != nullptr && a < grid->dimension(); ++a) {
      const std::optional<Line>& line = lines[node.arguments[a]];
      if (!line || line->input < 0) continue;
      for (const double x : grid->axes[a])
        knots[line->input].push_back((x - line->offset) / line->scale);
    }
  }
  if (knots == Knots()) return knots;
  const Box box = BoundsOf(task.domain);
  for (int a = 0; a < box.dimension(); ++a) {
    if (!knots[a].empty()) knots[a] = WithEnds(std::move(knots[a]), box.lower[a], box.upper[a]);
  }
  return knots;
}

}  // namespace simplexnet
