#include "core/methods/sampled/black_box.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/domain/space.h"
#include "core/enclosure/restriction.h"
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
  constexpr double kLargestValue = 1e300;  // Sums and differences of such values stay finite.
  for (const double y : value) {
    if (std::abs(y) < kLargestValue) continue;
    return Invalid(
        "the function gave ", std::isnan(y) ? "NaN" : FormatNumber(y), " at (",
        FormatPoint(problem.variables, point),
        "); values must be finite and below 1e300 on the whole domain, its boundary included");
  }
  return absl::OkStatus();
}

namespace sampled {

namespace {

// Of a tolerance, for the rounding of a ball's map. It is the share that a formula's claim leaves.
constexpr double kMapShare = 0x1p-8;
// A point this near the cut's boundary, as a share of the box, takes the value there.
constexpr double kOnBoundary = 0x1p-36;
// An estimated error of this share of the function itself says only that it is not yet resolved.
constexpr double kUnresolved = 0.5;
// The values that a caller computes are taken to round by this share of the largest.
constexpr double kCallerRounding = 0x1p-46;
// So many points of a grid are asked for at once, so that a cap stops a huge one early.
constexpr size_t kPointsPerFetch = 1 << 16;

}  // namespace

Tolerance Scaled(Tolerance tolerance, double factor) {
  for (double& absolute : tolerance.absolute) absolute *= factor;
  tolerance.relative *= factor;
  return tolerance;
}

Coordinates SharesOf(const Lattice& lattice, std::span<const double> t) {
  Coordinates shares = {};
  for (int a = 0; a < lattice.box.dimension(); ++a)
    shares[a] = lattice.graded(a) ? lattice.ToReal(a, t[a]) : t[a] / lattice.cells[a];
  return shares;
}

BlackBox::BlackBox(const Problem& problem, Scope scope, const Oracle& oracle,
                   const BuildOptions& options)
    : problem_(problem),
      scope_(std::move(scope)),
      oracle_(oracle),
      options_(options),
      tolerance_(Scaled(problem.tolerance, scope_.ball ? 1 - kMapShare : 1)),
      samples_(static_cast<int>(problem.variables.size())) {
  if (scope_.cut) membership_.emplace(*scope_.cut);
}

void BlackBox::set_tolerance(Tolerance tolerance) {
  tolerance_ = std::move(tolerance);
  budget_.emplace(tolerance_, outputs(), problem_.interpolate, Budget::kFirstReserve);
}

Coordinates BlackBox::PointAt(const Coordinates& shares) const {
  Coordinates point = {};
  for (int a = 0; a < inputs(); ++a) {
    const double lower = box().lower[a], upper = box().upper[a];
    point[a] = shares[a] == 1 ? upper : std::min(upper, lower + (upper - lower) * shares[a]);
  }
  return point;
}

bool BlackBox::WantedAt(const Coordinates& shares) const {
  return samples_.Find({PointAt(shares).data(), samples_.inputs()}).has_value();
}

void BlackBox::Reach(double load) {
  const bool known = std::isfinite(load) && load * tolerance_.relative < kUnresolved;
  const double share = std::max(tolerance_.absolute[0], tolerance_.relative) /
                       std::max(problem_.tolerance.absolute[0], problem_.tolerance.relative);
  reached_ = known ? std::optional(load * share) : std::nullopt;
}

// Finds the new points that need a stand-in, and wants the two inside that give it.
std::vector<BlackBox::StandIn> BlackBox::WantSupports() {
  std::vector<StandIn> stand_ins;
  if (!membership_) return stand_ins;
  const size_t n = samples_.inputs(), end = samples_.size();
  std::vector<double> point(n), boundary(n), mirror(n);
  for (Index i = samples_.answered(); i < end; ++i) {
    std::ranges::copy(samples_.point(i), point.begin());
    if (membership_->IsWellInside(point)) continue;
    membership_->MoveInside(boundary = point);
    for (size_t a = 0; a < n; ++a) mirror[a] = 2 * boundary[a] - point[a];
    membership_->MoveInside(mirror);
    const Index edge = Want(boundary);
    stand_ins.push_back(
        {i, edge, membership_->Distance(point, boundary) < kOnBoundary ? edge : Want(mirror)});
  }
  stands_in_.resize(samples_.size());
  for (const StandIn& stand_in : stand_ins) stands_in_[stand_in.sample] = true;
  return stand_ins;
}

absl::StatusOr<std::vector<double>> BlackBox::Ask(std::span<const double> points) {
  absl::StatusOr<std::vector<double>> values = oracle_.evaluate(points);
  FloatEnvironment::Reset();
  if (absl::IsResourceExhausted(values.status())) {
    return absl::ResourceExhaustedError(absl::StrCat(
        values.status().message(),
        !reached_
            ? ". That is too few samples to tell the error"
            : absl::StrCat(". The error reached so far is ",
                           function().declared() ? "declared to be at most " : "estimated at ",
                           DescribeLoad(*reached_))));
  }
  if (!values.ok()) return values;
  const size_t n = samples_.inputs(), count = points.size() / n;
  const size_t m = calls_ > 0 ? outputs() : values->size() / count;
  if (m < 1 || m > kMaxOutputs || values->size() != count * m) {
    return Invalid("the function gave ", values->size(), " numbers for ", count,
                   " points; it must ", "give the same count, from 1 to ", kMaxOutputs,
                   ", for every point");
  }
  for (size_t i = 0; i < count; ++i) {
    SN_RETURN_IF_ERROR(
        CheckSample(problem_, points.subspan(i * n, n), std::span(*values).subspan(i * m, m)));
  }
  SN_RETURN_IF_ERROR(CheckToleranceCount(problem_.tolerance, m, "function"));
  calls_ += count;
  return values;
}

// The values of all new samples, from the answers for those that are no stand-ins.
std::vector<double> BlackBox::WithStandIns(std::span<const double> answers, size_t m,
                                           std::span<const StandIn> stand_ins) const {
  const size_t first = samples_.answered();
  std::vector<double> values((samples_.size() - first) * m);
  for (size_t i = first, next = 0; i < samples_.size(); ++i) {
    if (!IsStandIn(i)) std::copy_n(&answers[m * next++], m, &values[(i - first) * m]);
  }
  for (const auto& [sample, boundary, mirror] : stand_ins) {
    for (size_t k = 0; k < m; ++k) {
      const auto at = [&](Index i) {
        return i < first ? samples_.value(i)[k] : values[(i - first) * m + k];
      };
      const double edge = at(boundary), reflected = edge + (edge - at(mirror));
      const bool too_low = only_relative() && reflected / edge < kLeastStandInShare;
      values[(sample - first) * m + k] = too_low ? kLeastStandInShare * edge : reflected;
    }
  }
  return values;
}

absl::Status BlackBox::Fetch() {
  SN_RETURN_IF_ERROR(options_.Interrupted());
  const size_t first = samples_.answered(), n = samples_.inputs();
  if (first == samples_.size()) return absl::OkStatus();
  const std::vector<StandIn> stand_ins = WantSupports();
  std::vector<double> points, answers;
  for (size_t i = first; i < samples_.size(); ++i) {
    if (IsStandIn(i)) continue;
    std::ranges::copy(samples_.point(i), std::back_inserter(points));
    scope_.ToReal(std::span(points).last(n));
  }
  if (!points.empty()) {
    SN_ASSIGN_OR_RETURN(answers, Ask(points));
  }
  const size_t m = first > 0 ? outputs() : answers.size() * n / points.size();
  samples_.Answer(WithStandIns(answers, m, stand_ins), m);
  if (first == 0) set_tolerance(tolerance_);
  // Only a relative tolerance differs from sample to sample.
  const size_t end = tolerance_.relative > 0 ? samples_.size() : 1;
  for (size_t i = first; i < end; ++i) {
    if (end == 1 || !IsStandIn(i)) SN_RETURN_IF_ERROR(CheckRoom(i));
  }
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
  constexpr double kRoundUp = 1.005;  // So that three digits do not understate it.
  load *= kRoundUp;
  return tolerance.absolute.size() == 1 && tolerance.relative == 0
             ? absl::StrFormat("%.3g", load * tolerance.absolute[0])
             : absl::StrFormat("%.3g times the tolerance", load);
}

std::string BlackBox::Name(std::span<const double> point, int digits) const {
  std::vector<double> real(point.begin(), point.end());
  scope_.ToReal(real);
  return "(" + FormatPoint(problem_.variables, real, digits) + ")";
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
    slacks[k] = function().noise + kCallerRounding * largest;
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
    grid.indices_.push_back(f.WantAt(SharesOf(lattice, t)));
    if (grid.size() % kPointsPerFetch == 0) SN_RETURN_IF_ERROR(f.Fetch());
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
