"""Evaluation beside the smallest uniform multilinear table, in C++ under -O3 -march=native."""

import ctypes
from collections.abc import Iterator

import numpy as np
from harness import BUILD, Case, best_time, geometric_mean, load_cases, print_table
from library import Network
from peers import Interpn, Model, Run, Target

BY_HAND = ctypes.CDLL(str(BUILD / "tests/bench/libsimplexnet_bench_by_hand.so"))
SMOOTH = {
    "speed": ("sinc", "franke-coarse", "franke-fine", "gauss-3d", "mixed-4d"),
    "untuned": ("planck", "haaland", "front", "call-option", "log-sum-exp"),
}
COMPACT = ("sinc", "franke-coarse", "planck", "front")
ROUNDS = 5


def uniform_table(target: Target) -> Model:
    grid, case = Interpn(target), target.case
    nodes = np.array(grid.settings())
    table = (nodes.ctypes, case.lower.ctypes, case.upper.ctypes, grid.tabulate(nodes).ctypes)

    def bind(points: np.ndarray) -> Run:
        values = np.empty(len(points))
        arguments = (points.ctypes, ctypes.c_size_t(len(points)), values.ctypes)

        def run() -> np.ndarray:
            BY_HAND.uniform_table(case.inputs, *table, *arguments)
            return values

        return run

    assert target.error(bind) <= case.tolerance
    return bind


def compare(title: str, cases: list[Case]) -> None:
    ratios: dict[str, list[float]] = {"adaptive": [], "compact": []}

    def rows() -> Iterator[list[object]]:
        for case in cases:
            networks = {"adaptive": Network.build(case.request())}
            if case.name in COMPACT:
                networks["compact"] = Network.build(case.request(method="METHOD_COMPACT", effort=1))
            target = Target(case, networks["adaptive"])
            models = [uniform_table(target), *(network.bind for network in networks.values())]
            runs = [model(target.points) for model in models]
            seconds = np.min([[best_time(run, 0.05) for run in runs] for _ in range(ROUNDS)], axis=0)
            table, *ours = (1e9 * seconds / len(target.points)).tolist()
            row: list[object] = [case.name, case.inputs, table]
            for method, time in zip(networks, ours, strict=True):
                ratios[method].append(table / time)
                row += [time, table / time]
            yield row

    header = ["Case", "Inputs", "Table, ns", "Default method, ns", "Speed-up", "Compact, ns", "Speed-up"]
    print_table(title, header, rows())
    print("\nGeometric means:", ", ".join(f"{m} {geometric_mean(r):.2f}x" for m, r in ratios.items()))


if __name__ == "__main__":
    for name, smooth in SMOOTH.items():
        compare(f"Beside a uniform table: {name}", [c for c in load_cases(name) if c.name in smooth])
