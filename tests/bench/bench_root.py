"""Networks of implicit equations: the time to build them, and their speed beside Newton's method."""

import ctypes
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import BUILD, Case, best_time, print_table
from library import Network

NEWTON = ctypes.CDLL(str(BUILD / "tests/bench/libsimplexnet_bench_by_hand.so"))
KEPLER = Case("kepler", "root(t-c*sin(t)-M, t, -1, 4)", f"M=0:{math.pi},c=0:0.9", 1e-4)
COLEBROOK = Case("colebrook", "root(u+2*log10(k/3.7+2.51*u/Re), u, 1, 20)^-2", "Re=4e3:1e8,k=1e-6:5e-2", 1e-3)
POINTS = 100_000
FULL_PRECISION = 1e-15


def newton(case: Case, points: np.ndarray, tolerance: float) -> Callable[[], np.ndarray]:
    values = np.empty(len(points))
    arguments = points.ctypes, ctypes.c_size_t(len(points)), ctypes.c_double(tolerance), values.ctypes

    def run() -> np.ndarray:
        getattr(NEWTON, case.name)(*arguments)
        return values

    return run


def row(case: Case, relative: bool, logarithmic: bool) -> list[object]:
    request: dict[str, Any] = case.request()
    if relative:
        request["relative_tolerance"] = request.pop("tolerance")
    start = time.process_time()
    network = Network.build(request)
    seconds = time.process_time() - start

    points = case.random_points(POINTS)
    if logarithmic:
        points = case.lower * (case.upper / case.lower) ** ((points - case.lower) / (case.upper - case.lower))
    runs = network.bind(points), newton(case, points, case.tolerance), newton(case, points, FULL_PRECISION)
    exact = runs[2]()
    for run in runs[:2]:
        assert np.all(np.abs(run().ravel() - exact) <= case.tolerance * (exact if relative else 1))
    ours, same, full = (best_time(run) * 1e9 / POINTS for run in runs)
    spread = "logarithms" if logarithmic else "values"
    return [case.name, spread, network.simplex_count, seconds, ours, same, same / ours, full, full / ours]


def main() -> None:
    header = ["Equation", "Uniform in", "Simplices", "Build, s", "Network, ns"]
    header += ["Newton to the tolerance, ns", "Ratio", "Newton to 1e-15, ns", "Ratio"]
    cases = [(KEPLER, False, False), (COLEBROOK, True, False), (COLEBROOK, True, True)]
    print_table("Roots, on one thread", header, (row(*case) for case in cases))


if __name__ == "__main__":
    main()
