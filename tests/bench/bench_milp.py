"""Solve times of `linearize`, beside Pyomo's own piecewise-linear transformations at the same true error.

Pyomo gets the same model, split into the same nonlinear parts, with the same room in each constraint. Each
part is interpolated on the coarsest even grid that keeps that part's error, as a fine sample measures it.
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import highspy
import numpy as np
import pyomo.environ as pyo
import pyscipopt
from harness import cell, geometric_mean, import_package, isolated, print_table
from milp_models import MODELS
from pyomo.contrib.piecewise import PiecewiseLinearFunction, Triangulation

simplexnet = import_package()
from simplexnet._optimize import linearize, parts  # noqa: E402

GAP = 1e-4
# In CPU time. A solve that is stopped counts as having taken that long.
MOST_SECONDS, MOST_GLOBAL_SECONDS, MOST_RATIO = 60, 10, 3
# Pyomo's name for each with one input, and with two.
TRANSFORMATIONS = {
    "incremental": ("INC", "incremental"),
    "logarithmic": ("LOG", "disaggregated_logarithmic"),
    "disaggregated logarithmic": ("DLOG", "disaggregated_logarithmic"),
    "convex combination": ("CC", "convex_combination"),
    "disaggregated convex combination": ("DCC", "disaggregated_convex_combination"),
    "multiple choice": ("MC", "multiple_choice"),
}
NAMES = {"sin": np.sin, "cos": np.cos, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}


def function_of(formula: str) -> Callable[..., Any]:
    *steps, last = formula.replace("^", "**").split("; ")
    program, result = compile("\n".join(steps), "", "exec"), compile(last, "", "eval")

    def function(*point: Any) -> Any:
        names = {f"x{i}": each for i, each in enumerate(point)}
        exec(program, NAMES, names)
        return eval(result, NAMES, names)

    return function


def grid(box: linearize.Box, counts: tuple[int, ...]) -> list[np.ndarray]:
    return [np.linspace(*ends, count + 1) for ends, count in zip(box, counts, strict=True)]


def grid_error(function: Callable[..., Any], box: linearize.Box, counts: tuple[int, ...]) -> float:
    """Of the J1 triangulation, in whose cells the diagonal starts at the corner with even indices."""
    per_cell = 24 if len(box) == 1 else 8
    places = np.meshgrid(*(np.linspace(0, count, per_cell * count + 1) for count in counts), indexing="ij")
    even = [2 * np.round(t / 2) for t in places]
    steps = [t - corner for t, corner in zip(places, even, strict=True)]

    def at(indices: list[np.ndarray]) -> Any:
        return function(*(a + (b - a) * i / n for (a, b), i, n in zip(box, indices, counts, strict=True)))

    far, near = np.max(np.abs(steps), axis=0), np.min(np.abs(steps), axis=0)
    odd = [corner + np.sign(step) for corner, step in zip(even, steps, strict=True)]
    middle = [np.where(np.abs(s) == far, b, a) for a, b, s in zip(even, odd, steps, strict=True)]
    return float(np.abs((1 - far) * at(even) + (far - near) * at(middle) + near * at(odd) - at(places)).max())


@cache
def coarsest(formula: str, box: linearize.Box, tolerance: float, kind: str) -> tuple[int, ...]:
    counts = [*range(1, 100), *np.geomspace(100, 4000, 150).astype(int).tolist()]
    if kind in ("LOG", "DLOG"):
        counts = [2**k for k in range(13)]
    shapes = [(count,) for count in counts]
    if len(box) == 2:  # Pyomo's J1 takes a square grid with an even count.
        shapes = [(count, count) for count in range(2, 100, 2)]
    return next(each for each in shapes if grid_error(function_of(formula), box, each) <= tolerance)


def with_pyomo(model: Any, tolerance: Any, names: tuple[str, str]) -> Any:
    def network(self: Any, key: Any, inputs: list[Any], gate: Any, low: bool, high: bool) -> linearize.Linear:
        (formula, box), error = key
        function, block = function_of(formula), self._new_block()
        axes = grid(box, coarsest(formula, box, error, names[len(box) - 1]))
        values = function(*np.meshgrid(*axes))
        ends = float(values.min()), float(values.max())
        block.x, block.y = pyo.Var(range(len(box)), bounds=lambda _, i: box[i]), pyo.Var(bounds=ends)
        block.rows = pyo.ConstraintList()
        if len(box) == 1:
            sense = "EQ" if low == high else "LB" if low else "UB"  # Pyomo drops the binaries if it can.
            points = {"pw_pts": axes[0].tolist(), "f_rule": values.tolist(), "warning_tol": -1.0}
            block.f = pyo.Piecewise(block.y, block.x[0], pw_repn=names[0], pw_constr_type=sense, **points)
        else:
            order = Triangulation.OrderedJ1 if names[1] == "incremental" else Triangulation.J1
            points = list(itertools.product(*(axis.tolist() for axis in axes)))
            block.f = PiecewiseLinearFunction(points=points, function=function, triangulation=order)
            block.rows.add(block.y == block.f(*block.x.values()))
        switch = (
            (lambda v, _: v) if pyo.is_constant(gate) else lambda v, e: self._envelope([gate, v], ((0, 1), e))
        )
        for x, given in zip(block.x.values(), inputs, strict=True):
            block.rows.add(switch(x, x.bounds) == given)
        return linearize.Linear(switch(block.y, ends), error * gate)

    with (
        mock.patch.object(linearize._Relaxation, "_network", network),
        mock.patch.object(parts, "BILINEAR", ""),
    ):
        milp = simplexnet.linearize(model, tolerance=tolerance)
    pyo.TransformationFactory(f"contrib.piecewise.{names[1]}").apply_to(milp)
    return milp


def highs(path: str) -> float:
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("threads", 1)
    solver.setOptionValue("mip_rel_gap", GAP)
    solver.readModel(path)
    solver.run()
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue()


def run_scip(path: str, **settings: Any) -> Any:
    solver = pyscipopt.Model()
    solver.hideOutput()
    solver.readProblem(path)
    solver.setParams({"limits/gap": GAP, "timing/clocktype": 1, **settings})
    solver.optimize()
    return solver


def scip(path: str) -> float:
    return run_scip(path).getObjVal()


class Solve(NamedTuple):
    seconds: float
    optimum: float | None
    how: str


def timed(solver: Callable[[str], float], path: Path, seconds: float, how: str) -> Solve:
    def run() -> Solve:
        start = time.process_time()
        optimum = solver(str(path))
        return Solve(time.process_time() - start, optimum, how)

    return isolated(run, seconds) or Solve(seconds, None, how)


def measure(make: Callable[[], Any], folder: Path, ratios: dict[str, list[float]]) -> list[object]:
    model, tolerance = make()
    path, solvers = folder / "model.lp", {"HiGHS": highs, "SCIP": scip}
    simplexnet.linearize(model, tolerance=tolerance).write(str(path))
    ours = {name: timed(solver, path, MOST_SECONDS, "") for name, solver in solvers.items()}

    best = {
        name: Solve(min(MOST_RATIO * ours[name].seconds, MOST_SECONDS), None, "stopped") for name in solvers
    }
    written = set()
    for how, names in TRANSFORMATIONS.items():
        # Some of them take memory that grows with the square of the pieces.
        made = isolated(lambda: with_pyomo(model, tolerance, names).write(str(path)), MOST_SECONDS)  # noqa: B023
        if made and (text := path.read_text()) not in written:
            written.add(text)
            for name, solver in solvers.items():  # Only the best counts, so each gets as long as that took.
                if (solve := timed(solver, path, best[name].seconds, how)).optimum is not None:
                    best[name] = solve

    model.write(str(folder / "model.nl"))
    exact = run_scip(str(folder / "model.nl"), **{"limits/time": MOST_GLOBAL_SECONDS})
    true, sign = exact.getObjVal(), next(model.component_data_objects(pyo.Objective)).sense
    bounds = [solve.optimum for solve in ours.values() if solve.optimum is not None]
    assert all(sign * (bound - true) <= GAP * abs(true) for bound in bounds), (bounds, true)
    assert np.allclose(bounds, bounds[::-1], rtol=2 * GAP), bounds

    row: list[object] = [make.__name__.replace("_", " ")]
    for name in solvers:
        ratios[name].append(best[name].seconds / ours[name].seconds)
        row += [ours[name].seconds, f"{cell(float(best[name].seconds))} ({best[name].how})"]
    unproven = " (best found)" * (exact.getStatus() == "timelimit")
    return [*row, f"{bounds[0]:.5g}" if bounds else None, f"{true:.5g}{unproven}"]


def main(names: list[str]) -> None:
    ratios: dict[str, list[float]] = {"HiGHS": [], "SCIP": []}
    header = ["Model", "HiGHS", "Pyomo's best", "SCIP", "Pyomo's best", "Our bound", "Global optimum"]
    with tempfile.TemporaryDirectory() as folder:
        rows = (measure(make, Path(folder), ratios) for make in MODELS if make.__name__ in names or not names)
        print_table("MILP relaxations: CPU seconds to solve, on one thread", header, rows)
    means = ", ".join(f"{geometric_mean(each):.2f}x under {name}" for name, each in ratios.items())
    overall = geometric_mean([ratio for each in ratios.values() for ratio in each])
    print(f"\nGeometric mean of the speed-up: {means}, and {overall:.2f}x in all.")


if __name__ == "__main__":
    main(sys.argv[1:])
