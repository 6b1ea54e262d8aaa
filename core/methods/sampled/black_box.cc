#include "core/methods/sampled/black_box.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/domain/space.h"
#include "core/methods/refinement.h"
#include "core/numeric/float_environment.h"
#include "core/problem/canonical.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {

absl::Status CheckSample(const Problem& problem, std::span<const double> point,
                         std::span<const double> value) {
  const FloatEnvironment environment;
  for (const double y : value) {
    if (std::abs(y) < 1e300) continue;
    return Invalid("the function gave ", std::isnan(y) ? "NaN" : FormatNumber(y), " at (",
                   FormatPoint(problem.variables, point),
                   "); values must be finite and below 1e300 on the whole box, its faces included");
  }
  return absl::OkStatus();
}

namespace sampled {

Coordinates ToReal(const Lattice& lattice, std::span<const double> t) {
  Coordinates point = {};
  for (int a = 0; a < lattice.box.dimension(); ++a) point[a] = lattice.ToReal(a, t[a]);
  return point;
}

Index BlackBox::Want(const Lattice& lattice, std::span<const double> t) {
  return Want({ToReal(lattice, t).data(), samples_.inputs()});
}

bool BlackBox::Wanted(const Lattice& lattice, std::span<const double> t) const {
  return samples_.Find({ToReal(lattice, t).data(), samples_.inputs()}).has_value();
}

absl::Status BlackBox::Fetch() {
  SN_RETURN_IF_ERROR(options_.Interrupted());
  const size_t count = samples_.size() - samples_.answered();
  if (count == 0) return absl::OkStatus();
  const auto values = oracle_.evaluate(samples_.point(samples_.answered(), count));
  FloatEnvironment::Reset();
  if (values.ok()) return Accept(*values, count);
  if (!absl::IsResourceExhausted(values.status())) return values.status();
  return absl::ResourceExhaustedError(absl::StrCat(
      values.status().message(),
      !reached_ ? ". That is too few samples to tell the error"
                : absl::StrCat(". The error reached so far is ",
                               function().declared() ? "declared to be at most " : "estimated at ",
                               DescribeLoad(*reached_))));
}

absl::Status BlackBox::Accept(std::span<const double> values, size_t count) {
  const size_t first = samples_.answered(), m = first > 0 ? outputs() : values.size() / count;
  if (m < 1 || m > kMaxOutputs || values.size() != count * m) {
    return Invalid("the function gave ", values.size(), " numbers for ", count, " points; it must ",
                   "give the same count, from 1 to ", kMaxOutputs, ", for every point");
  }
  for (size_t i = 0; i < count; ++i) {
    SN_RETURN_IF_ERROR(CheckSample(problem_, samples_.point(first + i), values.subspan(i * m, m)));
  }
  samples_.Answer(values, m);

  SN_RETURN_IF_ERROR(CheckToleranceCount(problem_.tolerance, m, "function"));
  if (first == 0) {
    budget_.emplace(problem_.tolerance, outputs(), problem_.interpolate, Budget::kFirstReserve);
  }
  // Only a relative tolerance differs from sample to sample.
  const size_t end = problem_.tolerance.relative > 0 ? first + count : 1;
  for (size_t i = first; i < end; ++i) SN_RETURN_IF_ERROR(CheckRoom(i));
  return absl::OkStatus();
}

// Where a tolerance leaves no room, refinement would pay for samples until it hit a limit.
absl::Status BlackBox::CheckRoom(Index i) const {
  const Allowance& allowance = budget_->allowance();
  const std::array<double, kMaxOutputs> limits = LimitsAt(i);
  for (int g = 0; g < allowance.groups(); ++g) {
    if (problem_.tolerance.absolute[g] > 0) continue;
    const bool crosses = allowance.group_size() == 1 && (value(0, g) < 0) != (value(i, g) < 0);
    if (limits[g] > 0 && !crosses) continue;
    return Invalid("the function is zero ", limits[g] > 0 ? "between " + Name(0) + " and " : "at ",
                   Name(i), ", where a relative tolerance allows no error; add an absolute one");
  }
  const double noise = function().noise;
  if (budget_->Load([&](int) { return Interval{-noise, noise}; }, limits) < 1) {
    return absl::OkStatus();
  }
  return Invalid("the noise of ", FormatNumber(noise), outputs() > 1 ? " in each output" : "",
                 " takes up the whole tolerance", allowance.relative() ? " at " + Name(i) : "",
                 "; choose a larger tolerance");
}

std::array<double, kMaxOutputs> BlackBox::LimitsAt(Index i) const {
  std::array<Interval, kMaxOutputs> values;
  std::array<double, kMaxOutputs> limits;
  std::ranges::transform(samples_.value(i), values.begin(), Interval::Point);
  budget_->allowance().Limits(values, limits);
  return limits;
}

std::string BlackBox::DescribeLoad(double load) const {
  const Tolerance& tolerance = problem_.tolerance;
  load *= 1.005;  // So that three digits round up.
  return tolerance.absolute.size() == 1 && tolerance.relative == 0
             ? absl::StrFormat("%.3g", load * tolerance.absolute[0])
             : absl::StrFormat("%.3g times the tolerance", load);
}

std::string BlackBox::Name(Index i, int digits) const {
  return "(" + FormatPoint(problem_.variables, samples_.point(i), digits) + ")";
}

std::string BlackBox::Digest() const {
  Sha256 hash;
  for (const auto part : {samples_.point(0, samples_.size()), samples_.value(0, samples_.size())}) {
    hash.Add({reinterpret_cast<const char*>(part.data()), part.size_bytes()});
  }
  return hash.Finish();
}

absl::Status BlackBox::CheckGridSize(const Lattice& lattice) const {
  return CheckSize(CellCount(lattice.cells) * Factorial(inputs()), inputs(), std::max(outputs(), 1),
                   options_.limits);
}

std::vector<double> BlackBox::Slacks() const {
  std::vector<double> slacks(outputs());
  for (int k = 0; k < outputs(); ++k) {
    double largest = 0;
    for (size_t i = 0; i < samples_.answered(); ++i) {
      largest = std::max(largest, std::abs(value(i, k)));
    }
    slacks[k] = function().noise + 0x1p-46 * largest;
  }
  return slacks;
}

absl::StatusOr<Grid> Grid::Sample(BlackBox& f, const Lattice& lattice) {
  const int n = f.inputs();
  const absl::Status size = f.CheckGridSize(lattice);
  if (!size.ok()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the grid of samples needs more simplices than allowed: ", size.message()));
  }
  Grid grid;
  grid.strides_ = {1};
  for (const uint32_t cells : lattice.cells) {
    grid.counts_.push_back(cells + 1);
    grid.strides_.push_back(grid.strides_.back() * (cells + 1));
  }
  std::vector<uint32_t> place(n);
  Coordinates t;
  do {
    std::ranges::copy(place, t.begin());
    grid.indices_.push_back(f.Want(lattice, t));
    if (grid.size() % (1 << 16) == 0) SN_RETURN_IF_ERROR(f.Fetch());
  } while (NextIndex(grid.counts_, place));
  SN_RETURN_IF_ERROR(f.Fetch());
  return grid;
}

Grid::Place Grid::place(size_t v) const {
  Place place = {};
  for (size_t a = 0; a < counts_.size(); ++a) place[a] = v / strides_[a] % counts_[a];
  return place;
}

}  // namespace sampled
}  // namespace simplexnet
