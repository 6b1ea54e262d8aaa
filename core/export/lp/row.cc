#include "core/export/lp/row.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"

namespace simplexnet::exports::lp {
namespace {

// A row's largest coefficient is near 2 to this power, so that few fall under the smallest.
constexpr int kRowExponent = 9;
// The range of a variable's own coefficient: above kSmallestCoefficient, and small enough for the
// padding.
constexpr double kSmallestScale = 0x1p-28, kLargestScale = 0x1p32;
// A row's constant stays below 2 to this power, where doubles are finer than solvers' tolerances.
constexpr int kConstantExponent = 28;
// Solvers' absolute tolerances, near 1e-6, are a thousandth of a range this narrow.
constexpr double kNarrow = 0x1p-10;
// With bounds on a larger variable, HiGHS 1.11 returns wrong minima.
constexpr double kLargestBound = 0x1p20;
// SCIP and GLPK fix a variable whose row implies a range near 1e-9, and that cuts the model. So in
// the row of a range narrower than this, each weight counts this much more and each share this much
// less. The two cancel, but the implied range is wide.
constexpr double kPadding = 0x1p-22;
// A narrower range is lost beside the padding.
constexpr double kNarrowest = 1e-13;

}  // namespace

Row::Row(std::string variable, const std::vector<double>& table, int width, int column, double flat)
    : name(std::move(variable)),
      entries(table.data() + column),
      stride(width),
      vertex_count(table.size() / width) {
  for (size_t i = column; i < table.size(); i += width) {
    lowest = std::min(lowest, table[i]);
    highest = std::max(highest, table[i]);
  }
  if (range() < kNarrowest && range() <= flat) highest = lowest;
  if (range() == 0) return;
  const double most = std::ldexp(1, kConstantExponent - 1 - std::ilogb(magnitude()));
  scale = std::clamp(std::min(FullScale(), most), kSmallestScale, kLargestScale);
  if (range() < kPadding) padding = kPadding;
}

Row Row::Scaled() const {
  Row scaled = *this;
  scaled.name = "s" + name;
  scaled.scale = FullScale();
  scaled.padding = 0;
  scaled.is_scaled = true;
  return scaled;
}

double Row::FullScale() const {
  return range() > 0 ? std::ldexp(1, kRowExponent - std::ilogb(range())) : 1;
}

bool Row::extreme() const {
  return range() > 0 && (range() < kNarrow || FullScale() < kSmallestScale);
}

// The weights imply the bounds. Stated, those of a narrow or large range mislead solvers.
bool Row::needs_bounds() const { return !extreme() && magnitude() <= kLargestBound; }

double Row::Coefficient(VertexId v) const {
  const double coefficient = (Rise(v) + padding) * scale;
  return range() > 0 && coefficient > kSmallestCoefficient ? coefficient : 0;
}

// A coefficient rounds twice, and each number of the row once more if it is read as an exact
// decimal. In a chain, each step and the constant round once more, and the steps' errors add up.
double Row::Error(const Frame& frame) const {
  double error = 0;
  for (int i = 0; i <= frame.dimension(); ++i) {
    const VertexId v = frame.id(i);
    Raise(error, Rise(v) * (Coefficient(v) == 0 ? 1 + kDouble.Gamma(1) : kDouble.Gamma(4)));
  }
  if (frame.dimension() == 1 && vertex_count <= kMostChained) {
    error += kDouble.Gamma(3) * static_cast<double>(vertex_count) * range() +
             kDouble.Gamma(1) * std::abs(lowest);
  }
  return error + kDouble.Gamma(2) * std::abs(lowest) + kDouble.Gamma(3) * padding;
}

absl::Status Row::Check() const {
  if (range() > 0 && range() < kNarrowest) {
    return absl::FailedPreconditionError(
        absl::StrCat("the LP model's ", name, " would vary by ", range(),
                     ", and solvers cannot resolve less than ", kNarrowest,
                     ": state the function in smaller units"));
  }
  if (!(magnitude() * std::max(scale, 1.0) * 2 < kLargestCoefficient)) {
    return absl::FailedPreconditionError(
        "the LP model would hold numbers near 1e15, which solvers refuse: rescale or shift the "
        "inputs and outputs");
  }
  return absl::OkStatus();
}

std::vector<Row> WithScaledCopies(const std::vector<Row>& rows) {
  std::vector<Row> all;
  for (const Row& row : rows) {
    all.push_back(row);
    if (row.extreme()) all.push_back(row.Scaled());
  }
  return all;
}

}  // namespace simplexnet::exports::lp
