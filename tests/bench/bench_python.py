"""Evaluation from Python: one point beside CoolProp, and batches beside C++, interpn and treeweave."""

import os
import timeit
from collections.abc import Iterator
from typing import Any

import CoolProp.CoolProp as coolprop
import numba
import numpy as np
from bench_evaluate import measure, nanoseconds
from harness import best_time, geometric_mean, import_package, load_cases, print_table
from library import Network
from peers import Interpn, Target, Treeweave

simplexnet = import_package()
POINTS = 2000  # Few enough that a run is seldom interrupted.


def one_point() -> Iterator[list[object]]:
    exact, table = (coolprop.AbstractState(backend, "Nitrogen") for backend in ("HEOS", "BICUBIC&HEOS"))

    def density(point: np.ndarray) -> float:
        exact.update(coolprop.PT_INPUTS, *point)
        return exact.rhomass()

    box = {"p": (1e5, 1e7), "T": (200, 600)}
    net = simplexnet.build(density, name="nitrogen", domain=box, tolerance=0.01, vectorized=False)
    points = np.random.default_rng(1).uniform(*zip(*box.values(), strict=True), (POINTS, 2))
    names: dict[str, Any] = {"net": net, "table": table, "PT": coolprop.PT_INPUTS, "points": points.tolist()}

    def time(statement: str) -> float:
        runs = timeit.repeat(f"for p, T in points: {statement}", number=1, repeat=200, globals=names)
        return 1e9 * min(runs) / POINTS

    @numba.njit
    def total(points: np.ndarray) -> float:
        result = 0.0
        for i in range(len(points)):
            result += net.at(points[i, 0], points[i, 1])
        return result

    peer = time("table.update(PT, p, T); table.rhomass()")
    yield ["CoolProp's BICUBIC table", peer, 1.0]
    yield ["`net.at(p, T)`", ours := time("net.at(p, T)"), peer / ours]
    yield [
        "`net.at(p, T)` inside Numba",
        ours := 1e9 * best_time(lambda: total(points)) / POINTS,
        peer / ours,
    ]


def batches() -> Iterator[list[object]]:
    ratios = []
    for case in load_cases("speed"):
        core = Network.build(case.request())
        target = Target(case, core)
        box = {axis["name"]: (axis["lower"], axis["upper"]) for axis in case.axes}
        net = simplexnet.build(case.formula, domain=box, tolerance=case.tolerance)
        points, out = target.points, net(target.points)
        fresh = nanoseconds(lambda: net(points))  # noqa: B023
        ours = nanoseconds(lambda: net(points, out=out))  # noqa: B023
        cpp = nanoseconds(core.bind(points))
        peers = [measure(peer(target))[0] for peer in (Interpn, Treeweave)]
        ratios.append([cpp / ours, cpp / fresh, min(filter(None, peers), default=np.nan) / ours])
        yield [case.name, cpp, ours, fresh, *peers, ratios[-1][-1]]
    share, fresh_share, gain = (geometric_mean(each[np.isfinite(each)]) for each in np.transpose(ratios))
    yield ["Geometric mean", "100%", f"{share:.0%}", f"{fresh_share:.0%}", None, None, gain]


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # Every library gets one core.
    print_table("One point from Python: nitrogen's density", ["Call", "ns", "Speed-up"], one_point())
    header = ["Case", "C++", "`net(x, out=y)`", "`net(x)`", "interpn", "treeweave", "Speed-up on the better"]
    print_table("Batches from Python: ns a point on one core", header, batches())
