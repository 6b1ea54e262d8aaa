"""Limits, roots and special functions through the CLI, against closed forms and SciPy."""

import json
import re

import numpy as np
import pytest
from conftest import ROOT
from reference import parse_box
from scipy import optimize, special

LIMITS = json.loads((ROOT / "tests/e2e/cases/limits.json").read_text())["cases"]
METHODS = ["adaptive", "compact", "layered"]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case['formula']} on {case['domain']}")


def build(cli, formula, domain, tolerance, method="adaptive"):
    effort = ["--effort", "1"] if method == "compact" else []
    network = cli.build(formula, domain, tolerance, "--method", method, *effort)
    assert network["error_bound"] <= tolerance
    return network["id"]


def points_in(domain, count=400):
    _, lower, upper = parse_box(domain)
    # Many lie close to an end, where poles are near.
    shares = np.random.default_rng(0).beta(0.3, 0.3, (count, len(lower)))
    return np.clip(np.vstack([lower, upper, lower + shares * (upper - lower)]), lower, upper)


@each([case for case in LIMITS if "at" in case])
def test_takes_the_limit(cli, case):
    methods = METHODS if len(case["at"]) == 1 else [m for m in METHODS if m != "compact"]
    for method in methods:
        network = build(cli, case["formula"], case["domain"], case["tolerance"], method)
        value = cli.evaluate(network, np.array([case["at"]], float))
        assert abs(value.item() - case["value"]) <= case["tolerance"], method


@each([case for case in LIMITS if "refused" in case])
def test_refuses_what_has_no_limit(cli, case):
    for method in METHODS:
        flags = "--domain", case["domain"], "--tolerance", case["tolerance"], "--method", method
        assert re.search("unbounded|no limit|jumps", cli.refusal("build", case["formula"], *flags)), method


@pytest.mark.parametrize(
    ("name", "domain", "tolerance"),
    [
        ("gamma", "x=0.01:6", 1e-3),
        ("gamma", "x=-2.99:-2.01", 1e-3),
        ("gammaln", "x=1e-9:1e6", 0.1),
        ("digamma", "x=0.1:1000", 1e-5),
        ("j0", "x=-100:100", 1e-5),
        ("j1", "x=0:300", 1e-5),
        ("y0", "x=1e-6:50", 1e-4),
        ("y1", "x=0.01:50", 1e-4),
        ("i0", "x=-5:5", 1e-4),
        ("i1", "x=-5:5", 1e-4),
        ("k0", "x=1e-6:1000", 1e-4),
        ("k1", "x=0.01:20", 1e-4),
        ("erfinv", "x=-0.999999:0.999999", 1e-5),
        ("erfcx", "x=-2:1e4", 1e-5),
        ("ndtr", "x=-40:40", 1e-6),
        ("ndtri", "x=1e-12:0.9999", 1e-4),
        ("lambertw", "x=-0.3678:100", 1e-5),
        ("ellipk", "x=-10:0.999999", 1e-4),
        ("ellipe", "x=-10:1", 1e-5),
    ],
)
def test_special_functions_have_scipys_meanings(cli, name, domain, tolerance):
    network = build(cli, f"scipy.special.{name}(x)", domain, tolerance)
    points = points_in(domain)
    assert np.abs(cli.evaluate(network, points) - getattr(special, name)(points).real).max() <= tolerance


def call_price(spot, volatility):
    shift = np.log(spot) / volatility
    return spot * special.ndtr(shift + volatility / 2) - special.ndtr(shift - volatility / 2)


def platinum(t):
    return 100 * (1 + 3.9083e-3 * t - 5.775e-7 * t**2 - (t < 0) * 4.183e-12 * (t - 100) * t**3)


ROOTS = [
    ("t - c*sin(t) - M", lambda t, m, c: t - c * np.sin(t) - m, (0, "pi"), "M=0:pi,c=0:0.5", 3e-2),
    ("t^3 - x", lambda t, x: t**3 - x, (-2, 2), "x=-1:1", 1e-4),
    (
        "100*(1 + 3.9083e-3*t - 5.775e-7*t^2 - if(t < 0, 4.183e-12*(t - 100)*t^3, 0)) - R",
        lambda t, r: platinum(t) - r,
        (-200, 850),
        "R=20:380",
        1e-3,
    ),
    (
        "1.05*ndtr(log(1.05)/t + t/2) - ndtr(log(1.05)/t - t/2) - p",
        lambda t, p: call_price(1.05, t) - p,
        (0.01, 3),
        "p=0.06:0.4",
        1e-5,
    ),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("equation", "function", "bracket", "domain", "tolerance"), ROOTS)
def test_roots_agree_with_brents_method(cli, method, equation, function, bracket, domain, tolerance):
    network = build(cli, "root({}, t, {}, {})".format(equation, *bracket), domain, tolerance, method)
    points = points_in(domain, 100)
    ends = [4 if end == "pi" else end for end in bracket]
    exact = [optimize.brentq(function, *ends, args=tuple(point), maxiter=500) for point in points]
    assert np.abs(cli.evaluate(network, points).ravel() - exact).max() <= tolerance


def test_a_root_inverts_a_polynomial_whose_terms_cancel(cli):
    # Like a type K thermocouple's, the terms reach 70 times the sum.
    terms = [-0.0176, 3.8921e-2, 1.8559e-5, -9.9458e-8, 3.18409e-10, -5.60728e-13, 5.607506e-16]
    terms += [-3.202072e-19, 9.715115e-23, -1.210472e-26]
    equation = " + ".join(f"{c}*t^{k}" for k, c in enumerate(terms))
    network = build(cli, f"root({equation} - v, t, 0, 1372)", "v=0:50", 0.1)
    exact = np.linspace(1, 1200, 500)
    volts = np.polyval(terms[::-1], exact)
    assert np.abs(cli.evaluate(network, volts[:, None]).ravel() - exact).max() <= 0.1


def test_a_root_inverts_a_table(cli):
    temperatures, volts = np.array([0, 10, 25, 60, 100.0]), np.array([0, 0.4, 1.1, 2.4, 4.1])
    np.savetxt(cli.folder / "emf.csv", np.column_stack([temperatures, volts]), delimiter=",")
    network = cli.build("root(emf(t) - v, t, 0, 100)", "v=0:4", 1e-3, "--table", "emf=emf.csv")
    points = points_in("v=0:4")
    assert np.abs(cli.evaluate(network["id"], points) - np.interp(points, volts, temperatures)).max() <= 1e-3


@pytest.mark.parametrize(
    ("formula", "domain", "says"),
    [
        ("root(t^2 - x, t, -2, 2)", "x=1:2", "several solutions.* x = 1"),
        ("root(t^3 - t - x, t, -2, 2)", "x=-1:1", r"several solutions.* x = -?0\.\d"),
        ("root(t^2 - x, t, 0, 1)", "x=0.5:2", r"no solution.* x = (1\.|2)"),
        ("root(t - x, t, 1, 0)", "x=0:1", "lo < hi"),
        ("root(max(t, 0) - x, t, -1, 2)", "x=0:1", "exactly one solution near x = 0"),
        ("root(1/t - x, t, -1, 1)", "x=-0.5:0.5", "exactly one solution"),
        ("gamma(x)", "x=-0.5:1", "unbounded near x = 0"),
        ("ellipe(x)", "x=0:2", "ellipe is undefined at x = "),
    ],
)
def test_is_refused_with_the_place(cli, formula, domain, says):
    assert re.search(says, cli.refusal("build", formula, "--domain", domain, "--tolerance", 1e-3))


@pytest.mark.parametrize("formula", ["root(t^3 + t - x, t, -2, 2)", "(1 - j0(x))/x^2", "x*log(1/abs(x))"])
def test_a_weights_file_is_verified_afresh(cli, formula):
    cli.download(build(cli, formula, "x=-1:1", 1e-4), "net.safetensors")
    assert cli("verify", "net.safetensors").returncode == 0
