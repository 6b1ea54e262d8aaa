"""Other approximators, each with a search for its cheapest settings that meet a tolerance."""

import itertools
import math
import os
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"

import baobzi
import numpy as np
import Tasmanian
import treeweave
from harness import Case, best_time, cached, isolated
from interpn import raw
from library import Network, function_of

Run = Callable[[], np.ndarray]
Model = Callable[[np.ndarray], Run]  # Lays the points out as the peer likes, outside the timed call.
SEARCH_SECONDS = 10  # Of CPU time, for one fit and its check.


class Target:
    """A case with the points on which errors are measured. Our vertices show where it is hard."""

    def __init__(self, case: Case, network: Network) -> None:
        self.case, self.f = case, function_of(case)
        self.points = case.random_points(1_000_000)
        hard = np.random.default_rng(2).permutation(network.vertices())[:20_000]
        hard = np.vstack([np.reshape(case.witnesses, (-1, case.inputs)), hard])
        # Some peers leave the upper faces out of their domain.
        inset = 1e-12 * (case.upper - case.lower)
        self.checks = np.vstack([np.clip(hard, case.lower + inset, case.upper - inset), self.points])
        self.truth = self.f(self.checks)

    def error(self, model: Model, count: int | None = None) -> float:
        truth = self.truth[:count]
        misses = np.linalg.norm(model(self.checks[:count])().reshape(truth.shape) - truth, axis=1)
        return float(np.nan_to_num(misses, nan=math.inf).max())


class Peer:
    package: str
    most_points: int | None = None  # A slow peer is timed and checked on fewer.

    def __init__(self, target: Target) -> None:
        self.target, self.case = target, target.case

    def supports(self) -> bool:
        return True

    def fit(self, settings: Any) -> Model:
        raise NotImplementedError

    def ladders(self) -> Iterator[list[Any]]:
        """Lists of settings, each from loose to strict."""
        raise NotImplementedError

    def try_settings(self, settings: Any) -> tuple[float, float] | None:
        try:
            model = self.fit(settings)
        except (RuntimeError, MemoryError):
            return None
        error = self.target.error(model, self.most_points)
        return error, best_time(model(self.target.points[:20_000]), 0.02)

    def search(self) -> Any:
        """The fastest settings that meet the tolerance, else the most accurate, else None."""
        results = []
        for ladder in self.ladders():
            for settings in ladder:
                try:
                    result = isolated(lambda s=settings: self.try_settings(s), SEARCH_SECONDS)
                except ChildProcessError:  # Tasmanian 8.3.1 crashes on some grids.
                    continue
                if result is None:
                    break
                results.append((max(result[0], self.case.tolerance), result[1], settings))
                if result[0] <= self.case.tolerance:
                    break
        return min(results)[2] if results else None

    def settings(self) -> Any:
        peer = f"{self.package} {version(self.package)}"
        return cached(peer, self.case, self.search) if self.supports() else None


class Interpn(Peer):
    """Multilinear interpolation on a uniform grid. The settings are its points per axis."""

    package = "interpn"
    MOST_VALUES = 100_000_000

    def tabulate(self, dims: np.ndarray) -> np.ndarray:
        axes = [np.linspace(*axis) for axis in zip(self.case.lower, self.case.upper, dims, strict=True)]
        slab = np.stack(np.meshgrid(axes[0][:1], *axes[1:], indexing="ij"), -1).reshape(-1, len(dims))
        tables = np.empty((self.case.outputs, dims[0], len(slab)))
        for i, x in enumerate(axes[0]):
            slab[:, 0] = x
            tables[:, i] = self.target.f(slab).T
        return tables

    def fit(self, settings: list[int], gradients: bool = False) -> Model:
        lower, upper, dims = self.case.lower, self.case.upper, np.array(settings)
        tables = self.tabulate(dims)
        grid = (dims, lower, (upper - lower) / (dims - 1))

        def bind(points: np.ndarray) -> Run:
            columns = [np.ascontiguousarray(column) for column in points.T]
            values = np.empty((len(tables), len(points)))
            slopes = np.empty((len(tables), points.size * gradients))

            def run() -> np.ndarray:
                for output, table in enumerate(tables):
                    raw.interpn_linear_regular_f64(*grid, table.ravel(), columns, values[output])
                    if gradients:
                        raw.interpn_linear_regular_grad_f64(*grid, table.ravel(), columns, slopes[output])
                return values.T

            return run

        return bind

    def meets(self, cells: dict[int, int], tolerance: float) -> bool:
        """Whether interpolating along just these axes is within tolerance. It needs no table."""
        lower, upper = self.case.lower, self.case.upper
        axes, step = list(cells), (upper - lower)[list(cells)] / list(cells.values())

        def bind(points: np.ndarray) -> Run:
            index, fraction = np.divmod((points - lower)[:, axes] / step, 1)
            total, moved = np.zeros((len(points), self.case.outputs)), points.copy()
            for corner in itertools.product((0, 1), repeat=len(axes)):
                moved[:, axes] = np.minimum(lower[axes] + (index + corner) * step, upper[axes])
                weights = np.where(corner, fraction, 1 - fraction).prod(axis=1)
                total += weights[:, None] * self.target.f(moved)
            return lambda: total

        return self.target.error(bind, 60_000) <= tolerance

    def search(self) -> list[int] | None:
        def least(works: Callable[[int], bool], high: int) -> int:
            low = 0
            while high - low > max(1, high // 100):
                middle = (low + high) // 2
                low, high = (low, middle) if works(middle) else (middle, high)
            return high

        # Give each axis an equal share of the tolerance, shrink all together, then each alone.
        n, tolerance = self.case.inputs, self.case.tolerance
        shares = [least(lambda c, a=a: self.meets({a: c}, tolerance / n), 1 << 22) for a in range(n)]

        def scaled(percent: int) -> dict[int, int]:
            return {a: math.ceil(share * percent / 100) for a, share in enumerate(shares)}

        cells = scaled(least(lambda percent: self.meets(scaled(percent), tolerance), 200))
        for a in range(n):
            cells[a] = least(lambda c, a=a: self.meets(cells | {a: c}, tolerance), cells[a])
        while math.prod(c + 1 for c in cells.values()) * self.case.outputs <= self.MOST_VALUES:
            dims = [c + 1 for c in cells.values()]
            if self.target.error(self.fit(dims)) <= tolerance:
                return dims
            cells = {a: c + (shares[a] > 1) * (1 + c // 50) for a, c in cells.items()}
        return None


class Treeweave(Peer):
    """Piecewise polynomials on a tree. The settings are its tolerance and least depth."""

    package = "treeweave"

    def supports(self) -> bool:
        return self.case.inputs <= 3 and self.case.outputs <= 3

    def ladders(self) -> Iterator[list[Any]]:
        for depth in (0, 6 // self.case.inputs):
            yield [[self.case.tolerance * 4.0**-k, depth] for k in range(-3, 4)]

    def fit(self, settings: list[Any]) -> Model:
        case, f = self.case, self.target.f
        fitted = treeweave.fit(
            lambda x: f(x)[0] if case.outputs > 1 else f(x).item(),
            case.lower,
            case.upper,
            settings[0],
            tol_kind="absolute_max",
            min_uniform_depth=settings[1],
            max_memory_mib=1024,
        )

        def bind(points: np.ndarray) -> Run:
            values = np.empty((len(points), case.outputs) if case.outputs > 1 else len(points))
            return lambda: fitted(points, out=values)

        return bind


class Baobzi(Peer):
    """Chebyshev polynomials on a tree. The settings are its tolerance, order and batch mode."""

    package = "baobzi"

    def supports(self) -> bool:
        return self.case.inputs <= 3 and self.case.outputs == 1

    def ladders(self) -> Iterator[list[Any]]:
        for split in (0, 1):  # Its lowest order is its fastest.
            yield [[self.case.tolerance * 4.0**-k, 6, split] for k in range(-3, 6)]

    def fit(self, settings: list[Any]) -> Model:
        case, f, n = self.case, self.target.f, self.case.inputs
        tolerance, order, split = settings
        center, half = (case.lower + case.upper) / 2, (case.upper - case.lower) / 2
        fitted = baobzi.Baobzi(
            lambda x: f(np.array(x[:n])).item(), n, order, center, half, tolerance, split_multi_eval=split
        )
        return lambda points: lambda: fitted(points)


class SparseGrid(Peer):
    """Tasmanian's local polynomials of order 1. The settings are its threshold and refinement rule."""

    package = "Tasmanian"
    most_points = 50_000

    def ladders(self) -> Iterator[list[Any]]:
        # Tasmanian divides each surplus by the function's largest magnitude.
        start = 4 * self.case.tolerance / np.abs(self.target.truth).max()
        for rule in ("classic", "stable"):
            yield [[float(start) * 2.0**-k, rule] for k in range(12)]

    def fit(self, settings: list[Any]) -> Model:
        case = self.case
        grid = Tasmanian.makeLocalPolynomialGrid(case.inputs, case.outputs, max(3, case.inputs), 1, "localp")
        grid.setDomainTransform(np.column_stack([case.lower, case.upper]))
        while grid.getNumNeeded() > 0:
            grid.loadNeededValues(self.target.f(grid.getNeededPoints()))
            grid.setSurplusRefinement(settings[0], -1, settings[1])
        return lambda points: lambda: grid.evaluateBatch(points)
