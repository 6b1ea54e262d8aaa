#include "core/methods/adaptive/attempt.h"

#include <algorithm>
#include <array>

#include "core/methods/adaptive/simplex_check.h"
#include "core/methods/obstacles.h"
#include "core/methods/refinement.h"
#include "core/methods/vertex_shifts.h"
#include "core/parallel.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Reading = SimplexCheck::Reading;

// A thread takes simplices in runs of about this many nodes times inputs, a fraction of a
// millisecond, and short enough for a batch to be shared evenly.
constexpr size_t kWorkPerRun = 8192, kLongestRun = 128;
// The bound by the Hessian pays if it decides this share of the simplices. If it did not in the
// last batch, it is tried on one in kTrialShare.
constexpr double kDecidedShare = 0.6;
constexpr size_t kTrialShare = 16;
// Per corner of a cube: more simplices than a formula that is defined leaves in doubt.
constexpr int64_t kMostUndefined = 50'000;
// Doubts are chased once so many simplices are judged, and each time that has grown by
// kChaseGrowth. A chase gets kChasePerInput enclosures, which reach one point, and one in
// kChaseShare of the work.
constexpr int64_t kFirstChase = 2048, kChaseGrowth = 4, kChasePerInput = 200, kChaseShare = 32;

class Attempt {
 public:
  Attempt(const Task& task, const Plan& plan, const Budget& budget, const BuildOptions& options)
      : task_(task),
        plan_(plan),
        budget_(budget),
        options_(options),
        n_(task.formula.inputs()),
        m_(task.formula.outputs()),
        grain_(std::clamp<size_t>(kWorkPerRun / n_ / task.formula.tape().nodes.size(), 1,
                                  kLongestRun)),
        refinement_(plan.retiling ? Refinement(*plan.retiling, m_, plan.simplices, options)
                                  : Refinement(task.domain, plan.cells, m_, plan.simplices, options,
                                               plan.knots)),
        proof_(task, refinement_, std::min(plan.simplices, MostSimplices(n_, m_, options.limits)),
               plan.unit),
        workers_(ThreadCount()) {}

  absl::StatusOr<StarProof::Outcome> Run() && {
    return RefineAndShift(
        proof_, refinement_, budget_, [&](auto batch, auto split) { return Judge(batch, split); },
        [&](SimplexId s) { return CheckSplittable(0, s); }, options_,
        [&](SimplexId s) { return AskToTighten(s); });
  }

 private:
  struct alignas(128) Worker {
    SimplexCheck check;
    Obstacles obstacles;
  };

  // Made by the thread that uses it, so that threads' scratch space shares no cache line.
  Worker& worker(int thread) {
    if (!workers_[thread]) {
      workers_[thread] = std::make_unique<Worker>(
          SimplexCheck(task_.formula, proof_, budget_, refinement_, plan_, options_),
          Obstacles(task_, options_));
    }
    return *workers_[thread];
  }

  std::vector<Interval> Places(SimplexId s) const {
    std::vector<Interval> places((n_ + 1) * n_);
    refinement_.EncloseSimplex(s, places);
    return places;
  }

  absl::Status CheckSplittable(int thread, SimplexId s) {
    return refinement_.Splittable(s) ? absl::OkStatus()
                                     : worker(thread).obstacles.Explain(Places(s));
  }

  // False if the range on s is as narrow as it will get.
  bool AskToTighten(SimplexId s) {
    if (tight_[s] || !plan_.thorough) return false;
    tighten_at_[s] = refinement_.bisection().generation(s) + 1;
    return true;
  }

  absl::Status EvaluateNewVertices() {
    const size_t first = proof_.vertex_count();
    proof_.Grow();
    return ParallelFor(proof_.vertex_count() - first, grain_, options_, [&](int thread, size_t i) {
      std::array<Interval, kMaxDimension + kMaxOutputs> storage;
      const std::span<Interval> place(storage.data(), n_), values(storage.data() + n_, m_);
      auto& [check, obstacles] = worker(thread);
      const Verdict verdict = check.cells().EnterVertex(first + i, place, values);
      SN_RETURN_IF_ERROR(obstacles.CheckValues(verdict, place, values));
      return obstacles.CheckPrecision(place, values);
    });
  }

  absl::Status Judge(std::span<const SimplexId> batch, std::span<uint8_t> split) {
    SN_RETURN_IF_ERROR(EvaluateNewVertices());
    readings_.resize(batch.size());
    tight_.resize(refinement_.mesh().simplex_count());
    tighten_at_.resize(tight_.size());
    const size_t tried = hessian_pays_ ? batch.size() : 1 + batch.size() / kTrialShare;
    SN_RETURN_IF_ERROR(ParallelFor(batch.size(), grain_, options_, [&](int thread, size_t i) {
      const SimplexId s = batch[i];
      const bool tighten = tighten_at_[s] == refinement_.bisection().generation(s) + 1;
      readings_[i] = worker(thread).check.Measure(s, i < tried, tighten);
      tight_[s] = readings_[i].tight;
      split[i] = readings_[i].bisections;
      return split[i] == 0 ? absl::OkStatus() : CheckSplittable(thread, s);
    }));
    SN_RETURN_IF_ERROR(options_.Interrupted());  // An interrupted check fails its simplex.
    hessian_pays_ =
        std::ranges::count(readings_, true, &Reading::by_hessian) > kDecidedShare * tried;
    return ChaseDoubts(batch);
  }

  // Along a jump or a line of poles the mesh would double until it hit a limit. So a share of the
  // work goes into following the doubts down, the worst first.
  absl::Status ChaseDoubts(std::span<const SimplexId> batch) {
    judged_ += batch.size();
    const auto worst = std::ranges::max_element(readings_, {}, &Reading::doubt);
    if (worst->doubt == Doubt::kNone) return absl::OkStatus();
    Obstacles& obstacles = worker(0).obstacles;

    // An argument that only touches its edge along a line is never proven, and never refuted.
    undefined_ +=
        std::ranges::count_if(readings_, [](Reading r) { return r.doubt > Doubt::kJump; });
    if (worst->doubt > Doubt::kJump && undefined_ > (kMostUndefined << n_)) {
      return obstacles.Explain(Places(batch[worst - readings_.begin()]));
    }
    if (judged_ < next_chase_) return absl::OkStatus();
    next_chase_ = kChaseGrowth * judged_;
    int64_t budget = kChasePerInput * n_ + judged_ / kChaseShare;
    for (size_t i = 0; i < batch.size() && budget > 0; ++i) {
      if (readings_[i].doubt != worst->doubt) continue;
      SN_RETURN_IF_ERROR(obstacles.Search(Places(batch[i]), budget));
    }
    return absl::OkStatus();
  }

  const Task& task_;
  const Plan& plan_;
  const Budget& budget_;
  const BuildOptions& options_;
  int n_, m_;
  size_t grain_;
  Refinement refinement_;
  StarProof proof_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Reading> readings_;
  std::vector<uint8_t> tight_;
  std::vector<uint16_t> tighten_at_;  // One more than a simplex's generation when it was asked.
  bool hessian_pays_ = true;
  int64_t judged_ = 0, next_chase_ = kFirstChase, undefined_ = 0;
};

}  // namespace

absl::StatusOr<StarProof::Outcome> AttemptBuild(const Task& task, const Plan& plan,
                                                const Budget& budget, const BuildOptions& options) {
  return Attempt(task, plan, budget, options).Run();
}

}  // namespace simplexnet
