#include "core/formula/maclaurin.h"

#include <map>

namespace simplexnet {
namespace {

// 4^i / i! is at most 10.7.
constexpr double kEntire = 4;

mpz_class Factorial(int n) { return mpz_class::factorial(n); }

// Coefficient first + step k is sign^k term(k), and the others are 0.
template <typename Term>
Maclaurin Spaced(int first, int step, int sign, double radius, Term term) {
  Maclaurin series = {std::vector<mpq_class>(Maclaurin::kTerms), radius};
  for (int k = 0; first + step * k < Maclaurin::kTerms; ++k) {
    series.coefficients[first + step * k] = (k % 2 == 0 ? 1 : sign) * term(k);
  }
  return series;
}

Maclaurin Exponential(int first, int step, int sign) {
  return Spaced(first, step, sign, kEntire,
                [&](int k) { return mpq_class(1, Factorial(first + step * k)); });
}

Maclaurin Logarithmic(int step, int sign) {
  return Spaced(1, step, sign, 1, [&](int k) { return mpq_class(1, 1 + step * k); });
}

Maclaurin Arcsine(int sign) {
  return Spaced(1, 2, sign, 1, [](int k) -> mpq_class {
    return mpq_class(Factorial(2 * k)) / ((Factorial(k) * Factorial(k) * (2 * k + 1)) << 2 * k);
  });
}

Maclaurin Bessel(int order, int sign) {
  return Spaced(order, 2, sign, kEntire, [&](int k) {
    return mpq_class(1, (Factorial(k) * Factorial(k + order)) << (2 * k + order));
  });
}

// From y' = 1 + sign y^2.
Maclaurin Tangent(int sign) {
  std::vector<mpq_class> c(Maclaurin::kTerms);
  c[1] = 1;
  for (int n = 2; n + 1 < Maclaurin::kTerms; n += 2) {
    for (int i = 1; i < n; i += 2) c[n + 1] += sign * c[i] * c[n - i] / (n + 1);
  }
  return {c};
}

std::map<Op, Maclaurin> MakeTable() {
  const auto erf = [](int k) { return mpq_class(1, Factorial(k) * (2 * k + 1)); };
  // n^(n - 1) / n! is below e^n.
  const auto lambert = [](int k) -> mpq_class {
    mpz_class power;
    mpz_ui_pow_ui(power.get_mpz_t(), k + 1, k);
    return mpq_class(power) / Factorial(k + 1);
  };
  return {{Op::kExp, Exponential(0, 1, 1)},
          {Op::kExpm1, Exponential(1, 1, 1)},
          {Op::kSin, Exponential(1, 2, -1)},
          {Op::kCos, Exponential(0, 2, -1)},
          {Op::kSinh, Exponential(1, 2, 1)},
          {Op::kCosh, Exponential(0, 2, 1)},
          {Op::kLog1p, Logarithmic(1, -1)},
          {Op::kAtan, Logarithmic(2, -1)},
          {Op::kAtanh, Logarithmic(2, 1)},
          {Op::kAsin, Arcsine(1)},
          {Op::kAsinh, Arcsine(-1)},
          {Op::kTan, Tangent(1)},
          {Op::kTanh, Tangent(-1)},
          {Op::kJ0, Bessel(0, -1)},
          {Op::kJ1, Bessel(1, -1)},
          {Op::kI0, Bessel(0, 1)},
          {Op::kI1, Bessel(1, 1)},
          {Op::kErf, Spaced(1, 2, -1, 2, erf)},
          {Op::kLambertw, Spaced(1, 1, -1, 0.25, lambert)}};
}

}  // namespace

const Maclaurin* MaclaurinOf(Op op) {
  static const auto* const table = new std::map<Op, Maclaurin>(MakeTable());
  const auto found = table->find(op);
  return found == table->end() ? nullptr : &found->second;
}

std::optional<Tail> TailOf(const Node& node) {
  if (node.op == Op::kSinc) return Tail(Op::kSin, 1);
  if (node.op == Op::kExprel) return Tail(Op::kExp, 1);
  if (const auto* tail = dynamic_cast<const Tail*>(node.callee.get())) return *tail;
  if (MaclaurinOf(node.op) != nullptr) return Tail(node.op, 0);
  return std::nullopt;
}

}  // namespace simplexnet
