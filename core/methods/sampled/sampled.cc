#include "core/methods/sampled/sampled.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/domain/space.h"
#include "core/methods/refinement.h"
#include "core/methods/sampled/coarsen.h"
#include "core/methods/sampled/declared.h"
#include "core/methods/sampled/estimator.h"
#include "core/methods/sampled/midpoints.h"
#include "core/proof/sample_proof.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace sampled {
namespace {

// A check on 256 points finds, 12 times in 13, a fault on a hundredth of the domain. In a large
// mesh it adds a tenth to the calls. A declaration needs only a check against a plain mistake.
constexpr size_t kLeastFresh = 256, kVerticesPerFresh = 10, kFreshIfDeclared = 32;
// Each failed check raises all estimates by this factor, which over all tries makes ten.
constexpr double kMoreCaution = 1.1;
constexpr int kMostTries = 24;
// The least root grid, which sets the narrowest feature that is sure to be seen.
constexpr double kLeastCells = 256, kLeastCellsOnLine = 64;
// A root grid that has missed something is doubled if it is this small, or if that much of the
// fresh points failed.
constexpr double kCheapCells = 4096, kManyFailures = 1. / 16;
// The guess at a mesh is rough, so it is refused only if it passes a limit by this factor.
constexpr double kHopeless = 4;
// By inputs, the share of the tolerance that goes to the compact method's guide. A smaller one
// gives fewer simplices, but the guide's own grow as its power -n/2.
constexpr double kGuideShares[kMaxCompactInputs] = {1. / 32, 1. / 8, 1. / 4};
// The guide's tolerance is at least this multiple of the noise, and at most this share.
constexpr double kGuidePerNoise = 2, kLargestGuideShare = 0.5;
// A coarsened mesh that fails its check is made again, with this factor more left to the guide.
constexpr double kMoreRoom = 1.5;
constexpr double kProgressOfChecks = 0.95;  // Where refinement leaves the progress bar.

// Samples points that have not shaped the mesh: half of them over the domain, and half in simplices
// drawn alike, which favours the places where the mesh is fine.
absl::Status SampleFresh(BlackBox& f, const Complex& mesh, size_t count, int attempt) {
  const int n = f.inputs();
  const Box& box = f.box();
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 over_box(2 * attempt), in_mesh(2 * attempt + 1);
  const auto uniform = [](std::mt19937_64& random) { return ((random() >> 12) + 0.5) * 0x1p-52; };
  const auto want = [&](Coordinates point) {
    for (int a = 0; a < n; ++a) point[a] = std::clamp(point[a], box.lower[a], box.upper[a]);
    if (f.membership() != nullptr) f.membership()->MoveInside(std::span(point).first(n));
    f.Want(std::span(point).first(n));
  };
  const auto in_simplex = [&](const Complex& complex, std::mt19937_64& random, Coordinates& point) {
    double total = 0;
    for (const VertexId v : complex.simplex(random() % complex.simplex_count())) {
      const double weight = uniform(random);
      total += weight;
      for (int a = 0; a < n; ++a) point[a] += weight / total * (complex.vertex(v)[a] - point[a]);
    }
  };
  const auto* const given = std::get_if<Complex>(&f.scope().chart.mesh);
  for (size_t i = 0; i < count; i += 2) {
    Coordinates point = {};
    if (given != nullptr) in_simplex(*given, over_box, point);
    for (int a = 0; a < n && given == nullptr; ++a) {
      point[a] = box.lower[a] + uniform(over_box) * (box.upper[a] - box.lower[a]);
    }
    want(point);
    in_simplex(mesh, in_mesh, point);
    want(point);
  }
  if (attempt >= 0)
    f.options().Report({"checking", kProgressOfChecks, static_cast<int64_t>(mesh.simplex_count())});
  return f.Fetch();
}

// How a network fares on samples. Errors count only as far as noise and rounding cannot explain.
struct Audit {
  std::vector<Index> failures;
  std::vector<double> errors;  // The largest in each group of outputs.
  double largest = -1;         // In the Euclidean norm.
  Index worst = 0;
};

Audit Compare(const BlackBox& f, const Evaluator& network) {
  const Allowance& allowance = f.budget().allowance();
  const int m = f.outputs();
  const std::vector<double> slacks = f.Slacks();
  std::vector<double> served(f.samples().size() * m);
  network.Evaluate(f.samples().point(0, f.samples().size()), served, {}, Outside::kClamp);

  Audit audit = {.errors = std::vector<double>(allowance.groups())};
  std::vector<Interval> errors(m);
  for (Index i = 0; i < f.samples().size(); ++i) {
    if (f.IsStandIn(i)) continue;
    double norm = 0;
    for (int k = 0; k < m; ++k) {
      const double seen = f.value(i, k) - served[size_t{i} * m + k];
      errors[k] = Interval::Point(seen - std::clamp(seen, -slacks[k], slacks[k]));
      norm = std::hypot(norm, errors[k].lo);
    }
    if (norm > audit.largest) audit.largest = norm, audit.worst = i;
    for (int g = 0; g < allowance.groups(); ++g) {
      audit.errors[g] = std::max(audit.errors[g], allowance.Norm(errors, g));
    }
    if (!allowance.Admits(errors, f.LimitsAt(i))) audit.failures.push_back(i);
  }
  return audit;
}

SampledNetwork Assemble(const BlackBox& f, const ProvenMap& map, const Audit& audit,
                        std::string assumption, std::span<const double> at_least = {}) {
  CertifiedGraph network =
      SampleProof::Certify(f.function(), f.scope().chart, map, std::move(assumption), at_least);
  const std::span<const double> worst = f.samples().point(audit.worst);
  network.certificate.largest_error = audit.largest;
  network.certificate.largest_error_point.assign(worst.begin(), worst.end());
  f.scope().ToReal(network.certificate.largest_error_point);
  return {std::move(network), f.Digest()};
}

absl::StatusOr<SampledNetwork> BuildDeclared(BlackBox& f) {
  SN_ASSIGN_OR_RETURN(const ProvenMap result, ApproximateDeclared(f));
  SN_RETURN_IF_ERROR(SampleFresh(f, result.map().mesh, kFreshIfDeclared, 0));
  const Audit audit = Compare(f, result.evaluator());
  const std::string declared = Declaration(f.function());
  if (!audit.failures.empty() ||
      !std::ranges::equal(audit.errors, result.error_bounds(), std::less_equal())) {
    return Invalid("the samples contradict the declaration that ", declared, ": the value at ",
                   f.Name(audit.failures.empty() ? audit.worst : audit.failures[0]),
                   " is further from those at the vertices around it than that allows");
  }
  return Assemble(f, result, audit,
                  absl::StrCat("As declared for each output of the function, ", declared, "."));
}

absl::StatusOr<Root> ChooseAffordableRoot(BlackBox& f, JumpSearch& jump_search,
                                          double least_cells) {
  SN_ASSIGN_OR_RETURN(Root root, ChooseRoot(f, jump_search, least_cells));
  const absl::Status size =
      CheckSize(root.least_simplices / kHopeless, f.inputs(), f.outputs(), f.options().limits);
  if (size.ok()) return root;
  return absl::ResourceExhaustedError(absl::StrFormat(
      "this tolerance needs about %.1g simplices, and %s; choose a larger tolerance",
      root.simplices, size.message()));
}

// Builds maps from estimates, and checks them on samples.
class Estimation {
 public:
  explicit Estimation(BlackBox& f)
      : f_(f), jump_search_(f), cells_(f.inputs() == 1 ? kLeastCellsOnLine : kLeastCells) {}

  absl::StatusOr<SampledNetwork> Build() && {
    SN_ASSIGN_OR_RETURN(ProvenMap result, Refine());
    if (f_.problem().method == Method::kCompact) {
      SN_ASSIGN_OR_RETURN(result, Compact(result));
    }
    // An estimate that a sample has beaten says no more than the tolerance does.
    std::vector<double> bounds = result.error_bounds();
    for (size_t g = 0; g < audit_.errors.size(); ++g) {
      if (audit_.errors[g] <= bounds[g]) continue;
      bounds[g] = std::max(audit_.errors[g], f_.tolerance().absolute[g]);
    }
    return Assemble(f_, result, audit_,
                    absl::StrFormat("The function has no feature that its %d samples missed. The "
                                    "estimate held on %d fresh ones; it is no proof.",
                                    f_.calls(), fresh_),
                    bounds);
  }

 private:
  // Whether the map holds on the samples that are already paid for, and then on fresh ones.
  absl::StatusOr<bool> Check(const ProvenMap& map) {
    const int draw = checks_++;
    audit_ = Compare(f_, map.evaluator());
    fresh_ = 0;
    if (!audit_.failures.empty()) return false;
    const Complex& mesh = map.map().mesh;
    const size_t known = f_.calls();
    SN_RETURN_IF_ERROR(SampleFresh(
        f_, mesh, std::max(kLeastFresh, mesh.vertex_count() / kVerticesPerFresh), draw));
    fresh_ = f_.calls() - known;
    audit_ = Compare(f_, map.evaluator());
    return audit_.failures.empty();
  }

  absl::StatusOr<ProvenMap> Attempt(std::optional<Root>& root) {
    if (std::holds_alternative<Complex>(f_.scope().chart.mesh)) {
      return ApproximateByMidpoints(f_, jump_search_, cells_, corrections_);
    }
    if (!root) {
      SN_ASSIGN_OR_RETURN(root, ChooseAffordableRoot(f_, jump_search_, cells_));
    }
    return ApproximateEstimated(f_, jump_search_, *root, corrections_);
  }

  // A bisected mesh that has passed its check.
  absl::StatusOr<ProvenMap> Refine() {
    std::optional<Root> root;
    for (int attempt = 0; attempt < kMostTries; ++attempt) {
      SN_ASSIGN_OR_RETURN(ProvenMap result, Attempt(root));
      SN_ASSIGN_OR_RETURN(const bool holds, Check(result));
      if (holds) return result;
      std::ranges::copy(audit_.failures, std::back_inserter(corrections_.witnesses));
      corrections_.factor *= kMoreCaution;
      // What fresh points find by chance, the grid has missed in more places than theirs.
      const double cells = root ? CellCount(root->lattice.cells) : cells_;
      if (fresh_ > 0 && (cells < kCheapCells || audit_.failures.size() > kManyFailures * fresh_)) {
        cells_ = 2 * cells;
        root.reset();
      }
    }
    return Invalid(
        "the estimate failed its check ", kMostTries, " times, last at ",
        f_.Name(corrections_.witnesses.back()), ": the function has spikes or noise above the ",
        "tolerance. Declare its noise or a Lipschitz constant, or choose a larger tolerance");
  }

  // A map that has passed its check, from a search that starts at `bisected`.
  absl::StatusOr<ProvenMap> Compact(const ProvenMap& bisected) {
    const Tolerance tolerance = f_.tolerance();
    double share = kGuideShares[f_.inputs() - 1];
    const double noise = f_.function().noise;
    for (Index i = 0; i < f_.samples().size() && noise > 0; ++i) {
      const double load =
          f_.budget().Load([&](int) { return Interval{-noise, noise}; }, f_.LimitsAt(i));
      share = std::max(share, kGuidePerNoise * load);
    }
    if (share > kLargestGuideShare) return bisected;
    f_.set_tolerance(Scaled(tolerance, share));
    SN_ASSIGN_OR_RETURN(const ProvenMap guide, Refine());
    f_.set_tolerance(tolerance);
    while (share <= kLargestGuideShare) {
      ProvenMap best = bisected;
      SN_RETURN_IF_ERROR(CoarsenTowards(f_, guide.evaluator(), share, best));
      SN_ASSIGN_OR_RETURN(const bool holds, Check(best));
      if (holds) return best;
      share *= kMoreRoom;
    }
    return Refine();
  }

  BlackBox& f_;
  JumpSearch jump_search_;
  Corrections corrections_;
  double cells_;  // The least in the root grid, or the least simplices on a mesh.
  int checks_ = 0;
  Audit audit_;  // Of the last check, like the next.
  size_t fresh_ = 0;
};

}  // namespace
}  // namespace sampled

absl::StatusOr<SampledNetwork> BuildSampled(const Problem& problem, const Oracle& oracle,
                                            const BuildOptions& options) {
  const Tolerance& tolerance = problem.tolerance;
  const double noise = problem.sampled->noise;
  if (tolerance.relative == 0 && noise >= std::ranges::min(tolerance.absolute)) {
    return Invalid("the noise of ", FormatNumber(noise), " is not below the tolerance of ",
                   FormatNumber(std::ranges::min(tolerance.absolute)),
                   "; choose a larger tolerance");
  }
  SN_ASSIGN_OR_RETURN(sampled::Scope scope, sampled::Scope::Of(problem, options));
  sampled::BlackBox f(problem, std::move(scope), oracle, options);
  // A mesh has no grid whose samples would show how many outputs there are.
  if (const auto* mesh = std::get_if<Complex>(&f.scope().chart.mesh)) {
    SN_RETURN_IF_ERROR(sampled::SampleFresh(f, *mesh, sampled::kFreshIfDeclared, -1));
  }
  return problem.sampled->declared() ? sampled::BuildDeclared(f) : sampled::Estimation(f).Build();
}

}  // namespace simplexnet
