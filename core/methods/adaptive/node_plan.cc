#include "core/methods/adaptive/node_plan.h"

#include <algorithm>
#include <cmath>

#include "core/methods/adaptive/descents.h"
#include "core/methods/refinement.h"
#include "core/methods/table_nodes.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Knots that are within this share of their size of an even grid's differ from it by rounding.
constexpr double kEvenWithin = 0x1p-50;

// Splits each cell into as many as `lattice` has there.
std::vector<double> AsFineAs(const std::vector<double>& nodes, const Lattice& lattice, int axis) {
  std::vector<double> knots = {nodes.front()};
  for (size_t i = 1; i < nodes.size(); ++i) {
    const auto parts =
        std::lround(lattice.ToLattice(axis, nodes[i]) - lattice.ToLattice(axis, nodes[i - 1]));
    for (int part = 1; part < parts; ++part)
      knots.push_back(std::lerp(nodes[i - 1], nodes[i], part / static_cast<double>(parts)));
    knots.push_back(nodes[i]);
  }
  return knots;
}

// An even axis evaluates sooner than one with knots.
void SetAxis(const Box& box, int axis, std::vector<double> knots, Plan& plan) {
  plan.cells[axis] = static_cast<uint32_t>(knots.size() - 1);
  const Lattice even = {box, plan.cells};
  const double slack = kEvenWithin * std::max(std::abs(knots.front()), std::abs(knots.back()));
  bool is_even = true;
  for (size_t i = 0; i < knots.size(); ++i)
    is_even &= std::abs(even.ToReal(axis, static_cast<double>(i)) - knots[i]) <= slack;
  plan.knots[axis] = is_even ? std::vector<double>() : std::move(knots);
}

}  // namespace

absl::StatusOr<std::optional<Plan>> PlanOnNodes(const Task& task, const Plan& usual,
                                                const BuildOptions& options) {
  const Box* const box = std::get_if<Box>(&task.domain);
  if (box == nullptr || !task.cells.empty()) return std::nullopt;
  const Knots nodes = TableNodes(task);
  if (std::ranges::all_of(nodes, [](const auto& axis) { return axis.size() <= 2; }))
    return std::nullopt;
  const int n = box->dimension();
  const Lattice lattice = {*box, usual.cells, usual.knots};
  std::optional<Plan> best;
  // The second suits a formula that bends more between the nodes than at them.
  for (const bool as_fine : {false, true}) {
    Plan plan = usual;
    for (int a = 0; a < n; ++a) {
      if (!nodes[a].empty())
        SetAxis(*box, a, as_fine ? AsFineAs(nodes[a], lattice, a) : nodes[a], plan);
    }
    const double roots = plan.roots();
    if (!CheckSize(roots, n, task.formula.outputs(), options.limits).ok() ||
        (best && (roots >= best->simplices || plan.cells == best->cells))) {
      break;
    }
    SN_ASSIGN_OR_RETURN(const Descents descents, Descend(task, plan, Budget(task), options));
    plan.simplices = std::max(roots, descents.simplices);
    plan.outlook = absl::OkStatus();
    if (descents.outlook.ok() && (!best || plan.simplices < best->simplices))
      best = std::move(plan);
  }
  return best;
}

}  // namespace simplexnet
