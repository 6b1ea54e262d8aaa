#include "core/numeric/special.h"

#include <array>
#include <map>
#include <memory>
#include <tuple>

#include "core/numeric/arb.h"
#include "core/numeric/interrupt_scope.h"
#include "core/numeric/rough.h"

namespace simplexnet {
namespace {

// With this degree a piece spans about an eighth of the way to the nearest singularity.
constexpr int kDegree = 16;
// Arb's precision starts where it is still fast, and doubles while digits cancel.
constexpr int kFewestBits = 128, kMostBits = 4096;
// An interval of more pieces has no useful enclosure, and its caller will split it.
constexpr int kMostPiecesPerCall = 32;
// A thread forgets its pieces when they take some 20 MB.
constexpr int kMostPiecesKept = 1 << 16;
constexpr Interval kNothing = {Interval::Whole().hi, Interval::Whole().lo};  // Neutral under Hull.
constexpr Interval kHuge = {std::numeric_limits<double>::max(), Interval::Whole().hi};

// The function of sign * x, for x from `start` to start + 2^exponent.
struct Piece {
  enum State { kUntried, kPolynomial, kSplit, kDirect };

  double width() const { return std::ldexp(1, exponent); }

  double start = 0;
  int exponent = 0;
  State state = kUntried;
  // In t = (x - start) / width. The last holds that coefficient about every point of the piece, so
  // Lagrange's remainder is included, for the derivatives too.
  std::array<Rough, kDegree + 1> coefficients;
  std::array<std::unique_ptr<Piece>, 2> halves;
};

using Coefficients = std::array<Interval, kDegree + 1>;

// Of the function of sign * (x + 2^exponent t).
Coefficients Expand(const Special& function, Interval x, int sign, int exponent, int bits) {
  const Series series = function.series(Series(sign * x, kDegree + 2, bits));
  Coefficients result;
  for (int i = 0; i <= kDegree; ++i) {
    result[i] = (i % 2 == 0 ? 1 : sign) * series.Coefficient(i, i * exponent);
  }
  return result;
}

Piece::State Fit(const Special& function, int sign, Piece& piece) {
  InterruptScope::StopIfInterrupted();
  const double end = piece.start + piece.width();
  const bool smallest = NextUp(piece.start) >= end || piece.exponent < -1000;
  const Piece::State failed = smallest ? Piece::kDirect : Piece::kSplit;
  if (!std::isfinite(end)) return Piece::kDirect;
  for (int bits = kFewestBits; bits <= kMostBits; bits *= 2) {
    Coefficients c = Expand(function, Interval::Point(piece.start), sign, piece.exponent, bits);
    if (c[0].mignitude() >= kHuge.lo) return Piece::kDirect;
    if (c[0] == Interval::Whole()) return failed;
    const double size = std::max({c[0].mignitude(), c[1].mignitude(), c[2].mignitude()});
    const double negligible = 0x1p-51 * size + std::numeric_limits<double>::min();
    const auto exact = [&](Interval a) { return a.width() <= negligible; };
    if (std::max(c[kDegree].mignitude(), c[kDegree - 1].mignitude()) > 0x1p-30 * size &&
        size > negligible) {
      return failed;
    }
    if (!std::ranges::all_of(c, exact)) continue;
    const Interval where = {function.monotone_derivatives ? end : piece.start, end};
    c[kDegree] = Hull(c[kDegree], Expand(function, where, sign, piece.exponent, bits)[kDegree]);
    if (!exact(c[kDegree])) return failed;
    for (int i = 0; i <= kDegree; ++i) piece.coefficients[i] = Rough(c[i]);
    return Piece::kPolynomial;
  }
  return Piece::kDirect;
}

// Encloses the derivative of some order on an interval, piece by piece.
class Walk {
 public:
  Walk(const Special& function, int order) : function_(function), order_(order) {}

  Interval On(Interval u) {
    if (!u.finite()) return Interval::Whole();
    if (kept > kMostPiecesKept) roots.clear(), kept = 0;
    if (u.lo < 0) Side(-1, Intersect(-u, kNotNegative));
    if (u.hi > 0 || u.lo == 0) Side(1, Intersect(u, kNotNegative));
    return result_;
  }

 private:
  // The roots are [0, 1] and each [2^e, 2^(e + 1)] above it, by function, sign and e (-1 for the
  // first).
  static inline thread_local std::map<std::tuple<const Special*, int, int>, Piece> roots;
  static inline thread_local int kept = 0;

  void Side(int sign, Interval x) {
    const auto binade = [](double at) { return at < 1 ? -1 : std::ilogb(at); };
    for (int e = binade(x.lo); e <= binade(x.hi) && result_ != Interval::Whole(); ++e) {
      Piece& root = roots[{&function_, sign, e}];
      root.start = e < 0 ? 0 : std::ldexp(1, e);
      root.exponent = std::max(e, 0);
      Visit(root, sign, {std::max(x.lo, root.start), std::min(x.hi, root.start + root.width())});
    }
  }

  // x lies in the piece.
  void Visit(Piece& piece, int sign, Interval x) {
    if (result_ == Interval::Whole()) return;
    if (piece.state == Piece::kUntried) piece.state = Fit(function_, sign, piece), ++kept;
    if (piece.state != Piece::kSplit) {
      const Interval part = ++visited_ > kMostPiecesPerCall     ? Interval::Whole()
                            : piece.state == Piece::kPolynomial ? Horner(piece, x)
                            : order_ == 0                       ? Direct(sign * x)
                                                                : Interval::Whole();
      result_ = Hull(result_, order_ == 1 ? sign * part : part);
      return;
    }
    const double middle = piece.start + piece.width() / 2;
    const auto half = [&](int k) -> Piece& {
      if (!piece.halves[k]) {
        piece.halves[k] =
            std::make_unique<Piece>(k == 0 ? piece.start : middle, piece.exponent - 1);
      }
      return *piece.halves[k];
    };
    if (x.lo < middle) Visit(half(0), sign, {x.lo, std::min(x.hi, middle)});
    if (x.hi > middle || x.lo >= middle) Visit(half(1), sign, {std::max(x.lo, middle), x.hi});
  }

  Interval Horner(const Piece& piece, Interval x) const {
    const double width = piece.width();
    const Interval t = (x - piece.start) / width;
    const auto term = [&](int i) {
      const int factor = order_ == 0 ? 1 : order_ == 1 ? i : i * (i - 1);
      return factor == 1 ? piece.coefficients[i]
                         : Rough(Interval::Point(factor)) * piece.coefficients[i];
    };
    Rough sum = term(kDegree);
    for (int i = kDegree - 1; i > order_; --i) sum = sum * Rough(t) + term(i);
    // The last step keeps exact values, such as gamma(1).
    Interval result = sum.interval() * t + term(order_).interval();
    for (int k = 0; k < order_; ++k) result = result / width;
    return result;
  }

  Interval Direct(Interval x) const {
    return function_.series(Series(x, 2, 2 * kFewestBits)).Coefficient(0);
  }

  const Special& function_;
  int order_;
  int visited_ = 0;
  Interval result_ = kNothing;
};

}  // namespace

Interval Special::Range(Interval u) const {
  if (trend == kWaving) {
    const auto on = [&](Interval x) { return Intersect(Walk(*this, 0).On(x), image); };
    const Interval range = on(u);
    if (range.finite() || u.lo <= last_pole || u.lo == u.hi) return range;
    return Hull(Hull(on({u.lo, u.lo}), on({u.hi, u.hi})), turning_values);
  }
  const auto at = [&](double x) {
    if (x > domain.lo && x < domain.hi) return Walk(*this, 0).On(Interval::Point(x));
    const double limit = (x <= domain.lo) == (trend == kRising) ? image.lo : image.hi;
    return std::isinf(limit) ? (limit > 0 ? kHuge : -kHuge) : Interval::Point(limit);
  };
  const Interval first = at(u.lo);
  return Intersect(u.lo == u.hi ? first : Hull(first, at(u.hi)), image);
}

Derivatives Special::DerivativesOn(Interval u) const {
  if (u.lo <= domain.lo || u.hi >= domain.hi) return {Interval::Whole(), Interval::Whole()};
  return {Walk(*this, 1).On(u), Walk(*this, 2).On(u)};
}

}  // namespace simplexnet
