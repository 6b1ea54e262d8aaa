#include "core/methods/integer/search.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "core/methods/integer/entries.h"
#include "core/methods/integer/planner.h"
#include "core/network/integer_layout.h"
#include "core/status_macros.h"

namespace simplexnet::integer {
namespace {

constexpr double kFirstLoad = 0.9, kLoadStep = 1.25;
constexpr int kMostAttempts = 40, kBisections = 3, kMostRaises = 8;
// The checks of one set of axes, and what each failure adds to the margin.
constexpr int kChecksPerPlan = 6;
constexpr double kMarginStep = 0.004, kMostMargin = 0.3;
constexpr size_t kProbesPerFailure = 4;
// A plan for a load of 1 is seldom this much smaller than the rough count.
constexpr double kRoughness = 1.5;
// A block is not thinned to a load of more than this many times the plan's.
constexpr double kHopelessLoad = 3;

int64_t BytesOf(const IntegerUnit& unit) { return TableBytes({.units = {unit}}); }

bool HaveSameBlocks(const Axes& a, const Axes& b) {
  return std::ranges::equal(a, b, {}, &IntegerAxis::blocks, &IntegerAxis::blocks);
}

absl::Status TooLarge(double entries) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "an integer table would need %s entries, and the limit is %d; choose a larger tolerance",
      entries > kMaxTableEntries ? absl::StrFormat("about %.2g", entries) : "more",
      kMaxTableEntries));
}

// Puts one block with a cell less in the place of `count` blocks.
struct Thinning {
  double load = 0;
  int axis = 0;
  int64_t start = 0, count = 1, bits = 0, cells = 0;

  auto operator<=>(const Thinning&) const = default;

  Axes Apply(Axes axes) const {
    const auto blocks = std::exchange(axes[axis].blocks, {});
    for (size_t i = 0; i < blocks.size(); i += blocks[i].start == start ? count : 1) {
      if (blocks[i].start == start) {
        axes[axis].Append(bits, cells);
      } else {
        axes[axis].Append(blocks[i].bits, blocks[i].cells);
      }
    }
    return axes;
  }
};

class Search {
 public:
  Search(const Goal& goal, Planner planner, double work, Check check, const BuildOptions& options)
      : goal_(goal),
        planner_(std::move(planner)),
        most_work_(work),
        check_(check),
        options_(options),
        extra_points_(goal.probes) {}

  absl::StatusOr<Found> Run() && {
    SN_RETURN_IF_ERROR(Descend());
    if (!found_.unit || !could_be_coarser_) return std::move(found_);
    // Narrower entries need more cells, and may still take fewer bytes.
    coarse_ = true;
    margin_ = 0;
    const absl::Status status = Descend();
    if (!absl::IsResourceExhausted(status)) SN_RETURN_IF_ERROR(status);
    return std::move(found_);
  }

 private:
  bool has_work_left() const { return work_ + planner_.work() < last_work_; }

  // Lowers the load until a plan fits and passes its check.
  absl::Status Descend() {
    Axes failed;
    load_ = kFirstLoad;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt, load_ /= kLoadStep) {
      SN_ASSIGN_OR_RETURN(const std::optional<Axes> axes, planner_.Plan(load_));
      if (!axes) return TooLarge(0);
      if (found_.unit && IntegerUnit{*axes}.vertex_count() >= 2 * found_.unit->vertex_count())
        break;
      if (HaveSameBlocks(*axes, failed)) continue;
      SN_ASSIGN_OR_RETURN(const bool fits, Push(*axes));
      if (fits) {
        last_work_ = work_ + planner_.work() + most_work_;
        SN_RETURN_IF_ERROR(RaiseLoad());
        SN_RETURN_IF_ERROR(Thin());
        SN_ASSIGN_OR_RETURN(const bool done, CheckCandidates());
        if (done) break;
      }
      failed = *axes;
      for (size_t i = 0; i < std::min(kProbesPerFailure, missed_.size()); ++i) {
        planner_.AddProbe(
            missed_[i * missed_.size() / std::min(kProbesPerFailure, missed_.size())]);
      }
    }
    return absl::OkStatus();
  }

  // Fits the axes, and keeps the unit as the next candidate if that works.
  absl::StatusOr<bool> Push(const Axes& axes) {
    const int64_t simplices = IntegerUnit{axes}.simplex_count();
    if (simplices > options_.limits.max_simplices) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the integer tables would have ", simplices, " simplices, and the limit is ",
          options_.limits.max_simplices, " (--max-simplices); choose a larger tolerance"));
    }
    options_.Report({"fitting", 0.3, simplices});
    SN_ASSIGN_OR_RETURN(EntryFit fit,
                        FitEntries(axes, {goal_, extra_points_, margin_, coarse_}, options_));
    work_ += fit.work;
    could_be_coarser_ = fit.could_be_coarser;
    if (fit.missed.empty()) {
      candidates_.push_back(std::move(fit.unit));
      return true;
    }
    missed_ = std::move(fit.missed);
    found_.trouble = missed_[0];
    return false;
  }

  bool IsSmaller(const Axes& axes) const {
    return PlannedBytes(axes, goal_.outputs) < PlannedBytes(candidates_.back().axes, goal_.outputs);
  }

  // Steps up to a load that fails, and then bisects.
  absl::Status RaiseLoad() {
    double low = load_, high = 0;
    for (int raises = 0, cuts = 0; raises < kMostRaises && cuts < kBisections && has_work_left();
         ++(high == 0 ? raises : cuts)) {
      const double load = high == 0 ? low * kLoadStep : std::sqrt(low * high);
      SN_ASSIGN_OR_RETURN(const std::optional<Axes> axes, planner_.Plan(load));
      bool fits = true;
      if (axes && IsSmaller(*axes)) {
        SN_ASSIGN_OR_RETURN(fits, Push(*axes));
      }
      (fits ? low : high) = load;
    }
    raised_load_ = low;
    return absl::OkStatus();
  }

  std::set<Thinning> Thinnings(const Axes& axes) {
    std::set<Thinning> all;
    for (int a = 0; a < goal_.dimension(); ++a) {
      const auto add = [&](int64_t start, int64_t count, int64_t bits, int64_t cells) {
        if (cells == 0 || bits > axes[a].precision()) return;
        all.insert({planner_.LoadOf(a, start, bits, cells), a, start, count, bits, cells});
      };
      const auto& blocks = axes[a].blocks;
      for (size_t i = 0; i < blocks.size(); ++i) {
        const IntegerAxis::Block& block = blocks[i];
        add(block.start, 1, block.bits, block.cells - 1);
        if (i + 1 < blocks.size() && blocks[i + 1].bits == block.bits) {
          add(block.start, 2, block.bits + 1, block.cells + blocks[i + 1].cells - 1);
        }
      }
    }
    return all;
  }

  // The planner sees each axis alone and at its worst, so single cells can often still go.
  absl::Status Thin() {
    std::set<Thinning> tried;
    for (bool thinned = true; thinned && has_work_left();) {
      thinned = false;
      for (const Thinning& thinning : Thinnings(candidates_.back().axes)) {
        if (thinning.load > kHopelessLoad * std::max(1.0, raised_load_) || !has_work_left()) break;
        if (!tried.insert(thinning).second) continue;
        const Axes axes = thinning.Apply(candidates_.back().axes);
        if (!IsSmaller(axes)) continue;
        SN_ASSIGN_OR_RETURN(thinned, Push(axes));
        if (thinned) break;
      }
    }
    return absl::OkStatus();
  }

  // From the smallest back. Points that fail join the samples.
  absl::StatusOr<bool> CheckCandidates() {
    bool fresh = true;  // The last candidate was fitted to all the samples.
    for (int checks = 0; !candidates_.empty() && checks < kChecksPerPlan;) {
      const IntegerUnit unit = std::move(candidates_.back());
      candidates_.pop_back();
      if (!fresh) {
        SN_ASSIGN_OR_RETURN(fresh, Push(unit.axes));
        continue;
      }
      if (found_.unit && BytesOf(unit) >= BytesOf(*found_.unit)) return true;
      options_.Report({"proving", 0.7, unit.simplex_count()});
      SN_ASSIGN_OR_RETURN(missed_, check_(unit));
      if (missed_.empty()) {
        found_.unit = unit;
        candidates_.clear();
        return true;
      }
      found_.trouble = missed_[0];
      extra_points_.insert(extra_points_.end(), missed_.begin(), missed_.end());
      margin_ = std::min(kMostMargin, 1.5 * margin_ + kMarginStep);
      candidates_.push_back(unit);
      fresh = false;
      ++checks;
    }
    candidates_.clear();
    return false;
  }

  const Goal& goal_;
  Planner planner_;
  double most_work_;
  Check check_;
  const BuildOptions& options_;

  std::vector<Point> extra_points_, missed_;
  double margin_ = 0, load_ = 0, raised_load_ = 0, work_ = 0, last_work_ = 0;
  bool coarse_ = false, could_be_coarser_ = false;
  std::vector<IntegerUnit> candidates_;  // Each is smaller than the one before.
  Found found_;
};

}  // namespace

absl::StatusOr<Found> SearchUnit(const Goal& goal, double work, Check check,
                                 const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(Planner planner, Planner::Make(goal));
  double entries = 1;
  for (const double cells : planner.rough_cells()) entries *= cells + 1;
  if (entries > kRoughness * kMaxTableEntries) return TooLarge(entries);
  return Search(goal, std::move(planner), work, check, options).Run();
}

}  // namespace simplexnet::integer
