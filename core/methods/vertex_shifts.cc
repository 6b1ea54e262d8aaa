#include "core/methods/vertex_shifts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>
#include <string_view>

#include "core/mesh/neighbors.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr size_t kPollEvery = 1 << 14;
constexpr uint8_t kChanged = 1, kCrowded = 2;

}  // namespace

Ledger::Ledger(const Budget& budget, int inputs, double expected_simplices)
    : budget_(budget),
      m_(budget.allowance().outputs()),
      stored_limits_(budget.allowance().relative() ? budget.allowance().groups() : 0),
      fixed_limits_(budget.allowance().groups()) {
  budget.allowance().Limits(std::vector(m_, Interval{0, 0}), fixed_limits_);
  const size_t simplices = 1.5 * expected_simplices;
  ranges_.reserve(simplices * m_);
  values_.reserve(simplices / inputs * m_);
  radii_.reserve(values_.capacity());
  hulls_.reserve(values_.capacity());
}

void Ledger::Grow(const Complex& mesh) {
  values_.resize(mesh.vertex_count() * m_);
  radii_.resize(values_.size());
  ranges_.resize(mesh.simplex_count() * m_);
  limits_.resize(mesh.simplex_count() * stored_limits_);
  fresh_.resize(mesh.simplex_count());
}

void Ledger::SetVertex(VertexId v, std::span<const Interval> f) {
  for (size_t k = 0; k < m_; ++k) {
    values_[v * m_ + k] = f[k].mid();
    radii_[v * m_ + k] = PackedBound((f[k] - values_[v * m_ + k]).magnitude());
  }
}

void Ledger::SetSimplex(SimplexId s, std::span<const Interval> ranges,
                        std::span<const double> limits) {
  for (size_t k = 0; k < m_; ++k) ranges_[s * m_ + k] = PackedInterval(ranges[k]);
  for (size_t g = 0; g < stored_limits_; ++g)
    limits_[s * stored_limits_ + g] = PackedBound(-limits[g]);
  fresh_[s] = 1;
}

void Ledger::VertexLimits(VertexId v, std::span<double> limits) const {
  for (size_t g = 0; g < fixed_limits_.size(); ++g) {
    limits[g] =
        stored_limits_ > 0 ? -vertex_limits_[v * stored_limits_ + g].get() : fixed_limits_[g];
  }
}

// Whether s is among those that reach furthest, in the output that takes most of the limit at v.
bool Ledger::IsCulprit(SimplexId s, VertexId v) const {
  std::array<double, kMaxOutputs> limits;
  VertexLimits(v, limits);
  size_t worst = 0;
  double most = -1;
  for (size_t k = 0; k < m_ && m_ > 1; ++k) {
    const double share =
        budget_.Spread(hulls_[v * m_ + k].get()) / limits[k / budget_.allowance().group_size()];
    if (share > most) most = share, worst = k;
  }
  const Interval hull = hulls_[v * m_ + worst].get(), own = ranges_[s * m_ + worst].get();
  return hull.hi > -hull.lo ? own.hi >= 0.95 * hull.hi : own.lo <= 0.95 * hull.lo;
}

Ledger::Region Ledger::Changes(const Bisection& bisection) {
  const Complex& mesh = bisection.complex();
  Region region;
  const auto next_fresh = [&](size_t from) {
    return std::string_view(fresh_.data(), fresh_.size()).find('\1', from);
  };
  for (size_t s = next_fresh(0); s < fresh_.size(); s = next_fresh(s + 1)) {
    if (region.simplices.size() > fresh_.size() / 32) return {};
    region.simplices.push_back(s);
  }
  for (const SimplexId s : region.simplices) {
    for (const VertexId v : mesh.simplex(s)) {
      if (std::exchange(states_[v], kChanged) == 0) region.vertices.push_back(v);
    }
  }
  const auto changed = [&](VertexId v) { return states_[v] != 0; };
  for (size_t i = 0; i < region.simplices.size(); ++i) {
    for (const SimplexId s : bisection.neighbors(region.simplices[i])) {
      if (s == kNoSimplex || fresh_[s] != 0) continue;
      if (std::ranges::none_of(mesh.simplex(s), changed)) continue;
      fresh_[s] = 1;
      region.simplices.push_back(s);
    }
  }
  return region;
}

template <typename Simplices, typename Vertices>
absl::StatusOr<std::vector<SimplexId>> Ledger::Conflicts(const Complex& mesh,
                                                         const Simplices& simplices,
                                                         const Vertices& vertices,
                                                         const BuildOptions& options) {
  size_t steps = 0;
  for (const size_t v : vertices) {
    states_[v] = kChanged;
    for (size_t k = 0; k < m_; ++k) hulls_[v * m_ + k] = PackedInterval();
    std::fill_n(vertex_limits_.begin() + v * stored_limits_, stored_limits_,
                PackedBound(-std::numeric_limits<double>::infinity()));
  }
  for (const size_t s : simplices) {
    if (++steps % kPollEvery == 0) SN_RETURN_IF_ERROR(options.Interrupted());
    fresh_[s] = 0;
    for (const VertexId v : mesh.simplex(s)) {
      if (states_[v] == 0) continue;
      for (size_t k = 0; k < m_; ++k) hulls_[v * m_ + k].Widen(ranges_[s * m_ + k]);
      for (size_t g = 0; g < stored_limits_; ++g) {
        vertex_limits_[v * stored_limits_ + g].Raise(limits_[s * stored_limits_ + g]);
      }
    }
  }
  std::array<double, kMaxOutputs> limits;
  bool crowded = false;
  for (const size_t v : vertices) {
    if (++steps % kPollEvery == 0) SN_RETURN_IF_ERROR(options.Interrupted());
    VertexLimits(v, limits);
    if (budget_.Load([&](int k) { return hulls_[v * m_ + k].get(); }, limits) <= 1) continue;
    states_[v] = kCrowded;
    crowded = true;
  }
  std::vector<SimplexId> culprits;
  if (crowded) {
    std::ranges::copy_if(simplices, std::back_inserter(culprits), [&](SimplexId s) {
      return std::ranges::any_of(
          mesh.simplex(s), [&](VertexId v) { return states_[v] == kCrowded && IsCulprit(s, v); });
    });
  }
  for (const size_t v : vertices) states_[v] = 0;
  return culprits;
}

absl::StatusOr<std::vector<SimplexId>> Ledger::Conflicts(const Bisection& bisection,
                                                         const BuildOptions& options) {
  const Complex& mesh = bisection.complex();
  states_.resize(vertex_count());
  hulls_.resize(values_.size());
  vertex_limits_.resize(states_.size() * stored_limits_);
  if (const Region region = Changes(bisection); !region.simplices.empty()) {
    SN_ASSIGN_OR_RETURN(std::vector<SimplexId> culprits,
                        Conflicts(mesh, region.simplices, region.vertices, options));
    if (!culprits.empty()) return culprits;
  }
  // A region misses part of a star that is pinched at its vertex, so the proof takes the whole
  // mesh.
  return Conflicts(mesh, std::views::iota(SimplexId{0}, static_cast<SimplexId>(fresh_.size())),
                   std::views::iota(size_t{0}, states_.size()), options);
}

std::vector<double> Ledger::Shift() {
  ranges_ = std::vector<PackedInterval>();
  radii_ = std::vector<PackedBound>();
  const Allowance& allowance = budget_.allowance();
  // A one-sided network stands this share of its limit off the function, to make room for rounding.
  const double clearance = budget_.reserve() / 2 / std::sqrt(allowance.group_size());
  std::array<double, kMaxOutputs> limits;
  for (size_t v = 0; v < vertex_count() && budget_.shifts(); ++v) {
    if (allowance.side() != Side::kBoth) VertexLimits(v, limits);
    for (size_t k = 0; k < m_; ++k) {
      const Interval hull = hulls_[v * m_ + k].get();
      double shift = (hull.lo + hull.hi) / 2;
      if (allowance.side() != Side::kBoth) {
        const double gap = clearance * limits[k / allowance.group_size()];
        shift = allowance.side() == Side::kBelow ? hull.lo - gap : hull.hi + gap;
      }
      double& value = values_[v * m_ + k];
      const double before = std::exchange(value, value + shift);
      hulls_[v * m_ + k] = PackedInterval(hull + (Interval::Point(before) - value));
    }
  }
  return std::move(values_);
}

Ledger::Balance Ledger::Close(const Refinement::Finished& finished) const {
  // One bound on the rounding for the whole mesh costs less, and nearly always serves.
  Balance overall = Close(finished, finished.evaluator->rounding(), 0);
  if (!overall.bounds.empty()) return overall;
  Balance local = Close(finished, finished.evaluator->LocalRounding(), m_);
  local.reserve = std::min(local.reserve, overall.reserve);
  return local;
}

Ledger::Balance Ledger::Close(const Refinement::Finished& finished,
                              std::span<const double> roundings, size_t stride) const {
  const Allowance& allowance = budget_.allowance();
  const Evaluator& evaluator = *finished.evaluator;
  Balance balance = {std::vector<double>(allowance.groups())};
  std::vector<Interval> errors(m_);
  std::array<double, kMaxOutputs> limits, rounding;
  bool proven = true;
  for (size_t v = 0; v < hulls_.size() / m_; ++v) {
    VertexLimits(v, limits);
    for (size_t k = 0; k < m_; ++k) {
      if (v == 0 || stride > 0) rounding[k] = AddUp(roundings[v * stride + k], finished.drift);
      errors[k] = hulls_[v * m_ + k].get() + Interval{-rounding[k], rounding[k]};
    }
    for (int g = 0; g < allowance.groups(); ++g) {
      balance.bounds[g] = std::max(balance.bounds[g], allowance.Norm(errors, g));
    }
    if (allowance.Admits(errors, limits)) continue;
    proven = false;
    const double* const values = &evaluator.map().values[v * m_];
    const double share =
        allowance.Load([&](int k) { return rounding[k] + 0x1p-53 * std::abs(values[k]); }, limits);
    const double sides =
        allowance.side() == Side::kBoth ? 1 : 2 * std::sqrt(allowance.group_size());
    balance.reserve = std::max(balance.reserve, share * sides);
  }
  if (!proven) balance.bounds.clear();
  return balance;
}

absl::StatusOr<Ledger::Outcome> Ledger::Settle(Refinement& refinement, Refinement::Judge judge,
                                               absl::FunctionRef<absl::Status(SimplexId)> too_small,
                                               const BuildOptions& options) {
  while (true) {
    SN_RETURN_IF_ERROR(refinement.Run(judge));
    SN_ASSIGN_OR_RETURN(const std::vector<SimplexId> culprits,
                        Conflicts(refinement.bisection(), options));
    if (culprits.empty()) break;
    for (const SimplexId s : culprits) {
      if (!refinement.Splittable(s)) return too_small(s);
    }
    SN_RETURN_IF_ERROR(refinement.Split(culprits));
  }
  SN_ASSIGN_OR_RETURN(const Refinement::Finished finished, std::move(refinement).Finish(Shift()));
  Balance balance = Close(finished);
  return Outcome{{finished.evaluator, std::move(balance.bounds)}, balance.reserve, finished.cause};
}

}  // namespace simplexnet
