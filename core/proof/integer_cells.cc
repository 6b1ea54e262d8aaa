#include "core/proof/integer_cells.h"

#include <algorithm>
#include <cmath>

#include "core/enclosure/prover.h"
#include "core/mesh/lattice.h"
#include "core/parallel.h"
#include "core/proof/integer_proof.h"
#include "core/status_macros.h"

// Before its last shift, an output is linear on each Kuhn simplex of a cell. So the formula's forms
// bound the error there, with a margin for the shift. Where they do not, the cell is cut into
// smaller boxes. Only integer points count: a box that is thin falls into slices through them,
// and one that has few is run at each. So a jump or a pole between two integers does no harm.

namespace simplexnet {
namespace {

// These only steer. A form costs about as much as a few points do.
constexpr double kPointsPerSimplex = 8;
constexpr int kMostPieces = 64;
constexpr int64_t kThin = 2, kRunsPerPoll = 16;
constexpr int kMostBoxes = 1 << 14;  // In one cell.
constexpr size_t kCellsPerBatch = 1 << 14, kMostFailures = 1 << 12;

// A box in one cell, as fractions of the cell in units of 2^-precision.
using Part = std::array<IntegerRange, kMaxDimension>;

bool HasPlainForm(const IntegerGraph& graph) {
  const int n = graph.domain.dimension();
  if (graph.units.size() != 1) return false;
  const IntegerUnit& unit = graph.units[0];
  if (unit.dimension() != n || unit.tables.size() != graph.outputs.size() || unit.shift != 0) {
    return false;
  }
  for (int a = 0; a < n; ++a) {
    const int64_t lower = std::llround(graph.domain.lower[a]),
                  upper = std::llround(graph.domain.upper[a]);
    const IntegerAxis& axis = unit.axes[a];
    if (axis.width != upper - lower || (axis.argument != IntegerSum{0, -lower, 0, {{a, 1}}} &&
                                        axis.argument != IntegerSum{0, upper, 0, {{a, -1}}})) {
      return false;
    }
  }
  int64_t value = n;
  return std::ranges::all_of(graph.outputs, [&](const IntegerSum& sum) {
    return sum.terms.size() == 1 && sum.terms[0].value == value++;
  });
}

// Per output, encloses y minus what the sum would give with no cut fraction and no floor.
std::vector<Interval> Roundings(const IntegerGraph& graph) {
  const IntegerUnit& unit = graph.units[0];
  std::vector<Interval> roundings;
  for (size_t k = 0; k < graph.outputs.size(); ++k) {
    const IntegerSum& sum = graph.outputs[k];
    const double last_place = std::ldexp(1, -static_cast<int>(sum.shift));
    const Interval gain = Enclose(sum.terms[0].weight) * last_place *
                          std::ldexp(1, static_cast<int>(unit.fraction_bits));
    roundings.push_back(Interval{AddDown(last_place, -1), 0} +
                        Interval{-1, 1} * CutError(unit, unit.tables[k]) * gain);
  }
  return roundings;
}

// Widens errors f - y / scale to those after the clamps. A y that falls to the upper end raises its
// error to f - end / scale, and likewise at the lower end.
void CoverClamps(const IntegerGraph& graph, std::span<const Interval> f,
                 std::span<Interval> errors) {
  for (size_t k = 0; k < graph.clamps.size(); ++k) {
    errors[k].lo = std::min(errors[k].lo, (f[k] - Enclose(graph.clamps[k].lo) / graph.scale).lo);
    errors[k].hi = std::max(errors[k].hi, (f[k] - Enclose(graph.clamps[k].hi) / graph.scale).hi);
  }
}

class CellProver {
 public:
  CellProver(const Task& task, const IntegerGraph& graph, const BuildOptions& options)
      : graph_(graph),
        unit_(graph.units[0]),
        options_(options),
        n_(unit_.dimension()),
        m_(task.formula.outputs()),
        grid_(unit_),
        machine_(graph),
        allowance_(task.tolerance, m_),
        prover_(task.formula),
        roundings_(Roundings(graph)),
        bounds_(allowance_.groups()),
        limits_(m_),
        errors_(m_) {
    double points = 1;
    for (const IntegerAxis& axis : unit_.axes) points *= static_cast<double>(axis.width + 1);
    few_ = points <= IntegerProof::kEnumerated ? points : kPointsPerSimplex * Factorial(n_);
  }

  const std::vector<double>& bounds() const { return bounds_; }

  // Cells count with the first axis fastest. Returns no point, or the one at which it gave up.
  std::vector<double> ProveCell(int64_t index) {
    Part whole = {};
    for (int a = 0; a < n_; ++a) {
      const int64_t cell = index % grid_.cells(a);
      index /= grid_.cells(a);
      blocks_[a] = &unit_.axes[a].BlockOfCell(cell);
      corner_[a] = cell << grid_.precision();
      whole[a].hi = std::min(int64_t{1} << grid_.precision(),
                             grid_.Position(a, unit_.axes[a].width) - corner_[a]);
    }
    boxes_ = 0;
    return Prove(whole) ? std::vector<double>() : point_;
  }

 private:
  // The argument at a fraction of the cell is its block's start plus Along / Rate.
  int64_t Rate(int a) const { return blocks_[a]->Rate(grid_.precision()); }
  int64_t Along(int a, int64_t fraction) const {
    return corner_[a] + fraction - (blocks_[a]->first_cell << grid_.precision());
  }
  Interval Input(int a, Interval steps) const {
    const IntegerSum& sum = unit_.axes[a].argument;
    return (Enclose(blocks_[a]->start - sum.bias) + steps) * Enclose(sum.terms[0].weight);
  }

  bool Prove(const Part& part) {
    Part steps = {};  // The integer points in it, counted from the blocks' starts.
    double count = 1;
    for (int a = 0; a < n_; ++a) {
      steps[a] = {(Along(a, part[a].lo) + Rate(a) - 1) / Rate(a), Along(a, part[a].hi) / Rate(a)};
      count *= static_cast<double>(steps[a].hi - steps[a].lo + 1);
    }
    if (count <= few_) return count == 0 || ProvePoints(steps);

    // The part's own Kuhn simplices lie in the cell's if any two sides are equal or do not overlap.
    for (int a = 0; a < n_; ++a) {
      for (int b = 0; b < n_; ++b) {
        for (const int64_t end : {part[b].lo, part[b].hi}) {
          if (part[a].lo < end && end < part[a].hi) return ProveHalves(part, a, end);
        }
      }
    }
    if (ProveSimplices(part)) return true;

    Part middle = {};
    for (int a = 0; a < n_; ++a) middle[a].lo = middle[a].hi = (steps[a].lo + steps[a].hi) / 2;
    if (!ProvePoints(middle)) return false;
    if (++boxes_ > kMostBoxes) return false;
    int widest = 0;
    for (int a = 0; a < n_; ++a) {
      if (part[a].lo < part[a].hi && steps[a].hi - steps[a].lo < kThin) {
        return ProveSlices(part, a, steps[a]);
      }
      if (part[a].hi - part[a].lo > part[widest].hi - part[widest].lo) widest = a;
    }
    return ProveHalves(part, widest, (part[widest].lo + part[widest].hi) / 2);
  }

  bool ProveHalves(const Part& part, int axis, int64_t cut) {
    Part below = part, above = part;
    below[axis].hi = above[axis].lo = cut;
    return Prove(below) && Prove(above);
  }

  bool ProveSlices(Part part, int axis, IntegerRange steps) {
    for (int64_t step = steps.lo; step <= steps.hi; ++step) {
      part[axis].lo = part[axis].hi = step * Rate(axis) - Along(axis, 0);
      if (!Prove(part)) return false;
    }
    return true;
  }

  bool ProvePoints(const Part& steps) {
    std::array<uint32_t, kMaxDimension> counts, index = {};
    for (int a = 0; a < n_; ++a) counts[a] = steps[a].hi - steps[a].lo + 1;
    std::array<Interval, kMaxDimension> place;
    std::array<Interval, kMaxOutputs> storage;
    const std::span<Interval> values = std::span(storage).first(m_);
    point_.resize(n_);
    do {
      if (++runs_ % kRunsPerPoll == 0 && !options_.Interrupted().ok()) return false;
      for (int a = 0; a < n_; ++a) {
        place[a] = Input(a, Enclose(steps[a].lo + index[a])) + 0.0;
        point_[a] = place[a].lo;
      }
      if (!prover_.encloser().Values(std::span(place).first(n_), values).defined()) return false;
      const std::span<const int64_t> y = machine_.Run(point_);
      for (int k = 0; k < m_; ++k) errors_[k] = values[k] - Enclose(y[k]) / graph_.scale;
      if (!Admit(values)) return false;
    } while (NextIndex(std::span(counts).first(n_), std::span(index).first(n_)));
    return true;
  }

  bool ProveSimplices(const Part& part) {
    std::vector<int> order;  // An axis with no extent adds no simplex, and only repeats a vertex.
    for (int a = 0; a < n_; ++a) {
      if (part[a].lo < part[a].hi) order.push_back(a);
    }
    do {
      std::array<int64_t, kMaxDimension> fractions;
      for (int a = 0; a < n_; ++a) fractions[a] = part[a].lo;
      places_.clear();
      values_.clear();
      margins_.assign(m_, Interval::Point(0));
      for (int i = 0; i <= n_; ++i) {
        AddVertex(fractions);
        if (i < std::ssize(order)) fractions[order[i]] = part[order[i]].hi;
      }
      if (!Walk()) return false;
    } while (std::ranges::next_permutation(order).found);
    return true;
  }

  // Wherever the simplex holds an integer point, y / scale is within `margins_` of the affine map
  // through `values_`.
  void AddVertex(const std::array<int64_t, kMaxDimension>& fractions) {
    std::array<int64_t, kMaxDimension> positions;
    for (int a = 0; a < n_; ++a) {
      positions[a] = corner_[a] + fractions[a];
      places_.push_back(Input(a, Enclose(Along(a, fractions[a])) / Enclose(Rate(a))));
    }
    const auto corners = grid_.Corners(positions.data(), grid_.precision());
    const double to_cut = std::ldexp(1, static_cast<int>(unit_.fraction_bits) - grid_.precision());
    for (int k = 0; k < m_; ++k) {
      const IntegerSum& sum = graph_.outputs[k];
      const Interval result = Enclose(grid_.Blend(corners, unit_.tables[k])) * to_cut;
      const Interval total = Enclose(sum.bias) + Enclose(sum.terms[0].weight) * result;
      const Interval y = Enclose(sum.offset) + total * std::ldexp(1, -static_cast<int>(sum.shift));
      const Interval value = (y + roundings_[k]) / graph_.scale;
      values_.push_back(value.mid());
      // The last term is for the rounding of the quotient.
      margins_[k] = Hull(margins_[k], value - value.mid() + Interval{-0x1p-52, 0x1p-52} * value);
    }
  }

  bool Walk() {
    int pieces = 0;
    return prover_.Walk(places_, values_, [&](const Piece& piece) {
      for (int k = 0; k < m_; ++k) errors_[k] = piece.error[k] - margins_[k];
      CoverClamps(graph_, piece.value, errors_);
      if (piece.verdict.defined() && Admit(piece.value)) return Step::kKeep;
      return ++pieces < kMostPieces ? Step::kSplit : Step::kStop;
    });
  }

  bool Admit(std::span<const Interval> values) {
    allowance_.Limits(values, limits_);
    if (!allowance_.Admits(errors_, limits_)) return false;
    for (int g = 0; g < allowance_.groups(); ++g) {
      bounds_[g] = std::max(bounds_[g], allowance_.Norm(errors_, g));
    }
    return true;
  }

  const IntegerGraph& graph_;
  const IntegerUnit& unit_;
  const BuildOptions& options_;
  int n_, m_;
  IntegerGrid grid_;
  IntegerMachine machine_;
  Allowance allowance_;
  Prover prover_;
  std::vector<Interval> roundings_;
  double few_ = 0;  // Points, that are run one by one.
  std::vector<double> bounds_;
  int64_t runs_ = 0;

  // Of the present cell.
  std::array<const IntegerAxis::Block*, kMaxDimension> blocks_ = {};
  std::array<int64_t, kMaxDimension> corner_ = {};  // Its lowest positions.
  int boxes_ = 0;

  std::vector<double> limits_, point_, values_;
  std::vector<Interval> errors_, places_, margins_;
};

}  // namespace

absl::StatusOr<std::vector<double>> ProveCells(const Task& task, const IntegerGraph& graph,
                                               const BuildOptions& options,
                                               std::vector<std::vector<double>>& failures) {
  if (!HasPlainForm(graph)) return Invalid("the integer network is not one grid over its inputs");
  std::vector<CellProver> provers(ThreadCount(), CellProver(task, graph, options));
  const auto cells = static_cast<size_t>(CellCount(graph.units[0].cell_counts()));
  for (size_t first = 0; first < cells && failures.size() < kMostFailures;
       first += kCellsPerBatch) {
    std::vector<std::vector<double>> found(std::min(kCellsPerBatch, cells - first));
    SN_RETURN_IF_ERROR(ParallelFor(found.size(), 4, options, [&](int thread, size_t i) {
      found[i] = provers[thread].ProveCell(static_cast<int64_t>(first + i));
      return absl::OkStatus();
    }));
    for (std::vector<double>& point : found) {
      if (!point.empty()) failures.push_back(std::move(point));
    }
  }
  SN_RETURN_IF_ERROR(options.Interrupted());
  std::vector<double> bounds = provers[0].bounds();
  for (const CellProver& prover : provers) {
    std::ranges::transform(bounds, prover.bounds(), bounds.begin(), std::ranges::max);
  }
  return bounds;
}

}  // namespace simplexnet
