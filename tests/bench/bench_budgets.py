"""--size, beside two searches over tolerances: a bisection to 2%, and a scan in steps of 1% around it."""

import math
import time
from collections.abc import Iterator
from typing import Any

from harness import Case, load_cases, print_table
from library import Network


def fitting_error(request: dict[str, Any], tolerance: float, size: int) -> float:
    network = Network.build(request | {"tolerance": tolerance})
    return network.error_bound if network.simplex_count <= size else math.inf


def bisect(request: dict[str, Any], size: int, start: float) -> float:
    low, high, best = start / 10, start * 10, math.inf
    while high > 1.02 * low:
        middle = math.sqrt(low * high)
        error = fitting_error(request, middle, size)
        low, high = (middle, high) if math.isinf(error) else (low, middle)
        best = min(best, error)
    return best


def row(case: Case, method: str, size: int) -> list[object]:
    request = case.request() | {"method": f"METHOD_{method.upper()}"}
    del request["tolerance"]
    start = time.process_time()
    network = Network.build(request | {"size": size})
    ours, error = time.process_time() - start, network.error_bound
    bisected = bisect(request, size, 1.3 * error)
    theirs = time.process_time() - start - ours
    slow = method == "compact" and case.inputs > 1
    scanned = None if slow else min(fitting_error(request, error * 1.01**k, size) for k in range(-20, 5))
    ratios = [error / bisected, scanned and error / scanned]
    return [case.name, method, size, network.simplex_count, error, *ratios, ours, theirs]


def rows() -> Iterator[list[object]]:
    for case in load_cases("untuned"):
        if case.inputs <= 3 and case.outputs == 1:
            yield from (row(case, "adaptive", size) for size in (100, 5000))
            yield row(case, "layered", 500)
        if case.inputs <= 2 and case.outputs == 1:
            yield row(case, "compact", 100)


if __name__ == "__main__":
    header = ["Case", "Method", "Size", "Simplices", "Error", "Over bisection's", "Over the scan's"]
    print_table("Budgets, on one thread", [*header, "Seconds", "Bisection, s"], rows())
