#include "core/formula/algebra.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "core/formula/decimal.h"

namespace simplexnet {
namespace {

using Monomial = std::map<int, int>;
using Polynomial = std::map<Monomial, mpq_class>;
using Fraction = std::pair<Polynomial, Polynomial>;

// A value past these limits stands for itself, which proves less and keeps each step quick. Numbers
// of this many bits are also within float64's range.
constexpr size_t kMostTerms = 24, kMostBits = 960;
constexpr int kHighestExponent = 1 << 16;

Polynomial Constant(const mpq_class& value) {
  return value == 0 ? Polynomial() : Polynomial{{{}, value}};
}

void AddTerm(Polynomial& sum, const Monomial& monomial, const mpq_class& coefficient) {
  const mpq_class& total = sum[monomial] += coefficient;
  if (total == 0) sum.erase(monomial);
}

Polynomial operator*(const Polynomial& p, const Polynomial& q) {
  Polynomial product;
  for (const auto& [left, a] : p) {
    for (const auto& [right, b] : q) {
      Monomial monomial = left;
      for (const auto& [node, exponent] : right) {
        const int total = monomial[node] += exponent;
        if (total == 0) monomial.erase(node);
      }
      AddTerm(product, monomial, a * b);
    }
  }
  return product;
}

Polynomial operator+(Polynomial p, const Polynomial& q) {
  for (const auto& [monomial, coefficient] : q) AddTerm(p, monomial, coefficient);
  return p;
}

bool IsSmall(const Polynomial& p) {
  return p.size() <= kMostTerms && std::ranges::all_of(p, [](const auto& term) {
           const auto low = [](const auto& power) {
             return std::abs(power.second) <= kHighestExponent;
           };
           return mpz_sizeinbase(term.second.get_num_mpz_t(), 2) <= kMostBits &&
                  mpz_sizeinbase(term.second.get_den_mpz_t(), 2) <= kMostBits &&
                  term.first.size() <= kMostTerms && std::ranges::all_of(term.first, low);
         });
}

std::optional<Fraction> Quotient(Polynomial above, Polynomial below) {
  if (below.empty()) return std::nullopt;
  if (above.empty()) return Fraction{{}, Constant(1)};
  auto [monomial, coefficient] = std::pair<Monomial, mpq_class>(*below.begin());
  if (below.size() > 1) monomial.clear();
  for (auto& [node, exponent] : monomial) exponent = -exponent;
  const Polynomial factor = {{monomial, 1 / coefficient}};
  above = above * factor;
  below = below * factor;
  if (const Polynomial ratio = Constant(above.begin()->second); above == ratio * below) {
    above = ratio;
    below = Constant(1);
  }
  if (!IsSmall(above) || !IsSmall(below)) return std::nullopt;
  return Fraction{above, below};
}

std::optional<Fraction> WholePower(const Fraction& base, int exponent) {
  if (exponent == 0) return Fraction{Constant(1), Constant(1)};
  std::optional<Fraction> power = WholePower(base, exponent / 2);
  if (power) power = Quotient(power->first * power->first, power->second * power->second);
  if (!power || exponent % 2 == 0) return power;
  return exponent > 0 ? Quotient(power->first * base.first, power->second * base.second)
                      : Quotient(power->first * base.second, power->second * base.first);
}

std::optional<mpq_class> ExactRoot(const mpq_class& value, unsigned long degree) {
  mpq_class root;
  if (value < 0 || mpz_root(root.get_num_mpz_t(), value.get_num_mpz_t(), degree) == 0 ||
      mpz_root(root.get_den_mpz_t(), value.get_den_mpz_t(), degree) == 0) {
    return std::nullopt;
  }
  return root;
}

// Of a canonical decimal.
mpq_class ValueOf(std::string digits) {
  int exponent = 0;
  if (const size_t mark = digits.find('e'); mark != std::string::npos) {
    exponent = std::stoi(digits.substr(mark + 1));
    digits.resize(mark);
  }
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<int>(digits.size() - point);
  }
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, std::abs(exponent));
  const mpq_class whole(mpz_class(digits, 10));
  return exponent < 0 ? mpq_class(whole / power) : mpq_class(whole * power);
}

}  // namespace

std::optional<mpq_class> Algebra::Rational(int node) {
  const auto& [above, below] = FractionOf(node);
  if (above.empty()) return 0;
  if (below.size() > 1 || above.size() > 1 || !above.begin()->first.empty()) return std::nullopt;
  return above.begin()->second;
}

std::optional<int> Algebra::Whole(int node) {
  const std::optional<mpq_class> value = Rational(node);
  if (!value || value->get_den() != 1 || abs(*value) > kHighestExponent) return std::nullopt;
  return static_cast<int>(value->get_num().get_si());
}

int Algebra::Number(const mpq_class& value) {
  if (value < 0) return graph_.Negate(Number(-value));
  const auto whole = [&](const mpz_class& n) {
    return graph_.Number(CanonicalDecimal(n.get_str()).value());
  };
  const int above = whole(value.get_num());
  return value.get_den() == 1 ? above : graph_.Apply(Op::kDivide, above, whole(value.get_den()));
}

int Algebra::Simplify(int node) {
  if (const std::optional<mpq_class> value = Rational(node)) return Number(*value);
  const Op op = graph_[node].op;
  const int a = graph_[node].arguments[0], b = graph_[node].arguments[1];
  if ((op == Op::kAdd && Is(a, 0)) || (op == Op::kMultiply && Is(a, 1))) return b;
  if ((op == Op::kAdd || op == Op::kSubtract) && Is(b, 0)) return a;
  if ((op == Op::kMultiply || op == Op::kDivide || op == Op::kPow) && Is(b, 1)) return a;
  return node;
}

int Algebra::TailAt(Op op, int order, int u) {
  if (order == 1 && op == Op::kSin) return Apply(Op::kSinc, u);
  if (order == 1 && (op == Op::kExp || op == Op::kExpm1)) return Apply(Op::kExprel, u);
  std::shared_ptr<const Tail>& tail = tails_[{op, order}];
  if (!tail) tail = std::make_shared<Tail>(op, order);
  return Simplify(graph_.Call(tail, {&u, 1}));
}

const Algebra::Fraction& Algebra::FractionOf(int node) {
  // A formula can be too deep for recursion.
  for (std::vector<int> path = {node}; !fractions_.contains(node);) {
    const int next = path.back();
    const Node own = graph_[next];
    const auto missing = std::ranges::find_if(
        own.arguments, [&](int a) { return a >= 0 && !fractions_.contains(a); });
    if (missing != own.arguments.end()) {
      path.push_back(*missing);
      continue;
    }
    path.pop_back();
    std::optional<Fraction> fraction = Compute(own);
    if (!fraction) {
      std::vector<Fraction> values;
      for (const int a : own.arguments) {
        if (a >= 0) values.push_back(fractions_.at(a));
      }
      const int atom =
          values.empty()
              ? next
              : atoms_.try_emplace({own.op, own.callee.get(), values}, next).first->second;
      fraction = {{{{{atom, 1}}, 1}}, Constant(1)};
    }
    fractions_[next] = *std::move(fraction);
  }
  return fractions_.at(node);
}

std::optional<Algebra::Fraction> Algebra::Compute(const Node& node) {
  if (const std::optional<mpq_class> value = KnownValue(node))
    return Quotient(Constant(*value), Constant(1));
  if (node.arguments[0] < 0) return std::nullopt;
  const Fraction& a = fractions_.at(node.arguments[0]);
  if (node.op == Op::kNegate) return Fraction{Constant(-1) * a.first, a.second};
  if (node.arguments[1] < 0) return std::nullopt;
  const Fraction& b = fractions_.at(node.arguments[1]);
  switch (node.op) {
    case Op::kAdd:
    case Op::kSubtract: {
      const Polynomial term = Constant(node.op == Op::kAdd ? 1 : -1) * b.first;
      if (a.second == b.second) return Quotient(a.first + term, a.second);
      return Quotient(a.first * b.second + term * a.second, a.second * b.second);
    }
    case Op::kMultiply:
      return Quotient(a.first * b.first, a.second * b.second);
    case Op::kDivide:
      return Quotient(a.first * b.second, a.second * b.first);
    case Op::kPow:
      if (const std::optional<int> exponent = Whole(node.arguments[1]))
        return WholePower(a, *exponent);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

// The values that are rational for a reason other than arithmetic.
std::optional<mpq_class> Algebra::KnownValue(const Node& node) {
  if (node.op == Op::kConstant && node.lower == node.upper) return mpq_class(node.lower);
  if (node.op == Op::kConstant && !node.literal.empty() && node.literal != "pi")
    return ValueOf(node.literal);
  if (node.arguments[0] < 0) return std::nullopt;
  const std::optional<mpq_class> u = Rational(node.arguments[0]);
  if (!u) {
    if (node.op != Op::kSin && node.op != Op::kCos && node.op != Op::kTan) return std::nullopt;
    const std::optional<int> quarters = Whole(graph_.Apply(
        Op::kDivide, graph_.Apply(Op::kAdd, node.arguments[0], node.arguments[0]), graph_.Pi()));
    if (!quarters || (node.op == Op::kTan && *quarters % 2 != 0)) return std::nullopt;
    constexpr std::array kSines = {0, 1, 0, -1};
    return kSines[(*quarters + (node.op == Op::kCos ? 1 : 0)) & 3];
  }
  switch (node.op) {
    case Op::kLog:
    case Op::kLog2:
    case Op::kLog10:
      return *u == 1 ? std::optional<mpq_class>(0) : std::nullopt;
    case Op::kErfc:
      return *u == 0 ? std::optional<mpq_class>(1) : std::nullopt;
    case Op::kAbs:
      return abs(*u);
    case Op::kSqrt:
      return ExactRoot(*u, 2);
    case Op::kPow: {
      const std::optional<mpq_class> p = Rational(node.arguments[1]);
      if (*u == 1 || (*u == 0 && p && *p > 0)) return mpq_class(*u == 1 ? 1 : 0);
      if (!p || p->get_num() != 1 || p->get_den() > kMostBits) return std::nullopt;
      return ExactRoot(*u, p->get_den().get_ui());
    }
    default:
      const std::optional<Tail> tail = TailOf(node);
      if (!tail || *u != 0) return std::nullopt;
      return MaclaurinOf(tail->op)->coefficients[tail->order];
  }
}

}  // namespace simplexnet
