#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/formula/table.h"
#include "core/mesh/box.h"
#include "tests/support/random.h"
#include "tests/support/real.h"

namespace simplexnet::test {

// The multilinear interpolant by its definition, as a sum over the corners of a cell.
inline Real Interpolate(const Table& table, const std::vector<Real>& point) {
  Real sum = 0;
  for (int corner = 0; corner < 1 << point.size(); ++corner) {
    Real weight = 1;
    size_t place = 0;
    for (size_t a = 0; a < point.size(); ++a) {
      const std::vector<double>& nodes = table.axes()[a];
      const size_t above = std::partition_point(nodes.begin() + 1, nodes.end() - 1,
                                                [&](double x) { return x < point[a]; }) -
                           nodes.begin();
      const Real share = (point[a] - nodes[above - 1]) / (Real(nodes[above]) - nodes[above - 1]);
      const bool upper = (corner >> a & 1) != 0;
      weight = weight * (upper ? share : 1 - share);
      place = place * nodes.size() + (upper ? above : above - 1);
    }
    sum = sum + weight * table.values()[place];
  }
  return sum;
}

// On [0, 1] along each axis, with values of about 1: rough, smooth, or flat with a few spikes.
inline Table RandomTable(int axes, int most_nodes, Random& random, std::string name = "T") {
  std::vector<std::vector<double>> nodes(axes);
  size_t count = 1;
  for (std::vector<double>& axis : nodes) {
    const bool even = random.Chance(0.4);
    axis = {0};
    for (int i = random.Below(most_nodes - 1); i >= 0; --i)
      axis.push_back(axis.back() + (even ? 1 : random.LogUniform(0.02, 1)));
    for (double& x : axis) x /= axis.back();
    count *= axis.size();
  }
  const int kind = random.Below(3);
  std::vector<double> values(count);
  for (size_t i = 0; i < count; ++i) {
    double phase = 0;
    for (size_t a = axes, rest = i; a-- > 0; rest /= nodes[a].size())
      phase += (1.0 + a) * nodes[a][rest % nodes[a].size()];
    values[i] = kind == 0            ? random.Uniform(-1, 1)
                : kind == 1          ? std::sin(phase)
                : random.Chance(0.1) ? random.Pick({-1, 1})
                                     : 0;
  }
  return Table::Create(std::move(name), std::move(nodes), std::move(values)).value();
}

// A formula on the unit cube that calls the table T and maybe U, and the same in exact arithmetic.
struct TableCase {
  using Exact = std::function<Real(const std::vector<Real>&)>;

  std::vector<std::string> variables;
  std::vector<Table> tables;
  std::string text;
  Exact exact;

  Box box() const {
    return {std::vector(variables.size(), 0.0), std::vector(variables.size(), 1.0)};
  }
};

inline TableCase RandomCase(int inputs, int axes, int most_nodes, Random& random) {
  TableCase result = {.tables = {RandomTable(axes, most_nodes, random)}};
  for (int i = 0; i < inputs; ++i) result.variables.push_back(absl::StrCat("x", i));
  const bool plain = random.Chance(0.5);
  std::vector<std::string> texts;
  std::vector<TableCase::Exact> arguments;
  for (int a = 0; a < axes; ++a) {
    const int i = a % inputs, j = random.Below(inputs);
    const std::string x = result.variables[i], y = result.variables[j];
    const std::vector<std::pair<std::string, TableCase::Exact>> choices = {
        {x, [=](auto& p) { return p[i]; }},
        {"0.9 - 0.7*" + x,
         [=](auto& p) { return Real::Decimal("0.9") - Real::Decimal("0.7") * p[i]; }},
        {absl::StrCat("(", x, " + ", y, ")/2"), [=](auto& p) { return (p[i] + p[j]) / 2; }},
        {absl::StrCat(x, "*", y), [=](auto& p) { return p[i] * p[j]; }},
        {"sin(" + x + ")", [=](auto& p) { return Real::Of(mpfr_sin, p[i]); }},
        {"clamp(3*" + x + " - 1, 0, 1)",
         [=](auto& p) { return std::clamp<Real>(3 * p[i] - 1, 0, 1); }},
        {"0.3", [](auto&) { return Real::Decimal("0.3"); }}};
    const auto& [text, exact] = choices[plain ? 0 : random.Below(choices.size())];
    texts.push_back(text);
    arguments.push_back(exact);
  }
  const std::string call = "T(" + absl::StrJoin(texts, ", ") + ")";
  const auto value_of = [arguments](const Table& table, const std::vector<Real>& p) {
    std::vector<Real> at(arguments.size());
    for (size_t a = 0; a < at.size(); ++a) at[a] = arguments[a](p);
    return Interpolate(table, at);
  };
  const auto value = std::bind_front(value_of, result.tables[0]);
  const Table other = result.tables.emplace_back(RandomTable(axes, 3, random, "U"));
  const std::vector<std::pair<std::string, TableCase::Exact>> choices = {
      {call, value},
      {"2 - x0*" + call, [=](auto& p) { return 2 - p[0] * value(p); }},
      {call + " - U" + call.substr(1), [=](auto& p) { return value(p) - value_of(other, p); }},
      {"exp(" + call + ")", [=](auto& p) { return Real::Of(mpfr_exp, value(p)); }},
      {"max(" + call + ", x0^2 - 0.5)",
       [=](auto& p) { return std::max(value(p), p[0] * p[0] - 0.5); }}};
  std::tie(result.text, result.exact) =
      choices[random.Chance(0.5) ? 0 : random.Below(choices.size())];
  return result;
}

inline std::vector<Real> Exactly(std::span<const double> point) {
  return {point.begin(), point.end()};
}

// A point of the unit cube, with some coordinates on the table's nodes.
inline std::vector<double> RandomPoint(const TableCase& function, Random& random) {
  std::vector<double> point(function.variables.size());
  const auto& axes = function.tables[0].axes();
  for (size_t i = 0; i < point.size(); ++i) {
    const std::vector<double>& nodes = axes[i % axes.size()];
    point[i] = random.Chance(0.5) ? nodes[random.Below(nodes.size())] : random.Uniform();
  }
  return point;
}

}  // namespace simplexnet::test
