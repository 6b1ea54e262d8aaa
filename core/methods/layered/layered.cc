#include "core/methods/layered/layered.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/methods/layered/design.h"
#include "core/methods/layered/shares.h"
#include "core/methods/obstacles.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace layered {
namespace {

// The rest of the tolerance is room for the proof, whose enclosures are not the fit's.
constexpr double kAim = 0.98;
// A proof that fails shrinks the shares by what it found, but to no less than this.
constexpr double kLeastFactor = 0.4;
constexpr int kMostAttempts = 6;
// A small network is traced finely, since each simplex may be a neuron or a binary variable.
constexpr double kFinestAccuracy = 1.0 / 128, kCoarsestAccuracy = 1.0 / 4,
                 kAccuracyPerSimplex = 8e-4;
// An estimate fits no more than this.
constexpr double kQuickToFit = 10'000;

std::string Limit(const Limits& limits) {
  const double most = MostLayeredSimplices(limits);
  return absl::StrFormat(
      "the limit is %.0f simplices (%s)", most,
      most == static_cast<double>(limits.max_simplices) ? "--max-simplices" : "--max-build-memory");
}

absl::Status RefuseSize(const Design& design, double total) {
  const std::vector<double> counts = design.ExpectedSimplices();
  const size_t worst = std::ranges::max_element(counts) - counts.begin();
  return absl::ResourceExhaustedError(
      absl::StrFormat("it needs about %.2g, and the part %s alone %.2g", total,
                      design.layout.wiring.feeds[worst].meaning, counts[worst]));
}

absl::StatusOr<GraphProof::Outcome> Prove(const Task& task, const Layout& layout, const Fit& fit,
                                          Finish* finish, const BuildOptions& options) {
  Split split = layout.split;
  std::vector<PiecewiseLinear> maps;
  for (size_t i = 0; i < fit.units.size(); ++i) {
    Split::Step step = layout.steps[i];
    // A second proof of the same mesh may come out a little wider.
    if (step.parts.size() > 1) step.numbers = {fit.tolerances[i] * (1 + (1 - kAim) / 2)};
    SN_RETURN_IF_ERROR(split.Take(step).status());
    maps.push_back(fit.units[i].map);
  }
  Wiring wiring = layout.wiring;
  wiring.split = split.text();
  if (finish != nullptr) return finish->Prove(split, std::move(wiring), std::move(maps));
  return GraphProof::Prove(task, std::move(wiring), std::move(maps), options);
}

absl::StatusOr<ProvenGraph> Build(const Task& task, Finish* finish, const BuildOptions& options) {
  options.Report({"planning"});
  const double most = MostLayeredSimplices(options.limits);
  SN_ASSIGN_OR_RETURN(Design design, ChooseDesign(task, options));
  SN_RETURN_IF_ERROR(Refine(design, most, options));
  const double expected = design.ExpectedTotal();
  if (expected > std::max(1.1 * most, kQuickToFit)) return RefuseSize(design, expected);

  const double accuracy =
      std::clamp(kAccuracyPerSimplex * expected, kFinestAccuracy, kCoarsestAccuracy);
  const double aim = kAim / (1 + design.layout.split.goals()[0].yardstick.relative);
  std::vector<double> shares =
      Scaled(design.shares, aim * (finish != nullptr ? 1 - finish->reserve() : 1));
  std::vector<double> fixed(shares.size());  // The shares that could not be smaller.
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    options.Report({"fitting", 0.2, std::llround(expected)});
    SN_ASSIGN_OR_RETURN(design.fit, FitUnits(design.layout, shares,
                                             {accuracy, most, &design.fit, finish}, options));
    const int64_t simplices = design.fit.simplex_count();
    if (static_cast<double>(simplices) > most)
      return RefuseSize(design, static_cast<double>(simplices));
    options.Report({"proving", 0.7, simplices});
    SN_ASSIGN_OR_RETURN(GraphProof::Outcome outcome,
                        Prove(task, design.layout, design.fit, finish, options));
    if (outcome.proven) return *std::move(outcome.proven);
    if (!(outcome.rounding_load < kAim)) {
      return Invalid("the tolerance is below what float64 can hold through the layered network",
                     task.tolerance.relative > 0 ? "; add an absolute part, or raise it" : "");
    }
    for (size_t i = 0; i < shares.size(); ++i) {
      if (design.fit.shares[i] > shares[i]) fixed[i] = design.fit.shares[i];
    }
    const double taken =
        outcome.rounding_load + LoadOf(design.fit, fixed, design.layout.split.euclidean());
    const double factor =
        std::max(kLeastFactor, std::min(kAim, (kAim - taken) / std::abs(outcome.load - taken)));
    for (size_t i = 0; i < shares.size(); ++i) shares[i] = std::max(fixed[i], factor * shares[i]);
  }
  return Invalid("the layered network's bound could not be proven; try a larger tolerance");
}

// A pole or a jump shows as some unit's fault. With few inputs, its place can be named.
absl::Status RootCause(const Task& task, const absl::Status& symptom, const BuildOptions& options) {
  SN_RETURN_IF_ERROR(options.Interrupted());
  if (absl::IsResourceExhausted(symptom)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the layered network is too large: ", symptom.message(), "; ",
                     Limit(options.limits), "; choose a larger tolerance"));
  }
  if (task.formula.inputs() <= kMaxDimension) {
    SN_RETURN_IF_ERROR(Obstacles(task, options).SearchDomain());
  }
  return symptom;
}

}  // namespace
}  // namespace layered

absl::StatusOr<ProvenGraph> BuildLayered(const Task& task, const BuildOptions& options,
                                         layered::Finish* finish) {
  absl::StatusOr<ProvenGraph> result = layered::Build(task, finish, options);
  return result.ok() ? std::move(result) : layered::RootCause(task, result.status(), options);
}

absl::StatusOr<LayeredSize> EstimateLayered(const Task& task, const BuildOptions& options) {
  // The limits decide `within_limits`, and not whether there is an answer.
  const BuildOptions quiet = {.interrupt = options.interrupt};
  absl::StatusOr<layered::Design> design = layered::ChooseDesign(task, quiet);
  const absl::Status status =
      design.ok() ? layered::Refine(*design, layered::kQuickToFit, quiet) : design.status();
  if (!status.ok()) return layered::RootCause(task, status, quiet);
  LayeredSize size = {.simplices = design->ExpectedTotal()};
  size.within_limits = size.simplices <= layered::MostLayeredSimplices(options.limits);
  for (const double simplices : design->ExpectedSimplices()) {
    size.units.push_back(
        {design->layout.wiring.feeds[size.units.size()].box.dimension(), simplices});
  }
  return size;
}

}  // namespace simplexnet
