#include "core/methods/simplicial/sizing.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_format.h"

#include "core/mesh/validation.h"
#include "core/methods/refinement.h"
#include "core/methods/simplicial/range.h"

#include "core/mesh/bisection.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr size_t kSamples = 1024;
constexpr double kMostRounds = 1e6;
constexpr int kMostDoublings = 990;  // Counts stop near 1e300.

// Rounds that a search can follow before its simplices are lost in rounding.
constexpr int kSearchedRounds = 12;

// The star condition typically holds at these multiples of the size at which it is certain to.
constexpr double kBarycentricShare = 1.3, kBisectionShare = 1.7;

// Proposition 4: each round shrinks the mesh by n / (n + 1) or more.
double RoundsAtMost(double ratio, int n) {
  return std::clamp(std::ceil(std::log(ratio) / std::log1p(1.0 / n)), 0.0, kMostRounds);
}

// The barycentric subdivisions that bring the diameters of the simplices' images down to `goal`.
int RoundsToShrink(const Complex& root, const std::optional<Formula>& map, double goal) {
  Diameter diameter(map);
  double largest = 0;
  const auto excess = [&](const Complex& mesh, std::span<double> out) {
    for (SimplexId s = 0; s < out.size(); ++s) out[s] = diameter.Of(mesh, s) - goal;
    largest = std::ranges::max(out) + goal;
    return absl::OkStatus();
  };
  const int rounds = RoundsAtLeast(root, excess, kSearchedRounds).value();
  return rounds +
         static_cast<int>(largest > goal ? RoundsAtMost(largest / goal, root.dimension) : 0);
}

struct Bisections {
  double simplices = 0;
  int deepest = 0;
};

// The same for bisection. A random line of descent that ends at depth d stands for 2^d simplices.
Bisections BisectionsToShrink(const Complex& root, const std::optional<Formula>& map, double goal) {
  constexpr size_t kPaths = 256;
  const int n = root.dimension;
  Diameter diameter(map);
  std::mt19937 random;  // Unseeded, so equal problems get equal answers.
  Bisections result;
  std::vector<double> corners;
  for (size_t path = 0; path < kPaths; ++path) {
    corners.clear();
    for (const VertexId v : root.simplex(SampledSimplex(root, path, kPaths))) {
      corners.insert(corners.end(), root.vertex(v).begin(), root.vertex(v).end());
    }
    double size = diameter.Of(corners, n);
    int depth = 0;
    for (; size > goal && depth < 2 * kSearchedRounds * n; ++depth) {
      KeepHalf(corners, n, depth, random() % 2 == 0);
      size = diameter.Of(corners, n);
    }
    if (size > goal)
      depth += static_cast<int>(std::min(std::ceil(n * std::log2(size / goal)), kMostRounds));
    result.simplices += std::ldexp(static_cast<double>(root.simplex_count()) / kPaths,
                                   std::min(depth, kMostDoublings));
    result.deepest = std::max(result.deepest, depth);
  }
  return result;
}

// The median over the simplices of their least height.
double TypicalHeight(const Complex& complex) {
  const int n = complex.dimension;
  const size_t count = std::min(kSamples, complex.simplex_count());
  std::vector<double> gradients((n + 1) * n), heights(count, HUGE_VAL);
  for (size_t i = 0; i < count; ++i) {
    BarycentricGradients(complex, SampledSimplex(complex, i, count), gradients.data());
    for (int j = 0; j <= n; ++j) {
      double slope = 0;
      for (int a = 0; a < n; ++a) slope = std::hypot(slope, gradients[j * n + a]);
      heights[i] = std::min(heights[i], 1 / slope);
    }
  }
  std::ranges::nth_element(heights, heights.begin() + count / 2);
  return heights[count / 2];
}

SimplicialSize SizeOfRounds(const SimplicialTask& job, const Complex& domain, const Complex& target,
                            Rounds rounds) {
  if (job.subdivision == Subdivision::kBarycentric) {
    return {CountsAfterBarycentric(domain, rounds.domain),
            CountsAfterBarycentric(target, rounds.target).simplices, rounds, /*exact=*/true};
  }
  // On a user's mesh, conformity adds some more.
  const auto doubled = [](const Complex& root, int times) {
    return std::ldexp(static_cast<double>(root.simplex_count()), std::min(times, kMostDoublings));
  };
  return {CountsOfBisected(doubled(domain, rounds.domain), domain.dimension),
          doubled(target, rounds.target), rounds};
}

}  // namespace

double Diameter::Of(std::span<const double> corners, int n) {
  points_.assign(corners.begin(), corners.end());
  int width = n;
  if (map_) {
    for (int j = 1; j <= n; ++j) {
      for (int i = 0; i < j * n; ++i) points_.push_back((corners[i] + corners[j * n + i % n]) / 2);
    }
    width = outputs_;
    images_.resize(points_.size() / n * width);
    map_->Sample(points_, images_);
    points_.swap(images_);
  }
  double largest = 0;
  for (size_t j = width; j < points_.size(); j += width) {
    for (size_t i = 0; i < j; i += width) {
      double squares = 0;
      for (int k = 0; k < width; ++k) {
        squares += (points_[j + k] - points_[i + k]) * (points_[j + k] - points_[i + k]);
      }
      largest = std::max(largest, squares);
    }
  }
  return std::sqrt(largest);
}

double Diameter::Of(const Complex& complex, SimplexId s) {
  corners_.clear();
  for (const VertexId v : complex.simplex(s)) {
    corners_.insert(corners_.end(), complex.vertex(v).begin(), complex.vertex(v).end());
  }
  return Of(corners_, complex.dimension);
}

absl::StatusOr<int> RoundsAtLeast(Complex complex, Excess excess, int most) {
  const auto followed = static_cast<size_t>(std::ceil(256 / Factorial(complex.dimension + 1)));
  for (int round = 0;; ++round) {
    std::vector<double> excesses(complex.simplex_count());
    SN_RETURN_IF_ERROR(excess(complex, excesses));
    std::vector<std::pair<double, SimplexId>> worst;
    for (SimplexId s = 0; s < excesses.size(); ++s) {
      if (excesses[s] > 0) worst.emplace_back(-excesses[s], s);
    }
    if (worst.empty() || round == most) return round;
    std::ranges::sort(worst);
    worst.resize(std::min(followed, worst.size()));
    std::vector<VertexId> kept;
    for (const auto& [key, s] : worst) {
      kept.insert(kept.end(), complex.simplex(s).begin(), complex.simplex(s).end());
    }
    complex.simplices = std::move(kept);
    SN_ASSIGN_OR_RETURN(complex, BarycentricSubdivision(WithoutUnusedVertices(std::move(complex))));
  }
}

Formula IntoMesh(const Task& task, const Chart& target) {
  return target.to_mesh ? Formula::Compose(*target.to_mesh, task.formula) : task.formula;
}

// K is fine enough when the images of its simplices are a fraction of a height of L's.
SimplicialSize PredictSize(const SimplicialTask& job, const Chart& target) {
  const Complex domain = RootOf(job.task.domain, job.task.cells),
                root = RootOf(target.mesh, target.cells);
  if (job.rounds) return SizeOfRounds(job, domain, root, *job.rounds);
  const int m = root.dimension;
  const Formula function = IntoMesh(job.task, target);
  if (job.subdivision == Subdivision::kBarycentric) {
    const int t2 = RoundsToShrink(root, target.from_mesh, job.target_mesh);
    const double height = TypicalHeight(root) * std::pow(m + 1.0, -t2);
    SimplicialSize size =
        SizeOfRounds(job, domain, root,
                     {RoundsToShrink(domain, function, kBarycentricShare * height / (m + 1)), t2});
    size.exact = false;
    return size;
  }
  const auto [target_simplices, t2] = BisectionsToShrink(root, target.from_mesh, job.target_mesh);
  const double height =
      TypicalHeight(root) * std::pow(target_simplices / root.simplex_count(), -1.0 / m);
  const auto [simplices, t1] =
      BisectionsToShrink(domain, function, kBisectionShare * height / (m + 1));
  return {CountsOfBisected(simplices, domain.dimension), target_simplices, {t1, t2}};
}

absl::StatusOr<SimplicialSize> EstimateSimplicial(const SimplicialTask& job,
                                                  const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const Chart target, job.rounds&& job.target != nullptr
                                              ? job.target->chart()
                                              : ChooseTarget(job, options));
  return PredictSize(job, target);
}

ComplexCounts CountsOfBisected(double simplices, int n) {
  // A grid of c^n cubes has (c + 1)^n vertices.
  return {simplices, std::pow(std::pow(simplices / Factorial(n), 1.0 / n) + 1, n)};
}

absl::Status CheckSimplicialSize(const SimplicialTask& job, double domain_simplices,
                                 double target_simplices, const Limits& limits) {
  const int n = job.task.formula.inputs(), m = job.task.formula.outputs();
  // In doubles per simplex, beside the mesh: K's holders and index, and L's gradients and tree.
  absl::Status status = CheckSize(target_simplices, m, m * (m + 7) / 2, limits);
  const bool target_fits = status.ok();
  if (target_fits) status = CheckSize(domain_simplices, n, m + 2 + n * n, limits);
  if (status.ok()) return status;
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the %s needs %.3g simplices or more, and %s; %s", target_fits ? "domain" : "target",
      target_fits ? domain_simplices : target_simplices, status.message(),
      job.subdivision == Subdivision::kBarycentric
          ? "--subdivision bisection gives the same guarantee with far fewer"
          : "ask for less, or use the default method, which needs far fewer"));
}

}  // namespace simplexnet
