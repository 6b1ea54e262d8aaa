#include "core/methods/sampled/cube_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/enclosure/quadratic.h"

namespace simplexnet::sampled {
namespace {

// A kink of slope J in a cell of side h errs by up to 3 J h / 16 more than the model says, and
// leaves a gap of at least J h / 4 to the parent's model. A smooth function's gap is of fourth
// order.
constexpr double kErrorPerGap = 0.8;
// With no parent to compare with, this share of a second difference counts as its gap.
constexpr double kBlindShare = 0.1;
// A kink's error peaks at up to twice what a sample between the corners shows.
constexpr double kErrorPerMiss = 2;
// A second difference at one end of an edge alone may be a third derivative's, which errs by this
// share of it.
constexpr double kErrorPerLoneBend = 1. / 16;
// The turn of the slope along an edge is a kink's if it has grown by no more than this since the
// larger cubes. At a cusp it grows without end.
constexpr double kMostTurnGrowth = 1.15;
// An edge's Hessian is taken up to a third of the way from its midpoint to a vertex, but its weight
// l_i l_j fades on that way. This share of the change to the vertex covers their product.
constexpr double kHessianSpread = 1. / 8;
// A line through an edge has a sample beyond each end, which gives two second differences.
constexpr int kLineLength = 4;

}  // namespace

CubeModel::CubeModel(BlackBox& f, const Lattice& lattice, const Coordinates& centre, double side,
                     const CubeModel* parent)
    : n_(f.inputs()), centre_(centre), side_(side), parent_(parent), corners_(size_t{1} << n_) {
  const auto place = [&](unsigned corner) {
    Coordinates t = Corner(corner);
    for (int a = 0; a < n_; ++a) t[a] = centre[a] + side * t[a];
    return SharesOf(lattice, t);
  };
  for (unsigned corner = 0; corner < corners_.size(); ++corner) {
    corners_[corner] = f.WantAt(place(corner));
  }
  lines_.reserve(2 * n_ * corners_.size());
  for (int a = 0; a < n_; ++a) {
    // A line's steps are equal, even where the lattice's cells are not.
    const double lower = place(0)[a], width = side * lattice.Width(a, centre[a]);
    lengths_[a] = (kLineLength - 1) * width > 1 ? kLineLength - 1 : kLineLength;
    offsets_[a] = lower == 0 ? 0 : (lower + width == 1 ? lengths_[a] - 2 : 1);
    for (unsigned corner = 0; corner < corners_.size(); ++corner) {
      if ((corner >> a & 1) != 0) continue;
      Coordinates t = place(corner);
      for (int i = 0; i < kLineLength; ++i) {
        const int steps = std::min(i, lengths_[a] - 1) - offsets_[a];
        t[a] = lower + steps * width;
        lines_.push_back(steps == 0 || steps == 1 ? corners_[corner | steps << a] : f.WantAt(t));
      }
    }
  }
}

Coordinates CubeModel::Corner(unsigned corner) const {
  Coordinates u = {};
  for (int a = 0; a < n_; ++a) u[a] = (corner >> a & 1) - 0.5;
  return u;
}

Coordinates CubeModel::Local(const Coordinates& t) const {
  Coordinates u = {};
  for (int a = 0; a < n_; ++a) u[a] = (t[a] - centre_[a]) / side_;
  return u;
}

double CubeModel::Hessian(int k, int a, int b, const Coordinates& u) const {
  const double* entry = &numbers_[Entry(k, a, b)];
  double value = entry[n_];
  for (int c = 0; c < n_; ++c) value += entry[c] * u[c];
  return value;
}

double CubeModel::Inherited(int k, int a, int b, Coordinates u) const {
  for (int c = 0; c < n_; ++c) u[c] = u[c] / 2 + (centre_[c] < parent_->centre_[c] ? -0.25 : 0.25);
  return parent_->Hessian(k, a, b, u) / 4;
}

CubeModel::Gap CubeModel::Fit(const BlackBox& f) {
  numbers_.assign(f.outputs() * stride(), 0);
  chords_.resize(f.outputs() * n_);
  Gap worst;
  for (int a = 0; a < n_; ++a) FitBends(f, a, worst);
  for (int k = 0; k < f.outputs(); ++k) {
    for (int a = 0; a < n_; ++a) {
      for (int b = 0; b < a; ++b) FitTwists(f, k, a, b);
    }
  }
  for (int k = 0; k < f.outputs(); ++k) {
    for (int a = 0; a < n_; ++a) FitChords(f, k, a);
  }
  lines_ = std::vector<Index>();
  return worst;
}

// Of the differences that the noise allows, it takes the nearest to the parent's. Noise then fades
// from level to level, as curvature does.
void CubeModel::FitBends(const BlackBox& f, int axis, Gap& worst) {
  const double share = 1.0 / corners_.size();
  const bool four = lengths_[axis] == kLineLength;
  std::array<double, kMaxOutputs> gaps;
  for (unsigned corner = 0; corner < corners_.size(); ++corner) {
    const unsigned low = (1U << axis) - 1, edge = (corner & low) | (corner >> 1 & ~low);
    const Index* line = &lines_[2 * axis * corners_.size() + kLineLength * size_t{edge}];
    // The differences are at the line's inner points. At a wall they are extrapolated.
    const double along = four ? offsets_[axis] + (corner >> axis & 1) - 1.0 : 0;
    const double doubt =
        kNoiseInDifference * f.function().noise * (std::abs(1 - along) + std::abs(along));
    const Coordinates u = Corner(corner);
    for (int k = 0; k < f.outputs(); ++k) {
      const auto bend = [&](int i) {
        return f.value(line[i - 1], k) - 2 * f.value(line[i], k) + f.value(line[i + 1], k);
      };
      const double seen = (1 - along) * bend(1) + along * bend(2);
      const double expected = parent_ != nullptr ? Inherited(k, axis, axis, u) : seen;
      const double value = std::clamp(expected, seen - doubt, seen + doubt);
      gaps[k] = std::abs(parent_ != nullptr ? value - expected : kBlindShare * value);
      double* entry = &numbers_[Entry(k, axis, axis)];
      entry[n_] += share * value;
      for (int c = 0; c < n_; ++c) entry[c] += 4 * share * u[c] * value;
      double& roughness = numbers_[Roughness(k) + axis];
      roughness = std::max(roughness, kErrorPerGap * gaps[k]);
    }
    const double load = f.Load(corners_[corner], [&](int k) { return gaps[k]; });
    if (load > worst.load) worst = {load, axis, corner};
  }
}

// A convex function with second differences p and q at the ends of an edge lies below its chord by
// at most pq / (p + q), where the chords of the next edges meet.
void CubeModel::FitChords(const BlackBox& f, int k, int axis) {
  Chords& chords = chords_[k * n_ + axis];
  const int offset = offsets_[axis];
  for (size_t edge = 0; edge < corners_.size() / 2; ++edge) {
    const Index* line = &lines_[2 * axis * corners_.size() + kLineLength * edge];
    const auto bend = [&](int i) {
      return f.value(line[i - 1], k) - 2 * f.value(line[i], k) + f.value(line[i + 1], k);
    };
    // At a wall, one end has no difference.
    const bool inner = lengths_[axis] == kLineLength && offset == 1;
    const double p = bend(std::max(offset, 1)), q = inner ? bend(2) : p;
    const double large = std::abs(p) > std::abs(q) ? p : q,
                 small = std::min(std::abs(p), std::abs(q));
    Interval range = Interval::Point(!inner ? -p : -kErrorPerLoneBend * large);
    if (inner) range += p * q > 0 ? Interval::Point(-p * q / (p + q)) : Interval{-small, small};
    chords.range = Hull(chords.range, range);
    chords.bends = Hull(chords.bends, Interval::Point(large));
    chords.turn = std::max(chords.turn, std::abs(p + q) / side_);
  }
}

// The range of f - I on a simplex of these extents if the function has at worst a kink, or else all
// numbers. Beside a kink it is far narrower than the cubic's, whose gaps reach two cubes away.
Interval CubeModel::KinkRange(const BlackBox& f, int k, const Coordinates& extents) const {
  if (parent_ == nullptr || f.function().noise > 0 || numbers_[Roughness(k) + n_] > 0)
    return Interval::Whole();
  Interval range = {0, 0}, bends = {0, 0};
  double turn = 0, earlier_turn = 0;
  for (int a = 0; a < n_; ++a) {
    const size_t i = k * n_ + a;
    range += extents[a] * chords_[i].range;
    bends = Hull(bends, chords_[i].bends);
    turn += chords_[i].turn;
    earlier_turn += std::max(parent_->chords_[i].turn,
                             parent_->parent_ != nullptr ? parent_->parent_->chords_[i].turn : 0);
  }
  if (turn > kMostTurnGrowth * earlier_turn) return Interval::Whole();
  // A kink along a diagonal shows only as a twist, on the side that the bends tell.
  const double convexity = bends.hi + bends.lo;
  for (int a = 0; a < n_; ++a) {
    for (int b = 0; b < a; ++b) {
      const double* entry = &numbers_[Entry(k, a, b)];
      double twist = std::abs(entry[n_]);
      for (int c = 0; c < n_; ++c) twist += c == a || c == b ? 0 : std::abs(entry[c]) / 2;
      const auto reach = [&](double against) {
        return extents[a] * extents[b] / 2 * std::clamp(twist - against, 0.0, twist);
      };
      range += Interval{-reach(-convexity), reach(convexity)};
    }
  }
  return range;
}

void CubeModel::FitTwists(const BlackBox& f, int k, int a, int b) {
  const unsigned along = 1U << a, across = 1U << b;
  const double share = 4.0 / corners_.size(), doubt = kNoiseInDifference * f.function().noise;
  double* entry = &numbers_[Entry(k, a, b)];
  for (unsigned corner = 0; corner < corners_.size(); ++corner) {
    if ((corner & (along | across)) != 0) continue;
    const auto at = [&](unsigned step) { return f.value(corners_[corner | step], k); };
    const double seen = at(0) - at(along) - at(across) + at(along | across);
    Coordinates u = Corner(corner);
    u[a] = u[b] = 0;
    const double expected = parent_ != nullptr ? Inherited(k, a, b, u) : seen;
    const double value = std::clamp(expected, seen - doubt, seen + doubt);
    entry[n_] += share * value;
    for (int c = 0; c < n_; ++c) entry[c] += 4 * share * u[c] * value;
  }
  // Third derivatives are symmetric.
  entry[a] = numbers_[Entry(k, a, a) + b];
  entry[b] = numbers_[Entry(k, b, b) + a];
}

// The model's value is the multilinear interpolant of the corners, less the bends.
double CubeModel::LocalValue(const BlackBox& f, int k, const Coordinates& u) const {
  std::array<double, 1 << kMaxDimension> blend;
  for (size_t i = 0; i < corners_.size(); ++i) blend[i] = f.value(corners_[i], k);
  double bends = 0;
  for (int a = n_ - 1; a >= 0; --a) {
    for (int i = 0; i < 1 << a; ++i) blend[i] += (u[a] + 0.5) * (blend[i + (1 << a)] - blend[i]);
    Coordinates mean = u;
    mean[a] /= 3;
    bends += (0.25 - u[a] * u[a]) / 2 * Hessian(k, a, a, mean);
  }
  return blend[0] - bends;
}

double CubeModel::Miss(const BlackBox& f, int k, const Coordinates& u, Index sample) const {
  return std::max(0.0, std::abs(f.value(sample, k) - LocalValue(f, k, u)) - ValueNoise(f));
}

// How far the model's values may be from the function.
double CubeModel::Doubt(const BlackBox& f, int k) const {
  const double* roughness = &numbers_[Roughness(k)];
  return std::max(std::accumulate(roughness, roughness + n_, 0.0), kErrorPerMiss * roughness[n_]) +
         ValueNoise(f);
}

// Against the least tolerance on the cube.
double CubeModel::Load(const BlackBox& f, absl::FunctionRef<double(int k)> error) const {
  std::array<Interval, kMaxOutputs> values;
  for (int k = 0; k < f.outputs() && f.budget().allowance().relative(); ++k) {
    values[k] = Interval::Point(f.value(corners_[0], k));
    double sag = 0;
    for (unsigned corner = 0; corner < corners_.size(); ++corner) {
      values[k] = Hull(values[k], Interval::Point(f.value(corners_[corner], k)));
      double bends = 0;
      for (int a = 0; a < n_; ++a) bends += std::abs(Hessian(k, a, a, Corner(corner)));
      sag = std::max(sag, kSagPerBend * bends);
    }
    values[k] += Interval{-sag, sag};
  }
  std::array<double, kMaxOutputs> limits;
  f.budget().allowance().Limits(values, limits);
  return f.budget().Load([&](int k) { return Interval{-1, 1} * error(k); }, limits);
}

double CubeModel::DoubtLoad(const BlackBox& f) const {
  return parent_ == nullptr ? HUGE_VAL : Load(f, [&](int k) { return Doubt(f, k); });
}

double CubeModel::MissLoad(const BlackBox& f, const Coordinates& t, Index sample) const {
  return Load(f, [&](int k) { return Miss(f, k, Local(t), sample); });
}

const CubeModel* CubeModel::TrustedModel() const {
  const CubeModel* largest = nullptr;
  for (const CubeModel* cube = this; cube != nullptr; cube = cube->parent_) {
    if (cube->trusted_) largest = cube;
  }
  return largest;
}

void CubeModel::Heed(const BlackBox& f, const Coordinates& t, Index sample) {
  const Coordinates u = Local(t);
  if (std::ranges::any_of(u, [](double x) { return std::abs(x) > 0.5; })) return;
  for (int k = 0; k < f.outputs(); ++k) {
    double& largest = numbers_[Roughness(k) + n_];
    largest = std::max(largest, Miss(f, k, u, sample));
  }
}

// What the cubic leaves out on a simplex whose vertices, at `u`, are all samples.
double CubeModel::Rough(const BlackBox& f, int k, std::span<const Coordinates> u,
                        std::span<const Index> samples, const Coordinates& extents) const {
  double miss = numbers_[Roughness(k) + n_], rough = 0;
  for (int i = 0; i <= n_; ++i) {
    const bool is_corner = std::find(u[i].begin(), u[i].begin() + n_, 0) == u[i].begin() + n_;
    if (!is_corner) miss = std::max(miss, Miss(f, k, u[i], samples[i]));
  }
  for (int a = 0; a < n_; ++a) rough += extents[a] * numbers_[Roughness(k) + a];
  return std::max(rough, kErrorPerMiss * miss);
}

// For a cubic, f - I = -1/2 sum l_i l_j d' H d over the edges d = v_j - v_i, with H taken at
// (v_i + v_j + x) / 3. That is near the edge's midpoint wherever l_i l_j is large.
Interval CubeModel::Range(const BlackBox& f, int k, std::span<const Coordinates> vertices,
                          std::span<const Index> samples) const {
  std::array<Coordinates, kMaxCorners> u;
  for (int i = 0; i <= n_; ++i) u[i] = Local(vertices[i]);
  Quadratic above = {}, below = {};
  Coordinates extents = {};
  for (int j = 1; j <= n_; ++j) {
    for (int i = 0; i < j; ++i) {
      std::array<double, kMaxCorners> form = {};  // The gradient and value of d' H d.
      for (int a = 0; a < n_; ++a) {
        const double d = u[j][a] - u[i][a];
        extents[a] = std::max(extents[a], std::abs(d));
        for (int b = 0; b <= a && d != 0; ++b) {
          const double weight = (a == b ? 1 : 2) * d * (u[j][b] - u[i][b]);
          const double* entry = &numbers_[Entry(k, a, b)];
          for (int c = 0; c <= n_; ++c) form[c] += weight * entry[c];
        }
      }
      std::array<double, kMaxCorners> at = {};
      for (int v = 0; v <= n_; ++v) {
        for (int c = 0; c < n_; ++c) at[v] += form[c] * u[v][c];
      }
      const double middle = (at[i] + at[j]) / 2;
      double radius = 0;
      for (int v = 0; v <= n_; ++v)
        radius = std::max(radius, kHessianSpread * std::abs(at[v] - middle));
      above.edges[EdgeIndex(i, j)] = (radius - form[n_] - middle) / 2;
      below.edges[EdgeIndex(i, j)] = (radius + form[n_] + middle) / 2;
    }
  }
  const double rough = trusted_ ? Doubt(f, k) : Rough(f, k, u, samples, extents);
  const Interval smooth = {-UpperBound(below, n_), UpperBound(above, n_)};
  const Interval cubic = {smooth.lo - rough, smooth.hi + rough};
  // A kink's range can stand for the roughness, but it does not know a saddle's shape.
  return trusted_ ? cubic : Intersect(cubic, Hull(smooth, KinkRange(f, k, extents)));
}

}  // namespace simplexnet::sampled
