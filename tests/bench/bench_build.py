"""Proven builds: beside Tasmanian, as they grow, on all cores, and against loading a stored one."""

import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from harness import Case, best_time, cell, geometric_mean, load_cases, print_table
from library import Network
from peers import Interpn, SparseGrid, Target

LAYERED = {"method": "METHOD_LAYERED"}
MANY_INPUTS = 3  # From here on, the layered method is run too.


def build_seconds(case: Case, threads: int = 1, at_least: int = 3, **fields: str) -> float:
    request = case.request(**fields)
    return best_time(lambda: Network.build(request, threads), at_least=at_least)


def compare(title: str, cases: list[Case]) -> None:
    ratios: dict[bool, list[float]] = {False: [], True: []}

    def row(case: Case) -> list[object]:
        network = Network.build(case.request())
        many = case.inputs >= MANY_INPUTS
        default = build_seconds(case, at_least=1 if many else 3)
        layered = build_seconds(case, 1, 3, **LAYERED) if many else None
        peer = SparseGrid(Target(case, network))
        settings, theirs, ratio = peer.settings(), "no fit", None
        if settings is not None:
            error = peer.target.error(peer.fit(settings), peer.most_points) / case.tolerance
            seconds = best_time(lambda: peer.fit(settings), at_least=2)
            theirs = cell(1e3 * seconds) + (f" (misses: {cell(error)})" if error > 1 else "")
            if error <= 1:
                ratio = seconds / min(default, layered or default)
                ratios[many].append(ratio)
        return [case.name, network.simplex_count, 1e3 * default, layered and 1e3 * layered, theirs, ratio]

    header = ["Case", "Simplices", "Default, ms", "Layered, ms", "Tasmanian, ms", "Speed-up"]
    print_table(f"{title}, on one thread", header, map(row, cases))
    few, many = (geometric_mean(ratios[kind]) for kind in (False, True))
    print(f"\nGeometric means: {few:.2f}x with 1 or 2 inputs, and {many:.2f}x with more.")


def sizes(case: Case) -> list[object]:
    network, layered = Network.build(case.request(), 0), Network.build(case.request(**LAYERED), 0)
    grid = math.prod(Interpn(Target(case, network)).settings())
    entries = network.table_bytes // (8 * case.outputs)
    return [case.name, case.inputs, grid, network.vertex_count, entries, layered.vertex_count]


def memory_bytes(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def size_and_peak(case: Case) -> tuple[int, int]:
    before = memory_bytes("VmRSS")
    return Network.build(case.request()).simplex_count, memory_bytes("VmHWM") - before


def growth(case: Case) -> Iterator[list[object]]:
    """In 2-D, a tenth of the tolerance takes ten times the simplices."""
    for tolerance in (1e-4, 1e-5, 1e-6, 1e-7):
        finer = replace(case, tolerance=tolerance)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            simplices, peak = fresh.submit(size_and_peak, finer).result()
        runs = 3 if simplices < 10_000_000 else 1
        one, all_cores = build_seconds(finer, 1, runs), build_seconds(finer, 0, runs)
        load = load_seconds(finer) if runs > 1 else None
        per_simplex = [1e9 * one / simplices, peak / simplices]
        yield [f"{tolerance:.0e}", simplices, 1e3 * one, *per_simplex, one / all_cores, load and 1e3 * load]


def load_seconds(case: Case) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network")
        Network.build(case.request(), threads=0).save(path)
        return best_time(lambda: Network.load(path))


def main() -> None:
    cases, untuned = load_cases("speed"), load_cases("untuned")
    compare("Builds", cases)
    compare("Builds of functions that were not tuned to", untuned)
    print_table(
        "Points beside a uniform multilinear grid",
        ["Case", "Inputs", "Grid", "Default: vertices", "Default: table entries", "Layered: vertices"],
        (sizes(case) for case in cases + untuned if case.inputs >= MANY_INPUTS),
    )
    header = ["Tolerance", "Simplices", "One thread, ms", "ns a simplex", "Peak bytes a simplex"]
    print_table(
        "Growth: Franke's function",
        [*header, "Speed-up on all cores", "Load from a file, ms"],
        growth(next(case for case in cases if case.name == "franke-fine")),
    )


if __name__ == "__main__":
    main()
