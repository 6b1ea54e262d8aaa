#include "core/network/mesh_gaps.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/mesh/boundary.h"
#include "core/mesh/difference.h"
#include "core/network/mesh_boundary.h"
#include "core/network/mesh_evaluator.h"
#include "core/status_macros.h"

// A segment between two points of the domain that does not stay in it first leaves through a
// boundary facet F, and last enters through one G. Each of them then has a corner beyond the
// other's plane, and both pass near both points. A convex domain has no such pair.

namespace simplexnet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Above this dimension a simplex touches thousands of others. So a way round a corner that is at
// most kShortWay times the reach is taken as it is.
constexpr int kFewNeighbors = 3;
constexpr double kShortWay = 256;

// A new largest jump is raised by this factor, so that float64 can settle its many equals.
constexpr double kHeadroom = 1 + 0x1p-5;

// Work is counted in comparisons of two boxes. Past the limit, a minute or two, the bound is the
// range of the values.
constexpr int64_t kWorkOfProgram = 32, kMostWork = int64_t{1} << 30, kWorkPerPoll = 1 << 16;

double Length(const Coordinates& sides) {
  Interval squares = Interval::Point(0);
  for (const double side : sides) squares += Square(Interval::Point(side));
  return Sqrt(squares).hi;
}

AffinePiece PieceOn(const Complex& complex, std::span<const VertexId> ids) {
  AffinePiece piece;
  for (const VertexId v : ids) piece.points[piece.count++] = complex.vertex(v).data();
  return piece;
}

// The plane of a boundary facet.
class Plane {
 public:
  Plane(const Complex& domain, const Boundary& boundary, size_t facet)
      : n_(domain.dimension),
        corner_(boundary.corner(facet)),
        owner_(CornersOf(domain, boundary.owner(facet)), n_),
        origin_(domain.vertex(boundary.vertices(facet)[0]).data()) {
    for (int a = 0; a < n_; ++a) {
      slopes_[a] = Interval{1 - 8 * kRoundoff, 1 + 8 * kRoundoff} * owner_.Slope(corner_, a);
    }
  }

  bool IsBeyond(const double* point) const {
    const Interval height = Height(point, {});
    return height.lo < 0 && (height.hi < 0 || owner_.Weight(corner_, point) < 0);
  }

  bool PassesNear(const AffinePiece& piece, const Coordinates& margin) const {
    Interval heights = Height(piece.points[0], margin);
    for (int i = 1; i < piece.count; ++i) heights = Hull(heights, Height(piece.points[i], margin));
    return heights.Contains(0);
  }

 private:
  // Positive on the owner's side.
  Interval Height(const double* point, const Coordinates& margin) const {
    Interval height = Interval::Point(0);
    for (int a = 0; a < n_; ++a) {
      height +=
          slopes_[a] * (Interval::Point(point[a]) - origin_[a] + Interval{-margin[a], margin[a]});
    }
    return height;
  }

  int n_, corner_;
  ExactSimplex owner_;
  const double* origin_;
  Sides slopes_;
};

const MeshIndex& IndexOf(const Evaluator& evaluator) {
  return dynamic_cast<const MeshEvaluator&>(evaluator).index();
}

class GapSearch {
 public:
  GapSearch(const Complex& domain, const Evaluator& evaluator, const Reach& reach, double enough,
            const Interrupt& interrupt)
      : domain_(domain),
        evaluator_(evaluator),
        map_(evaluator.map()),
        n_(domain.dimension),
        reach_(reach),
        enough_(enough),
        interrupt_(interrupt),
        boundary_(domain, FacetNeighbors(domain)),
        at_gap_(map_.mesh.simplex_count()),
        jumps_(map_.outputs) {
    for (int a = 0; a < n_; ++a) apart_[a] = AddUp(reach.most[a], 2 * reach.drift[a]);
    planes_.reserve(boundary_.size());
    for (size_t f = 0; f < boundary_.size(); ++f) planes_.emplace_back(domain, boundary_, f);
  }

  absl::StatusOr<GapBound> Run() && {
    bool complete = std::isfinite(Length(apart_));
    for (size_t f = 0; f < boundary_.size() && complete; ++f) {
      complete = boundary_.tree().Search(BoxOf(f), [&](size_t g) {
        return Spend(1) && (g <= f || !Faces(f, g) || !Faces(g, f) || ExamineGap(f, g));
      });
    }
    for (SimplexId s = 0; s < at_gap_.size() && complete; ++s) {
      if (!at_gap_[s]) continue;
      const Coordinates reach = reach_.from(s);
      complete = IndexOf(evaluator_)
                     .tree.Search(BoxAround(map_.mesh, map_.mesh.simplex(s), Outward(reach)),
                                  [&](SimplexId t) {
                                    return t == s || !at_gap_[t] ? Spend(1) : Compare(s, t, reach);
                                  });
    }
    SN_RETURN_IF_ERROR(status_);
    if (!complete) TakeRanges();
    return GapBound{std::move(jumps_), std::move(cause_)};
  }

 private:
  bool Spend(int64_t work) {
    if ((work_ + work) / kWorkPerPoll != work_ / kWorkPerPoll) status_.Update(Poll(interrupt_));
    work_ += work;
    return status_.ok() && work_ <= kMostWork;
  }

  // A margin that the rounding of a box's sides cannot undercut.
  Coordinates Outward(Coordinates margin) const {
    for (int a = 0; a < n_; ++a) {
      margin[a] += 4 * kRoundoff * (margin[a] + IndexOf(evaluator_).box()[a].magnitude());
    }
    return margin;
  }

  Sides BoxOf(size_t f) const { return BoxAround(domain_, boundary_.vertices(f), Outward(apart_)); }

  bool Has(size_t f, VertexId v) const { return std::ranges::count(boundary_.vertices(f), v) > 0; }

  bool Faces(size_t f, size_t g) const {
    return std::ranges::any_of(boundary_.vertices(g), [&](VertexId v) {
      return !Has(f, v) && planes_[f].IsBeyond(domain_.vertex(v).data());
    });
  }

  // Bounds the length of a way in the domain from a point of f to one of g, by their common face:
  // a point whose other corners weigh t is within t diameters of it. Nothing if they are apart.
  std::optional<double> WayRound(size_t f, size_t g) const {
    const std::span<const VertexId> ids = boundary_.vertices(f);
    AffinePiece others = PieceOn(domain_, ids);
    for (int i = 0; i < n_; ++i) others.values[i] = Has(g, ids[i]) ? 0 : 1;
    const double weight =
        LargestDifference(others, PieceOn(domain_, boundary_.vertices(g)), n_, apart_, kInfinity);
    if (weight < 0) return std::nullopt;
    if (std::ranges::count(others.values, 1) == n_) return kInfinity;
    Coordinates sides{};
    std::ranges::transform(BoxAround(domain_, ids), sides.begin(), &Interval::width);
    return AddUp(Length(apart_), MulUp(2 * weight, Length(sides)));
  }

  // Bounds the jump between two facets by the way round, or marks the simplices that are near both.
  bool ExamineGap(size_t f, size_t g) {
    const std::optional<double> way = WayRound(f, g);
    if (!way) return Spend(kWorkOfProgram);
    const double jump = MulUp(*way, evaluator_.lipschitz());
    const bool is_short = n_ > kFewNeighbors && *way <= kShortWay * Length(apart_);
    if (std::isfinite(*way) && (jump <= enough_ || is_short)) {
      for (double& most : jumps_) most = std::max(most, jump);
      return Spend(kWorkOfProgram);
    }
    Sides both;
    std::ranges::transform(BoxOf(f), BoxOf(g), both.begin(), Intersect);
    return IndexOf(evaluator_).tree.Search(both, [&](SimplexId s) {
      const AffinePiece piece = PieceOn(map_.mesh, map_.mesh.simplex(s));
      at_gap_[s] = at_gap_[s] ||
                   (planes_[f].PassesNear(piece, apart_) && planes_[g].PassesNear(piece, apart_));
      return Spend(1);
    });
  }

  bool Compare(SimplexId s, SimplexId t, const Coordinates& reach) {
    const std::span<const VertexId> here = map_.mesh.simplex(s), there = map_.mesh.simplex(t);
    AffinePiece a = PieceOn(map_.mesh, here), b = PieceOn(map_.mesh, there);
    for (size_t k = 0; k < jumps_.size(); ++k) {
      for (const double sign : {1, -1}) {
        for (int i = 0; i <= n_; ++i) {
          a.values[i] = sign * map_.values[here[i] * jumps_.size() + k];
          b.values[i] = sign * map_.values[there[i] * jumps_.size() + k];
        }
        const double known = std::max(jumps_[k], enough_);
        const double jump = LargestDifference(a, b, n_, reach, known);
        if (!Spend(kWorkOfProgram)) return false;
        if (jump == -kInfinity) return true;
        if (jump > std::max(std::ranges::max(jumps_), enough_)) Blame(s);
        jumps_[k] = jump > known ? kHeadroom * jump : std::max(jumps_[k], jump);
      }
    }
    return true;
  }

  void Blame(SimplexId s) {
    cause_ = absl::StrCat("; two parts of the mesh's boundary are within rounding near (",
                          absl::StrJoin(map_.mesh.vertex(map_.mesh.simplex(s)[0]), ", "),
                          "), and the function differs between them, so widen that gap");
  }

  void TakeRanges() {
    for (size_t k = 0; k < jumps_.size(); ++k) {
      Interval range = Interval::Point(map_.values[k]);
      for (size_t i = k; i < map_.values.size(); i += jumps_.size()) {
        range = Hull(range, Interval::Point(map_.values[i]));
      }
      jumps_[k] = range.width();
    }
    cause_ = "; too much of the mesh's boundary is within rounding of other parts of it";
  }

  const Complex& domain_;
  const Evaluator& evaluator_;
  const PiecewiseLinear& map_;
  const int n_;
  const Reach& reach_;
  const double enough_;
  const Interrupt& interrupt_;
  const Boundary boundary_;
  std::vector<Plane> planes_;
  Coordinates apart_{};  // The reach between the points of the domain that p and q stand for.
  std::vector<bool> at_gap_;
  std::vector<double> jumps_;
  std::string cause_;
  int64_t work_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<GapBound> BoundGaps(const Complex& domain, const Evaluator& evaluator,
                                   const Reach& reach, double enough, const Interrupt& interrupt) {
  if (domain.simplex_count() == 1) return GapBound{std::vector<double>(evaluator.map().outputs)};
  return GapSearch(domain, evaluator, reach, enough, interrupt).Run();
}

absl::StatusOr<GapBound> BoundGapsOfDrift(const Complex& domain, const Evaluator& evaluator,
                                          std::span<const double> drift, double enough,
                                          const Interrupt& interrupt) {
  const Complex& mesh = evaluator.map().mesh;
  const MeshIndex& index = IndexOf(evaluator);
  const size_t n = mesh.dimension;
  const auto from = [&](SimplexId s) {
    Coordinates reach{};
    for (const VertexId v : mesh.simplex(s)) {
      for (size_t a = 0; a < n; ++a) reach[a] = std::max(reach[a], drift[v * n + a]);
    }
    const Coordinates touch = TouchDistance(mesh, index, s, reach);
    for (size_t a = 0; a < n; ++a) reach[a] = Inflate(reach[a] + touch[a]);
    return reach;
  };
  Reach reach = {from, {}, {}};
  for (size_t i = 0; i < drift.size(); ++i) {
    reach.drift[i % n] = std::max(reach.drift[i % n], drift[i]);
  }
  for (SimplexId s = 0; s < mesh.simplex_count(); ++s) {
    std::ranges::transform(reach.most, from(s), reach.most.begin(), std::ranges::max);
  }
  return BoundGaps(domain, evaluator, reach, enough, interrupt);
}

absl::StatusOr<double> NarrowForGaps(const Complex& domain, const Evaluator& evaluator,
                                     double least, double room, double& distance) {
  constexpr double kNarrowing = 8;  // Reaches `least` in at most ten steps.
  const Coordinates touch = LargestTouchDistance(IndexOf(evaluator), domain.dimension);
  Coordinates most{};
  const auto from = [&](SimplexId) { return most; };
  const double norm = NextUp(std::sqrt(evaluator.map().outputs));  // Of a jump of 1 in each output.
  for (;; distance = std::max(least, distance / kNarrowing)) {
    for (int a = 0; a < domain.dimension; ++a) most[a] = AddUp(distance, 2 * touch[a]);
    const double along = MulUp(evaluator.lipschitz(), distance);
    SN_ASSIGN_OR_RETURN(const GapBound gaps,
                        BoundGaps(domain, evaluator,
                                  {from, most, LargestDrift(evaluator.map().mesh)}, along / norm));
    const double across = MulUp(norm, std::ranges::max(gaps.jumps));
    if (across <= room) return std::max(along, across);
    if (distance <= least) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the tolerance is below what float64 can hold through the domain's homeomorphism",
          gaps.cause));
    }
  }
}

bool AnswersWithin(const Evaluator& evaluator, const double* point, double distance) {
  const Complex& mesh = evaluator.map().mesh;
  const MeshIndex& index = IndexOf(evaluator);
  const double most = Length(LargestTouchDistance(index, mesh.dimension));
  if (most <= distance) return true;
  const std::optional<MeshPoint> touched = TouchBoundary(mesh, index, point);
  return touched && MulUp(touched->move, most) <= distance;
}

Coordinates LargestDrift(const Complex& mesh) {
  Coordinates drift = RoundingLengths(mesh);
  for (double& length : drift) length *= 4;  // 128 roundings.
  return drift;
}

}  // namespace simplexnet
