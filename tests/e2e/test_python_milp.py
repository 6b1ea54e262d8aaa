"""`add_to` and `linearize`, under HiGHS, against the functions themselves and SCIP's global optima."""

import math

import linopy
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pyscipopt
import pytest
import simplexnet
from pyomo.core.expr import MaxExpression

BOX = {"q": (1, 3), "h": (2, 4)}
FORMULA = "sin(q)*h + 2"
SLIP = 1e-6  # The solver's own.


def f(q, h):
    return np.sin(q) * h + 2


@pytest.fixture(scope="module")
def net(client):
    return client.build(FORMULA, domain=BOX, tolerance=0.1, method="compact", effort=1)


def solve(model):
    """The optimum, or None if there is no solution."""
    result = pyo.SolverFactory("highs").solve(model, load_solutions=False, options={"mip_rel_gap": 0})
    if result.solver.termination_condition == pyo.TerminationCondition.infeasible:
        return None
    model.solutions.load_from(result)
    return pyo.value(next(model.component_data_objects(pyo.Objective, active=True)))


def extremes(model, expression):
    model.goal = pyo.Objective(expr=expression)
    least = solve(model)
    model.goal.sense = pyo.maximize
    greatest = solve(model)
    model.del_component("goal")
    return least, greatest


def scalar_model():
    m = pyo.ConcreteModel()
    m.q, m.h, m.p, m.on = (
        pyo.Var(bounds=(0, 3)),
        pyo.Var(bounds=(1.5, 4)),
        pyo.Var(),
        pyo.Var(domain=pyo.Binary),
    )
    return m


@pytest.mark.parametrize("method", ["adaptive", "compact", "simplicial", "layered"])
def test_the_model_is_the_network_and_the_relaxation_holds_the_function(client, method):
    options = {"simplicial": {"subdivision": "bisection", "tolerance": 2}, "compact": {"effort": 1}}
    net = client.build(FORMULA, domain=BOX, method=method, **{"tolerance": 0.1} | options.get(method, {}))
    for relax in (False, True):
        m = scalar_model()
        net.add_to(m, {"h": m.h, "q": m.q}, m.p, active=m.on, relax=relax)
        m.on.fix(1)
        for q, h in ((1, 4), (1.7, 2.9)):
            m.q.fix(q), m.h.fix(h)
            room = relax * net.error_bound
            least, greatest = extremes(m, m.p)
            assert (least, greatest) == pytest.approx((net.at(q, h) - room, net.at(q, h) + room), abs=SLIP)
            assert not relax or least - SLIP <= f(q, h) <= greatest + SLIP
        m.q.fix(0.5)
        assert extremes(m, m.p) == (None, None)
        m.on.fix(0), m.q.unfix(), m.h.unfix()
        assert [*extremes(m, m.p), *extremes(m, m.q), *extremes(m, m.h)] == pytest.approx(
            [0, 0, 0, 0, 1.5, 4]
        )


def test_an_input_may_be_named_as_free(net):
    m = scalar_model()
    m.level = pyo.Var()
    net.add_to(m, [m.q, 2 * m.level], m.p, active=m.on, free=["q", "h"])
    m.on.fix(0)
    assert [*extremes(m, m.q), *extremes(m, m.level)] == pytest.approx([0, 3, 1, 2])


def test_each_index_has_its_own_free_inputs(client):
    net = client.build("q + t", domain={"q": (1, 2), "t": (-9, 9)}, tolerance=0.1)
    m = pyo.ConcreteModel()
    m.q = pyo.Var([0, 1], bounds={0: (0, 2), 1: (1.5, 2)})
    m.p, m.on = pyo.Var([0, 1]), pyo.Var([0, 1], domain=pyo.Binary)
    m.t = pyo.Param([0, 1], initialize={0: -5, 1: 5}, mutable=True)
    net.add_to(m, [m.q, m.t], m.p, active=m.on)
    m.t[1] = 6
    m.on.fix(0)
    assert extremes(m, m.q[0] + m.q[1]) == pytest.approx((1.5, 2))

    model, hours = linopy.Model(), pd.RangeIndex(2, name="hour")
    q = model.add_variables(pd.Series([0, 1.5], hours), 2, name="q")
    p, on = model.add_variables(coords=[hours], name="p"), model.add_variables(binary=True, name="on")
    with pytest.raises(ValueError, match="name its index"):
        net.add_to(model, [q, pd.Series([-5, 5])], p)
    net.add_to(model, [q, pd.Series([-5, 5], hours)], p, active=on)
    model.add_objective(9 * on - q.sum())
    model.solve("highs", output_flag=False)
    assert q.solution.values == pytest.approx([0, 2])


def test_a_relaxation_follows_the_side_and_the_relative_bound(client):
    net = client.build(
        "exp(x)", domain={"x": (0, 9)}, relative_tolerance=0.01, side="below", method="compact"
    )
    m = scalar_model()
    net.add_to(m, m.q, m.p, relax=True)
    m.q.fix(1)
    least, greatest = extremes(m, m.p)
    assert least == pytest.approx(net.at(1), abs=SLIP) and math.e <= greatest <= 1.011 * math.e


def test_pyomo_and_linopy_agree_on_a_schedule(net):
    prices = pd.Series([1, -1, 2, 0.2], pd.RangeIndex(4, name="hour"))
    heads = pd.Series([2.0, 3, 4, 2.5], prices.index)
    m = pyo.ConcreteModel()
    m.q, m.p, m.on = pyo.Var(range(4), bounds=(0, 3)), pyo.Var(range(4)), pyo.Var(range(4), domain=pyo.Binary)
    block = net.add_to(m, [m.q, heads.to_dict()], m.p, active=m.on, relax=True, name="turbine")
    m.water = pyo.Constraint(expr=sum(m.q.values()) <= 2.6)
    m.profit = pyo.Objective(expr=sum(prices[t] * m.p[t] for t in range(4)), sense=pyo.maximize)
    optimum = solve(m)
    share = np.linspace(1, 1.6, 601)
    true = (f(share, 2) + 2 * f(2.6 - share, 4)).max()
    assert block is m.turbine and true <= optimum <= true + 6 * net.error_bound

    model = linopy.Model()
    q, p = (
        model.add_variables(0, 3, [prices.index], name="q"),
        model.add_variables(coords=[prices.index], name="p"),
    )
    on = model.add_variables(coords=[prices.index], binary=True, name="on")
    net.add_to(model, [q, heads], p, active=on, relax=True)
    model.add_constraints(q.sum() <= 2.6)
    model.add_objective((prices * p).sum(), sense="max")
    model.solve("highs", mip_rel_gap=0, output_flag=False, io_api="direct")
    assert model.objective.value == pytest.approx(optimum, abs=1e-5)
    assert on.solution.round().values.tolist() == [1, 0, 1, 0]


def test_linopy_scalars_expressions_and_masks(client):
    net = client.build("[cos(t), sin(t)]", domain={"t": (0, 6)}, tolerance=0.02)
    model = linopy.Model()
    half, x, y = (model.add_variables(name=name) for name in ("half", "x", "y"))
    net.add_to(model, 2 * half + 1, [x, y])
    index = pd.Index(["a", "b", "c"], name="site")
    mask = pd.Series([True, False, True], index)
    t, u, v = (model.add_variables(-9, 9, [index], name=name, mask=mask) for name in "tuv")
    on = model.add_variables(binary=True, name="on")
    net.add_to(model, t.fillna(0) + 10, [u, v], active=on)
    model.add_objective(x + y + u.sum())
    model.solve("highs", output_flag=False)
    assert model.objective.value == pytest.approx(-math.sqrt(2) - 2, abs=0.08)
    assert [x.solution, y.solution] == pytest.approx(net.at(2 * float(half.solution) + 1), abs=SLIP)


def test_wrong_arguments_leave_the_model_as_it_was(net):
    m = scalar_model()
    m.a, m.b = pyo.Var([1, 2]), pyo.Var([1, 3])
    for cause, *args, options in (
        ("inputs has 1 entries", m.q, m.p, {}),
        ("keys", {"q": m.q, "x": m.h}, m.p, {}),
        ("b is indexed unlike", [m.a, m.h], m.b, {}),
        ("must be linear", [m.q * m.q, m.h], m.p, {}),
        ("active must be binary", [m.q, m.h], m.p, {"active": m.h}),
        ("free names 'z'", [m.q, m.h], m.p, {"free": ["z"]}),
    ):
        with pytest.raises(ValueError, match=cause):
            net.add_to(m, *args, **options)
    assert not list(m.component_objects(pyo.Block))
    with pytest.raises(TypeError, match="Pyomo"):
        net.add_to({}, [m.q, m.h], m.p)


def global_optimum(model, path):
    model.write(str(path))
    solver = pyscipopt.Model()
    solver.hideOutput()
    solver.readProblem(str(path))
    solver.optimize()
    assert solver.getStatus() == "optimal"
    return solver.getObjVal()


EXPRESSIONS = {
    "one input": lambda m: pyo.sin(3 * m.x) + m.x**2 / 4 - abs(m.y - 0.3),
    "bilinear": lambda m: (2 * m.x + 1) * (m.y - m.z + 0.5) - m.x * m.z,
    "linear sum": lambda m: pyo.exp(-((m.x + 2 * m.y - m.z) ** 2)) * m.rate,
    "two inputs": lambda m: pyo.log(m.z + 1) / (m.y + 2) + m.named,
    "gates": lambda m: m.b * (pyo.cos(2 * m.x) + m.y - 0.5) + m.b * m.c * m.z - m.c * m.x * m.y / 4,
    "three inputs": lambda m: pyo.sin(m.x) * m.y * m.z / 4,
}


@pytest.mark.parametrize("place", ["least", "greatest", "equation"])
@pytest.mark.parametrize("kind", EXPRESSIONS)
def test_linearize_bounds_the_optimum_and_keeps_the_tolerance(client, kind, place, tmp_path):
    m = pyo.ConcreteModel()
    m.x, m.y, m.z = pyo.Var(bounds=(-1, 2)), pyo.Var(bounds=(-1, 1)), pyo.Var(bounds=(0.5, 2))
    m.b, m.c, m.rate = (
        pyo.Var(domain=pyo.Binary),
        pyo.Var(domain=pyo.Binary),
        pyo.Param(initialize=-2, mutable=True),
    )
    m.named = pyo.Expression(expr=pyo.sqrt(m.z))
    m.plane = pyo.Constraint(expr=m.x + m.y + m.z + 0.1 * (m.b + m.c) == 1.3)
    body = EXPRESSIONS[kind](m)
    if place == "equation":
        m.inner = pyo.Block()
        m.inner.rule = pyo.Constraint(expr=body == m.x)
    m.goal = pyo.Objective(
        expr=m.y - m.x if place == "equation" else body,
        sense=pyo.maximize if place == "greatest" else pyo.minimize,
    )
    true, sign = global_optimum(m, tmp_path / "model.nl"), int(m.goal.sense)
    milp = simplexnet.linearize(m, tolerance=0.1, client=client)
    optimum = solve(milp)
    assert sign * optimum <= sign * true + 1e-5 and m.x.value is None
    simplexnet.load_solution(milp, m)
    missed = pyo.value(body - m.x) if place == "equation" else pyo.value(body) - optimum
    assert abs(missed) <= 0.1 + SLIP


def test_terms_of_one_shape_share_a_network(client):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(range(9), bounds=(0, 3)), pyo.Var(range(9), bounds=lambda _, i: (-1, 1 + i / 9))
    m.waves = pyo.Constraint(
        range(9), rule=lambda m, i: (1 + i / 7) * (pyo.sin(m.x[i]) + 0.3 * m.x[i] ** 2) >= 1
    )
    m.products = pyo.Constraint(range(9), rule=lambda m, i: m.x[i] * m.y[i] <= 1)
    milp = simplexnet.linearize(m, tolerance={"waves": 0.01, "products": 0.1}, client=client)
    assert len(milp.linearized.networks) == 2 and m.waves[0].body.polynomial_degree() is None


def test_linearize_sees_through_constants(client):
    m = scalar_model()
    m.zero, m.two = pyo.Param(initialize=0, mutable=True), pyo.Var(bounds=(2, 2))
    choice = pyo.Expr_if(m.zero >= 1, m.p**2, MaxExpression((m.q, 1)))
    m.cost = pyo.Objective(expr=m.zero * pyo.sin(m.p) + pyo.log(m.two) * m.h + choice)
    optimum = solve(simplexnet.linearize(m, tolerance=0.01, client=client))
    assert -0.01 <= optimum - (1.5 * math.log(2) + 1) <= SLIP


def test_a_convex_term_needs_no_binaries(client):
    m = scalar_model()
    m.del_component("on")
    m.cost = pyo.Objective(expr=pyo.exp(m.q) - 4 * m.q - pyo.log(m.h))
    milp = simplexnet.linearize(m, tolerance=0.01, client=client)
    assert not any(each.is_integer() for each in milp.component_data_objects(pyo.Var))
    assert -0.01 <= solve(milp) - (4 - 5 * math.log(4)) <= SLIP


def test_linearize_names_what_it_cannot_do(client):
    for expression, error, cause in (
        (lambda m: m.q * m.p, ValueError, "in rule: the variable p has no lower bound"),
        (lambda m: m.on * m.p, ValueError, "in rule: the variable p has no lower bound"),
        (lambda m: 1 / m.q, simplexnet.InvalidRequestError, "in rule: .*x0 is q"),
    ):
        m = scalar_model()
        m.rule = pyo.Constraint(expr=expression(m) <= 1)
        with pytest.raises(error, match=cause):
            simplexnet.linearize(m, tolerance=0.1, client=client)
    with pytest.raises(ValueError, match="no entry"):
        simplexnet.linearize(m, tolerance={}, client=client)
