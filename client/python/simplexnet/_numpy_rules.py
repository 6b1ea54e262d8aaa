"""What the functions of NumPy and scipy.special are in a formula."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simplexnet._terms import Term, apply, call, choose, combine, compare, number

Rule = Callable[..., Term]

_SAME_NAME = """sin cos tan sinh cosh tanh exp expm1 log log2 log10 log1p sqrt cbrt floor ceil sign hypot
    erf erfc erfcx erfinv exprel xlogy gamma j0 j1 y0 y1 i0 i1 k0 k1 ndtr ndtri ellipk ellipe
    degrees radians"""
_RENAMED = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"absolute": "abs", "fabs": "abs", "maximum": "max", "fmax": "max", "minimum": "min", "fmin": "min"},
    **{"remainder": "mod", "deg2rad": "radians", "rad2deg": "degrees"},
    **{"expit": "sigmoid", "gammaln": "lgamma", "psi": "digamma"},
}
_FORMS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "divide": "{0}/{1}",
    "power": "{0}^{1}",
    "float_power": "{0}^{1}",
    "floor_divide": "floor({0}/{1})",
    "negative": "-{0}",
    "positive": "{0}",
    "conjugate": "{0}",
    "square": "{0}^2",
    "reciprocal": "1/{0}",
    "exp2": "2^{0}",
    "exp10": "10^{0}",
    "trunc": "if({0} < 0, ceil({0}), floor({0}))",
    "heaviside": "if({0} < 0, 0, if({0} > 0, 1, {1}))",
    "logaddexp": "{0} + softplus({1} - {0})",
    "logit": "log({0}/(1 - {0}))",
    "log_expit": "-softplus(-{0})",
    "log_ndtr": "log(ndtr({0}))",
    "entr": "-xlogy({0}, {0})",
    "rel_entr": "xlogy({0}, {0}) - xlogy({0}, {1})",
    "xlog1py": "xlogy({0}, 1 + {1})",
    "cosm1": "-2*sin({0}/2)^2",
    "erfcinv": "erfinv(1 - {0})",
    "rgamma": "1/gamma({0})",
    "beta": "gamma({0})*gamma({1})/gamma({0} + {1})",
    "betaln": "lgamma({0}) + lgamma({1}) - lgamma({0} + {1})",
    "i0e": "exp(-abs({0}))*i0({0})",
    "i1e": "exp(-abs({0}))*i1({0})",
    "k0e": "exp({0})*k0({0})",
    "k1e": "exp({0})*k1({0})",
    "ellipkm1": "ellipk(1 - {0})",
}
_SIGNS = {
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
    **{"equal": "==", "not_equal": "!="},
}
_LOGIC = {"and": "{0} and {1}", "or": "{0} or {1}", "not": "not ({0})"}


def _multiply(a: Term, b: Term) -> Term:
    """A mask becomes a choice, whose branches the proof can tell apart."""
    if a.is_condition and b.is_condition:
        return combine(_LOGIC["and"], a, b)
    if a.is_condition or b.is_condition:
        return choose(a, b, number(0)) if a.is_condition else choose(b, a, number(0))
    return apply("{0}*{1}", a, b)


def _add(a: Term, b: Term) -> Term:
    if a.is_condition and b.is_condition:
        raise ValueError("two conditions add up to 2 in Python and to True in NumPy: use | or np.where")
    return apply(_FORMS["add"], a, b)


def _bitwise(form: str, *operands: Term) -> Term:
    if not all(operand.is_condition for operand in operands):
        raise ValueError("&, | and ~ take conditions: put each comparison in parentheses")
    return combine(form, *operands)


def bessel(letter: str, order: Term, x: Term) -> Term:
    if order.form not in ("0", "1"):
        raise ValueError("a Bessel function's order must be 0 or 1")
    return call(letter + order.form, x)


def _lambertw(x: Term, branch: Term, tolerance: Term) -> Term:
    if branch.form != "0":
        raise ValueError("lambertw is known only on its branch 0")
    return call("lambertw", x)


def _comparison(sign: str, a: Term, b: Term) -> Term:
    return compare(a, sign, b)


UFUNCS: dict[str, Rule] = {
    **{name: partial(call, name) for name in _SAME_NAME.split()},
    **{name: partial(call, ours) for name, ours in _RENAMED.items()},
    **{name: partial(apply, form) for name, form in _FORMS.items()},
    **{name: partial(_comparison, sign) for name, sign in _SIGNS.items()},
    **{f"logical_{word}": partial(combine, form) for word, form in _LOGIC.items()},
    **{f"bitwise_{word}": partial(_bitwise, _LOGIC[word]) for word in ("and", "or")},
    **{name: partial(bessel, name[0]) for name in ("jv", "yv", "yn", "iv", "kv", "kn")},
    "invert": partial(_bitwise, _LOGIC["not"]),
    "add": _add,
    "multiply": _multiply,
    "_lambertw": _lambertw,
}


def rule_for(ufunc: np.ufunc) -> Rule:
    """Another library's ufunc of the same name may mean anything."""
    name = ufunc.__name__
    homes = (np, sys.modules.get("scipy.special"), sys.modules.get("scipy.special._ufuncs"))
    if name not in UFUNCS or not any(getattr(home, name, None) is ufunc for home in homes):
        raise ValueError(f"formulas have no function {name}")
    return UFUNCS[name]


def interpolation(xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Rule:
    """np.interp as a function of its first argument."""
    nodes, values = np.asarray(xp, np.float64), np.asarray(fp, np.float64)
    if period is not None:
        raise ValueError("np.interp is traced without `period`: pass it x % period")
    if nodes.ndim != 1 or nodes.shape != values.shape or len(nodes) < 2 or not (np.diff(nodes) > 0).all():
        raise ValueError("np.interp needs two or more strictly ascending xp, and as many fp")
    table = tuple(nodes.tolist()), tuple(values.tolist())
    first, last = number(nodes[0]), number(nodes[-1])

    def rule(x: Term) -> Term:
        result = Term("{table}({0})", (call("clamp", x, first, last),), table=table)
        if left is not None:
            result = choose(compare(x, "<", first), number(left), result)
        return result if right is None else choose(compare(x, ">", last), number(right), result)

    return rule
