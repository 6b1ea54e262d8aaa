#include "server/samples/sample_builder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/build/sampled/sampled.h"
#include "core/methods/refinement.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "server/clock.h"
#include "server/samples/recheck.h"

namespace simplexnet {
namespace {

// A method has its own set of the samples that it uses, and about as much again in what it derives
// from them.
constexpr int kCopiesOfASample = 2;

// One build's right to compute, and the time for which it has had it.
class Turn {
 public:
  explicit Turn(Pool& turns) : turns_(turns) {}

  absl::Status Take() {
    SN_ASSIGN_OR_RETURN(place_, turns_.Enter());
    since_ = SteadySeconds();
    return absl::OkStatus();
  }
  void Yield() {
    spent_ = seconds();
    place_.reset();
  }
  double seconds() const { return spent_ + (place_ ? SteadySeconds() - since_ : 0); }

 private:
  Pool& turns_;
  Pool::Place place_;
  double spent_ = 0, since_ = 0;
};

}  // namespace

absl::StatusOr<Network> SampleBuilder::Build(const Problem& problem, const std::string& fingerprint,
                                             const InterviewLimits& limits, Respondent& caller) {
  SampleExchange exchange(problem, limits, caller);
  // A caller may have put a secret in its fingerprint.
  const std::string digest = fingerprint.empty() ? "" : Sha256().Add(fingerprint).Finish();
  SN_ASSIGN_OR_RETURN(const Rechecked rechecked, Recheck(problem, digest, store_, exchange));
  SampleStore::Series& series = *rechecked.series;

  Turn turn(turns_);
  Progress progress = {"sampling"};
  BuildOptions options = {.limits = options_.limits};
  options.on_progress = [&](const Progress& now) { progress = now; };
  options.interrupt = [&, &interrupt = this_work::interrupt()] {
    if (turn.seconds() <= options_.max_build_seconds) return Poll(interrupt);
    return absl::ResourceExhaustedError(absl::StrCat(
        "the build took longer than --max-build-seconds (", options_.max_build_seconds, ")"));
  };

  int64_t used = 0;
  Oracle oracle;
  oracle.most_points = std::min<int64_t>(
      options_.max_samples,
      series.samples().size() + std::min(exchange.calls_left(), options_.max_samples));
  oracle.evaluate = [&](std::span<const double> points) -> absl::StatusOr<std::vector<double>> {
    used += points.size() / problem.variables.size();
    if (used > std::min<int64_t>(options_.max_samples, Oracle().most_points)) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the build needs more samples than --max-samples allows (", options_.max_samples, ")"));
    }
    // A build keeps its memory while it waits for its caller.
    const int n = static_cast<int>(problem.variables.size());
    const size_t count = points.size() / n;
    const double mesh_bytes =
        progress.simplices * BytesPerSimplex(n, std::max<int>(series.samples().outputs(), 1));
    SN_RETURN_IF_ERROR(
        series.Hold(count, kCopiesOfASample * used * series.sample_bytes() + mesh_bytes));
    turn.Yield();
    SN_ASSIGN_OR_RETURN(std::vector<double> values, exchange.Evaluate(series, points, progress));
    SN_RETURN_IF_ERROR(turn.Take());
    return values;
  };
  Problem with_drift = problem;
  with_drift.sampled->noise = rechecked.noise;
  return BuildFromSamples(with_drift, oracle, options);
}

}  // namespace simplexnet
