#include "core/methods/sampled/sampled.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/domain/space.h"
#include "core/methods/refinement.h"
#include "core/methods/sampled/declared.h"
#include "core/methods/sampled/estimator.h"
#include "core/proof/sample_proof.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace sampled {
namespace {

constexpr size_t kLeastFresh = 256, kVerticesPerFresh = 10, kFreshIfDeclared = 32;
constexpr int kMostTries = 24;
constexpr double kCheapCells = 4096;

// Samples points that have not shaped the mesh: half of them over the box, and half in simplices
// drawn alike, which favours the places where the mesh is fine.
absl::Status SampleFresh(BlackBox& f, const Complex& mesh, size_t count, int attempt) {
  const int n = f.inputs();
  const Box& box = f.box();
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 over_box(2 * attempt), in_mesh(2 * attempt + 1);
  const auto uniform = [](std::mt19937_64& random) { return ((random() >> 12) + 0.5) * 0x1p-52; };
  const auto want = [&](Coordinates point) {
    for (int a = 0; a < n; ++a) point[a] = std::clamp(point[a], box.lower[a], box.upper[a]);
    f.Want(std::span(point).first(n));
  };
  for (size_t i = 0; i < count; i += 2) {
    Coordinates point = {};
    for (int a = 0; a < n; ++a) {
      point[a] = box.lower[a] + uniform(over_box) * (box.upper[a] - box.lower[a]);
    }
    want(point);
    double total = 0;
    for (const VertexId v : mesh.simplex(in_mesh() % mesh.simplex_count())) {
      const double weight = uniform(in_mesh);
      total += weight;
      for (int a = 0; a < n; ++a) point[a] += weight / total * (mesh.vertex(v)[a] - point[a]);
    }
    want(point);
  }
  f.options().Report({"checking", 0.95, static_cast<int64_t>(mesh.simplex_count())});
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
  CertifiedGraph network = SampleProof::Certify(f.function(), map, std::move(assumption), at_least);
  const std::span<const double> worst = f.samples().point(audit.worst);
  network.certificate.largest_error = audit.largest;
  network.certificate.largest_error_point.assign(worst.begin(), worst.end());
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
  // The guess is rough, so only a hopeless one is refused.
  const absl::Status size =
      CheckSize(root.least_simplices / 4, f.inputs(), f.outputs(), f.options().limits);
  if (size.ok()) return root;
  return absl::ResourceExhaustedError(absl::StrFormat(
      "this tolerance needs about %.1g simplices, and %s; choose a larger tolerance",
      root.simplices, size.message()));
}

absl::StatusOr<SampledNetwork> BuildEstimated(BlackBox& f) {
  JumpSearch jump_search(f);
  SN_ASSIGN_OR_RETURN(Root root, ChooseAffordableRoot(f, jump_search, f.inputs() == 1 ? 64 : 256));
  Corrections corrections;
  for (int attempt = 0; attempt < kMostTries; ++attempt) {
    SN_ASSIGN_OR_RETURN(const ProvenMap result,
                        ApproximateEstimated(f, jump_search, root, corrections));
    const Complex& mesh = result.map().mesh;
    // The samples that are already paid for come first.
    Audit audit = Compare(f, result.evaluator());
    const size_t known = f.samples().size();
    if (audit.failures.empty()) {
      const size_t count = std::max(kLeastFresh, mesh.vertex_count() / kVerticesPerFresh);
      SN_RETURN_IF_ERROR(SampleFresh(f, mesh, count, attempt));
      audit = Compare(f, result.evaluator());
    }
    const size_t fresh = f.samples().size() - known;
    if (audit.failures.empty()) {
      // An estimate that a sample has beaten says no more than the tolerance does.
      std::vector<double> bounds = result.error_bounds();
      for (size_t g = 0; g < audit.errors.size(); ++g) {
        if (audit.errors[g] <= bounds[g]) continue;
        bounds[g] = std::max(audit.errors[g], f.problem().tolerance.absolute[g]);
      }
      return Assemble(f, result, audit,
                      absl::StrFormat("The function has no feature that its %d samples missed. The "
                                      "estimate held on %d fresh ones; it is no proof.",
                                      f.samples().size(), fresh),
                      bounds);
    }
    corrections.witnesses.insert(corrections.witnesses.end(), audit.failures.begin(),
                                 audit.failures.end());
    corrections.factor *= 1.1;
    // What fresh points find by chance, the grid has missed in more places than theirs.
    const double cells = CellCount(root.lattice.cells);
    if (fresh > 0 && (cells < kCheapCells || audit.failures.size() > fresh / 16)) {
      SN_ASSIGN_OR_RETURN(root, ChooseAffordableRoot(f, jump_search, 2 * cells));
    }
  }
  return Invalid(
      "the estimate failed its check ", kMostTries, " times, last at ",
      f.Name(corrections.witnesses.back()), ": the function has spikes or noise above the ",
      "tolerance. Declare its noise or a Lipschitz constant, or choose a larger tolerance");
}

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
  sampled::BlackBox f(problem, oracle, options);
  return problem.sampled->declared() ? sampled::BuildDeclared(f) : sampled::BuildEstimated(f);
}

}  // namespace simplexnet
