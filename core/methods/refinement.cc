#include "core/methods/refinement.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/numeric/interrupt_scope.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr size_t kBatch = 8192;     // Large enough to share out, small enough to stay in cache.
constexpr double kMostIds = 4.0e9;  // What SimplexId can count, less room for one closure.

}  // namespace

// The peak of a build: the mesh with its neighbours, a range per simplex and output, and what
// vertices and tables add. A fine mesh has n! simplices per vertex.
double BytesPerSimplex(int inputs, int outputs) {
  constexpr double kVerticesPerSimplex[] = {1, 1. / 2, 1. / 4, 1. / 12, 1. / 40, 1. / 150};
  return 8.0 * (inputs + 2 + outputs) +
         kVerticesPerSimplex[inputs - 1] * 8 * (inputs + 4 * outputs);
}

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

Refinement::Refinement(const Region& region, const std::vector<uint32_t>& cells, int outputs,
                       double expected_simplices, const BuildOptions& options, const Knots& knots)
    : BisectedMesh(region, cells, knots),
      options_(options),
      outputs_(outputs),
      expected_simplices_(expected_simplices) {
  Start();
}

Refinement::Refinement(const Retiling& root, int outputs, double expected_simplices,
                       const BuildOptions& options)
    : BisectedMesh(root),
      options_(options),
      outputs_(outputs),
      expected_simplices_(expected_simplices) {
  Start();
}

void Refinement::Start() {
  const int n = mesh().dimension;
  Reserve(std::min(1.5 * expected_simplices_, MostSimplices(n, outputs_, options_.limits)));
  is_waiting_.resize(mesh().simplex_count());
  for (SimplexId s = 0; s < is_waiting_.size(); ++s) {
    if (s % kStepsPerPoll == 0) InterruptScope::StopIfInterrupted();
    Revisit(s);
  }
  if (!lattice()) return;
  double coarsest = 0;
  for (int a = 0; a < n; ++a) {
    const uint32_t cells = lattice()->cells[a];
    for (uint32_t t = lattice()->graded(a) ? 1 : cells; t <= cells; ++t) {
      coarsest = std::max(coarsest, Resolution(*lattice(), a, t));
    }
  }
  roomy_generations_ = (std::ilogb(std::clamp(1 / coarsest, 1.0, 0x1p48)) - 1) * n;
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
      set_due(batch[i], split[i]);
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
                         [&](SimplexId s) { return bisection().generation(s); });
  std::vector<SimplexId> part;
  size_t next = 0;
  do {
    SN_RETURN_IF_ERROR(options_.Interrupted());
    for (part.clear(); next < simplices.size() && part.size() < kBatch; ++next) {
      const SimplexId s = simplices[next];
      if (bisection().generation(s) == generations[next]) part.push_back(s);
    }
    while (!part.empty()) {
      const std::vector<SimplexId> changed = Refine(part);
      is_waiting_.resize(mesh().simplex_count());
      part.clear();
      for (const SimplexId s : changed) {
        if (bisection().due(s) > 0 && Splittable(s)) {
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

bool Refinement::Splittable(SimplexId s) const {
  if (bisection().generation(s) < roomy_generations_) return true;
  const int n = mesh().dimension, level = bisection().generation(s) / n;
  const std::span<const VertexId> ids = mesh().simplex(s);
  if (lattice()) {
    const double side = std::ldexp(1, -level);
    for (int a = 0; a < n; ++a) {
      // The way from the first vertex to the last has its midpoint inside the simplex's cube.
      const double inside = (mesh().vertex(ids[0])[a] + mesh().vertex(ids[n])[a]) / 2;
      const double end = (std::floor(inside / side) + 1) * side;
      if (side / 2 < Resolution(*lattice(), a, end)) return false;
    }
    return true;
  }
  // A complex's simplices may be thin, so they get more room.
  for (int a = 0; a < n; ++a) {
    const double step = Coordinate(ids[0], a) - Coordinate(ids[bisection().tag(s)], a);
    if (std::abs(step) >= 256 * Resolution(bounds(), a)) return true;
  }
  return false;
}

}  // namespace simplexnet
