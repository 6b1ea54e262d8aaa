"""Nonconvex models of well-known kinds, with seeded data. Each comes with the tolerance for `linearize`."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo

Case = tuple[Any, float | dict[str, float]]


def uniform(seed: int) -> Callable[..., Any]:
    generator = np.random.default_rng(seed)
    return lambda lower, upper, *shape: generator.uniform(lower, upper, shape).round(4).tolist()


def hydro(length: int = 24) -> Case:
    """A day's schedule of one turbine, whose head falls with its reservoir. Its network is within 0.25."""
    m = pyo.ConcreteModel()
    hours = range(length)
    price = [45 + 18 * np.sin((t - 8) * np.pi / 12) + 9 * np.sin((t - 5) * np.pi / 6) for t in hours]
    m.on, m.power = pyo.Var(hours, domain=pyo.Binary), pyo.Var(hours, bounds=(0, 110))
    m.q, m.h = pyo.Var(hours, bounds=(25, 100)), pyo.Var(range(length + 1), bounds=(80, 110))
    m.start = pyo.Var(hours, bounds=(0, 1))
    m.h[length].setlb(100)
    m.rules = pyo.ConstraintList(rule=[m.h[0] == 100])
    for t in hours:
        q, hn = m.q[t], m.h[t] - 0.0006 * m.q[t] ** 2
        eta = 0.93 - 0.35 * ((q - 70 * pyo.sqrt(hn / 95)) / 70) ** 2 - 0.25 * ((hn - 95) / 95) ** 2
        m.rules.add(m.power[t] == m.on[t] * 0.00981 * eta * q * hn)
        m.rules.add(m.h[t + 1] == m.h[t] + 0.04 * (40 - m.on[t] * q))
        m.rules.add(m.start[t] >= m.on[t] - (m.on[t - 1] if t else 0))
    m.profit = pyo.Objective(
        expr=sum(price[t] * m.power[t] - 150 * m.start[t] for t in hours), sense=pyo.maximize
    )
    return m, 0.5


def pooling() -> Case:
    """Sources blend in pools, and pools into products with a limit on sulphur."""
    draw, m = uniform(1), pyo.ConcreteModel()
    sources, pools, products = range(6), range(2), range(3)
    sulphur, limit, price = draw(0.5, 3.5, 6), draw(1.4, 2.6, 3), draw(11, 15, 3)
    cost = [17 - 3.5 * each + extra for each, extra in zip(sulphur, draw(0, 2, 6), strict=True)]
    arcs = [(s, p) for s in sources for p in pools if (s + p) % 3]
    m.fill, m.flow = pyo.Var(arcs, bounds=(0, 80)), pyo.Var(pools, products, bounds=(0, 100))
    m.quality = pyo.Var(pools, bounds=(min(sulphur), max(sulphur)))
    m.rules = pyo.ConstraintList()
    for p in pools:
        feeds = [s for s in sources if (s, p) in arcs]
        m.rules.add(sum(m.fill[s, p] for s in feeds) == sum(m.flow[p, :]))
        m.rules.add(
            sum(sulphur[s] * m.fill[s, p] for s in feeds) == sum(m.quality[p] * f for f in m.flow[p, :])
        )
    for j in products:
        m.rules.add(sum(m.flow[:, j]) <= 150)
        m.rules.add(sum(m.quality[p] * m.flow[p, j] for p in pools) <= limit[j] * sum(m.flow[:, j]))
    for s in sources:
        m.rules.add(sum(m.fill[s, :]) <= 100)
    sales = sum(price[j] * m.flow[p, j] for p, j in m.flow)
    m.profit = pyo.Objective(expr=sales - sum(cost[s] * m.fill[s, p] for s, p in arcs), sense=pyo.maximize)
    return m, 30


def grid_arcs(rows: int, columns: int) -> list[tuple[int, int]]:
    nodes = range(rows * columns)
    return [(i, i + 1) for i in nodes if (i + 1) % columns] + [(i, i + columns) for i in nodes[:-columns]]


def balance(flow: Any, node: int) -> Any:
    return sum(flow[a, b] * ((b == node) - (a == node)) for a, b in flow)


def gas_network() -> Case:
    """The cheapest supply through looped pipes that follow Weymouth's law, in squared pressures."""
    draw, m = uniform(2), pyo.ConcreteModel()
    nodes, arcs, wells = range(12), grid_arcs(3, 4), {0: 1.0, 3: 1.6, 9: 2.3}
    m.flow, m.square = pyo.Var(arcs, bounds=(-20, 20)), pyo.Var(nodes, bounds=(1600, 3600))
    m.supply = pyo.Var(wells, bounds=(0, 60))
    m.rules = pyo.ConstraintList()
    for (a, b), friction in zip(arcs, draw(3, 9, len(arcs)), strict=True):
        m.rules.add(m.square[a] - m.square[b] == friction * m.flow[a, b] * abs(m.flow[a, b]))
    for node, demand in zip(nodes, draw(3, 7, 12), strict=True):
        m.rules.add(balance(m.flow, node) + (m.supply[node] if node in wells else 0) == demand)
    m.cost = pyo.Objective(expr=sum(price * m.supply[node] for node, price in wells.items()))
    return m, 40


def valve_points() -> Case:
    """Economic dispatch of 20 units whose costs ripple as their valves open."""
    draw, m = uniform(3), pyo.ConcreteModel()
    least, most = draw(40, 120, 20), draw(250, 550, 20)
    m.power = pyo.Var(range(20), bounds=lambda _, i: (least[i], most[i]))
    m.demand = pyo.Constraint(expr=sum(m.power.values()) == 0.68 * sum(most))
    data = zip(
        m.power.values(),
        least,
        draw(3e-4, 3e-3, 20),
        draw(7.7, 8.6, 20),
        draw(100, 300, 20),
        draw(0.035, 0.08, 20),
        strict=True,
    )
    m.cost = pyo.Objective(
        expr=sum(a * p**2 + b * p + abs(e * pyo.sin(f * (low - p))) for p, low, a, b, e, f in data)
    )
    return m, 400


def transport() -> Case:
    """Transport with economies of scale."""
    draw, m = uniform(4), pyo.ConcreteModel()
    cost, demand = draw(4, 12, 4, 6), draw(10, 25, 6)
    m.sent = pyo.Var(range(4), range(6), bounds=(0, 25))
    m.rules = pyo.ConstraintList(rule=[sum(m.sent[:, j]) == each for j, each in enumerate(demand)])
    for i in range(4):
        m.rules.add(sum(m.sent[i, :]) <= 0.3 * sum(demand))
    m.cost = pyo.Objective(expr=sum(cost[i][j] * m.sent[i, j] ** 0.6 for i, j in m.sent))
    return m, 8


def box_qp() -> Case:
    """A sparse indefinite quadratic on a box."""
    draw, m = uniform(5), pyo.ConcreteModel()
    m.x = pyo.Var(range(12), bounds=(0, 1))
    pairs = [pair for pair in itertools.combinations(range(12), 2) if draw(0, 1) < 0.3]
    m.budget = pyo.Constraint(
        expr=sum(w * x for w, x in zip(draw(0.5, 1.5, 12), m.x.values(), strict=True)) == 5.3
    )
    quadratic = sum(draw(-50, 50) * m.x[i] * m.x[j] for i, j in pairs)
    m.cost = pyo.Objective(expr=quadratic + sum(draw(-40, 0) * x + draw(0, 50) * x**2 for x in m.x.values()))
    return m, 8


def reactors() -> Case:
    """Three stirred tanks in a row, which make B from A and lose some of it, at temperatures to be chosen."""
    m = pyo.ConcreteModel()
    tanks = range(3)
    m.heat, m.a, m.b = (
        pyo.Var(tanks, bounds=(300, 360)),
        pyo.Var(tanks, bounds=(0, 1)),
        pyo.Var(tanks, bounds=(0, 1)),
    )
    m.made, m.lost = pyo.Var(tanks), pyo.Var(tanks)
    m.rules = pyo.ConstraintList()
    for i in tanks:
        m.rules.add(m.made[i] == 0.6 * pyo.exp(2500 * (1 / 330 - 1 / m.heat[i])) * m.a[i])
        m.rules.add(m.lost[i] == 0.12 * pyo.exp(5000 * (1 / 330 - 1 / m.heat[i])) * m.b[i])
        m.rules.add(m.a[i] == (m.a[i - 1] if i else 1) - m.made[i])
        m.rules.add(m.b[i] == (m.b[i - 1] if i else 0) + m.made[i] - m.lost[i])
    m.output = pyo.Objective(expr=m.b[2], sense=pyo.maximize)
    return m, 0.03


def advertising() -> Case:
    """Two budgets over 40 markets with S-shaped responses."""
    draw, m = uniform(7), pyo.ConcreteModel()
    m.spent = pyo.Var(range(40), bounds=(0, 10))
    m.money = pyo.Constraint(expr=sum(m.spent.values()) <= 110)
    m.staff = pyo.Constraint(expr=sum(draw(0.3, 1.7) * x for x in m.spent.values()) <= 95)
    sales = sum(draw(8, 12) / (1 + pyo.exp(-draw(1, 2) * (x - draw(4, 6)))) for x in m.spent.values())
    m.sales = pyo.Objective(expr=sales, sense=pyo.maximize)
    return m, 2


def siting() -> Case:
    """Five masts on hilly ground, as high as can be, each some way east of the last and on a budget."""
    m = pyo.ConcreteModel()
    masts = range(5)
    m.x, m.y, m.height = pyo.Var(masts, bounds=(0, 6)), pyo.Var(masts, bounds=(0, 4)), pyo.Var(masts)
    m.rules = pyo.ConstraintList(rule=[sum(m.y.values()) == 11])
    for i in masts:
        m.rules.add(m.height[i] <= pyo.sin(m.x[i] + 0.5 * m.y[i]) * pyo.cos(m.y[i] - 0.3 * m.x[i]))
        if i:
            m.rules.add(m.x[i] + 0.2 * m.y[i] >= m.x[i - 1] + 0.2 * m.y[i - 1] + 1.1)
    m.total = pyo.Objective(expr=sum(m.height.values()), sense=pyo.maximize)
    return m, 0.1


MODELS = [hydro, pooling, gas_network, valve_points, transport, box_qp, reactors, advertising, siting]
