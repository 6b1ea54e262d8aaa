"""Traced functions and SymPy expressions, against NumPy's, SciPy's and SymPy's own values."""

import math

import numba
import numpy as np
import pytest
import simplexnet
import sympy as sp
from scipy import special
from simplexnet import _numpy_rules

SQUARE = {"x": (0.1, 0.9), "y": (1, 2)}
X, Y = np.random.default_rng(1).uniform((0.1, 1), (0.9, 2), (500, 2)).T


@pytest.fixture(scope="module")
def build(server):
    with simplexnet.Client(server.address) as client:
        yield lambda formula, domain=SQUARE, **options: client.build(
            formula, domain=domain, **{"tolerance": 0.01} | options
        )


def check(net, expected):
    assert net.basis == "proven"
    assert np.abs(net({"x": X, "y": Y}) - np.asarray(expected).T).max() <= net.error_bound


def test_all_three_ways_give_one_network(build):
    x, y = sp.symbols("x y")
    assert (
        build(lambda y, x: np.sin(x) * y).id == build(lambda a, b: np.sin(a) * b).id == build("sin(x)*y").id
    )
    assert build(sp.sin(x) / y, {x: SQUARE["x"], y: (1, sp.Integer(2))}).id == build("sin(x)/y").id


@pytest.mark.parametrize("name", sorted(_numpy_rules.UFUNCS))
def test_each_ufunc_keeps_its_meaning(build, name):
    ufunc = getattr(special._ufuncs, name, None) or getattr(np._core.umath, name)
    others = {
        "arccosh": lambda x: ufunc(x + 1),
        "_lambertw": lambda x: special.lambertw(x).real,
        "invert": lambda x: ufunc(x > 0.5) * 0.0009,
        "logical_not": lambda x: ufunc(x > 0.5) * 0.0009,
    }
    if name in others:
        function = others[name]
    elif name in ("jv", "yv", "yn", "iv", "kv", "kn"):
        function = lambda x: ufunc(1, x + 1)  # noqa: E731
    elif name.startswith(("logical", "bitwise")):
        function = lambda x: ufunc(x > 0.3, x < 0.6) * 0.001  # noqa: E731
    else:
        function = lambda x: ufunc(*(x, 1.5)[: ufunc.nin]) * 1.0  # noqa: E731
    net = build(function, {"x": SQUARE["x"]}, tolerance=1e-3)
    assert np.abs(net(X) - function(X)).max() <= net.error_bound


def long_loop(x, y):
    total = 0
    for k in range(1, 600):
        total += x / k**2
    return total * y


def shared_parts(x, y):
    for _ in range(40):
        x = np.cos(x) * 0.5 + np.sin(x) * 0.25
    return x + y


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: np.where((x > 0.5) & ~(y > 3), x, 0.5) ** -y,
        lambda x, y: (x - 0.5) * (x > 0.5) - abs(y - 1.5) + 1e-05,
        lambda x, y: np.interp(x * y, [0.5, 1, 1.2], [1, 3, 2.5]) + np.interp(x, [0.2, 1], [0, 1], left=0),
        lambda x, y: np.clip(x * y, 0.5, None) + np.clip(x, -np.inf, 0.4) + np.sinc(x),
        lambda x, y: np.select([x < 0.3, x < 0.6], [0.3, x], 0.6) + y,
        lambda x, y: np.piecewise(x, [x < 0.6, x < 0.3], [lambda t: t, 0.3, 0.6]) + y,
        lambda x, y: np.polyval([1, -2, 3], x) + np.polynomial.Polynomial([1, 2, 0.5])(y),
        lambda x, y: [np.float32(0.1) * x + (y > 0).astype(float), 2, np.pi * y],
        lambda x, y: np.tanh(np.array([[1.0, -2], [0.5, 0.1]]) @ np.array([x, y])).T.T.sum(axis=0),
        lambda x, y: np.stack([x * y, np.linalg.norm(np.stack([x, y]), axis=0)]),
        lambda x, y: np.max(np.stack([x, y - 1]), axis=0) + np.ones_like(x),
        lambda **point: point["x"] / point["y"],
        lambda x, y: np.divide(x, y, out=np.ones_like(x), where=y > 3) + np.std(np.stack([x, y]), axis=0),
        lambda x, y: np.select([x < 0.5, y > 0], [x.copy(), x.clip(0.5, 0.7)], np.nan),
        numba.njit(lambda x, y: x / y),
        long_loop,
        shared_parts,
    ],
)
def test_traced_functions(build, function):
    check(
        build(function), np.squeeze(np.broadcast_arrays(*np.atleast_2d(X), *_listed(function(x=X, y=Y)))[1:])
    )


def _listed(result):
    return result if isinstance(result, list) else np.atleast_2d(result)


def branches(x, y):
    if x > 0.5:
        return x
    return y


def swallows(x, y):
    try:
        return math.sin(x)
    except TypeError:
        return y


@pytest.mark.parametrize(
    ("function", "line", "remedy"),
    [
        (branches, "if x > 0.5:", "np.where"),
        (swallows, "return math.sin(x)", "np.sin"),
        (lambda x, y: max(x, y), "max(x, y)", "np.maximum"),
        (lambda x, y: 1 if x == 0 else y, "x == 0", "np.where"),
        (lambda x, y: np.where(0 < x < 1, x, y), "0 < x < 1", "&"),
        (lambda x, y: np.asarray([x, y], float).sum(), "np.asarray", "plain number"),
        (lambda x, y: [1, 2][int(x)], "int(x)", "np.interp"),
        (lambda x, y: special.zeta(y + 1), "special.zeta", "name="),
        (lambda x, y: np.isnan(x), "np.isnan", "no function isnan"),
        (lambda x, y: x[:, 0], "x[:, 0]", "name="),
        (lambda x, y: [np.exp(x, out=x), x][1], "out=x", "Use the result"),
        (lambda x, y: np.maximum(np.array([x, y]), 0), "np.array", "np.stack"),
        (lambda x, y: x * 1j, "1j", "not a real number"),
    ],
)
def test_what_cannot_be_traced_names_the_line_and_the_remedy(build, function, line, remedy):
    with pytest.raises(simplexnet.TraceError, match=r"test_python_formulas.py, line \d+ ") as caught:
        build(function)
    assert line in str(caught.value) and remedy in str(caught.value).partition("`): ")[2]


@pytest.mark.parametrize(
    "domain",
    [SQUARE, simplexnet.Ball({"x": 0, "y": 5}), simplexnet.Simplex([[0, 1], [1, 1], [0, 2]], ["x", "y"])],
)
def test_a_function_that_tells_tracing_from_numbers_is_refused(build, domain):
    build(lambda x, y: x * y if np.isscalar(x) else y * x, domain)
    with pytest.raises(simplexnet.TraceError, match=r"traced as `y`.*type"):
        build(lambda x, y: x if isinstance(x, float) else y, domain)


def test_a_function_must_fit_the_domain(build):
    with pytest.raises(simplexnet.TraceError, match=r"takes \(points\), and the domain has x, y.*name="):
        build(lambda points: points[:, 0])
    with pytest.raises(simplexnet.TraceError, match="same names"):
        build(lambda y, t: y / t)
    with pytest.raises(simplexnet.TraceError, match="None is not a real number"):
        build(lambda x, y: None)


def test_sympy_expressions(build):
    x, y, k = sp.symbols("x y k", real=True)
    modules = [{"elliptic_k": special.ellipk}, "scipy", "numpy"]
    for expression in (
        sp.E**-x * sp.sqrt(y) / 3 - sp.Rational(2, 7) * x ** sp.Rational(-1, 3) + 0.1 * sp.GoldenRatio,
        sp.Piecewise((x, (x < 0.5) & (y > 0)), (0.5, True)) + sp.Max(x, y - 1) + sp.Abs(x - y) * sp.sinc(x),
        sp.coth(y) + sp.acot(x) + sp.erf(x) + sp.log(y, 2) + sp.Heaviside(x - 0.5) * (x - 0.5),
        sp.besselj(1, y) + sp.gamma(y) + sp.loggamma(y) + sp.elliptic_k(x) + sp.digamma(y),
        sp.Derivative(sp.sin(x * y), x) + sp.Sum(x**k, (k, 1, 3)),
        sp.Matrix([x * y, sp.pi * sp.cos(x)]),
        [x * y, 1],
    ):
        outputs = sp.Matrix([expression] if isinstance(expression, sp.Expr) else expression).doit()
        check(
            build(expression),
            np.squeeze([sp.lambdify((x, y), each, modules)(X, Y) + 0 * X for each in outputs]),
        )
    assert build(sp.Function("f")(x), tables={"f": ([0, 1], [2, 4])}).at(0.5, 1) == pytest.approx(3, abs=0.01)
    assert build(sp.Piecewise((x, x < 1))).at(0.5, 1) == pytest.approx(0.5, abs=0.01)
    assert build(sp.sin(x) / x, {"x": (0, 1)})(0) == pytest.approx(1, abs=0.01)
    assert build(sp.acot(x), {"x": (0, 1)})(0) == pytest.approx(np.pi / 2, abs=0.01)
    assert build(sp.real_root(sp.Symbol("x"), 3), {"x": (-8, -1)})(-8) == pytest.approx(-2, abs=0.01)
    for expression, cause in (
        (sp.acot(y - 2), "jump"),
        (x * sp.Dummy("x"), "symbol _x"),
        (x * sp.Symbol("e"), "symbol e"),
        (sp.Piecewise((x, x < 0.5)), "undefined|not defined"),
        (sp.Abs(sp.Symbol("x", negative=True)), "assumes that x is never positive"),
        (sp.cos(sp.pi * sp.Symbol("x", integer=True)), "assumes that x is an integer"),
        (sp.I * x, "nothing for I"),
        (sp.zeta(y), "zeta"),
    ):
        with pytest.raises(simplexnet.InvalidRequestError, match=cause):
            build(expression)


@pytest.mark.parametrize(
    "wrong",
    [
        {"formula": 3},
        {"domain": "x=0:1"},
        {"domain": {"x": ("0", 1)}},
        {"tolerance": "0.1"},
        {"relative_tolerance": [0.1]},
        {"effort": 1.5},
        {"method": "fast"},
        {"side": True},
        {"rounds": 3},
        {"target": 1},
        {"lipschitz": 1},
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(build, wrong):
    with pytest.raises((TypeError, ValueError), match=f"^'?{min(wrong)}"):
        build(**{"formula": "x"} | wrong)


def test_summaries(build):
    net = build("exp(x)", {"x": (0, 30)}, tolerance=None, relative_tolerance=1e-4)
    assert net.relative_error_bound == 1e-4 and "proven error bound 0.0001 |f|" in repr(net)
    assert "x from 0 to 30" in net._repr_html_() and "0.0001 |f|" in net._repr_html_()
    assert "x &lt; " in build("if(x < 0.5, x, 0.5)")._repr_html_()
    vertices, simplices, values = net.mesh()
    assert (np.diff(vertices[:, 0]) > 0).all() and values == pytest.approx(np.exp(vertices), rel=1e-4)
    assert simplices.tolist() == [[i, i + 1] for i in range(net.simplex_count)]
