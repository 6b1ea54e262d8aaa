#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/export/document/description.h"
#include "core/export/document/formats.h"
#include "core/export/lp/cut.h"
#include "core/export/lp/model.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::exports {
namespace {

absl::Status CheckExpressible(const Network& network, const std::string& prefix) {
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
  return absl::OkStatus();
}

absl::StatusOr<lp::Formulation> OfUnit(const Network& network, const std::string& prefix,
                                       const Interrupt& interrupt) {
  const PiecewiseLinear& map = network.map();
  const int n = network.inputs(), m = network.outputs();
  lp::Formulation result;
  std::vector<lp::Row>& rows = result.rows;
  for (int a = 0; a < n; ++a) rows.emplace_back(absl::StrCat("x", a), map.mesh.vertices, n, a, 0);
  for (int j = 0; j < m; ++j) {
    rows.emplace_back(absl::StrCat("y", j), map.values, m, j,
                      lp::FlatRange(network.problem.tolerance, j));
  }
  for (const lp::Row& row : rows) SN_RETURN_IF_ERROR(row.Check());
  SN_ASSIGN_OR_RETURN(result.bounds, lp::BoundUnit(network, rows, interrupt));
  lp::AddUnit(map.mesh, lp::WithScaledCopies(rows), prefix, prefix, result.model, interrupt);
  return result;
}

}  // namespace

absl::StatusOr<Document> LpDocument(const Network& network, const std::string& prefix,
                                    const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckTextSize(network, "an LP model"));
  SN_RETURN_IF_ERROR(CheckExpressible(network, prefix));
  std::string cut;
  if (network.inequalities) {
    SN_ASSIGN_OR_RETURN(cut, lp::CutRows(*network.inequalities, prefix));
  }
  SN_ASSIGN_OR_RETURN(const lp::Formulation formulation,
                      network.wiring ? lp::OfLayered(network, prefix, interrupt)
                                     : OfUnit(network, prefix, interrupt));
  const auto& [model, rows, bounds] = formulation;

  Description description = Describe(network, bounds, "the model is infeasible");
  for (const lp::Row& row : rows) {
    if (!row.extreme()) continue;
    description.emplace_back("s" + row.name + "_origin", FormatNumber(row.lowest));
    description.emplace_back("s" + row.name + "_scale", FormatNumber(row.FullScale()));
  }

  if (!network.wiring && network.outputs() == 1) {
    for (const auto& [key, names] : {std::pair{"convex_binaries", &model.convex},
                                     std::pair{"concave_binaries", &model.concave}}) {
      if (!names->empty()) description.emplace_back(key, absl::StrJoin(*names, ","));
    }
  }

  Document document{.bounds = bounds};
  std::vector<Section>& out = document.sections;
  out.push_back(Literal(absl::StrCat(
      "\\ A simplexnet network as a MILP: the outputs ", prefix, "y0, ... at the inputs ", prefix,
      "x0, ...\n\\ The bounds leave out the solver's own tolerances.\n",
      AsComment(description, "\\ "), "Minimize\n ", prefix, "objective: ", prefix,
      rows[network.inputs()].extreme() ? "sy0" : "y0", "\nSubject To\n", cut)));
  out.insert(out.end(), model.constraints.begin(), model.constraints.end());
  out.push_back(
      Literal(absl::StrCat("Bounds\n", model.bounds, model.binaries.empty() ? "" : "Binaries\n",
                           model.binaries, "End\n")));
  return document;
}

}  // namespace simplexnet::exports
