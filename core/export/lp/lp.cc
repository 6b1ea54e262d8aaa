#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/export/document/description.h"
#include "core/export/document/formats.h"
#include "core/export/document/plane_tree.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::exports {
namespace {

// HiGHS drops a coefficient up to the first and refuses one from the second on.
constexpr double kSmallestCoefficient = 1e-9, kLargestCoefficient = 1e15;

// A row's largest coefficient is near 2 to this power, so that few fall under the smallest.
constexpr int kRowExponent = 9;
// The range of a variable's own coefficient: above kSmallestCoefficient, and small enough for the
// padding.
constexpr double kSmallestScale = 0x1p-28, kLargestScale = 0x1p32;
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
// An output that varies by less than this share of its tolerance may be written as a constant.
constexpr double kFlatShare = 0x1p-10;

// One input or output as a weighted sum over the vertices. It counts from the least value, so that
// a solver's tolerance on the weights' sum is not multiplied by a large offset.
struct Row {
  std::string name;  // Without the prefix.
  const double* entries;
  int stride;
  double lowest = kUnbounded, highest = -kUnbounded;
  double scale = 1, padding = 0;  // Powers of 2, or no padding.

  // A range that is too narrow for solvers, and at most `flat`, becomes its least value.
  Row(std::string variable, const std::vector<double>& table, int width, int column, double flat)
      : name(std::move(variable)), entries(table.data() + column), stride(width) {
    for (size_t i = column; i < table.size(); i += width) {
      lowest = std::min(lowest, table[i]);
      highest = std::max(highest, table[i]);
    }
    if (range() < kNarrowest && range() <= flat) highest = lowest;
    if (range() == 0) return;
    scale = std::clamp(FullScale(), kSmallestScale, kLargestScale);
    if (range() < kPadding) padding = kPadding;
  }

  double FullScale() const { return std::ldexp(1, kRowExponent - std::ilogb(range())); }
  double range() const { return highest - lowest; }
  double magnitude() const { return std::max(-lowest, highest); }
  // Whether solvers need a scaled copy of the variable, to minimise or to constrain.
  bool extreme() const {
    return range() > 0 && (range() < kNarrow || FullScale() < kSmallestScale);
  }

  double Rise(VertexId v) const { return entries[size_t{v} * stride] - lowest; }
  double Coefficient(VertexId v) const {
    const double coefficient = (Rise(v) + padding) * scale;
    return range() > 0 && coefficient > kSmallestCoefficient ? coefficient : 0;
  }

  // How far the row is from the exact one, anywhere in a simplex. A coefficient rounds twice, and
  // each number of the row once more if it is read as an exact decimal.
  double Error(const Frame& frame) const {
    double error = 0;
    for (int i = 0; i <= frame.dimension(); ++i) {
      const VertexId v = frame.id(i);
      Raise(error, Rise(v) * (Coefficient(v) == 0 ? 1 + kDouble.Gamma(1) : kDouble.Gamma(4)));
    }
    return error + kDouble.Gamma(2) * std::abs(lowest) + kDouble.Gamma(3) * padding;
  }
};

// The disaggregated logarithmic formulation (Vielma, Ahmed and Nemhauser, 2010). Simplex s has the
// share u<s>, spread over its vertices as w<s>_<i>. Each binary z<b> is the sum of the shares whose
// code has bit b, so whole binaries leave one simplex. The codes are Gray codes of the leaves of a
// spatial tree, so that branching on a binary keeps regions together.
class Model {
 public:
  Model(const Complex& mesh, std::string prefix, const Interrupt& interrupt)
      : mesh_(mesh),
        p_(std::move(prefix)),
        count_(static_cast<int64_t>(mesh.simplex_count())),
        bits_(std::bit_width(mesh.simplex_count() - 1)),
        leaves_(std::make_shared<const std::vector<uint32_t>>(
            PlaneTree::Build(mesh, kDouble, {}, interrupt).leaves)) {}

  // A scaled variable has a row of its own, since a
  // solver would eliminate it from an equation between the two, and keep the unscaled one.
  void AddRow(const Row& row, std::vector<Section>& out) const {
    AddSum(row, p_ + row.name, row.scale, row.lowest * row.scale, out);
    if (!row.extreme()) return;
    Row scaled = row;
    scaled.scale = row.FullScale();
    scaled.padding = 0;
    AddSum(scaled, p_ + "s" + row.name, 1, 0, out);
  }

  // The weights imply the bounds. Stated, those of a narrow or large range mislead solvers.
  std::string Bounds(const Row& row) const {
    if (row.extreme() || row.magnitude() > kLargestBound)
      return absl::StrCat(" ", p_, row.name, " free\n");
    return absl::StrCat(" ", FormatNumber(row.lowest), " <= ", p_, row.name,
                        " <= ", FormatNumber(row.highest), "\n");
  }

  void AddChoice(std::vector<Section>& out) const {
    out.push_back(TextItems(count_, [*this](int64_t s, std::string& text) {
      absl::StrAppend(&text, " ", p_, "u", s, "_is: ", p_, "u", s, "\n");
      for (int i = 0; i <= mesh_.dimension; ++i) {
        absl::StrAppend(&text, " - ", p_, "w", s, "_", i, "\n");
      }
      text += " = 0\n";
    }));
    out.push_back(Literal(absl::StrCat(" ", p_, "whole:\n")));
    out.push_back(TextItems(count_, [*this](int64_t s, std::string& text) {
      absl::StrAppend(&text, " + ", p_, "u", s, "\n");
    }));
    out.push_back(Literal(" = 1\n"));

    for (int b = 0; b < bits_; ++b) {
      out.push_back(Literal(absl::StrCat(" ", p_, "z", b, "_is: ", p_, "z", b, "\n")));
      out.push_back(TextItems(count_, [*this, b](int64_t i, std::string& text) {
        if (((i ^ (i >> 1)) >> b) & 1) absl::StrAppend(&text, " - ", p_, "u", (*leaves_)[i], "\n");
      }));
      out.push_back(Literal(" = 0\n"));
    }
  }

  std::string Binaries() const {
    std::string text = bits_ > 0 ? "Binaries\n" : "";
    for (int b = 0; b < bits_; ++b) absl::StrAppend(&text, " ", p_, "z", b, "\n");
    return text;
  }

 private:
  void AddSum(const Row& row, const std::string& variable, double factor, double constant,
              std::vector<Section>& out) const {
    out.push_back(
        Literal(absl::StrCat(" ", variable, "_is: ", FormatNumber(factor), " ", variable, "\n")));
    out.push_back(TextItems(count_, [*this, row](int64_t s, std::string& text) {
      for (int i = 0; i <= mesh_.dimension; ++i) {
        const double coefficient = row.Coefficient(mesh_.simplex(s)[i]);
        if (coefficient == 0) continue;
        absl::StrAppend(&text, " - ", FormatNumber(coefficient), " ", p_, "w", s, "_", i, "\n");
      }
      if (row.padding > 0) {
        absl::StrAppend(&text, " + ", FormatNumber(row.padding * row.scale), " ", p_, "u", s, "\n");
      }
    }));
    out.push_back(Literal(absl::StrCat(" = ", FormatNumber(constant + 0.0), "\n")));
  }

  const Complex& mesh_;
  std::string p_;
  int64_t count_;
  int bits_;
  std::shared_ptr<const std::vector<uint32_t>> leaves_;
};

absl::Status CheckExpressible(const Network& network, const std::string& prefix,
                              const std::vector<Row>& rows) {
  const bool exponent = absl::ascii_tolower(prefix[0]) == 'e' && absl::ascii_isdigit(prefix[1]);
  if (exponent || absl::StartsWithIgnoreCase(prefix, "inf") ||
      absl::StartsWithIgnoreCase(prefix, "nan")) {
    return absl::InvalidArgumentError(
        "the prefix of an LP model cannot start with \"inf\", \"nan\", or \"e\" and a digit, which "
        "solvers read as part of a number: give another prefix");
  }
  if (network.input_map || network.output_map) {
    return absl::FailedPreconditionError(
        "an LP model is piecewise linear, and the map between this network's space and its mesh is "
        "not: build on a box or a mesh, with no ball or homeomorphism");
  }
  for (const Row& row : rows) {
    if (row.range() > 0 && row.range() < kNarrowest) {
      return absl::FailedPreconditionError(
          absl::StrCat("the LP model's ", row.name, " would vary by ", row.range(),
                       ", and solvers cannot resolve less than ", kNarrowest,
                       ": state the function in smaller units"));
    }
    if (!(row.magnitude() * std::max(row.scale, 1.0) * 2 < kLargestCoefficient)) {
      return absl::FailedPreconditionError(
          "the LP model would hold numbers near 1e15, which solvers refuse: rescale or shift the "
          "inputs and outputs");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Document> LpDocument(const Network& network, const std::string& prefix,
                                    const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckTextSize(network, "an LP model"));
  const PiecewiseLinear& map = network.map();
  const int n = network.inputs(), m = network.outputs();
  std::vector<Row> rows;
  rows.reserve(n + m);
  for (int a = 0; a < n; ++a) rows.emplace_back(absl::StrCat("x", a), map.mesh.vertices, n, a, 0);
  const std::vector<double>& tolerances = network.problem.tolerance.absolute;
  for (int j = 0; j < m; ++j) {
    const double tolerance = tolerances.empty() ? 0 : tolerances[j % tolerances.size()];
    rows.emplace_back(absl::StrCat("y", j), map.values, m, j, kFlatShare * tolerance);
  }
  SN_RETURN_IF_ERROR(CheckExpressible(network, prefix, rows));
  SN_ASSIGN_OR_RETURN(
      const ForwardBounds bounds,
      BoundForwardError(network, kDouble, interrupt, [&](const Frame& frame, Miss& miss) {
        for (int a = 0; a < n; ++a) miss.reach[a] = rows[a].Error(frame);
        for (int j = 0; j < m; ++j) miss.value[j] = rows[n + j].Error(frame);
      }));

  Description description = Describe(network, bounds, "the model is infeasible");
  for (const Row& row : rows) {
    if (!row.extreme()) continue;
    description.emplace_back("s" + row.name + "_origin", FormatNumber(row.lowest));
    description.emplace_back("s" + row.name + "_scale", FormatNumber(row.FullScale()));
  }

  Document document{.bounds = bounds};
  std::vector<Section>& out = document.sections;
  out.push_back(Literal(absl::StrCat(
      "\\ A simplexnet network as a MILP: the outputs ", prefix, "y0, ... at the inputs ", prefix,
      "x0, ...\n\\ The bounds leave out the solver's own tolerances.\n",
      AsComment(description, "\\ "), "Minimize\n ", prefix, "objective: ", prefix,
      rows[n].extreme() ? "sy0" : "y0", "\nSubject To\n")));
  const Model model(map.mesh, prefix, interrupt);
  std::string ranges = "Bounds\n";
  for (const Row& row : rows) {
    model.AddRow(row, out);
    ranges += model.Bounds(row);
  }
  model.AddChoice(out);
  out.push_back(Literal(absl::StrCat(ranges, model.Binaries(), "End\n")));
  return document;
}

}  // namespace simplexnet::exports
