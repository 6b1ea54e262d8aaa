"""Builds from black boxes: the calls and the time they take, beside python-adaptive."""

import math
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import adaptive
import numpy as np
from adaptive.learner import learner2D, learnerND
from bench_rpc import Row, python_package, server
from harness import Case, cached, geometric_mean, isolated, load_cases, print_table
from scipy.interpolate import LinearNDInterpolator

PEER_SECONDS = 300
# The usual winner comes first, since a search stops once it has more calls than the best so far.
LEARNERS: dict[str, Callable[[Any], Any]] = {
    "Learner2D, default loss": lambda box: adaptive.Learner2D(None, box),
    "Learner2D, triangle loss": lambda box: adaptive.Learner2D(None, box, learner2D.triangle_loss),
    "LearnerND, curvature loss": lambda box: adaptive.LearnerND(
        None, box, learnerND.curvature_loss_function()
    ),
    "LearnerND, default loss": lambda box: adaptive.LearnerND(None, box),
}


def black_box(case: Case) -> Callable[[np.ndarray], np.ndarray]:
    code = compile(case.formula.replace("^", "**"), case.name, "eval")
    names = [axis["name"] for axis in case.axes]
    return lambda points: eval(code, vars(np), dict(zip(names, points.T, strict=True)))


def peer_steps(case: Case, name: str) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yields the samples and the CPU seconds so far, after each growth by 5%."""
    function = black_box(case)
    learner = LEARNERS[name](list(zip(case.lower, case.upper, strict=True)))
    learner.function, seconds = function, 0.0
    while True:
        start = time.process_time()
        count = max(learner.npoints // 20, 2**case.inputs)
        # Learner2D triangulates anew for each stack, so it is fastest with one stack a batch.
        learner.stack_size = count
        for size in [count] if name.startswith("Learner2D") else [1] * count:
            points = learner.ask(size)[0]
            for point, value in zip(points, function(np.array(points)).tolist(), strict=True):
                learner.tell(point, value)
        seconds += time.process_time() - start
        yield np.array(list(learner.data)), np.array(list(learner.data.values())), seconds


def search_peer(case: Case, name: str, most_calls: float) -> dict[str, Any] | None:
    """The calls after which its true error meets the tolerance, unless it cannot get there in time."""
    span = case.upper - case.lower
    checks = case.random_points(100_000)
    checks = checks[np.lexsort(np.floor((checks - case.lower) / span * 100).T)]  # For a quick search.
    exact, next_check = black_box(case)(checks), 500.0
    for points, values, seconds in peer_steps(case, name):
        if seconds > PEER_SECONDS or len(points) > most_calls:
            break
        if len(points) < next_check:
            continue
        excess = (
            np.abs(LinearNDInterpolator(points / span, values)(checks / span) - exact).max() / case.tolerance
        )
        if excess <= 1:
            return {"learner": name, "calls": len(points)}
        # The error falls as calls^(-2/n), and the time grows at least as the calls do.
        growth = excess ** (case.inputs / 2)
        if seconds > 10 and seconds * growth > 4 * PEER_SECONDS:
            break
        next_check = len(points) * min(growth**0.25, 2)
    return None


def best_peer(case: Case) -> dict[str, Any] | None:
    best = None
    for name in LEARNERS:
        if case.inputs == 2 or name.startswith("LearnerND"):
            most = best["calls"] if best else math.inf
            peer = f"adaptive {adaptive.__version__} {name}"
            found = cached(peer, case, lambda n=name, m=most: isolated(lambda: search_peer(case, n, m), 600))
            if found and found["calls"] < most:
                best = found
    return best


def build(client: Any, case: Case) -> tuple[Any, int, float]:
    """The network, the calls and the wall seconds, with nothing stored before."""
    function, calls = black_box(case), 0

    def counted(points: np.ndarray) -> np.ndarray:
        nonlocal calls
        calls += len(points)
        return function(points)

    domain = {axis["name"]: (axis["lower"], axis["upper"]) for axis in case.axes}
    start = time.perf_counter()
    network = client.build(
        counted, name=uuid.uuid4().hex, domain=domain, tolerance=case.tolerance, progress=False
    )
    return network, calls, time.perf_counter() - start


def accuracy(client: Any, cases: list[Case]) -> Iterator[Row]:
    for case in cases:
        network, calls, seconds = build(client, case)
        points = case.random_points(1_000_000)
        error = np.abs(network(points) - black_box(case)(points)).max()
        yield (
            case.name,
            case.tolerance,
            network.error_bound,
            float(error),
            network.simplex_count,
            calls,
            seconds,
        )


def comparison(client: Any, cases: list[Case], peers: list[dict[str, Any] | None]) -> Iterator[Row]:
    ratios = []
    for case, peer in zip(cases, peers, strict=True):
        _, calls, seconds = min((build(client, case) for _ in range(3)), key=lambda result: result[2])
        if peer is None:
            yield case.name, calls, seconds, "does not finish", None, None, None, None
            continue
        theirs = next(t for points, _, t in peer_steps(case, peer["learner"]) if len(points) >= peer["calls"])
        ratios.append((peer["calls"] / calls, theirs / seconds))
        yield case.name, calls, seconds, peer["learner"], peer["calls"], theirs, *ratios[-1]
    yield "Geometric mean", *[None] * 5, *map(geometric_mean, zip(*ratios, strict=True))


def colebrook(points: np.ndarray) -> np.ndarray:
    reynolds, roughness = points.T
    u = np.full(len(points), 7.0)
    for _ in range(30):
        u = -2 * np.log10(roughness / 3.7 + 2.51 * u / reynolds)
    return u**-2


def over_decades(client: Any) -> Iterator[Row]:
    domain = {"Re": (4e3, 1e8), "k": (1e-6, 5e-2)}
    lower, upper = np.log(list(domain.values())).T
    points = np.exp(np.random.default_rng(0).uniform(lower, upper, (1_000_000, 2)))
    name = uuid.uuid4().hex
    network = client.build(colebrook, name=name, domain=domain, relative_tolerance=1e-3, progress=False)
    calls = next(each.sample_count for each in client.samples() if each.name == name)
    yield float(np.abs(network(points) / colebrook(points) - 1).max()), network.simplex_count, calls


def main() -> None:
    cases = [case for case in load_cases("speed") if not case.witnesses]
    shared = [case for case in cases if case.inputs in (2, 3)]
    peers = [best_peer(case) for case in shared]  # It forks, so it comes before gRPC starts.
    with tempfile.TemporaryDirectory() as folder, server(f"{folder}/cache") as address:
        client = python_package(Path(folder)).Client(address)
        print_table(
            "Black boxes with nothing declared, checked on a million fresh points",
            ["Case", "Tolerance", "Estimate", "Largest error", "Simplices", "Calls", "Seconds"],
            accuracy(client, cases),
        )
        print_table(
            "Colebrook's equation at a relative 1e-3",
            ["Largest error", "Simplices", "Calls"],
            over_decades(client),
        )
        print_table(
            "Beside python-adaptive, stopped by its true error",
            [
                "Case",
                "Calls",
                "Seconds",
                "Its best learner",
                "Its calls",
                "Its seconds",
                "Fewer calls",
                "Faster",
            ],
            comparison(client, shared, peers),
        )


if __name__ == "__main__":
    main()
