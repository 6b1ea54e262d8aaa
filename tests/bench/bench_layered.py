"""Layered networks: their sizes and build times, beside Tasmanian and beside the compiled formula."""

import ast
import ctypes
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from harness import Case, cached, cell, geometric_mean, isolated, load_cases, print_table
from library import Network, function_of
from peers import Tasmanian

BATCH = 20_000
PEER_BATCH = 1_000  # Tasmanian takes microseconds for a point.
PEER_SECONDS = 2  # Of CPU time, to find one kind of grid that meets the tolerance.
LIBM = re.compile(r"\b(a?sin|a?cos|a?tan|atan2|tanh|exp|log|log10|erfc|hypot|sigmoid)\(|\^\(?-?\d*[./]")


def cpu_seconds(run: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def compiled(case: Case, points: np.ndarray) -> Callable[[], np.ndarray]:
    """The formula as a C loop over the points, compiled with -O3 and libm."""

    class Powers(ast.NodeTransformer):
        def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
            left, right = self.visit(node.left), self.visit(node.right)
            if not isinstance(node.op, ast.Pow):
                return ast.BinOp(left, node.op, right)
            whole = isinstance(right, ast.Constant) and right.value == int(right.value)
            return ast.Call(ast.Name("__builtin_powi" if whole else "pow"), [left, right], [])

        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            return ast.Constant(float(str(node.value)))

    text = "\n".join(part.strip() for part in case.formula.replace("^", "**").split(";"))
    *steps, last = Powers().visit(ast.parse(text)).body
    outputs = last.value.elts if isinstance(last.value, ast.List) else [last.value]
    lines = [f"double {axis['name']} = in_[i_ * {case.inputs} + {a}];" for a, axis in enumerate(case.axes)]
    lines += [f"double {ast.unparse(ast.fix_missing_locations(step))};" for step in steps]
    lines += [f"out_[i_ * {case.outputs} + {k}] = {ast.unparse(y)};" for k, y in enumerate(outputs)]
    source = f"""
        #include <math.h>
        #define pi M_PI
        #define min fmin
        #define max fmax
        #define sigmoid(x) (1 / (1 + exp(-(x))))
        void run(const double* restrict in_, long count_, double* restrict out_) {{
          for (long i_ = 0; i_ < count_; ++i_) {{ {" ".join(lines)} }}
        }}"""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "formula.so"))
        command = ["cc", "-O3", "-shared", "-fPIC", "-xc", "-", "-o", path, "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        library = ctypes.CDLL(path)
    values = np.empty((len(points), case.outputs))

    def run() -> np.ndarray:
        library.run(points.ctypes, ctypes.c_long(len(points)), values.ctypes)
        return values

    return run


class SparseGrids:
    """Tasmanian with adaptive refinement. The settings are a rule, an order and a threshold.

    Order 0 is a global polynomial on the rule's sequence of nodes, and the others are local.
    """

    KINDS = (("rleja", 0), ("localp", 3), ("localp", 2), ("semi-localp", 2), ("localp", 1))

    def __init__(self, case: Case) -> None:
        self.case, self.f = case, function_of(case)
        inside = case.random_points(PEER_BATCH)
        corners = np.where(inside < (case.lower + case.upper) / 2, case.lower, case.upper)
        self.checks = np.vstack([inside, corners[: PEER_BATCH // 10]])
        self.truth = self.f(self.checks)

    def fit(self, rule: str, order: int, threshold: float) -> Any:
        case = self.case
        if order == 0:
            grid = Tasmanian.makeSequenceGrid(case.inputs, case.outputs, 2, "level", rule)
        else:
            grid = Tasmanian.makeLocalPolynomialGrid(case.inputs, case.outputs, 2, order, rule)
        grid.setDomainTransform(np.column_stack([case.lower, case.upper]))
        while grid.getNumNeeded() > 0:
            grid.loadNeededValues(self.f(grid.getNeededPoints()))
            grid.setSurplusRefinement(threshold, -1, "classic" if order else "")
        return grid

    def loosest(self, rule: str, order: int) -> list[Any] | None:
        # Tasmanian divides each surplus by the function's largest magnitude.
        threshold = 4 * self.case.tolerance / float(np.abs(self.truth).max())
        for _ in range(16):
            misses = self.fit(rule, order, threshold).evaluateBatch(self.checks) - self.truth
            excess = float(np.linalg.norm(misses, axis=1).max()) / self.case.tolerance
            if excess <= 1:
                return [rule, order, threshold]
            threshold /= 2 if excess < 4 else 4
        return None

    def settings(self) -> list[list[Any]]:
        """For each kind of grid that meets the tolerance in time."""

        def search() -> list[list[Any]]:
            found = []
            for kind in self.KINDS:
                try:
                    settings = isolated(lambda k=kind: self.loosest(*k), PEER_SECONDS)
                except ChildProcessError:  # Tasmanian 8.3.1 crashes on some grids.
                    continue
                if settings is not None:
                    found.append(settings)
                elif kind[1] > 0:
                    break  # The lower orders need more points still.
            return found

        return list(cached(f"Tasmanian {version('Tasmanian')}, each kind", self.case, search))

    def best_seconds(self) -> tuple[float, float] | None:
        """The fastest build, and the fastest evaluation of a point, whichever grids have them."""
        builds, evaluations = [], []
        for settings in self.settings():
            start = time.process_time()
            grid = self.fit(*settings)
            builds.append(time.process_time() - start)
            batch = self.checks[:PEER_BATCH]
            evaluations.append(cpu_seconds(lambda g=grid, x=batch: g.evaluateBatch(x), 1) / PEER_BATCH)
        return (min(builds), min(evaluations)) if builds else None


def report(title: str, cases: list[Case], with_peer: bool) -> None:
    sizes, builds, build_ratios, evaluation_ratios, unmatched = [], [], [], [], []
    formula_ratios: dict[bool, list[float]] = {True: [], False: []}

    def row(case: Case) -> list[object]:
        request = case.request(method="METHOD_LAYERED")
        try:
            network = Network.build(request)
        except RuntimeError as error:
            return [case.name, case.inputs, str(error)]
        points = case.random_points(BATCH)
        ours, formula = network.bind(points), compiled(case, points)
        assert np.linalg.norm(ours() - formula(), axis=1).max() <= case.tolerance, case.name
        build, evaluation = cpu_seconds(lambda: Network.build(request)), cpu_seconds(ours, 5) / BATCH
        direct = cpu_seconds(formula, 5) / BATCH
        sizes.append(network.simplex_count)
        builds.append(build)
        formula_ratios[bool(LIBM.search(case.formula))].append(direct / evaluation)
        cells = [case.name, case.inputs, network.simplex_count, 1e3 * build, 1e9 * evaluation, 1e9 * direct]
        if not with_peer or case.inputs < 3:
            return cells
        peer = SparseGrids(case).best_seconds()
        if peer is None:
            unmatched.append(case.name)
            return [*cells, "no fit"]
        build_ratios.append(peer[0] / build)
        evaluation_ratios.append(peer[1] / evaluation)
        return [*cells, 1e3 * peer[0], 1e9 * peer[1]]

    header = ["Case", "Inputs", "Simplices", "Build, ms", "Point, ns", "Formula, ns"]
    print_table(title, header + ["Tasmanian's build, ms", "Its point, ns"] * with_peer, map(row, cases))
    print(f"\nBuilt {len(sizes)} of {len(cases)}.")
    print(f"Simplices: median {statistics.median(sizes):,.0f}, most {max(sizes):,}.")
    print(f"Build: median {cell(1e3 * statistics.median(builds))} ms, longest {cell(1e3 * max(builds))} ms.")
    for calls, ratios in formula_ratios.items():
        kind = f"{len(ratios)} formulas that call {'libm' if calls else 'nothing'}"
        faster = sum(ratio > 1 for ratio in ratios)
        print(f"Beside {kind}: {geometric_mean(ratios):.2f}x as fast, and faster on {faster}.")
    if with_peer:
        print(
            f"Beside Tasmanian on {len(build_ratios)} cases: builds {geometric_mean(build_ratios):.1f}x",
            f"and evaluates {geometric_mean(evaluation_ratios):.0f}x as fast.",
            f"It found no fit in {PEER_SECONDS} s for {len(unmatched)} more.",
        )


if __name__ == "__main__":
    report("Layered networks, in CPU time on one thread", load_cases("wide"), with_peer=True)
    report("Formulas that nothing was tuned to", load_cases("wide_untuned"), with_peer=False)
