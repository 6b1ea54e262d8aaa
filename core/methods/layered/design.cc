#include "core/methods/layered/design.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/domain/chart.h"
#include "core/enclosure/sampler.h"
#include "core/methods/layered/describe.h"
#include "core/methods/layered/shares.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::layered {
namespace {

// The first fit is to this share of the outputs' ranges: some ten simplices for each unit.
constexpr double kFirstTolerance = 0.004;
// From one fit's tolerance to the next: for 1 input, 8 times the simplices.
constexpr double kLongestStep = 64;
constexpr double kRoughAccuracy = 0.6;
// A unit takes about as long to evaluate as its table does to load this many simplices more.
constexpr double kSimplicesPerUnit = 2;
// Other choices for single products are tried if there are this many simplices to gain from, for as
// long as the trials have fewer in all than the network will.
constexpr double kWorthSearching = 2000, kSimplicesPerTrialUnit = 30;
constexpr int kMostTrials = 40;
// The simplices that a first fit may have: at first, and as a multiple of the best one's.
constexpr double kFirstBudget = 10'000, kRivalry = 3;
// Good shares are taken to need no fewer simplices than equal ones do, over this.
constexpr double kGainOfShares = 4;
// A piece takes its gates, its vertices in several copies, and its buckets.
constexpr double kBytesPerSimplex = 800;
constexpr size_t kSamples = 256;

absl::Status RefuseUnbounded(const Task& task, const Expressions& all, int node) {
  for (bool deeper = true; deeper;) {
    const std::span<const int> arguments = ArgumentsOf(all[node]);
    const auto cause = std::ranges::find_if(arguments, [&](int a) { return !all.IsBounded(a); });
    deeper = cause != arguments.end();
    if (deeper) node = *cause;
  }
  return Invalid("the part ", Describe(all, node, task.formula.variables()),
                 " is not proven to be defined and finite on the whole domain");
}

// How many times the tolerance the first fit has.
absl::StatusOr<double> FirstLooseness(const Task& task, const Split& split) {
  const size_t n = task.formula.inputs(), m = task.formula.outputs();
  const std::vector<double> points = SamplePoints(std::get<Box>(task.domain), kSamples);
  std::vector<double> values(kSamples * m);
  Sampler(task.formula).Sample(points, values);
  double looseness = 1;
  for (size_t k = 0; k < m; ++k) {
    Interval range = Interval::Point(values[k]);
    for (size_t i = 0; i < kSamples; ++i) {
      if (std::isnan(values[i * m + k])) {
        return Invalid("the formula is undefined at ",
                       FormatPoint(task.formula.variables(), {&points[i * n], n}, 6));
      }
      range = Hull(range, Interval::Point(values[i * m + k]));
    }
    const Split::Goal& goal = split.goals()[k];
    if (!split.expressions().IsBounded(goal.node)) {
      return RefuseUnbounded(task, split.expressions(), goal.node);
    }
    const double ratio = kFirstTolerance * range.width() / goal.yardstick.At(range).hi;
    if (std::isfinite(ratio)) looseness = std::max(looseness, ratio);
  }
  return looseness;
}

// Fits the design at its shares, and improves them.
absl::Status Refit(Design& design, double looseness, double most_simplices,
                   const BuildOptions& options) {
  const Layout& layout = design.layout;
  const FitOptions how = {kRoughAccuracy, most_simplices,
                          design.fit.units.empty() ? nullptr : &design.fit};
  SN_ASSIGN_OR_RETURN(Fit fit, FitUnits(layout, Scaled(design.shares, looseness), how, options));
  std::vector<double> burdens(fit.units.size(), 1), wider = fit.shares;
  double steep_demand = 0;
  const std::vector<double> demands = Demands(fit, fit.shares);
  for (size_t i = 0; i < wider.size(); ++i) {
    const auto& terms = layout.wiring.feeds[i].arguments[0].terms;
    const bool follows_units =
        !terms.empty() && terms.back().value >= layout.wiring.domain.dimension();
    if (!fit.units[i].steep || !follows_units) continue;
    wider[i] *= 4;
    steep_demand += demands[i];
  }
  // Four times the share halves whatever demand hangs on it.
  if (steep_demand > 0) {
    SN_ASSIGN_OR_RETURN(const Fit other, FitUnits(layout, wider, how, options));
    const double burden = std::max(1.0, 2 * (fit.demand() - other.demand()) / steep_demand);
    for (size_t i = 0; i < wider.size(); ++i) burdens[i] = wider[i] > fit.shares[i] ? burden : 1;
  }
  design.shares = BestShares(fit, burdens, layout.split.euclidean());
  design.fit = std::move(fit);
  design.looseness = looseness;
  return absl::OkStatus();
}

class Chooser {
 public:
  Chooser(const Task& task, const Split& split, double looseness, const BuildOptions& options)
      : task_(task), split_(split), looseness_(looseness), options_(options) {}

  absl::StatusOr<Design> Run() {
    // One way may cost thousands of times what another does, so all get a small budget first.
    const double most = MostLayeredSimplices(options_.limits);
    const double first = std::min(kFirstBudget, most);
    // A larger fit than this would pass the limit at the task's own tolerance.
    const double last = std::clamp(kGainOfShares * most / std::sqrt(looseness_), first, most);
    for (const double budget : {first, last}) {
      budget_ = budget;
      tried_.clear();
      failure_ = absl::OkStatus();
      for (const int fewest_for_logs : {2, 3, kMaxInputs + 1}) {
        Try({fewest_for_logs});
        if (best_ && best_->layout.choices == 0) break;
      }
      if (best_ || !absl::IsResourceExhausted(failure_) || budget == last) break;
    }
    SN_RETURN_IF_ERROR(options_.Interrupted());
    if (!best_) return failure_;
    for (int choice = 0; choice < std::min(best_->layout.choices, kMostTrials); ++choice) {
      const double expected = best_->ExpectedTotal();
      if (expected < kWorthSearching || spent_ > expected) break;
      Strategy other = strategy_;
      other.exceptions.insert(choice);
      Try(other);
    }
    SN_RETURN_IF_ERROR(options_.Interrupted());
    return *std::move(best_);
  }

 private:
  static double Cost(const Design& design) {
    return design.ExpectedTotal() + kSimplicesPerUnit * static_cast<double>(design.shares.size());
  }

  void Try(const Strategy& strategy) {
    const absl::Status status = [&]() -> absl::Status {
      SN_ASSIGN_OR_RETURN(Layout layout, LayOut(task_, split_, strategy, options_.interrupt));
      if (!tried_.insert(layout.split.text()).second) return absl::OkStatus();
      const auto count = static_cast<double>(layout.steps.size());
      Design design = {std::move(layout)};
      design.shares.assign(design.layout.steps.size(), 1 / count);
      SN_RETURN_IF_ERROR(Refit(design, looseness_,
                               best_ ? kRivalry * (best_->fit.demand() + count) : budget_,
                               options_));
      spent_ += design.fit.demand() + kSimplicesPerTrialUnit * count;
      if (!best_ || Cost(design) < Cost(*best_)) {
        best_ = std::move(design);
        strategy_ = strategy;
      }
      return absl::OkStatus();
    }();
    failure_.Update(status);
  }

  const Task& task_;
  const Split& split_;
  double looseness_, budget_ = 0, spent_ = 0;
  const BuildOptions& options_;
  std::set<std::string> tried_;
  std::optional<Design> best_;
  Strategy strategy_;     // The best's.
  absl::Status failure_;  // The first.
};

}  // namespace

std::vector<double> Design::ExpectedSimplices() const {
  std::vector<double> counts = Demands(fit, shares);
  for (double& count : counts) count = std::ceil(count);
  return counts;
}

double Design::ExpectedTotal() const {
  const std::vector<double> counts = ExpectedSimplices();
  return std::accumulate(counts.begin(), counts.end(), 0.0);
}

double MostLayeredSimplices(const Limits& limits) {
  return std::min(static_cast<double>(limits.max_simplices),
                  std::floor(static_cast<double>(limits.max_build_memory) / kBytesPerSimplex));
}

absl::StatusOr<Design> ChooseDesign(const Task& task, const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const Split split, Split::Make(task, options.interrupt));
  SN_ASSIGN_OR_RETURN(const double looseness, FirstLooseness(task, split));
  absl::StatusOr<Design> design = Chooser(task, split, looseness, options).Run();
  const auto may_vanish = [](const Split::Goal& goal) { return goal.yardstick.At({0, 0}).hi == 0; };
  if (absl::IsInvalidArgument(design.status()) && std::ranges::any_of(split.goals(), may_vanish)) {
    return Invalid("the formula may reach 0, where a relative tolerance allows no error; add an ",
                   "absolute part");
  }
  return design;
}

absl::Status Refine(Design& design, double most_simplices, const BuildOptions& options) {
  const auto is_steep = [](const UnitFit& unit) { return unit.steep; };
  for (bool first = true;; first = false) {
    // The first fit had equal shares, which tells too little if a slope depends on them.
    const bool again = first && std::ranges::any_of(design.fit.units, is_steep);
    if (!again && design.looseness <= kLongestStep) return absl::OkStatus();
    const double next = std::max(std::sqrt(design.looseness), design.looseness / kLongestStep);
    const std::vector<double> demands = Demands(design.fit, Scaled(design.shares, next));
    if (std::accumulate(demands.begin(), demands.end(), 0.0) > most_simplices ||
        design.ExpectedTotal() > MostLayeredSimplices(options.limits)) {
      return absl::OkStatus();
    }
    SN_RETURN_IF_ERROR(Refit(design, next, MostLayeredSimplices(options.limits), options));
  }
}

}  // namespace simplexnet::layered
