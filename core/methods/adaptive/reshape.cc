#include "core/methods/adaptive/reshape.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/methods/adaptive/descents.h"
#include "core/methods/adaptive/editable_mesh.h"
#include "core/proof/form_bound.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// One input has no shape, and above four an edge has too many simplices around it.
constexpr int kMostInputs = 4;

constexpr double kGoal = 0.9;      // A simplex's load. The rest is room for its neighbours' shifts.
constexpr double kMostLoad = 1e9;  // Stands for any load that is too high to mean much.
// An edge is short if its load is below this share of the highest: it is a quarter as long.
constexpr double kShort = 1.0 / 16;
constexpr double kMostLengthening = 1.5;  // Of an edge's load, by a merge.
constexpr double kAboutEqual = 1.01;      // Loads that differ by less are a tie.
constexpr double kNearlyHighest = 0.5;    // Of edges with this share of it, the longest is split.
constexpr double kLeastEdge = 0x1p-36;    // Over the size of the coordinates.

// At a jump, splits and merges go on without end. So the work is held to about a second, counted as
// enclosures times the nodes of the formula and kOverhead more, and to ten times the usual.
constexpr int64_t kMostWork = 30'000'000, kOverhead = 40, kEnclosuresPerSimplex = 300;
// The predicted size is compared each time the added simplices have doubled, from this many on.
constexpr size_t kFirstComparison = 128;
constexpr size_t kMostInDoubt = 1024;  // The build is left to find a pole or a jump.
constexpr double kSteady = 1.15;       // Two comparisons in a row within this end the search.
constexpr double kFinishBelow = 8000;  // One that needs fewer new simplices is finished here.

// An irregular root has more crowded stars and a larger closure, which descents do not see.
// These are the measured factors on the new simplices.
constexpr double kIrregularCost[kMostInputs] = {1, 1.25, 1.7, 4};

using Ids = EditableMesh::Ids;
using Edge = std::pair<VertexId, VertexId>;

double LeastSquaredLength(const Box& box) {
  double extent = 0;
  for (int a = 0; a < box.dimension(); ++a) extent = std::max(extent, box.upper[a] - box.lower[a]);
  return (kLeastEdge * extent) * (kLeastEdge * extent);
}

// How edges are compared. Around a narrow peak, every long edge has a loose enclosure, and the
// error shows no way forward.
enum class Measure { kError, kLength };

class Reshaper {
 public:
  Reshaper(const Task& task, const Budget& budget, ErrorUnit unit, Measure measure,
           const BuildOptions& options)
      : measure_(measure),
        budget_(budget),
        options_(options),
        n_(task.formula.inputs()),
        m_(task.formula.outputs()),
        most_enclosures_(kMostWork / (kOverhead + std::ssize(task.formula.tape().nodes))),
        bounds_(BoundsOf(task.domain)),
        least_squared_length_(LeastSquaredLength(bounds_)),
        forms_(task, unit),
        mesh_(RootOf(task.domain, task.cells)) {}

  size_t size() const { return mesh_.size(); }
  bool done() const { return failing_.empty(); }
  // Whether merges keep undoing the splits.
  bool stalled() const {
    return enclosures_ > kEnclosuresPerSimplex * static_cast<int64_t>(size() + kFirstComparison);
  }

  absl::Status Start() {
    SN_RETURN_IF_ERROR(MeasureNew());
    enclosures_ = 0;  // The build would spend as many on the given mesh.
    return absl::OkStatus();
  }

  // Works until it is done or the mesh has this size. False if it has run out of work to spend.
  absl::StatusOr<bool> GrowTo(size_t simplices) {
    while (!done() && size() < simplices) {
      SN_RETURN_IF_ERROR(options_.Interrupted());
      if (enclosures_ > most_enclosures_ || stalled()) return false;
      std::ranges::pop_heap(failing_);
      const SimplexId s = ~failing_.back().second;
      failing_.pop_back();
      if (!mesh_.alive(s)) continue;
      const Edge edge = WorstEdge(s).first;
      if (!HasRoom(edge)) continue;
      const size_t first_new = loads_.size();
      split_.insert(PlaceOf(edge.first, edge.second));
      mesh_.Split(edge.first, edge.second);
      SN_RETURN_IF_ERROR(MeasureNew());
      SN_RETURN_IF_ERROR(MergeAmong(first_new));
    }
    return true;
  }

  // If each simplex that fails were bisected as its load asks.
  double PredictedSize() const {
    double size = mesh_.size();
    for (const auto& [rank, complement] : failing_) {
      double pieces = 1;
      for (int a = 0; a < n_; ++a) pieces *= std::sqrt(rank / kGoal);
      if (mesh_.alive(~complement)) size += pieces - 1;
    }
    return size;
  }

  // Whether a simplex that may hold a pole or a jump was met since the last call.
  bool TakeDoubt() { return std::exchange(doubt_, false); }

  Complex Extract() const { return mesh_.Extract(); }

 private:
  // Of the exact interpolant. A vertex may come twice.
  double Load(const Ids& ids) {
    std::array<Interval, kMaxCorners * kMaxDimension> places;
    std::array<double, kMaxCorners * kMaxOutputs> values;
    for (int i = 0; i <= n_; ++i) {
      std::ranges::transform(mesh_.all().vertex(ids[i]), &places[i * n_], Interval::Point);
      std::copy_n(&values_[ids[i] * m_], m_, &values[i * m_]);
    }
    ++enclosures_;
    const bool defined =
        forms_.Walk(std::span(places).first((n_ + 1) * n_), std::span(values).first((n_ + 1) * m_),
                    [&](const Piece& piece) {
                      doubt_ |= piece.verdict.doubt != Doubt::kNone;
                      return piece.verdict.defined() ? Step::kKeep : Step::kStop;
                    });
    if (!defined) return kMostLoad;
    return std::min(kMostLoad,
                    budget_.Load([&](int k) { return forms_.ranges()[k]; }, forms_.limits()));
  }

  // The load that an edge would have if it bent throughout as sharply as it may anywhere. Unlike
  // the error, this goes on growing with the length of an edge that spans many waves.
  double Bending(VertexId from, VertexId to) {
    const std::span<const double> p = mesh_.all().vertex(from), q = mesh_.all().vertex(to);
    Sides box;
    for (int a = 0; a < n_; ++a) box[a] = Hull(Interval::Point(p[a]), Interval::Point(q[a]));
    std::vector<Interval> values(m_), hessians(m_ * EdgeCount(n_));
    if (!forms_.encloser().Hessians(std::span(box).first(n_), values, hessians)) return 0;
    std::array<double, kMaxOutputs> limits;
    for (Interval& value : values) value = Interval::Point(value.magnitude());
    budget_.allowance().Limits(values, limits);
    const auto error = [&](int k) {
      Interval sum = {0, 0};
      for (int b = 0; b < n_; ++b) {
        for (int a = 0; a <= b; ++a) {
          const double product = (q[a] - p[a]) * (q[b] - p[b]) / (a == b ? 8 : 4);
          sum += hessians[k * EdgeCount(n_) + SymmetricIndex(a, b)] * product;
        }
      }
      return Interval{0, sum.magnitude()};
    };
    const double load = budget_.Load(error, limits);
    return std::isfinite(load) ? load : 0;
  }

  double EdgeLoad(VertexId a, VertexId b) {
    if (measure_ == Measure::kLength) return SquaredLength(a, b) / least_squared_length_;
    const auto [entry, added] = edge_loads_.try_emplace(Edge(std::minmax(a, b)));
    if (added) {
      Ids ids;
      ids.fill(b);
      ids[0] = a;
      const double load = Load(ids);
      entry->second = load * kShort > kGoal ? std::max(load, Bending(a, b)) : load;
    }
    return entry->second;
  }

  Edge PlaceOf(VertexId a, VertexId b) const { return std::minmax(places_[a], places_[b]); }

  double SquaredLength(VertexId a, VertexId b) const {
    double sum = 0;
    for (int axis = 0; axis < n_; ++axis) {
      const double step = mesh_.all().vertex(a)[axis] - mesh_.all().vertex(b)[axis];
      sum += step * step;
    }
    return sum;
  }

  bool HasRoom(Edge edge) const {
    for (int a = 0; a < n_; ++a) {
      const double step = mesh_.all().vertex(edge.first)[a] - mesh_.all().vertex(edge.second)[a];
      if (std::abs(step) > kLeastEdge * std::max(-bounds_.lower[a], bounds_.upper[a])) return true;
    }
    return false;
  }

  absl::Status MeasureNew() {
    std::array<Interval, kMaxDimension> place;
    std::array<Interval, kMaxOutputs> value;
    for (size_t v = values_.size() / m_; v < mesh_.all().vertex_count(); ++v) {
      SN_RETURN_IF_ERROR(options_.Interrupted());
      std::ranges::transform(mesh_.all().vertex(v), place.begin(), Interval::Point);
      forms_.encloser().Values(std::span(place).first(n_), std::span(value).first(m_));
      for (int k = 0; k < m_; ++k) values_.push_back(value[k].mid());
      places_.push_back(v);
    }
    for (SimplexId s = loads_.size(); s < mesh_.all().simplex_count(); ++s) {
      SN_RETURN_IF_ERROR(options_.Interrupted());
      loads_.push_back(mesh_.alive(s) ? Load(mesh_.IdsOf(s)) : 0);
      NoteIfFailing(s);
    }
    return absl::OkStatus();
  }

  // The worst edges go first, and among equals the oldest.
  void NoteIfFailing(SimplexId s) {
    if (loads_[s] <= kGoal || !mesh_.alive(s)) return;
    failing_.emplace_back(std::max(loads_[s], WorstEdge(s).second), ~s);
    std::ranges::push_heap(failing_);
  }

  // The edge to split in a simplex that fails. Its load is 0 if no edge shows why.
  std::pair<Edge, double> WorstEdge(SimplexId s) {
    const std::span<const VertexId> ids = mesh_.all().simplex(s);
    double highest = 0, longest = -1;
    for (int j = 1; j <= n_; ++j) {
      for (int i = 0; i < j; ++i) highest = std::max(highest, EdgeLoad(ids[i], ids[j]));
    }
    if (highest < kShort * std::min(loads_[s], 1 / kShort)) highest = 0;
    Edge worst;
    for (int j = 1; j <= n_; ++j) {
      for (int i = 0; i < j; ++i) {
        const double length = SquaredLength(ids[i], ids[j]);
        if (length > longest && EdgeLoad(ids[i], ids[j]) >= kNearlyHighest * highest) {
          longest = length;
          worst = {ids[i], ids[j]};
        }
      }
    }
    return {worst, highest};
  }

  // Whether simplex s is about as good with w in the place of v. If it fails, the move must be
  // short beside it, and must not undo a split.
  bool Survives(SimplexId s, VertexId v, VertexId w) {
    if (loads_[s] <= kGoal) return Load(mesh_.With(s, v, w)) <= kGoal;
    const std::pair<Edge, double> worst = WorstEdge(s);
    const Edge edge = worst.first;
    const double highest = worst.second;
    const double move = EdgeLoad(v, w);
    if (highest > 0 ? move > kShort * highest
                    : SquaredLength(v, w) > kShort * SquaredLength(edge.first, edge.second)) {
      return false;
    }
    return std::ranges::all_of(mesh_.all().simplex(s), [&](VertexId u) {
      if (u == v) return true;
      const double most =
          std::max(kGoal, std::min(kMostLengthening * EdgeLoad(v, u), kAboutEqual * highest));
      return !split_.contains(PlaceOf(w, u)) && EdgeLoad(w, u) <= most;
    });
  }

  // Tries to merge away each vertex of the simplices from `first` on.
  absl::Status MergeAmong(size_t first) {
    const auto distinct = [](std::vector<VertexId> ids) {
      std::ranges::sort(ids);
      ids.erase(std::ranges::unique(ids).begin(), ids.end());
      return ids;
    };
    const std::vector<VertexId>& all = mesh_.all().simplices;
    for (const VertexId v : distinct({all.begin() + first * (n_ + 1), all.end()})) {
      SN_RETURN_IF_ERROR(options_.Interrupted());
      std::vector<VertexId> neighbors;
      for (const SimplexId s : mesh_.star(v)) {
        std::ranges::remove_copy(mesh_.all().simplex(s), std::back_inserter(neighbors), v);
      }
      for (const VertexId w : distinct(std::move(neighbors))) {
        const auto survives = [&](SimplexId s) { return mesh_.Holds(s, w) || Survives(s, v, w); };
        if (!mesh_.CanMerge(v, w) || !std::ranges::all_of(mesh_.star(v), survives)) continue;
        mesh_.Merge(v, w);
        places_[w] = std::min(places_[w], places_[v]);
        SN_RETURN_IF_ERROR(MeasureNew());
        break;
      }
    }
    return absl::OkStatus();
  }

  const Measure measure_;
  const Budget& budget_;
  const BuildOptions& options_;
  const int n_, m_;
  const int64_t most_enclosures_;
  const Box bounds_;
  const double least_squared_length_;
  FormBound forms_;
  EditableMesh mesh_;
  std::vector<double> values_, loads_;                 // Of the vertices, and of the simplices.
  std::vector<std::pair<double, SimplexId>> failing_;  // A heap. Some may have been replaced.
  absl::flat_hash_map<Edge, double> edge_loads_;
  // Of each vertex: the oldest one that was merged into it, or itself.
  std::vector<VertexId> places_;
  absl::flat_hash_set<Edge> split_;  // Between places.
  int64_t enclosures_ = 0;
  bool doubt_ = false;
};

// Works for as long as that changes the predicted size.
absl::Status GrowUntilSteady(Reshaper& reshaper) {
  const size_t given = reshaper.size();
  double predicted = 0;
  int steady = 0;  // Comparisons in a row.
  for (size_t added = kFirstComparison; !reshaper.done(); added *= 2) {
    SN_ASSIGN_OR_RETURN(const bool affordable, reshaper.GrowTo(given + added));
    const double before = std::exchange(predicted, reshaper.PredictedSize());
    steady = predicted < kSteady * before && before < kSteady * predicted ? steady + 1 : 0;
    const bool finish = predicted < kFinishBelow + given;
    const bool diverges =
        reshaper.TakeDoubt() && added >= kMostInDoubt && predicted > kSteady * before;
    if (!affordable || diverges || (steady >= 2 && !finish)) break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Plan>> PlanReshaped(const Task& task, const Plan& usual,
                                                 const BuildOptions& options) {
  const int n = task.formula.inputs();
  if (!usual.outlook.ok() || n == 1 || n > kMostInputs) return std::nullopt;
  const Budget budget(task);
  for (const Measure measure : {Measure::kError, Measure::kLength}) {
    Reshaper reshaper(task, budget, usual.unit, measure, options);
    const auto given = static_cast<double>(reshaper.size());
    SN_RETURN_IF_ERROR(reshaper.Start());
    if (reshaper.done()) break;
    SN_RETURN_IF_ERROR(GrowUntilSteady(reshaper));
    if (reshaper.stalled()) continue;
    absl::StatusOr<Retiling> retiling =
        Retiling::Check(task.domain, reshaper.Extract(), options.interrupt);
    SN_RETURN_IF_ERROR(options.Interrupted());
    if (!retiling.ok()) continue;  // Rounding has turned a sliver over.
    Plan plan = {.retiling = *std::move(retiling), .unit = usual.unit};
    SN_ASSIGN_OR_RETURN(const Descents descents, Descend(task, plan, budget, options));
    plan.simplices = given + kIrregularCost[n - 1] * (descents.simplices - given);
    if (descents.outlook.ok()) return plan;
  }
  return std::nullopt;
}

}  // namespace simplexnet
