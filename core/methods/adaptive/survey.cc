#include "core/methods/adaptive/survey.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/methods/adaptive/form_search.h"
#include "core/methods/draws.h"
#include "core/methods/grading.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr double kLimitRatio = 8;             // Beyond this, one probe cannot stand for a part.
constexpr double kDifferenceNoise = 0x1p-46;  // A smaller share of the value may be rounding.
constexpr double kGrading = 3;                // Simplices around a kink, for each one on it.
constexpr double kFinestSide = 4;  // In resolutions: the differences need room for a midpoint.

// Loads along a part's diagonal. Below kFewPieces a part adds too little for its curvature to
// matter. Above it, the curvature is uncertain if the enclosure's width is kVagueShare of its size.
constexpr double kFewPieces = 8, kVagueShare = 0.7;
// Simplices seldom fit where the curvature says this much, so lower loads are not worth the test:
// for a ripple, and for a kink on a diagonal.
constexpr double kRippleLoad = 64, kDiagonalLoad = 16;
constexpr double kKinkLoad = 2;  // A kink with a higher one is followed further.

using Corner = std::array<double, kMaxDimension>;  // The lower corner of a part, in the unit cube.

class Surveyor {
 public:
  Surveyor(const Task& task, const Budget& budget, const BuildOptions& options)
      : budget_(budget),
        kinks_on_facets_(!task.cells.empty()),
        lattice_{std::get<Box>(task.domain), std::vector<uint32_t>(task.formula.inputs(), 1)},
        n_(task.formula.inputs()),
        m_(task.formula.outputs()),
        entries_(EdgeCount(n_)),
        orders_(AxisOrders(n_)),
        forms_(task.formula, budget.allowance()),
        search_(task.formula, budget, /*thorough=*/false, options),
        obstacles_(task, options),
        place_(n_),
        values_(m_),
        hessians_(m_ * entries_),
        limits_(m_),
        middles_(hessians_.size()) {}

  // Adds a probe for the part and returns 0, or returns how badly it needs a closer look.
  absl::StatusOr<double> Visit(const Corner& corner, double side, double weight, Survey& survey) {
    const auto magnitude = [](Interval h) { return h.magnitude(); };
    bool finest = false;
    for (int a = 0; a < n_; ++a)
      finest |= side * Extent(a) < kFinestSide * Resolution(lattice_.box, a, corner[a] + side);
    if (Enclose(corner, side)) {
      const double most = Load(side, magnitude);
      const double spread = Load(side, [](Interval h) { return h.hi - h.lo; });
      const bool uncertain = (spread > kFewPieces && spread > kVagueShare * most) ||
                             (most > kFewPieces && LimitVaries());
      if (uncertain && !finest) {
        // A ripple that is lower than the tolerance costs nothing, however sharply it bends.
        if (most < kRippleLoad || !SimplicesFit(corner, side)) return most;
        SN_RETURN_IF_ERROR(Difference(corner, side));
        AddProbe(corner, side, {}, weight, survey);
        return 0;
      }
      if (ProbePoint(corner, side, weight, survey)) return 0;
    }
    SN_RETURN_IF_ERROR(Difference(corner, side));
    if (survey.outlook.ok()) survey.outlook = obstacles_.CheckPrecision(place_, values_);
    const double load = Load(side, magnitude);
    if (n_ > 1 && load > kDiagonalLoad && SimplicesFit(corner, side)) {
      survey.diagonal_kinks = true;
      ProbePoint(corner, side, weight, survey);
      return 0;
    }
    if (load > kKinkLoad) {
      if (!finest) return load;
      if (survey.outlook.ok()) survey.outlook = obstacles_.TooSteep(place_);
    }
    // A task that names its grid has its kinks on facets.
    if (kinks_on_facets_ && ProbePoint(corner, side, weight, survey)) return 0;
    AddProbe(corner, side, {}, weight * kGrading, survey);
    return 0;
  }

  double Draw() { return draws_.Next(); }

 private:
  double Extent(int a) const { return lattice_.box.upper[a] - lattice_.box.lower[a]; }

  void Place(const Corner& corner, double side) {
    for (int a = 0; a < n_; ++a) {
      place_[a] = {lattice_.ToReal(a, corner[a]), lattice_.ToReal(a, corner[a] + side)};
    }
  }

  // Whether a relative limit may be far above its least somewhere on the last enclosure.
  bool LimitVaries() const {
    if (!budget_.allowance().relative()) return false;
    std::array<Interval, kMaxOutputs> largest;
    std::array<double, kMaxOutputs> greatest;
    for (int k = 0; k < m_; ++k) largest[k] = Interval::Point(values_[k].magnitude());
    budget_.allowance().Limits(largest, greatest);
    return !std::ranges::equal(
        limits_, std::span(greatest).first(limits_.size()),
        [](double least, double most) { return most <= kLimitRatio * least; });
  }

  bool ProbePoint(const Corner& corner, double side, double weight, Survey& survey) {
    Corner place = corner;
    for (int a = 0; a < n_; ++a) place[a] += side * draws_.Next();
    if (!Enclose(place, 0)) return false;
    // Steps that nearly overflow can leave even a point's Hessian vague.
    const double vagueness = Load(side, [](Interval h) { return h.hi - h.lo; });
    if (vagueness > 1 && vagueness > Load(side, [](Interval h) { return h.mignitude(); }))
      return false;
    if (survey.outlook.ok()) survey.outlook = obstacles_.CheckPrecision(place_, values_);
    AddProbe(corner, side, place, weight, survey);
    return true;
  }

  // Whether the tolerance holds on the simplices that bisection of the whole box gives the part.
  bool SimplicesFit(const Corner& corner, double side) {
    std::vector<Interval> vertices((n_ + 1) * n_);
    return std::ranges::all_of(orders_, [&](const AxisOrder& order) {
      for (int step = 0; step < n_; ++step) {
        const int a = order[step];
        const bool reflected = std::fmod(corner[a], 2 * side) != 0;
        for (int i = 0; i <= n_; ++i) {
          const double t = corner[a] + ((i > step) != reflected ? side : 0);
          vertices[i * n_ + a] = Interval::Point(lattice_.ToReal(a, t));
        }
      }
      return search_.Fits(forms_, vertices);
    });
  }

  // Sets the Hessians, in the unit cube's coordinates, if the formula is smooth.
  bool Enclose(const Corner& corner, double side) {
    Place(corner, side);
    if (!forms_.encloser().Hessians(place_, values_, hessians_)) return false;
    Interval* h = hessians_.data();
    for (int k = 0; k < m_; ++k) {
      for (int b = 0; b < n_; ++b) {
        for (int a = 0; a <= b; ++a, ++h) {
          *h = {h->lo * Extent(a) * Extent(b), h->hi * Extent(a) * Extent(b)};
          if (!h->finite() || !values_[k].finite()) return false;
        }
      }
    }
    budget_.allowance().Limits(values_, limits_);
    return true;
  }

  // The same from differences across the part, which give a kink a curvature.
  absl::Status Difference(const Corner& corner, double side) {
    const double half = side / 2;
    std::ranges::fill(hessians_, Interval{0, 0});
    const auto evaluate = [&](int a, int along_a, int b, int along_b) {
      Corner point = corner;
      for (int c = 0; c < n_; ++c) point[c] += half;
      point[a] += along_a * half;
      point[b] += along_b * half;
      Place(point, 0);
      return obstacles_.Evaluate(place_, values_);
    };
    const auto add = [&](int a, int b, double factor) {
      for (int k = 0; k < m_; ++k) {
        Interval& h = hessians_[k * entries_ + SymmetricIndex(a, b)];
        h = Interval::Point(h.lo + factor * values_[k].mid() / half / half);
      }
    };
    for (int b = 0; b < n_; ++b) {
      for (const int along_b : {-1, 1}) {
        SN_RETURN_IF_ERROR(evaluate(b, along_b, b, 0));
        add(b, b, 1);
        for (int a = 0; a < b; ++a) {
          for (const int along_a : {-1, 1}) {
            SN_RETURN_IF_ERROR(evaluate(a, along_a, b, along_b));
            add(a, b, 0.25 * along_a * along_b);
          }
        }
      }
    }
    SN_RETURN_IF_ERROR(evaluate(0, 0, 0, 0));
    for (int a = 0; a < n_; ++a) add(a, a, -2);
    for (size_t i = 0; i < hessians_.size(); ++i) {
      const double noise = kDifferenceNoise * values_[i / entries_].magnitude();
      if (hessians_[i].magnitude() * half * half < noise) hessians_[i] = {0, 0};
    }
    budget_.allowance().Limits(values_, limits_);
    return absl::OkStatus();
  }

  // The load of the error along the part's diagonal, were each entry of the Hessians size(entry).
  template <typename Size>
  double Load(double side, const Size& size) const {
    return budget_.Load(
        [&](int k) {
          double sum = 0;
          for (int e = 0; e < entries_; ++e) sum += size(hessians_[k * entries_ + e]);
          return Interval{0, sum * side * side / 8};
        },
        limits_);
  }

  void AddProbe(const Corner& corner, double side, std::optional<Corner> place, double weight,
                Survey& survey) {
    std::ranges::transform(hessians_, middles_.begin(), &Interval::mid);
    survey.probes.push_back(
        {weight, LeadingHessians(middles_, limits_, budget_.allowance()), corner, side, place});
  }

  const Budget& budget_;
  bool kinks_on_facets_;
  Lattice lattice_;
  int n_, m_, entries_;
  std::vector<AxisOrder> orders_;
  FormBound forms_;
  FormSearch search_;
  Obstacles obstacles_;
  Draws draws_;
  std::vector<Interval> place_, values_, hessians_;
  std::vector<double> limits_, middles_;
};

}  // namespace

absl::StatusOr<Survey> SurveyBox(const Task& task, const Budget& budget, int breadth,
                                 const BuildOptions& options) {
  const int n = task.formula.inputs();
  Surveyor surveyor(task, budget, options);
  Survey survey;
  struct Part {
    Corner corner;
    double weight, need;
  };
  std::vector<Part> open = {{Corner{}, 1, 1}}, next;
  for (double side = 0.5; !open.empty(); side /= 2) {
    // The first levels only spread the parts out.
    const bool spreading = side >= std::ldexp(1, 1 - std::ilogb(breadth) / n);
    // The neediest part keeps all its halves. Of the others', one is drawn from each of `count`
    // runs.
    std::iter_swap(open.begin(), std::ranges::max_element(open, {}, &Part::need));
    const size_t halves = size_t{1} << n, others = (open.size() - 1) * halves;
    const size_t count = std::min<size_t>(others, breadth);
    next.clear();
    for (size_t i = 0; i < halves + count; ++i) {
      const size_t index =
          i < halves ? i
                     : halves + std::min<size_t>((i - halves + surveyor.Draw()) * others / count,
                                                 others - 1);
      Part part = open[index >> n];
      for (int a = 0; a < n; ++a) part.corner[a] += (index >> a & 1) * side;
      part.weight *= (i < halves ? 1 : static_cast<double>(others) / count) / halves;
      SN_RETURN_IF_ERROR(options.Interrupted());
      if (!spreading) {
        SN_ASSIGN_OR_RETURN(part.need, surveyor.Visit(part.corner, side, part.weight, survey));
      }
      if (part.need > 0) next.push_back(part);
    }
    std::swap(open, next);
  }
  return survey;
}

}  // namespace simplexnet
