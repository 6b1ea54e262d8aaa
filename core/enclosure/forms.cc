#include "core/enclosure/forms.h"

namespace simplexnet {
namespace {

constexpr Interval kZero = {0, 0};

// Encloses f(Iu) - sum l_i f(u_i) for a convex or concave f and corners u_i in `hull`. For a
// convex f it is not positive, and at least min g - max g, where g is f less any line.
Interval JensenGap(const Instruction& in, Interval hull, bool convex) {
  const Interval a = Interval::Point(hull.lo);
  const Interval b = Interval::Point(hull.hi);
  if (in.function == &kAbsFunction) {
    return hull.lo < 0 && hull.hi > 0 ? Hull(2 / (1 / a - 1 / b), kZero) : kZero;
  }
  if (hull.lo == hull.hi) return kZero;
  const double sign = convex ? 1 : -1;
  const auto f = [&](Interval x) { return in.function->range(x, in.constant); };
  const Interval at_a = f(a);
  const Interval at_b = f(b);
  const double chord = (at_b.mid() - at_a.mid()) / (hull.hi - hull.lo);
  if (!std::isfinite(chord)) return Interval::Whole();
  const double top = std::max((sign * at_a).hi, (sign * (at_b - chord * (b - a))).hi);

  // Each tangent bounds g from below. Bisection moves them toward its least point.
  double bottom = Interval::Whole().lo;
  Interval bracket = hull;
  for (int step = 0; step < 5; ++step) {
    const Interval t = Interval::Point(bracket.mid());
    const Interval at_t = f(t);
    const Interval slope = sign * (in.function->derivatives(t, at_t, in.constant).first - chord);
    bottom = std::max(bottom, (sign * (at_t - chord * (t - a)) + slope * (bracket - t)).lo);
    if (slope.Contains(0)) break;
    (slope.lo > 0 ? bracket.hi : bracket.lo) = t.lo;
  }
  return sign * Interval{std::min(AddDown(bottom, -top), 0.0), 0};
}

// Bounds |f(s) - f(t)| for s and t in `span` within `step` of each other. A convex or concave f
// changes fastest at an end.
double Modulus(const Instruction& in, Interval span, double step) {
  const auto change = [&](Interval part) {
    return in.function->range(Intersect(part, span), in.constant).width();
  };
  return std::max(change({span.lo, AddUp(span.lo, step)}),
                  change({AddDown(span.hi, -step), span.hi}));
}

// Encloses Clamp(t) - t for t in u.
Interval ClampShift(Interval u, Interval domain) {
  return {u.hi > domain.hi ? AddDown(domain.hi, -u.hi) : 0,
          u.lo < domain.lo ? AddUp(domain.lo, -u.lo) : 0};
}

}  // namespace

SimplexForms::SimplexForms(int slots, int n, std::span<const Interval> ranges)
    : Coefficients(slots, EdgeCount(n) + 1),
      n_(n),
      edges_(EdgeCount(n)),
      pair_weight_(Interval{0, DivUp(n, 2 * (n + 1))}),
      ranges_(ranges),
      corners_(static_cast<size_t>(slots) * (n + 1)) {}

void SimplexForms::Read(int slot, SimplexForm& form) const {
  std::copy_n(corners(slot), n_ + 1, form.corners.begin());
  for (int k = 0; k < edges_; ++k) form.edges[k] = row(slot)[k].interval();
  form.rest = row(slot)[edges_].interval();
  form.range = ranges_[slot];
}

Interval SimplexForms::Input(int out, int axis, const Region& simplex) {
  for (int i = 0; i <= n_; ++i) corners(out)[i] = simplex.coordinates[i * n_ + axis];
  return CornerHull(out);
}

void SimplexForms::Constant(int out, Interval value) {
  std::fill_n(corners(out), n_ + 1, value);
  ClearRow(out);
}

void SimplexForms::Copy(int out, int a) {
  std::copy_n(corners(a), n_ + 1, corners(out));
  CopyRow(out, a);
}

Interval SimplexForms::CornerHull(int slot) const {
  const Interval* u = corners(slot);
  Interval hull = u[0];
  for (int i = 1; i <= n_; ++i) hull = Hull(hull, u[i]);
  return hull;
}

Interval SimplexForms::Error(int slot) const {
  const Rough* u = row(slot);
  Rough hull;
  for (int k = 0; k < edges_; ++k) hull = Hull(hull, u[k]);
  return (pair_weight_ * hull + u[edges_]).interval();
}

// u - R is a mean of the u_i, with weights l_i^2, and the (u_i + u_j + C_ij) / 2, with 2 l_i l_j.
Interval SimplexForms::BernsteinRange(int slot) const {
  const Interval* u = corners(slot);
  const Rough* edge = row(slot);
  const Interval hull = CornerHull(slot);
  if (std::all_of(edge, edge + edges_ + 1, [](Rough c) { return c.interval() == kZero; })) {
    return hull;
  }
  Rough sums(Interval{Interval::Whole().hi, Interval::Whole().lo});  // Empty.
  for (int j = 1; j <= n_; ++j) {
    for (int i = 0; i < j; ++i) sums = Hull(sums, Rough(u[i]) + Rough(u[j]) + *edge++);
  }
  return Hull(hull, 0.5 * sums.interval()) + edge->interval();
}

// u v - I(u v) = u e_v + Iv e_u - sum l_i l_j (u_i - u_j)(v_i - v_j).
void SimplexForms::Multiply(int out, int a, int b) {
  Map(out, a, b, [u = Rough(ranges_[a]), v = Rough(CornerHull(b))](Rough error_u, Rough error_v) {
    return u * error_v + v * error_u;
  });
  const Interval* u = corners(a);
  const Interval* v = corners(b);
  Rough* edge = row(out);
  for (int j = 1; j <= n_; ++j) {
    for (int i = 0; i < j; ++i, ++edge) {
      *edge = *edge - (Rough(u[i]) - Rough(u[j])) * (Rough(v[i]) - Rough(v[j]));
    }
  }
}

// f(u) - I f(u) = f' e - f''/2 sum l_i l_j (u_i - u_j)^2, each derivative at some point between.
void SimplexForms::SmoothUnary(int out, int a, const Derivatives& derivatives) {
  Scale(out, a, derivatives.first);
  const Rough half_curvature = Rough(Interval::Point(0.5)) * Rough(derivatives.second);
  const Interval* u = corners(a);
  Rough* edge = row(out);
  for (int j = 1; j <= n_; ++j) {
    for (int i = 0; i < j; ++i, ++edge) {
      *edge = *edge - half_curvature * Square(Rough(u[i]) - Rough(u[j]));
    }
  }
}

void SimplexForms::SetError(int out, Interval error) {
  ClearRow(out);
  row(out)[edges_] = Rough(error);
}

void SimplexForms::FromRange(int out, Interval range) {
  // Any corner will do at a vertex outside the branch.
  for (Interval& corner : std::span(corners(out), n_ + 1)) corner = Clamp(corner, range);
  SetError(out, range - CornerHull(out));
}

bool SimplexForms::Call(int out, const CallSite& site) {
  ArgumentForms u;
  u.corner_count = n_ + 1;
  for (int i = 0; i <= n_; ++i) {
    u.corners[i] = site.Gather([&](int slot) { return corners(slot)[i]; });
    u.values[i] = corners(out)[i] = site.call->Range(site.Used(u.corners[i]));
  }
  u.hull = site.Gather([&](int slot) { return CornerHull(slot); });
  u.span = site.Gather([&](int slot) { return Hull(ranges_[slot], CornerHull(slot)); });
  u.affine = std::ranges::all_of(site.slots, [&](int slot) { return Error(slot) == kZero; });
  CallForm form;
  if (!site.call->Form(u, form)) {
    FromRange(out, ranges_[out]);
    return true;
  }
  Combine(out, site.slots, form.slopes);
  for (int k = 0; k < edges_; ++k) row(out)[k] = row(out)[k] + form.edges[k];
  row(out)[edges_] = row(out)[edges_] + Rough(form.rest);
  if (form.cut && (!cut_ || form.cut->rank > cut_->rank)) cut_ = form.cut;
  // On a steep stretch the range alone says more.
  if (2 * (ranges_[out] - CornerHull(out)).width() < Error(out).width())
    FromRange(out, ranges_[out]);
  return true;
}

bool SimplexForms::Unary(int out, const Instruction& in, Interval value) {
  const Function& function = *in.function;
  const Interval range = ranges_[in.a];
  const Interval hull = CornerHull(in.a);
  const Interval unclamped = Hull(range, hull);
  const Interval span = Clamp(unclamped, function.domain);
  const Interval on_span = range.Contains(hull) ? value : function.range(span, in.constant);
  if (function.poles != Poles::kNone && function.MayHavePole(span, on_span)) {
    FromRange(out, value);
    return true;
  }
  const Derivatives derivatives = function.derivatives(span, on_span, in.constant);
  const auto [first, second] = derivatives;
  Interval inner = Error(in.a);
  const bool smooth = span == unclamped && first.finite() && second.finite();
  if (smooth) {
    SmoothUnary(out, in.a, derivatives);
    const double spread = hull.hi - hull.lo;
    const double looseness =
        (second.hi - second.lo) * spread * spread / 8 + (first.hi - first.lo) * inner.magnitude();
    if (looseness <= (value.hi - value.lo) / 4) return true;
  }

  const bool kink = &function == &kAbsFunction && !smooth;
  if (kink) {
    // |u| is u or -u, plus at most twice the overshoot, which may be mere rounding.
    const double overshoot = std::min(-span.lo, span.hi);
    Scale(out, in.a, Interval::Point(-span.lo < span.hi ? 1 : -1));
    row(out)[edges_] = row(out)[edges_] + Rough(2 * Interval{-overshoot, overshoot});
  }

  // f(u) - I f(u) = (f(Iu) - I f(u)) + (f(u) - f(Iu)), where u is now the clamped argument.
  Interval error = value - CornerHull(out);
  if ((second.lo >= 0 || second.hi <= 0) && span.finite() && on_span.finite()) {
    inner += ClampShift(range, function.domain) - ClampShift(hull, function.domain);
    Interval drift = first * inner;
    if (inner != kZero) {
      const double modulus = Modulus(in, span, inner.magnitude());
      drift = Intersect(drift, {-modulus, modulus});
    }
    error = Intersect(error, JensenGap(in, Clamp(hull, function.domain), second.lo >= 0) + drift);
  }
  // Edge terms keep their sign and place, so they win a close contest.
  if ((smooth || kink) && !(error.width() < 0.7 * Error(out).width())) return true;
  // Two enclosures are disjoint only if the branch is nowhere taken.
  SetError(out, error.empty() ? kZero : error);
  return true;
}

}  // namespace simplexnet
