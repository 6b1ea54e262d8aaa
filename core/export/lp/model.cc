#include "core/export/lp/model.h"

#include <bit>
#include <memory>

#include "absl/strings/str_cat.h"
#include "core/export/document/plane_tree.h"
#include "core/text.h"

namespace simplexnet::exports::lp {
namespace {

// Of the tolerance.
constexpr double kFlatShare = 0x1p-10;

void AddSum(const Complex& mesh, const Row& row, const std::string& variable, const std::string& p,
            std::vector<Section>& out) {
  const double factor = row.is_scaled ? 1 : row.scale;
  const double constant = row.is_scaled ? 0 : row.lowest * row.scale;
  out.push_back(
      Literal(absl::StrCat(" ", variable, "_is: ", FormatNumber(factor), " ", variable, "\n")));
  out.push_back(TextItems(mesh.simplex_count(), [&mesh, p, row](int64_t s, std::string& text) {
    for (int i = 0; i <= mesh.dimension; ++i) {
      const double coefficient = row.Coefficient(mesh.simplex(s)[i]);
      if (coefficient == 0) continue;
      absl::StrAppend(&text, " - ", FormatNumber(coefficient), " ", p, "w", s, "_", i, "\n");
    }
    if (row.padding > 0) {
      absl::StrAppend(&text, " + ", FormatNumber(row.padding * row.scale), " ", p, "u", s, "\n");
    }
  }));
  out.push_back(Literal(absl::StrCat(" = ", FormatNumber(constant + 0.0), "\n")));
}

std::string Bounds(const Row& row, const std::string& variable) {
  if (row.is_scaled) return "";
  if (!row.needs_bounds()) return absl::StrCat(" ", variable, " free\n");
  return absl::StrCat(" ", FormatNumber(row.lowest), " <= ", variable,
                      " <= ", FormatNumber(row.highest), "\n");
}

}  // namespace

// The disaggregated logarithmic formulation (Vielma, Ahmed and Nemhauser, 2010). Simplex s has the
// share u<s>, spread over its vertices as w<s>_<i>. Each binary z<b> is the sum of the shares whose
// code has bit b, so whole binaries leave one simplex. The codes are Gray codes of the leaves of a
// spatial tree, so that branching on a binary keeps regions together.
void AddUnit(const Complex& mesh, const std::vector<Row>& rows, const std::string& prefix,
             const std::string& own_prefix, Model& model, const Interrupt& interrupt) {
  const std::string& p = own_prefix;
  const auto count = static_cast<int64_t>(mesh.simplex_count());
  const int bits = std::bit_width(mesh.simplex_count() - 1);
  std::vector<Section>& out = model.constraints;
  for (const Row& row : rows) {
    AddSum(mesh, row, prefix + row.name, p, out);
    model.bounds += Bounds(row, prefix + row.name);
  }

  out.push_back(TextItems(count, [&mesh, p](int64_t s, std::string& text) {
    absl::StrAppend(&text, " ", p, "u", s, "_is: ", p, "u", s, "\n");
    for (int i = 0; i <= mesh.dimension; ++i) {
      absl::StrAppend(&text, " - ", p, "w", s, "_", i, "\n");
    }
    text += " = 0\n";
  }));
  out.push_back(Literal(absl::StrCat(" ", p, "whole:\n")));
  out.push_back(TextItems(count, [p](int64_t s, std::string& text) {
    absl::StrAppend(&text, " + ", p, "u", s, "\n");
  }));
  out.push_back(Literal(" = 1\n"));

  const auto leaves = std::make_shared<const std::vector<uint32_t>>(
      PlaneTree::Build(mesh, kDouble, {}, interrupt).leaves);
  for (int b = 0; b < bits; ++b) {
    out.push_back(Literal(absl::StrCat(" ", p, "z", b, "_is: ", p, "z", b, "\n")));
    out.push_back(TextItems(count, [p, leaves, b](int64_t i, std::string& text) {
      if (((i ^ (i >> 1)) >> b) & 1) absl::StrAppend(&text, " - ", p, "u", (*leaves)[i], "\n");
    }));
    out.push_back(Literal(" = 0\n"));
    absl::StrAppend(&model.binaries, " ", p, "z", b, "\n");
  }
}

absl::StatusOr<ForwardBounds> BoundUnit(const Network& unit, const std::vector<Row>& rows,
                                        const Interrupt& interrupt) {
  const int n = unit.inputs(), m = unit.outputs();
  return BoundForwardError(unit, kDouble, interrupt, [&](const Frame& frame, Miss& miss) {
    for (int a = 0; a < n; ++a) miss.reach[a] = rows[a].Error(frame);
    for (int j = 0; j < m; ++j) miss.value[j] = rows[n + j].Error(frame);
  });
}

double FlatRange(const Tolerance& tolerance, int output) {
  const std::vector<double>& absolute = tolerance.absolute;
  return absolute.empty() ? 0 : kFlatShare * absolute[output % absolute.size()];
}

}  // namespace simplexnet::exports::lp
