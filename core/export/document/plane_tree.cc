#include "core/export/document/plane_tree.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>

namespace simplexnet::exports {
namespace {

constexpr size_t kSampleSize = 48;   // Simplices on which a normal is tried.
constexpr size_t kFacetSources = 6;  // Simplices whose facets give normals to try.
constexpr size_t kParallelSize = 4096;
constexpr size_t kPolledSize = 256;  // A smaller subtree takes milliseconds at most.

// A simplex seen along a normal.
struct Shadow {
  double center, bottom, top;
  uint32_t simplex;
};

struct Cut {
  size_t position = 0;  // How many simplices go left.
  double cost = kUnbounded;
};

void Sort(std::span<Shadow> shadows, const Interrupt& interrupt) {
  const auto key = [](const Shadow& s) { return std::tuple(s.center, s.simplex); };
  if (shadows.size() <= kStepsPerPoll) {
    std::ranges::sort(shadows, {}, key);
  } else if (Poll(interrupt).ok()) {
    const size_t half = shadows.size() / 2;
    std::ranges::nth_element(shadows, shadows.begin() + half, {}, key);
    Sort(shadows.first(half), interrupt);
    Sort(shadows.subspan(half), interrupt);
  }
}

// Sorts the shadows, and cuts their middle third where the sides overlap least. The cost is the
// share of the simplices in the overlap, with a small charge for imbalance.
Cut BestCut(std::span<Shadow> shadows, std::vector<double>& bottoms, const Interrupt& interrupt) {
  Sort(shadows, interrupt);
  const size_t count = shadows.size(), margin = std::max<size_t>(1, (count + 1) / 3);
  bottoms.assign(count + 1, kUnbounded);
  for (size_t i = count; i-- > 0;) bottoms[i] = std::min(bottoms[i + 1], shadows[i].bottom);
  const auto imbalance = [&](size_t i) { return std::abs(2.0 * i - count) / count; };

  Cut cut{count / 2};
  double top = -kUnbounded, cut_top = kUnbounded;
  for (size_t i = 1; i + margin <= count; ++i) {
    top = std::max(top, shadows[i - 1].top);
    if (i < margin) continue;
    const double cost =
        std::max(0.0, top - bottoms[i]) / (shadows[i].top - shadows[i].bottom) + imbalance(i) / 4;
    if (cost < cut.cost) cut = {i, cost}, cut_top = top;
  }
  double overlap = 0;
  for (const Shadow& s : shadows) {
    const double shared = std::min(s.top, cut_top) - std::max(s.bottom, bottoms[cut.position]);
    if (shared > 0) overlap += shared / (s.top - s.bottom);
  }
  return {cut.position, overlap / count + imbalance(cut.position) / 32};
}

class Builder {
 public:
  Builder(const Complex& mesh, Arithmetic arithmetic, const Leeway& leeway,
          const Interrupt& interrupt, size_t leaf_size, PlaneTree& tree)
      : mesh_(mesh),
        n_(mesh.dimension),
        arithmetic_(arithmetic),
        leeway_(leeway),
        interrupt_(interrupt),
        leaf_size_(leaf_size),
        tree_(tree) {}

  PlaneTree::Link Subtree(size_t first, size_t count) {
    if (count <= leaf_size_ || (count >= kPolledSize && !Poll(interrupt_).ok()))
      return 2 * (first / leaf_size_);
    const std::span<uint32_t> simplices = std::span(tree_.leaves).subspan(first, count);
    const PerAxis normal = ChooseNormal(simplices);
    const size_t leaves = std::clamp<size_t>(
        (Arrange(normal, simplices) + leaf_size_ / 2) / leaf_size_, 1, (count - 1) / leaf_size_);
    const size_t left = leaves * leaf_size_, index = (first + left) / leaf_size_ - 1;
    std::copy_n(normal.begin(), n_, tree_.normals.begin() + index * n_);
    PerAxis opposite{};
    for (int a = 0; a < n_; ++a) opposite[a] = -normal[a];

    PlaneTree::Split& split = tree_.splits[index];
    split.left_top = Top(normal, simplices.first(left));
    split.right_bottom = -Top(opposite, simplices.subspan(left));
    split.last_leaf = (first + count - 1) / leaf_size_;
    const auto build_left = [&] { split.left = Subtree(first, left); };
    const auto build_right = [&] { split.right = Subtree(first + left, count - left); };
    if (count >= kParallelSize) {
      tbb::parallel_invoke(build_left, build_right);
    } else {
      build_left();
      build_right();
    }
    return 2 * index + 1;
  }

 private:
  Shadow Project(const PerAxis& normal, uint32_t simplex) const {
    Shadow shadow{0, kUnbounded, -kUnbounded, simplex};
    for (const VertexId v : mesh_.simplex(simplex)) {
      double height = 0;
      for (int a = 0; a < n_; ++a) height += normal[a] * mesh_.vertex(v)[a];
      shadow.center += height;
      shadow.bottom = std::min(shadow.bottom, height);
      shadow.top = std::max(shadow.top, height);
    }
    return shadow;
  }

  // The best of the axes and of some facets' normals. A mesh made by subdivision has planes that
  // cut no simplex, and they are all made of facets.
  PerAxis ChooseNormal(std::span<const uint32_t> simplices) const {
    const size_t count = simplices.size(), size = std::min(count, kSampleSize);
    std::array<Shadow, kSampleSize> sample;
    std::vector<double> scratch;
    PerAxis best{1};
    double least = kUnbounded;
    const auto is_perfect = [&](const PerAxis& normal) {
      for (size_t i = 0; i < size; ++i) sample[i] = Project(normal, simplices[i * count / size]);
      const double cost = BestCut(std::span(sample).first(size), scratch, interrupt_).cost;
      if (cost < least) least = cost, best = normal;
      return count == size && least < 1.0 / 64;
    };
    for (int a = 0; a < n_; ++a) {
      PerAxis axis{};
      axis[a] = 1;
      if (n_ == 1 || is_perfect(axis)) return axis;
    }
    const size_t sources = std::min(count, kFacetSources);
    for (size_t source = 0; source < sources; ++source) {
      Gradients gradients;
      BarycentricGradients(mesh_, simplices[(2 * source + 1) * count / (2 * sources)],
                           gradients.data());
      for (int i = 0; i <= n_; ++i) {
        if (is_perfect(Normalized(&gradients[i * n_]))) return best;
      }
    }
    return best;
  }

  PerAxis Normalized(const double* direction) const {
    double largest = 0;
    for (int a = 0; a < n_; ++a) largest = std::max(largest, std::abs(direction[a]));
    PerAxis normal{};
    for (int a = 0; a < n_; ++a) {
      normal[a] = arithmetic_.Round(direction[a] / largest);
      if (!std::isfinite(normal[a])) return {1};
    }
    return normal;
  }

  // Puts the simplices of the left side first, and returns their count.
  size_t Arrange(const PerAxis& normal, std::span<uint32_t> simplices) const {
    std::vector<Shadow> shadows(simplices.size());
    std::vector<double> scratch;
    std::ranges::transform(simplices, shadows.begin(),
                           [&](uint32_t s) { return Project(normal, s); });
    const size_t left = BestCut(shadows, scratch, interrupt_).position;
    std::ranges::transform(shadows, simplices.begin(), &Shadow::simplex);
    return left;
  }

  // The height plus its rounding error is convex in x, so it is largest at a vertex.
  double Top(const PerAxis& normal, std::span<const uint32_t> simplices) const {
    const double rounding = arithmetic_.Gamma(n_) + kDouble.Gamma(n_ + 2);
    double top = -kUnbounded;
    for (size_t done = 0; const uint32_t s : simplices) {
      if (++done % kStepsPerPoll == 0 && !Poll(interrupt_).ok()) break;
      for (const VertexId v : mesh_.simplex(s)) {
        double height = 0, error = 2 * n_ * arithmetic_.underflow();
        for (int a = 0; a < n_; ++a) {
          const double x = mesh_.vertex(v)[a], leeway = leeway_.At(a, std::abs(x));
          height += normal[a] * x;
          error += std::abs(normal[a]) * (leeway + rounding * (std::abs(x) + leeway));
        }
        top = std::max(top, height + error);
      }
    }
    return arithmetic_.RoundUp(top);
  }

  const Complex& mesh_;
  int n_;
  Arithmetic arithmetic_;
  const Leeway& leeway_;
  const Interrupt& interrupt_;
  size_t leaf_size_;
  PlaneTree& tree_;
};

}  // namespace

PlaneTree PlaneTree::Build(const Complex& mesh, Arithmetic arithmetic, const Leeway& leeway,
                           const Interrupt& interrupt, size_t leaf_size) {
  const size_t count = mesh.simplex_count();
  PlaneTree tree;
  tree.leaves.resize(count);
  std::iota(tree.leaves.begin(), tree.leaves.end(), 0);
  tree.splits.resize((count - 1) / leaf_size);
  tree.normals.resize(tree.splits.size() * mesh.dimension);
  tree.root = Builder(mesh, arithmetic, leeway, interrupt, leaf_size, tree).Subtree(0, count);
  return tree;
}

}  // namespace simplexnet::exports
