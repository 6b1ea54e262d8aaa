#include "core/methods/refinement.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/proof/drift.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr size_t kBatch = 8192;     // Large enough to share out, small enough to stay in cache.
constexpr double kMostIds = 4.0e9;  // What SimplexId can count, less room for one closure.

// The peak of a build: the mesh with its neighbours, a range per simplex and output, and what
// vertices and tables add. A fine mesh has n! simplices per vertex.
double BytesPerSimplex(int inputs, int outputs) {
  constexpr double kVerticesPerSimplex[] = {1, 1. / 2, 1. / 4, 1. / 12, 1. / 40, 1. / 150};
  return 8.0 * (inputs + 2 + outputs) +
         kVerticesPerSimplex[inputs - 1] * 8 * (inputs + 4 * outputs);
}

}  // namespace

double MostSimplices(int inputs, int outputs, const Limits& limits) {
  return std::min({kMostIds, static_cast<double>(limits.max_simplices),
                   std::floor(limits.max_build_memory / BytesPerSimplex(inputs, outputs))});
}

absl::Status CheckSize(double simplices, int inputs, int outputs, const Limits& limits) {
  const double most = MostSimplices(inputs, outputs, limits);
  if (simplices <= most) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      most == limits.max_simplices || most == kMostIds
          ? absl::StrFormat("the limit is %.0f simplices (--max-simplices)", most)
          : absl::StrFormat("the limit is %.0f simplices in %d bytes (--max-build-memory)", most,
                            limits.max_build_memory));
}

Box BoundsOf(const Complex& complex) {
  const std::vector<double> first(complex.vertex(0).begin(), complex.vertex(0).end());
  Box box = {first, first};
  for (size_t i = 0; i < complex.vertices.size(); ++i) {
    const int axis = i % complex.dimension;
    box.lower[axis] = std::min(box.lower[axis], complex.vertices[i]);
    box.upper[axis] = std::max(box.upper[axis], complex.vertices[i]);
  }
  return box;
}

// Rounding moves a vertex by less than an eighth of this, so no simplex turns over.
double Resolution(const Box& box, int axis) {
  const double lower = box.lower[axis], upper = box.upper[axis];
  return 0x1p-48 * std::max({upper - lower, std::abs(lower), std::abs(upper)});
}

double Resolution(const Box& box, int axis, double share) {
  const double lower = box.lower[axis],
               reach = (box.upper[axis] - lower) * std::max(share, 0x1p-256);
  return std::min(Resolution(box, axis), std::max(0x1p-48 * (std::abs(lower) + reach), 1e-290));
}

Refinement::Refinement(std::variant<Lattice, Complex> start, int outputs, double expected_simplices,
                       const BuildOptions& options)
    : options_(options),
      outputs_(outputs),
      expected_simplices_(expected_simplices),
      lattice_(start.index() == 0 ? std::optional(std::get<Lattice>(start)) : std::nullopt),
      domain_(lattice_ ? Complex() : std::get<Complex>(start)),
      bisection_(lattice_ ? Bisection::OfGrid(lattice_->cells)
                          : Bisection::OfComplex(std::get<Complex>(std::move(start)))),
      bounds_(lattice_ ? lattice_->box : BoundsOf(mesh())),
      is_waiting_(mesh().simplex_count()) {
  bisection_.Reserve(
      std::min(1.5 * expected_simplices, MostSimplices(mesh().dimension, outputs, options.limits)));
  for (SimplexId s = 0; s < is_waiting_.size(); ++s) Revisit(s);
  if (!lattice_) return;
  double steps = HUGE_VAL;  // Of the resolution, in a cell.
  for (int a = 0; a < mesh().dimension; ++a) {
    const double side = (bounds_.upper[a] - bounds_.lower[a]) / lattice_->cells[a];
    steps = std::min(steps, side / Resolution(bounds_, a));
  }
  roomy_generations_ = (std::ilogb(std::clamp(steps, 1.0, 0x1p48)) - 1) * mesh().dimension;
}

absl::Status Refinement::Run(Judge judge) {
  std::vector<SimplexId> batch;
  std::vector<uint8_t> split;
  while (!waiting_.empty()) {
    const auto end = waiting_.begin() + std::min(kBatch, waiting_.size());
    batch.assign(waiting_.begin(), end);
    waiting_.erase(waiting_.begin(), end);
    for (const SimplexId s : batch) is_waiting_[s] = false;
    split.assign(batch.size(), 0);
    if (absl::Status status = judge(batch, split); !status.ok()) {
      waiting_.insert(waiting_.begin(), batch.begin(), batch.end());
      for (const SimplexId s : batch) is_waiting_[s] = true;
      return status;
    }
    size_t kept = 0;
    for (size_t i = 0; i < batch.size(); ++i) {
      bisection_.set_due(batch[i], split[i]);
      if (split[i] != 0) batch[kept++] = batch[i];
    }
    SN_RETURN_IF_ERROR(Split(std::span(batch).first(kept)));

    // Up to two simplices are judged for each one that stays.
    const int64_t count = mesh().simplex_count();
    if (expected_simplices_ > 0) {
      const double done =
          (count - waiting_.size() / 2.0) / std::max(expected_simplices_, 1.1 * count);
      fraction_ = std::max(fraction_, done);
    }
    options_.Report({"refining", fraction_, count});
  }
  return absl::OkStatus();
}

absl::Status Refinement::Split(std::span<const SimplexId> simplices) {
  // Closure for one part may split simplices of the next, so note which ones were meant.
  std::vector<uint16_t> generations(simplices.size());
  std::ranges::transform(simplices, generations.begin(),
                         [&](SimplexId s) { return bisection_.generation(s); });
  std::vector<SimplexId> part;
  size_t next = 0;
  do {
    SN_RETURN_IF_ERROR(options_.Interrupted());
    for (part.clear(); next < simplices.size() && part.size() < kBatch; ++next) {
      const SimplexId s = simplices[next];
      if (bisection_.generation(s) == generations[next]) part.push_back(s);
    }
    while (!part.empty()) {
      const std::vector<SimplexId> changed = bisection_.Refine(part);
      is_waiting_.resize(mesh().simplex_count());
      part.clear();
      for (const SimplexId s : changed) {
        if (bisection_.due(s) > 0 && Splittable(s)) {
          part.push_back(s);
        } else {
          Revisit(s);
        }
      }
    }
    const absl::Status size =
        CheckSize(mesh().simplex_count(), mesh().dimension, outputs_, options_.limits);
    if (!size.ok()) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "the tolerance needs more simplices than allowed: %s; choose a larger tolerance",
          size.message()));
    }
  } while (next < simplices.size());
  return absl::OkStatus();
}

void Refinement::Revisit(SimplexId s) {
  if (!is_waiting_[s]) waiting_.push_back(s);
  is_waiting_[s] = true;
}

void Refinement::EncloseVertex(VertexId v, std::span<Interval> place) const {
  const int n = mesh().dimension;
  for (int a = 0; a < n; ++a) {
    place[a] = Interval::Point(Coordinate(v, a));
    if (lattice_) continue;
    const double drift = bisection_.drift()[size_t{v} * n + a];
    place[a] = Intersect(place[a] + Interval{-drift, drift}, {bounds_.lower[a], bounds_.upper[a]});
  }
}

[[gnu::flatten]] void Refinement::EncloseSimplex(SimplexId s, std::span<Interval> places) const {
  const int n = mesh().dimension;
  for (int i = 0; i <= n; ++i) EncloseVertex(mesh().simplex(s)[i], places.subspan(i * n, n));
}

bool Refinement::Splittable(SimplexId s) const {
  if (bisection_.generation(s) < roomy_generations_) return true;
  const int n = mesh().dimension, level = bisection_.generation(s) / n;
  if (lattice_) {
    for (int a = 0; a < n; ++a) {
      const double side = (bounds_.upper[a] - bounds_.lower[a]) / lattice_->cells[a];
      const double step = std::ldexp(side, -level - 1);
      if (step >= Resolution(bounds_, a)) continue;
      const double reach = mesh().vertex(mesh().simplex(s)[0])[a] + std::ldexp(1, -level);
      if (step < Resolution(bounds_, a, reach / lattice_->cells[a])) return false;
    }
    return true;
  }
  // A complex's simplices may be thin, so they get more room.
  const std::span<const VertexId> ids = mesh().simplex(s);
  for (int a = 0; a < n; ++a) {
    const double step = Coordinate(ids[0], a) - Coordinate(ids[bisection_.tag(s)], a);
    if (std::abs(step) >= 256 * Resolution(bounds_, a)) return true;
  }
  return false;
}

absl::StatusOr<Refinement::Finished> Refinement::Finish(std::vector<double> values) && {
  options_.Report({"indexing", 0.95, static_cast<int64_t>(mesh().simplex_count())});
  const std::vector<double> drifts = bisection_.drift();
  double drift = 0;
  for (const double d : drifts) drift = std::max(drift, d);
  drift = MulUp(drift, 2.45);  // The root of kMaxDimension.
  PiecewiseLinear map = {std::move(bisection_).Release(), outputs_, std::move(values)};
  SN_ASSIGN_OR_RETURN(std::shared_ptr<const Evaluator> evaluator,
                      lattice_ ? Evaluator::OnLattice(std::move(map), *lattice_, options_.interrupt)
                               : Evaluator::OnMesh(std::move(map), options_.interrupt));
  SN_ASSIGN_OR_RETURN(DriftBound slip,
                      DriftError(domain_, *evaluator, drift, drifts, options_.interrupt));
  return Finished{evaluator, slip.bound, std::move(slip.cause)};
}

}  // namespace simplexnet
