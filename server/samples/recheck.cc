#include "server/samples/recheck.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/domain/bounds.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "server/samples/spread.h"

namespace simplexnet {
namespace {

using Coverage = Receipt::Coverage;

// The share of the tolerance by which values may drift. Estimates keep 2% to spare.
constexpr double kDriftShare = 1e-3;
// A sum in another order moves the last bits.
constexpr double kRounding = 0x1p-48;
// Each version that is tried costs calls and a read of its samples.
constexpr size_t kMostVersions = 8;
// Once one version is rejected, a check that the cap cuts short would start over on every call.
constexpr const char* kUnaffordable = "the cap leaves no room to check an earlier version";

// How far a function's values are from a series', output by output, and how far they may be.
class Gaps {
 public:
  Gaps(const Problem& problem, const SampleSet& stored)
      : problem_(problem), stored_(stored), seen_(stored.outputs()) {
    const Tolerance& tolerance = problem.tolerance;
    for (size_t k = 0; k < stored.outputs(); ++k) {
      double least = HUGE_VAL, most = 0;
      for (size_t i = 0; i < stored.size(); ++i) {
        least = std::min(least, std::abs(stored.value(i)[k]));
        most = std::max(most, std::abs(stored.value(i)[k]));
      }
      // Two values may each be off by the noise.
      explained_.push_back(2 * problem.sampled->noise + kRounding * most);
      const double absolute = tolerance.absolute[std::min(k, tolerance.absolute.size() - 1)];
      drift_.push_back(kDriftShare * (absolute + tolerance.relative * least));
    }
    // A proof counts drift as noise, which is one number for all outputs.
    if (problem.sampled->declared()) std::ranges::fill(drift_, std::ranges::min(drift_));
  }

  const std::vector<double>& seen() const { return seen_; }

  // These two return a gap that is too wide, in words, or nothing.
  std::string Add(const Receipt& receipt) {
    for (size_t k = 0; k < seen_.size(); ++k) {
      if (Admit(k, receipt.gaps[k])) continue;
      return absl::StrCat("its values have drifted by ", FormatNumber(receipt.gaps[k]));
    }
    return "";
  }
  std::string Add(const SampleSet& answers, size_t first) {
    if (answers.size() > 0 && answers.outputs() != stored_.outputs()) {
      return absl::StrCat("it had ", stored_.outputs(), " outputs and now has ", answers.outputs());
    }
    for (size_t i = first; i < answers.size(); ++i) {
      const auto found = stored_.Find(answers.point(i));
      for (size_t k = 0; found && k < seen_.size(); ++k) {
        const double before = stored_.value(*found)[k], now = answers.value(i)[k];
        if (Admit(k, std::abs(now - before))) continue;
        return absl::StrCat("at (", FormatPoint(problem_.variables, answers.point(i)), ") it gave ",
                            FormatNumber(before), " and now gives ", FormatNumber(now));
      }
    }
    return "";
  }

  // Drift counts as a power of two, so that a slightly wider gap leaves the network's id as it is.
  double Noise() const {
    double noise = problem_.sampled->noise;
    for (size_t k = 0; k < seen_.size() && problem_.sampled->declared(); ++k) {
      if (seen_[k] > explained_[k]) noise = std::max(noise, std::ldexp(4, std::ilogb(seen_[k])));
    }
    return noise;
  }

 private:
  bool Admit(size_t k, double gap) {
    seen_[k] = std::max(seen_[k], gap);
    return gap <= std::max(explained_[k], drift_[k]);
  }

  const Problem& problem_;
  const SampleSet& stored_;
  std::vector<double> seen_, explained_, drift_;
};

// What earlier calls with this fingerprint have established about a series as it is now.
Receipt Established(const SampleStore::Series& series, const std::string& fingerprint) {
  Receipt best = {.fingerprint = fingerprint, .stored = series.samples().size()};
  for (const Receipt& own : series.receipts()) {
    if (fingerprint.empty() || own.fingerprint != fingerprint) continue;
    // Samples that came later, from a function that was checked only in part, may be another's.
    const bool mixed = std::ranges::any_of(series.receipts(), [&](const Receipt& other) {
      return other.adds_samples && other.coverage != Coverage::kAll && other.stored >= own.stored;
    });
    best.coverage =
        std::max(best.coverage, mixed ? std::min(own.coverage, Coverage::kSpread) : own.coverage);
    if (own.stored == best.stored) best.checked = std::max(best.checked, own.checked);
  }
  return best;
}

class Rechecker {
 public:
  Rechecker(const Problem& problem, const std::string& fingerprint, SampleExchange& exchange)
      : problem_(problem),
        fingerprint_(fingerprint),
        exchange_(exchange),
        answers_(static_cast<int>(problem.variables.size())) {}

  absl::StatusOr<Rechecked> Run(SampleStore& store) {
    SN_ASSIGN_OR_RETURN(std::vector<SampleStore::Version> versions,
                        store.Versions(problem_, fingerprint_));
    const uint32_t generation = versions.empty() ? 1 : versions[0].head.generation + 1;
    std::ranges::stable_partition(versions, &SampleStore::Version::has_fingerprint);
    ambiguous_ = versions.size() > 1 && versions[1].has_fingerprint;
    versions.resize(std::min(versions.size(), kMostVersions));
    for (const SampleStore::Version& version : versions) {
      SN_ASSIGN_OR_RETURN(auto series, store.Open(version));
      if (series->samples().size() == 0) continue;
      Gaps gaps(problem_, series->samples());
      SN_ASSIGN_OR_RETURN(const std::string change, Compare(*series, gaps));
      if (change.empty()) return Rechecked{std::move(series), gaps.Noise()};
      if (!notice_.empty()) continue;
      notice_ = absl::StrCat("the function \"", problem_.sampled->name, "\" has changed: ", change,
                             ". Its ", series->samples().size(),
                             " stored samples are set aside, and the build starts afresh. If that "
                             "is only noise, declare it");
    }

    auto series = store.Create(problem_, generation);
    series->RecordBeforeAppend({.fingerprint = fingerprint_, .coverage = Coverage::kAll});
    if (!notice_.empty()) SN_RETURN_IF_ERROR(exchange_.Tell(notice_));
    SN_RETURN_IF_ERROR(
        series->Append(answers_.point(0, answers_.size()), answers_.value(0, answers_.size())));
    return Rechecked{std::move(series), problem_.sampled->noise};
  }

 private:
  // Says why the series cannot be used, or nothing.
  absl::StatusOr<std::string> Compare(SampleStore::Series& series, Gaps& gaps) {
    for (const Receipt& old : series.receipts()) {
      if (!old.adds_samples && (fingerprint_.empty() || old.fingerprint != fingerprint_)) continue;
      if (std::string change = gaps.Add(old); !change.empty()) return change;
    }
    const std::vector<double> recorded_gaps = gaps.seen();
    if (std::string change = gaps.Add(answers_, 0); !change.empty()) return change;

    const Receipt before = Established(series, fingerprint_);
    Receipt receipt = before;
    absl::StatusOr<std::string> change = Check(series.samples(), gaps, receipt);
    if (change.ok() && !change->empty()) return change;
    receipt.gaps = gaps.seen();
    const bool news = receipt.coverage > before.coverage || receipt.checked > before.checked ||
                      receipt.gaps != recorded_gaps;
    // Without this receipt the next call only checks again, so a full store need not stop this one.
    if (news && !fingerprint_.empty()) series.Record(receipt).IgnoreError();
    if (receipt.coverage != Coverage::kAll ||
        receipt.gaps != std::vector(receipt.gaps.size(), 0.0)) {
      series.RecordBeforeAppend(receipt);
    }
    return change;
  }

  // Asks for as many stored samples as `receipt` leaves in doubt, and brings it up to date.
  absl::StatusOr<std::string> Check(const SampleSet& stored, Gaps& gaps, Receipt& receipt) {
    const std::vector<SampleSet::Index> all = SpreadOrder(stored, BoxAround(problem_.domain));
    const std::span<const SampleSet::Index> order = all;
    // A proof from a declaration rests on every sample.
    const Coverage wanted = problem_.sampled->declared() ? Coverage::kAll : Coverage::kSpread;
    const bool known = receipt.coverage >= wanted;
    // Half of a small cap is left for new points, so that the same request gets further.
    const size_t half = exchange_.calls_left() - exchange_.calls_left() / 2;
    const size_t few = std::min({known && ambiguous_ ? SpreadCount(stored) : kFewRechecks,
                                 stored.size(), std::max<size_t>(half, 1)});
    size_t done = 0;
    SN_ASSIGN_OR_RETURN(std::string change, Ask(stored, order.first(few), gaps, done));
    if (known || !change.empty()) return change;

    const size_t count = wanted == Coverage::kAll ? stored.size() : SpreadCount(stored);
    done = std::clamp<size_t>(receipt.checked, few, std::max(count, few));
    if (count > done && std::cmp_greater_equal(count - done, exchange_.calls_left())) {
      if (!notice_.empty()) return kUnaffordable;
      if (fingerprint_.empty()) {
        return absl::ResourceExhaustedError(absl::StrCat(
            "a function without a fingerprint is checked on ", count, " stored samples before any ",
            "is reused; send a fingerprint, or raise max_calls above that"));
      }
    }
    absl::StatusOr<std::string> rest = Ask(stored, order.first(count), gaps, done);
    receipt.checked = done;
    if (done >= count) receipt.coverage = count == stored.size() ? Coverage::kAll : wanted;
    return rest;
  }

  // Asks for `indices` from `done` on, which it moves past those that agree.
  absl::StatusOr<std::string> Ask(const SampleSet& stored,
                                  std::span<const SampleSet::Index> indices, Gaps& gaps,
                                  size_t& done) {
    const size_t n = stored.inputs();
    const auto keep = [&](std::span<const double> points, std::span<const double> values) {
      for (size_t i = 0, count = points.size() / n; i < count; ++i) {
        const size_t m = values.size() / count;
        answers_.Add(points.subspan(i * n, n), values.subspan(i * m, m));
      }
      return absl::OkStatus();
    };
    while (done < indices.size()) {
      const size_t most = std::max<size_t>(exchange_.batch_size(), 1), first = answers_.size();
      std::vector<double> points;
      size_t end = done;
      for (; end < indices.size() && points.size() < most * n; ++end) {
        const std::span<const double> point = stored.point(indices[end]);
        if (!answers_.Find(point)) points.insert(points.end(), point.begin(), point.end());
      }
      if (!points.empty()) {
        if (exchange_.calls_left() == 0) {
          if (!notice_.empty()) return kUnaffordable;
          return exchange_.CapReached(stored.size());
        }
        SN_RETURN_IF_ERROR(exchange_.AskBatch(points, answers_.outputs(), {"rechecking"}, keep));
      }
      if (std::string change = gaps.Add(answers_, first); !change.empty()) return change;
      done = end;
    }
    return "";
  }

  const Problem& problem_;
  const std::string& fingerprint_;
  SampleExchange& exchange_;
  SampleSet answers_;       // All that this call has been told.
  std::string notice_;      // About the first version that was rejected.
  bool ambiguous_ = false;  // Several versions have this fingerprint, so it has missed a change.
};

}  // namespace

absl::StatusOr<Rechecked> Recheck(const Problem& problem, const std::string& fingerprint,
                                  SampleStore& store, SampleExchange& exchange) {
  return Rechecker(problem, fingerprint, exchange).Run(store);
}

}  // namespace simplexnet
