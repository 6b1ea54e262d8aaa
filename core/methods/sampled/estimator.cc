#include "core/methods/sampled/estimator.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/methods/sampled/cube_model.h"
#include "core/methods/sampled/mesher.h"
#include "core/status_macros.h"

namespace simplexnet::sampled {
namespace {

// Past this, the models are dropped, and fitted again from the same samples when needed.
constexpr size_t kModelBytes = size_t{128} << 20;
// The share of the tolerance that may go to predicting values instead of sampling them.
constexpr double kTrustedLoad = 0.15;
// After so many meshes whose trust was refuted, every vertex is sampled.
constexpr int kMostTrustingTries = 4;
// The guess at the mesh is rough, so it reserves memory for no more simplices than this.
constexpr double kMostExpected = 4e6;

class Estimator final : public ErrorSource {
 public:
  Estimator(BlackBox& f, JumpSearch& jump_search, const Lattice& lattice,
            const Corrections& corrections)
      : f_(f),
        jump_search_(jump_search),
        lattice_(lattice),
        n_(f.inputs()),
        factor_(corrections.factor),
        // A second difference takes two cells.
        largest_side_(std::ranges::min(lattice.cells) >= 4 ? 2 : 1) {
    for (const Index i : corrections.witnesses) {
      Witness& witness = witnesses_.emplace_back(Witness{{}, i});
      for (int a = 0; a < n_; ++a) {
        const double lower = f.box().lower[a], length = f.box().upper[a] - lower;
        witness.place[a] =
            lattice.ToLattice(a, std::clamp((f.samples().point(i)[a] - lower) / length, 0.0, 1.0));
      }
    }
    std::ranges::sort(witnesses_, {}, &Witness::first);
  }

  // Whether a sample has refuted a trusted model since the last call. If so, the mesh has values
  // that cannot be trusted, and must be made again.
  bool Reconsider() {
    if (!std::exchange(refuted_, false)) return false;
    ++reconsidered_;
    DropModels();
    return true;
  }

  // Only where all cubes around are trusted, so that the others have samples at all their vertices.
  bool Predict(std::span<const double> t, std::span<double> values) const override {
    if (f_.WantedAt(SharesOf(lattice_, t))) return false;
    Coordinates place = {};
    std::ranges::copy(t, place.begin());
    const CubeModel* best = nullptr;
    for (unsigned below = 0; below < 1U << n_; ++below) {
      Coordinates inside = place;
      for (int a = 0; a < n_; ++a) {
        const bool down = t[a] == lattice_.cells[a] || ((below >> a & 1) != 0 && t[a] > 0);
        if (down) inside[a] = std::nextafter(t[a], 0);
      }
      if (best != nullptr && CentreAt(inside, best->side()) == best->centre()) continue;
      const CubeModel* model = TrustedAt(inside);
      if (model == nullptr) return false;
      if (best == nullptr || model->DoubtLoad(f_) < best->DoubtLoad(f_)) best = model;
    }
    for (int k = 0; k < f_.outputs(); ++k) values[k] = best->Value(f_, k, place);
    return true;
  }

  absl::Status Prepare(const Refinement& refinement, std::span<const SimplexId> batch) override {
    if (!models_.empty() && models_.size() * models_[0].bytes() > kModelBytes) DropModels();
    const size_t first = models_.size();
    batch_.clear();
    for (const SimplexId s : batch) {
      // Every n bisections halve a simplex's cube.
      Coordinates inside = {};
      inside.fill(HUGE_VAL);
      for (const VertexId v : refinement.mesh().simplex(s)) {
        const std::span<const double> t = refinement.mesh().vertex(v);
        for (int a = 0; a < n_; ++a) inside[a] = std::min(inside[a], t[a]);
      }
      batch_.push_back(
          ModelAt(inside, std::ldexp(1, -(refinement.bisection().generation(s) / n_))));
    }
    SN_RETURN_IF_ERROR(f_.Fetch());

    JumpSearch::Line worst;
    for (size_t i = first; i < models_.size(); ++i) {
      if (i % kStepsBetweenPolls == 0) SN_RETURN_IF_ERROR(f_.options().Interrupted());
      CubeModel& model = models_[i];
      const CubeModel::Gap gap = model.Fit(f_);
      HeedWitnesses(model);
      if (!f_.problem().interpolate && reconsidered_ < kMostTrustingTries &&
          factor_ * model.DoubtLoad(f_) <= kTrustedLoad && !suspects_.contains(model.centre())) {
        model.Trust();
      }
      if (gap.load <= worst.load) continue;
      Coordinates corner = model.centre();
      for (int a = 0; a < n_; ++a) corner[a] += ((gap.corner >> a & 1) - 0.5) * model.side();
      const double step = model.side() * lattice_.Width(gap.axis, model.centre()[gap.axis]);
      worst = {SharesOf(lattice_, corner), gap.axis, step, gap.load};
    }
    return jump_search_.due() && worst.load > 1 ? jump_search_.Follow(worst) : absl::OkStatus();
  }

  absl::Status Ranges(const Refinement& refinement, size_t i, SimplexId s,
                      std::span<const Index> vertices, std::span<Interval> ranges) override {
    std::array<Coordinates, kMaxCorners> places;
    for (int j = 0; j <= n_; ++j) {
      std::ranges::copy(refinement.mesh().vertex(refinement.mesh().simplex(s)[j]),
                        places[j].begin());
    }
    const CubeModel* const trusted = batch_[i]->TrustedModel();
    for (int j = 0; j <= n_ && trusted != nullptr; ++j) {
      if (vertices[j] == kNoSample || trusted->MissLoad(f_, places[j], vertices[j]) <= kTrustedLoad)
        continue;
      suspects_.insert(trusted->centre());
      refuted_ = true;
    }
    for (int k = 0; k < f_.outputs(); ++k) {
      const Interval range =
          (trusted != nullptr ? trusted : batch_[i])->Range(f_, k, places, vertices);
      ranges[k] = {factor_ * range.lo, factor_ * range.hi};
    }
    return absl::OkStatus();
  }

 private:
  struct Witness {
    Coordinates place;
    Index sample;
    double first() const { return place[0]; }
  };

  // Of the cube of this side that holds a point, which is not on its upper faces.
  Coordinates CentreAt(const Coordinates& inside, double side) const {
    Coordinates centre = {};
    for (int a = 0; a < n_; ++a) centre[a] = (std::floor(inside[a] / side) + 0.5) * side;
    return centre;
  }

  const CubeModel* TrustedAt(const Coordinates& inside) const {
    for (double side = 1;; side /= 2) {
      const auto found = by_centre_.find(CentreAt(inside, side));
      if (found == by_centre_.end()) return nullptr;
      if (found->second->trusted()) return found->second;
    }
  }

  // The model of that cube, or a trusted one that holds it. Parents come first.
  const CubeModel* ModelAt(const Coordinates& inside, double side) {
    const Coordinates centre = CentreAt(inside, side);
    if (const auto found = by_centre_.find(centre); found != by_centre_.end()) return found->second;
    const CubeModel* parent = side < largest_side_ ? ModelAt(centre, 2 * side) : nullptr;
    if (parent != nullptr && parent->TrustedModel() != nullptr) return parent;
    return by_centre_[centre] = &models_.emplace_back(f_, lattice_, centre, side, parent);
  }

  void DropModels() {
    models_.clear();
    by_centre_.clear();
  }

  void HeedWitnesses(CubeModel& model) const {
    const double lower = model.centre()[0] - model.side() / 2;
    for (auto w = std::ranges::lower_bound(witnesses_, lower, {}, &Witness::first);
         w != witnesses_.end() && w->first() <= lower + model.side(); ++w) {
      model.Heed(f_, w->place, w->sample);
    }
  }

  BlackBox& f_;
  JumpSearch& jump_search_;
  const Lattice& lattice_;
  const int n_;
  const double factor_, largest_side_;
  std::vector<Witness> witnesses_;  // In the order of their first coordinate.
  std::deque<CubeModel> models_;
  absl::flat_hash_map<Coordinates, const CubeModel*> by_centre_;
  std::vector<const CubeModel*> batch_;
  absl::flat_hash_set<Coordinates> suspects_;  // The centres of refuted models.
  bool refuted_ = false;
  int reconsidered_ = 0;
};

}  // namespace

absl::StatusOr<ProvenMap> ApproximateEstimated(BlackBox& f, JumpSearch& jump_search,
                                               const Root& root, const Corrections& corrections) {
  Estimator estimator(f, jump_search, root.lattice, corrections);
  while (true) {
    SN_ASSIGN_OR_RETURN(ProvenMap result, Approximate(f, root.lattice, estimator,
                                                      std::min(root.simplices, kMostExpected)));
    if (!estimator.Reconsider()) return result;
  }
}

}  // namespace simplexnet::sampled
