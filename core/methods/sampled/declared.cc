#include "core/methods/sampled/declared.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/domain/space.h"
#include "core/methods/sampled/mesher.h"
#include "core/proof/sample_proof.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::sampled {
namespace {

constexpr double kMargin = 1 + 0x1p-30;    // For the rounding of the checks themselves.
constexpr uint32_t kMostCells = 1U << 31;  // The last power of two that a lattice can count.
// Enough to test the declaration before refinement starts.
constexpr double kCellsIfRelative = 256;
// The coarser checks then add a seventh to the last one's time.
constexpr size_t kHalvingsPerCheck = 3;
// Slacks take a pass over all samples, so they are found anew only after this growth.
constexpr size_t kGrowthBetweenSlacks = 2;
constexpr double kProgressOfSampling = 0.125;   // Refinement reports the rest.
constexpr size_t kVerticesBetweenPolls = 4096;  // Under 0.1 s with 6 inputs and 64 outputs.

std::vector<double> CellSides(const Lattice& lattice) {
  std::vector<double> sides(lattice.cells.size());
  for (size_t a = 0; a < sides.size(); ++a) {
    sides[a] = (lattice.box.upper[a] - lattice.box.lower[a]) / lattice.cells[a];
  }
  return sides;
}

double VertexCount(const Lattice& lattice) {
  double count = 1;
  for (const uint32_t cells : lattice.cells) count *= cells + 1.0;
  return count;
}

class Declared final : public ErrorSource {
 public:
  explicit Declared(BlackBox& f) : f_(f), function_(f.function()) {}

  // The lattices from one cell to the first that meets the tolerance, each with its longest side
  // halved. Under a relative tolerance, refinement does that work.
  absl::StatusOr<std::vector<Lattice>> Plan() const {
    std::vector<Lattice> plan = {{f_.box(), std::vector<uint32_t>(f_.inputs(), 1)}};
    const Lattice* affordable = nullptr;
    const bool relative = f_.problem().tolerance.relative > 0;
    while (relative ? CellCount(plan.back().cells) < kCellsIfRelative : Load(plan.back()) > 1) {
      Lattice next = plan.back();
      const std::vector<double> sides = CellSides(next);
      uint32_t& cells = next.cells[std::ranges::max_element(sides) - sides.begin()];
      if (cells == kMostCells) break;
      cells *= 2;
      plan.push_back(std::move(next));
    }
    for (const Lattice& lattice : plan) {
      if (CheckCost(lattice).ok()) affordable = &lattice;
    }
    const absl::Status cost = CheckCost(plan.back());
    if (cost.ok()) return plan;
    return absl::ResourceExhaustedError(absl::StrFormat(
        "a proof from the declaration needs at least %.3g samples, but %s%s",
        VertexCount(plan.back()), cost.message(),
        affordable != nullptr ? "; that reaches an error of " + f_.DescribeLoad(Load(*affordable))
                              : ""));
  }

  // The share of the absolute tolerance that a lattice's cells take. Until the first samples, it
  // counts the fewest outputs that there can be.
  double Load(const Lattice& lattice) const {
    const Problem& problem = f_.problem();
    const std::vector<double>& limits = problem.tolerance.absolute;
    const Budget budget(problem.tolerance, std::max<int>(f_.outputs(), limits.size()),
                        problem.interpolate, Budget::kFirstReserve);
    const double error = kMargin * (ErrorWithin(function_, CellSides(lattice)) + function_.noise);
    return budget.Load([&](int) { return Interval{-error, error}; }, limits);
  }

  absl::Status Check(const Lattice& lattice) {
    SN_ASSIGN_OR_RETURN(const Grid grid, Grid::Sample(f_, lattice));
    FindSlacks();
    for (size_t v = 0; v < grid.size(); ++v) {
      if (v % kVerticesBetweenPolls == 0) SN_RETURN_IF_ERROR(f_.options().Interrupted());
      const Grid::Place place = grid.place(v);
      for (int a = 0; a < f_.inputs(); ++a) {
        if (place[a] == lattice.cells[a]) continue;
        const size_t next = v + grid.stride(a);
        SN_RETURN_IF_ERROR(CheckSlope(grid[v], grid[next]));
        if (function_.curvature == 0) continue;
        if (place[a] > 0)
          SN_RETURN_IF_ERROR(CheckBend(a, grid[v - grid.stride(a)], grid[v], grid[next]));
        for (int b = 0; b < a; ++b) {
          if (place[b] == lattice.cells[b]) continue;
          SN_RETURN_IF_ERROR(CheckTwist(
              a, b, {grid[v], grid[next], grid[v + grid.stride(b)], grid[next + grid.stride(b)]}));
        }
      }
    }
    if (f_.problem().tolerance.relative == 0) f_.Reach(Load(lattice));
    return absl::OkStatus();
  }

  absl::Status Prepare(const Refinement&, std::span<const SimplexId>) override {
    SN_RETURN_IF_ERROR(f_.Fetch());
    // On a mesh no grid has been checked.
    if (f_.samples().size() >= kGrowthBetweenSlacks * slacks_from_) FindSlacks();
    return absl::OkStatus();
  }

  absl::Status Ranges(const Refinement&, size_t, SimplexId, std::span<const Index> vertices,
                      std::span<Interval>) override {
    for (size_t j = 1; j < vertices.size(); ++j) {
      for (size_t i = 0; i < j; ++i) SN_RETURN_IF_ERROR(CheckSlope(vertices[i], vertices[j]));
    }
    return absl::OkStatus();
  }

 private:
  void FindSlacks() {
    slacks_ = f_.Slacks();
    slacks_from_ = f_.samples().size();
  }

  double At(Index i, int axis) const { return f_.samples().point(i)[axis]; }

  absl::Status CheckCost(const Lattice& lattice) const {
    if (VertexCount(lattice) > f_.most_points()) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the caps on calls and samples (--max-calls, --max-samples) allow ", f_.most_points()));
    }
    return f_.CheckGridSize(lattice);
  }

  // The sum of weights[i] f(points[i]) is `scale` times a derivative that `most` bounds.
  template <size_t kCount>
  absl::Status CheckDerivative(const char* what, double most, double scale,
                               const std::array<Index, kCount>& points,
                               const std::array<double, kCount>& weights) const {
    for (int k = 0; k < f_.outputs(); ++k) {
      double sum = 0, doubt = 0;
      for (size_t i = 0; i < kCount; ++i) {
        sum += weights[i] * f_.value(points[i], k);
        doubt += std::abs(weights[i]) * slacks_[k];
      }
      if (std::abs(sum) - doubt <= kMargin * most * scale) continue;
      const auto name = [&](std::string* out, Index i) {
        absl::StrAppend(out, FormatNumber(f_.value(i, k)), " at ", f_.Name(i));
      };
      return absl::InvalidArgumentError(absl::StrFormat(
          "the samples contradict the declared %s of %s, and need at least %.6g: %s is %s. Declare "
          "a larger one, or the noise in the values",
          what, FormatNumber(most), (std::abs(sum) - doubt) / scale,
          f_.outputs() > 1 ? absl::StrCat("output ", k) : "the function",
          absl::StrJoin(points, ", ", name)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckSlope(Index p, Index q) const {
    if (function_.lipschitz == 0) return absl::OkStatus();
    double square = 0;
    for (int a = 0; a < f_.inputs(); ++a) square += (At(p, a) - At(q, a)) * (At(p, a) - At(q, a));
    return CheckDerivative<2>("Lipschitz constant", function_.lipschitz, std::sqrt(square), {p, q},
                              {1, -1});
  }

  absl::Status CheckBend(int axis, Index p, Index q, Index r) const {
    const double left = At(q, axis) - At(p, axis), right = At(r, axis) - At(q, axis);
    return CheckDerivative<3>("curvature", function_.curvature, left * right * (left + right) / 2,
                              {p, q, r}, {right, -left - right, left});
  }

  absl::Status CheckTwist(int a, int b, const std::array<Index, 4>& face) const {
    const double area = (At(face[3], a) - At(face[0], a)) * (At(face[3], b) - At(face[0], b));
    return CheckDerivative<4>("curvature", function_.curvature, area, face, {1, -1, -1, 1});
  }

  BlackBox& f_;
  const SampledFunction& function_;
  std::vector<double> slacks_;  // How far each output's values may be off.
  size_t slacks_from_ = 0;      // So many samples.
};

}  // namespace

absl::StatusOr<ProvenMap> ApproximateDeclared(BlackBox& f) {
  Declared source(f);
  if (std::holds_alternative<Complex>(f.scope().chart.mesh)) return Approximate(f, {}, source, 0);
  SN_ASSIGN_OR_RETURN(std::vector<Lattice> plan, source.Plan());
  SN_RETURN_IF_ERROR(source.Check(plan.front()));
  SN_ASSIGN_OR_RETURN(plan, source.Plan());  // Now for the real number of outputs.
  // Coarse grids come first, so that a false declaration costs few calls.
  for (size_t i = (plan.size() - 1) % kHalvingsPerCheck; i < plan.size(); i += kHalvingsPerCheck) {
    f.options().Report({"sampling", CellCount(plan[i].cells) / CellCount(plan.back().cells) *
                                        kProgressOfSampling});
    SN_RETURN_IF_ERROR(source.Check(plan[i]));
  }
  return Approximate(f, plan.back(), source, 0);
}

std::string Declaration(const SampledFunction& function) {
  std::vector<std::string> parts;
  if (function.lipschitz > 0) {
    parts.push_back("its Lipschitz constant is at most " + FormatNumber(function.lipschitz));
  }
  if (function.curvature > 0) {
    parts.push_back("its second derivatives are at most " + FormatNumber(function.curvature));
  }
  parts.push_back(function.noise > 0 ? "its noise is at most " + FormatNumber(function.noise)
                                     : "its values are exact");
  return absl::StrJoin(parts, " and ");
}

}  // namespace simplexnet::sampled
