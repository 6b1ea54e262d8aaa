// A layered network as a MILP. Each unit has the formulation of one unit, in scaled variables
// alone, and each affine map is an equation between those. So the sizes of values inside the graph
// do not matter to a solver. An input or an output is a unit of one segment, which links the user's
// variable to a scaled one.

#include <cmath>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/export/document/units.h"
#include "core/export/lp/model.h"
#include "core/mesh/region.h"
#include "core/proof/exports/ranges.h"
#include "core/proof/exports/wiring_bound.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::exports::lp {
namespace {

// An argument that passes its range by this share of it is within any solver's tolerance.
constexpr double kNegligibleOvershoot = 0x1p-44;
// A flat piece is at least this share of the range, so that its coefficients are not lost.
constexpr double kShortestFlat = 0x1p-10;

// A value of the graph: lowest + variable / scale.
struct Value {
  Value(const std::string& prefix, const Row& scaled)
      : variable(prefix + scaled.name),
        lowest(scaled.lowest),
        scale(scaled.scale),
        range(scaled.range()) {}

  std::string variable;
  double lowest, scale, range;
};

bool Leaves(Interval range, Interval side) {
  return Overshoot(range, side) > kNegligibleOvershoot * side.width();
}

PiecewiseLinear Identity(Interval side) {
  return {{1, {side.lo, side.hi}, {0, 1}}, 1, {side.lo, side.hi}};
}

// A map of one input with its argument clamped: it gains a flat piece at each end that `range`
// passes.
PiecewiseLinear WithFlatEnds(PiecewiseLinear map, Interval range) {
  std::vector<double>& knots = map.mesh.vertices;
  const Interval side = {knots.front(), knots.back()};
  const double shortest = kShortestFlat * side.width();
  if (Leaves({range.lo, side.hi}, side)) {
    knots.insert(knots.begin(), std::min(range.lo, side.lo - shortest));
    map.values.insert(map.values.begin(), map.values.front());
  }
  if (Leaves({side.lo, range.hi}, side)) {
    knots.push_back(std::max(range.hi, side.hi + shortest));
    map.values.push_back(map.values.back());
  }
  map.mesh.simplices.clear();
  for (VertexId v = 1; v < knots.size(); ++v) {
    map.mesh.simplices.insert(map.mesh.simplices.end(), {v - 1, v});
  }
  return map;
}

class Writer {
 public:
  Writer(const Measured& measured, std::string prefix, const Interrupt& interrupt)
      : measured_(measured),
        network_(measured.network),
        prefix_(std::move(prefix)),
        interrupt_(interrupt),
        ranges_(ValueRanges(network_)) {}

  absl::StatusOr<Formulation> Run() && {
    const Wiring& wiring = *network_.wiring;
    WiredFile file{kDouble};
    for (int a = 0; a < network_.inputs(); ++a) {
      SN_ASSIGN_OR_RETURN(const Terminal input, AddTerminal(absl::StrCat("x", a), ranges_[a], 0));
      values_.push_back(input.value);
      file.inputs.push_back(input.error);
    }
    for (size_t i = 0; i < network_.units.size(); ++i) {
      SN_ASSIGN_OR_RETURN(file.units.emplace_back(), AddFed(i, file.arguments.emplace_back()));
    }
    for (int j = 0; j < network_.outputs(); ++j) {
      const Affine& affine = wiring.outputs[j];
      SN_ASSIGN_OR_RETURN(const Terminal output,
                          AddTerminal(absl::StrCat("y", j), RangeOf(affine, ranges_),
                                      FlatRange(network_.problem.tolerance, j)));
      file.outputs.push_back(output.error + Link(output.value, affine, values_));
    }
    SN_ASSIGN_OR_RETURN(result_.bounds, BoundWiredError(measured_, file, interrupt_));
    if (!fits_) {
      return absl::FailedPreconditionError(
          "the LP model would link its units by numbers near 1e15, which solvers refuse");
    }
    return std::move(result_);
  }

 private:
  struct Terminal {
    Value value;
    double error;  // Between the user's variable and the scaled one.
  };
  struct Part {
    std::vector<Value> values;  // Its arguments, and then its output.
    ForwardBounds bounds;
  };

  // The model's sections refer to `owned`, so an empty one keeps it alive.
  void Keep(std::shared_ptr<const void> owned) {
    result_.model.constraints.push_back(
        TextItems(0, [owned = std::move(owned)](int64_t, std::string&) {}));
  }

  absl::StatusOr<Terminal> AddTerminal(const std::string& name, Interval range, double flat) {
    const auto mesh = std::make_shared<const Complex>(Identity(range).mesh);
    Keep(mesh);
    const Row row(name, mesh->vertices, 1, 0, flat),
        scaled = Row(name, mesh->vertices, 1, 0, 0).Scaled();
    SN_RETURN_IF_ERROR(row.Check());
    AddUnit(*mesh, {row, scaled}, prefix_, absl::StrCat(prefix_, name, "_"), result_.model,
            interrupt_);
    result_.rows.push_back(row);
    const Frame frame(*mesh, 0);
    return Terminal{{prefix_, scaled}, row.Error(frame) + scaled.Error(frame)};
  }

  absl::StatusOr<Part> AddPart(const Network& unit, const std::string& prefix) {
    const PiecewiseLinear& map = unit.map();
    Keep(unit.units[0].evaluator);
    const int n = unit.inputs();
    std::vector<Row> rows;
    for (int a = 0; a <= n; ++a) {
      rows.push_back(a < n ? Row(absl::StrCat("x", a), map.mesh.vertices, n, a, 0).Scaled()
                           : Row("y0", map.values, 1, 0, 0).Scaled());
    }
    Part part;
    for (const Row& row : rows) part.values.emplace_back(prefix, row);
    SN_ASSIGN_OR_RETURN(part.bounds, BoundUnit(unit, rows, interrupt_));
    AddUnit(map.mesh, rows, prefix, prefix, result_.model, interrupt_);
    return part;
  }

  // Gives `unit` the map, with flat ends to cover `range`.
  absl::Status Extend(const PiecewiseLinear& map, Interval range, Network& unit) const {
    SN_ASSIGN_OR_RETURN(unit.units[0].evaluator,
                        Evaluator::OnMesh(WithFlatEnds(map, range), interrupt_));
    unit.problem.domain = BoundsOf(unit.map().mesh);
    return absl::OkStatus();
  }

  // A model has no clamp, and an argument past its unit's box would make it infeasible. So a unit
  // of one input gains flat ends, and each such argument of another passes through a unit that
  // clamps.
  absl::StatusOr<ForwardBounds> AddFed(size_t i, PerAxis& errors) {
    const Feed& feed = network_.wiring->feeds[i];
    const std::string prefix = absl::StrCat(prefix_, "unit", i, "_");
    Network unit = UnitAlone(measured_, i);
    if (unit.inputs() == 1) {
      SN_RETURN_IF_ERROR(Extend(unit.map(), RangeOf(feed.arguments[0], ranges_), unit));
    }
    SN_ASSIGN_OR_RETURN(Part part, AddPart(unit, prefix));
    for (int a = 0; a < unit.inputs(); ++a) {
      const Affine& affine = feed.arguments[a];
      const Interval range = RangeOf(affine, ranges_),
                     side = {feed.box.lower[a], feed.box.upper[a]};
      if (unit.inputs() == 1 || !Leaves(range, side)) {
        errors[a] = Link(part.values[a], affine, values_);
        continue;
      }
      Network clamp = unit;
      SN_RETURN_IF_ERROR(Extend(Identity(side), range, clamp));
      SN_ASSIGN_OR_RETURN(const Part step, AddPart(clamp, absl::StrCat(prefix, "clamp", a, "_")));
      errors[a] = Link(step.values[0], affine, values_) + step.bounds.rounding[0];
      errors[a] += Link(part.values[a], {.terms = {{1, 1}}}, step.values);
    }
    values_.push_back(part.values.back());
    return std::move(part.bounds);
  }

  // Adds the equation target = affine(values), and returns how far it may be from exact. Scales are
  // powers of 2, and each number rounds once more if it is read as an exact decimal.
  double Link(const Value& target, const Affine& affine, const std::vector<Value>& values) {
    std::string text = absl::StrCat(" ", target.variable, "_link: ", target.variable, "\n");
    Interval offset = Interval::Point(affine.bias) - target.lowest;
    double error = 0;
    for (const auto& [index, weight] : affine.terms) {
      const Value& source = values[index];
      offset += Interval::Point(weight) * source.lowest;
      const double coefficient =
          std::ldexp(std::abs(weight), std::ilogb(target.scale) - std::ilogb(source.scale));
      const bool kept = source.range > 0 && coefficient > kSmallestCoefficient;
      error += std::abs(weight) * source.range * (kept ? kDouble.Gamma(2) : 1 + kDouble.Gamma(4));
      if (!kept) continue;
      fits_ &= coefficient < kLargestCoefficient;
      absl::StrAppend(&text, weight > 0 ? " - " : " + ", FormatNumber(coefficient), " ",
                      source.variable, "\n");
    }
    const double constant = offset.mid() * target.scale;
    fits_ &= std::abs(constant) < kLargestCoefficient && std::isfinite(target.scale);
    result_.model.constraints.push_back(
        Literal(absl::StrCat(text, " = ", FormatNumber(constant + 0.0), "\n")));
    return error + offset.width() + kDouble.Gamma(1) * offset.magnitude() +
           kDouble.underflow() / target.scale;
  }

  const Measured& measured_;
  const Network& network_;
  std::string prefix_;
  const Interrupt& interrupt_;
  std::vector<Interval> ranges_;
  std::vector<Value> values_;  // The inputs, and the units so far.
  bool fits_ = true;           // Whether solvers take the numbers of every link.
  Formulation result_;
};

}  // namespace

absl::StatusOr<Formulation> OfLayered(const Network& network, const std::string& prefix,
                                      const Interrupt& interrupt) {
  SN_ASSIGN_OR_RETURN(const Measured measured, Measured::Of(network, interrupt));
  return Writer(measured, prefix, interrupt).Run();
}

}  // namespace simplexnet::exports::lp
