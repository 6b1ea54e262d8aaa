#include "core/build/within_budget.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "absl/strings/str_format.h"
#include "core/build/claims.h"
#include "core/build/header_layout.h"
#include "core/build/tolerance_search.h"
#include "core/enclosure/sampler.h"
#include "core/methods/draws.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr double kPrecision = 0.02;  // How near the search comes to the least tolerance.
constexpr double kNearLoad = 3;      // From this near the budget, builds take over from estimates.
// From this many simplices on, the compact method's count follows the tolerance so closely that a
// nearly full budget needs no miss to confirm it. Those builds are the slowest.
constexpr int64_t kSmoothCount = 500;
// Up to here, the default method builds as fast as it estimates.
constexpr double kQuickCount = 4000;
// Up to here its count jumps about as the root grid changes, so a scan goes on below the search's
// result: in such steps, until so many miss in a row or one is that far over the budget.
constexpr int64_t kErraticCount = 500;
constexpr int kScannedMisses = 5;
constexpr double kScanStep = 0.96, kScannedLoad = 1.4;

constexpr int kSamples = 256;  // For the size of the function's values.
constexpr double kFirstShare =
    1.0 / 4;  // Of half their spread: a tolerance that is quick to build.
constexpr double kRoundingShare = 0x1p-44;  // Of their magnitude: an error that counts as none.
constexpr double kFlatFactor = 16;  // At this many times their magnitude, any network will do.

// A tolerance is not built if its estimate is both this many times the budget and this large. That
// ends the search on a function that few simplices fit exactly, and that the survey finds hard.
constexpr double kHopelessLoad = 64, kSlowCount = 50'000;

class BudgetSearch {
 public:
  BudgetSearch(const Problem& problem, BuildOptions options)
      : problem_(problem), options_(std::move(options)), most_(options_.limits.max_simplices) {
    Limits& limits = options_.limits;
    // The formula has passed these, and its canonical text may be longer.
    limits.max_formula_bytes = limits.max_formula_nesting = std::numeric_limits<int64_t>::max();
    // A trial may overshoot a budget that is at the limit.
    limits.max_simplices = std::max(most_, std::min(most_, problem.size) * 2);
  }

  absl::Status Prepare() {
    if (problem_.size > most_) return PastLimit(problem_.size);
    SN_ASSIGN_OR_RETURN(const Claim claim, ClaimOf(At(1), options_));
    const Task& task = claim.task();
    outputs_ = task.formula.outputs();
    const auto [spread, magnitude] = SampleValues(task);
    const double inputs = problem_.method == Method::kLayered ? 1 : task.formula.inputs();
    settings_ = {.start = kFirstShare * (spread > 0 ? spread : 1),
                 .floor = std::max(kRoundingShare * magnitude, 1e-300),
                 .ceiling = kFlatFactor * std::max(magnitude, 1.0),
                 .exponent = inputs / 2,
                 .precision = kPrecision};
    return absl::OkStatus();
  }

  absl::StatusOr<SizeEstimate> Estimate() {
    absl::StatusOr<SizeEstimate> best;
    ToleranceSearch search(settings_);
    while (const std::optional<double> tolerance = search.Next()) {
      absl::StatusOr<SizeEstimate> estimate = EstimateAt(*tolerance);
      SN_RETURN_IF_ERROR(options_.Interrupted());
      const double load = estimate.ok() ? Load(*estimate) : HUGE_VAL;
      search.Note(load, *tolerance);
      if (load <= 1) {
        best = std::move(estimate);
      } else if (!best.ok()) {
        best = estimate.ok() ? TooSmall(estimate->simplices) : estimate.status();
      }
    }
    return best;
  }

  absl::StatusOr<Network> Build() {
    options_.Report({"planning"});
    const bool adaptive = problem_.method == Method::kAdaptive;
    const bool quick = adaptive && Load(kQuickCount, kQuickCount * sizeof(double)) > 1;
    if (!quick) settings_.start = FirstGuess();
    for (ToleranceSearch search(settings_); search.Next() && !IsFull();) {
      SN_ASSIGN_OR_RETURN(const Trial trial, Try(search.Next().value_or(0)));
      search.Note(trial.load, trial.error);
    }
    SN_RETURN_IF_ERROR(best_.status());
    if (adaptive && best_->simplex_count() <= kErraticCount) SN_RETURN_IF_ERROR(ScanBelow());
    SN_RETURN_IF_ERROR(options_.Interrupted());
    if (best_->simplex_count() > most_) return PastLimit(best_->simplex_count());
    best_->problem.size = problem_.size;
    best_->problem.bytes = problem_.bytes;
    return std::move(best_);
  }

 private:
  struct Trial {
    double load = HUGE_VAL, error = HUGE_VAL;
  };

  // Keeps the best network, or until there is one the reason.
  absl::StatusOr<Trial> Try(double tolerance) {
    if (best_.ok() && IsHopeless(tolerance)) return Trial();
    absl::StatusOr<Network> network = BuildAt(tolerance);
    // Any other failure may be a limit's, and no limit may change the result.
    if (!absl::IsInvalidArgument(network.status())) SN_RETURN_IF_ERROR(network.status());
    const Trial trial = network.ok() ? Trial{Load(*network), ErrorOf(*network)} : Trial();
    if (trial.load > 1) {
      if (!best_.ok()) best_ = network.ok() ? TooSmall(*network) : network.status();
    } else if (!best_.ok() || trial.error <= ErrorOf(*best_)) {
      best_ = std::move(network);
    }
    return trial;
  }

  absl::Status ScanBelow() {
    double tolerance = ErrorOf(*best_);
    for (int misses = 0; misses < kScannedMisses && tolerance > settings_.floor;) {
      tolerance *= kScanStep;
      SN_ASSIGN_OR_RETURN(const Trial trial, Try(tolerance));
      if (trial.load > kScannedLoad) break;
      misses = trial.load > 1 ? misses + 1 : 0;
      tolerance = std::min(tolerance, ErrorOf(*best_));
    }
    return absl::OkStatus();
  }

  struct Values {
    double spread = 0, magnitude = 0;
  };
  static Values SampleValues(const Task& task) {
    const Box box = BoundsOf(task.domain);
    const int n = box.dimension(), m = task.formula.outputs();
    std::vector<double> points(size_t{kSamples} * n), values(size_t{kSamples} * m);
    Draws draws;
    for (size_t i = 0; i < points.size(); ++i)
      points[i] = std::lerp(box.lower[i % n], box.upper[i % n], draws.Next());
    Sampler(task.formula).Sample(points, values);
    Values found;
    for (int j = 0; j < m; ++j) {
      std::vector<double> own;
      for (size_t at = j; at < values.size(); at += m) {
        if (std::isfinite(values[at])) own.push_back(values[at]);
      }
      if (own.empty()) continue;
      const auto [least, greatest] = std::ranges::minmax(own);
      found = {std::max(found.spread, greatest / 2 - least / 2),
               std::max({found.magnitude, greatest, -least})};
    }
    return found;
  }

  static double ErrorOf(const Network& network) { return network.certificate.error_bounds[0]; }

  Problem At(double tolerance) const {
    Problem trial = problem_;
    trial.size = trial.bytes = 0;
    trial.tolerance.absolute = {tolerance};
    return trial;
  }

  absl::StatusOr<SizeEstimate> EstimateAt(double tolerance) const {
    return simplexnet::Estimate(At(tolerance), options_.limits, options_.interrupt);
  }

  absl::StatusOr<Network> BuildAt(double tolerance) {
    constexpr double kShare = 0.3;  // Of the progress that is left, for each trial.
    BuildOptions options = options_;
    options.on_progress = [&](const Progress& step) {
      options_.Report({step.stage, done_ + kShare * (1 - done_) * step.fraction, step.simplices});
    };
    absl::StatusOr<Network> network = simplexnet::Build(At(tolerance), options);
    done_ += kShare * (1 - done_);
    return network;
  }

  // At most 1 if whole numbers fit. The half lets the search see where the count steps up.
  double Load(double simplices, double bytes) const {
    const auto share = [](double count, double most) {
      return most > 0 ? count / (most + 0.5) : 0;
    };
    // A layered network may have no units.
    return std::max(share(std::max(simplices, 1.0), problem_.size),
                    share(std::max(bytes, 1.0), problem_.bytes));
  }
  double Load(const Network& network) const {
    return Load(network.simplex_count(), problem_.bytes > 0 ? exports::HeaderBytes(network) : 0);
  }
  double Load(const SizeEstimate& size) const {
    return Load(size.simplices,
                exports::TypicalHeaderBytes(problem_, outputs_, size.simplices, size.vertices));
  }

  // A tolerance whose estimate is near the budget. If there is none, the builds give the reason.
  double FirstGuess() const {
    double guess = settings_.start;
    for (ToleranceSearch search(settings_); search.Next() && options_.Interrupted().ok();) {
      const double tolerance = search.Next().value_or(guess);
      const absl::StatusOr<SizeEstimate> size = EstimateAt(tolerance);
      const double load = size.ok() ? Load(*size) : HUGE_VAL;
      search.Note(load, tolerance);
      if (1 / kNearLoad < load && load < kNearLoad) return search.Next().value_or(tolerance);
      if (load <= 1) guess = tolerance;
    }
    return guess;
  }

  bool IsHopeless(double tolerance) const {
    double expected = Load(*best_);
    for (int i = 0; i < 2 * settings_.exponent; ++i)
      expected *= std::sqrt(ErrorOf(*best_) / tolerance);
    // The compact method's work follows its estimate, and not its result.
    if (problem_.method == Method::kCompact ? tolerance > settings_.start / 2
                                            : expected < kNearLoad)
      return false;
    const absl::StatusOr<SizeEstimate> size = EstimateAt(tolerance);
    return size.ok() && size->simplices > kSlowCount && Load(*size) > kHopelessLoad;
  }

  bool IsFull() const {
    return problem_.method == Method::kCompact && best_.ok() &&
           best_->simplex_count() >= kSmoothCount &&
           Load(*best_) >= 1 - kPrecision * settings_.exponent;
  }

  static absl::Status TooSmall(double simplices, const std::string& more = "") {
    return Invalid(
        absl::StrFormat("the budget is too small: at any tolerance this method takes %.0f %s%s",
                        simplices, simplices == 1 ? "simplex" : "simplices", more));
  }
  static absl::Status TooSmall(const Network& network) {
    return TooSmall(network.simplex_count(),
                    absl::StrFormat(" and %d bytes of tables", exports::HeaderBytes(network)));
  }

  absl::Status PastLimit(int64_t simplices) const {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the budget allows %d simplices, and the limit is %d (--max-simplices)", simplices, most_));
  }

  const Problem& problem_;
  BuildOptions options_;
  int64_t most_;
  int outputs_ = 0;
  ToleranceSearch::Settings settings_ = {};
  double done_ = 0;
  absl::StatusOr<Network> best_;
};

}  // namespace

absl::StatusOr<Network> BuildWithinBudget(const Problem& problem, const BuildOptions& options) {
  BudgetSearch search(problem, options);
  SN_RETURN_IF_ERROR(search.Prepare());
  return search.Build();
}

absl::StatusOr<SizeEstimate> EstimateWithinBudget(const Problem& problem,
                                                  const BuildOptions& options) {
  BudgetSearch search(problem, options);
  SN_RETURN_IF_ERROR(search.Prepare());
  SN_ASSIGN_OR_RETURN(SizeEstimate estimate, search.Estimate());
  estimate.exact = false;
  return estimate;
}

}  // namespace simplexnet
