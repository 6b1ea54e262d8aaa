"""Turns SymPy expressions into formulas. Only this module needs SymPy."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from simplexnet import _terms
from simplexnet._errors import InvalidRequestError
from simplexnet._numpy_rules import Rule, bessel
from simplexnet._terms import Term, apply, call, chain

_SAME_NAME = """sin cos tan sec csc cot asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp expm1 log
    log2 log10 log1p hypot floor sign sinc erf erfc erfinv gamma digamma Abs Max Min Mod"""
_FORMS = {
    "ceiling": "ceil({0})",
    "frac": "{0} - floor({0})",
    "coth": "1/tanh({0})",
    "sech": "1/cosh({0})",
    "csch": "1/sinh({0})",
    "acot": "if({0} < 0, -pi/2, pi/2) - atan({0})",
    "asec": "acos(1/{0})",
    "acsc": "asin(1/{0})",
    "acoth": "atanh(1/{0})",
    "asech": "acosh(1/{0})",
    "acsch": "asinh(1/{0})",
    "erfcinv": "erfinv(1 - {0})",
    "factorial": "gamma({0} + 1)",
    "loggamma": "lgamma({0}) + 0*log({0})",  # It is complex to the left of 0.
    "LambertW": "lambertw({0})",
    "elliptic_k": "ellipk({0})",
    "elliptic_e": "ellipe({0})",
    "re": "{0}",
    "im": "0*{0}",
    "conjugate": "{0}",
    "UnevaluatedExpr": "{0}",
}
_RULES: dict[str, Rule] = {
    **{name: partial(call, name.lower()) for name in _SAME_NAME.split()},
    **{f"bessel{letter}": partial(bessel, letter) for letter in "jyik"},
    "Heaviside": partial(apply, "if({0} < 0, 0, if({0} > 0, 1, {1}))"),
    "Not": partial(_terms.combine, "not ({0})"),
    "beta": partial(apply, "gamma({0})*gamma({1})/gamma({0} + {1})"),
}
_DOUBLE_BITS = 53
_CONSTANT_DIGITS = 40  # Of a constant such as EulerGamma: far more than a proof in doubles can tell.


@cache
def _term(expression: Any) -> Term:
    kind, args = type(expression).__name__, expression.args
    if expression.is_Symbol:
        return _terms.variable(str(expression))
    if expression in (sympy.pi, sympy.E):
        return Term("pi" if expression == sympy.pi else "exp(1)")
    if expression.is_Float and expression._prec == _DOUBLE_BITS:
        return _terms.number(float(expression))
    if expression.is_Integer:
        return _terms.number(int(expression))
    if expression.is_Rational or expression.is_Float:
        return Term(f"({expression})")
    if expression.is_NumberSymbol:
        return Term(str(expression.evalf(_CONSTANT_DIGITS)))
    if expression.is_Add:
        return chain("+", map(_term, expression.as_ordered_terms()))
    if expression.is_Mul or expression.is_Pow:
        return _product(expression)
    if expression.is_Relational:
        return _terms.compare(_term(args[0]), expression.rel_op, _term(args[1]))
    if kind in ("And", "Or"):
        form = f" {kind.lower()} ".join(f"{{{i}}}" for i in range(len(args)))
        return _terms.combine(form, *map(_term, args))
    if kind == "Piecewise":
        complete = args[-1].cond == sympy.true
        result = _term(args[-1].expr) if complete else _terms.UNDEFINED
        for piece in reversed(args[:-1] if complete else args):
            result = _terms.choose(_term(piece.cond), _term(piece.expr), result)
        return result
    if kind == "ITE":
        return _term(expression.to_nnf())
    if kind == "polygamma" and args[0] == 0:
        return call("digamma", _term(args[1]))
    if isinstance(expression, AppliedUndef):
        return call(kind, *map(_term, args))
    if type(expression).__module__.startswith("sympy."):
        if kind in _RULES:
            return _RULES[kind](*map(_term, args))
        if kind in _FORMS and len(args) == 1:
            return apply(_FORMS[kind], _term(args[0]))
    if (done := expression.doit()) != expression:  # A derivative, a sum or an integral.
        return _term(done)
    raise ValueError(f"formulas have nothing for {str(expression)[:80]}")


def _product(expression: Any) -> Term:
    """Negative powers become divisions, in which the parser knows limits such as that of sin(x)/x."""
    above: list[Term] = []
    below: list[Term] = []
    for factor in expression.as_ordered_factors():
        base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
        side, exponent = (below, -exponent) if exponent.is_Number and exponent < 0 else (above, exponent)
        if exponent == 1:
            side.append(_term(base))
        elif exponent == sympy.S.Half:
            side.append(call("sqrt", _term(base)))
        else:
            side.append(apply("{0}^{1}", _term(base), _term(exponent)))
    return chain("/", [chain("*", above or [_terms.number(1)]), *below])


def _check_assumptions(symbol: Any, lower: float, upper: float, on_integers: bool) -> None:
    """SymPy has simplified by them already: for a positive x, Abs(x) is x."""
    broken = {
        "is never negative": symbol.is_nonnegative and lower < 0,
        "is never positive": symbol.is_nonpositive and upper > 0,
        "is an integer": symbol.is_integer and not on_integers,
    }
    for claim in filter(broken.get, broken):
        raise InvalidRequestError(
            f"SymPy assumes that {symbol} {claim}, which its range {lower:g}:{upper:g} breaks; "
            "change the range, or make the symbol with real=True alone"
        )


def from_sympy(given: Any, ranges: Mapping[str, Any], tables: Sequence[str], on_integers: bool) -> list[Term]:
    """Takes an expression, or a list or matrix of them, and gives a term for each."""
    given = given.expr if isinstance(given, sympy.Lambda) else given
    several = isinstance(given, list | tuple | sympy.Tuple | sympy.MatrixBase)
    outputs = [sympy.sympify(each, strict=True) for each in (given if several else [given])]
    symbols = {symbol for output in outputs for symbol in output.free_symbols}
    if unknown := set(map(str, symbols)) - set(ranges):
        raise InvalidRequestError(f"the domain gives no range for the symbol {min(unknown)}")
    for symbol in symbols:
        lower, upper = ranges[str(symbol)]
        _check_assumptions(symbol, lower, upper, on_integers)
    if unknown := {each.name for output in outputs for each in output.atoms(AppliedUndef)} - set(tables):
        raise InvalidRequestError(
            f"the function {min(unknown)} has no definition, and is not among the tables"
        )
    if any(output.is_Relational for output in outputs):
        raise InvalidRequestError("give an expression, not an equation or inequality: its .rhs, for one")
    try:
        return [_term(output) for output in outputs]
    except ValueError as error:
        raise InvalidRequestError(f"cannot read the SymPy expression: {error}") from None
    finally:
        _term.cache_clear()
