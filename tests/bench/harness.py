"""What every benchmark uses: the cases, a timer, a table, and a cache for slow searches."""

import atexit
import json
import math
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


@dataclass(frozen=True)
class Case:
    name: str
    formula: str
    domain: str  # As the command line takes it, with plain numbers.
    tolerance: float
    outputs: int = 1
    max_simplices: int | None = None
    witnesses: list[list[float]] = field(default_factory=list)

    @property
    def axes(self) -> list[dict[str, Any]]:
        ranges = (axis.replace("=", ":").split(":") for axis in self.domain.split(","))
        return [{"name": name, "lower": float(a), "upper": float(b)} for name, a, b in ranges]

    @property
    def inputs(self) -> int:
        return len(self.axes)

    @property
    def lower(self) -> np.ndarray:
        return np.array([axis["lower"] for axis in self.axes])

    @property
    def upper(self) -> np.ndarray:
        return np.array([axis["upper"] for axis in self.axes])

    def request(self, **fields: Any) -> dict[str, Any]:
        return {"formula": self.formula, "box": {"axes": self.axes}, "tolerance": self.tolerance} | fields

    def random_points(self, count: int) -> np.ndarray:
        return np.random.default_rng(1).uniform(self.lower, self.upper, (count, self.inputs))


def load_cases(name: str) -> list[Case]:
    """Reads cases/NAME.json."""
    text = (Path(__file__).parent / "cases" / f"{name}.json").read_text()
    return [Case(**case) for case in json.loads(text)["cases"]]


def import_package() -> Any:
    """The Python package with the build's native module and programs, and an empty cache."""
    folder = Path(tempfile.mkdtemp(prefix="simplexnet-bench-"))
    atexit.register(shutil.rmtree, folder)
    shutil.copytree(ROOT / "client/python/simplexnet", folder / "simplexnet")
    shutil.copy(BUILD / "python/_native.abi3.so", folder / "simplexnet")
    subprocess.run([sys.executable, ROOT / "client/python/stubs.py", folder], check=True)
    os.environ["PATH"] = os.pathsep.join([str(BUILD / "bin"), os.environ["PATH"]])
    os.environ["SIMPLEXNET_CACHE_DIR"] = str(folder / "cache")
    os.environ.pop("SIMPLEXNET_SERVER", None)
    sys.path.insert(0, str(folder))
    return import_module("simplexnet")


def best_time(run: Callable[[], object], seconds: float = 0.2, at_least: int = 3) -> float:
    """The shortest wall time among as many runs as fit in `seconds`."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < at_least or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def geometric_mean(ratios: Sequence[float]) -> float:
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it comes."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def isolated(run: Callable[[], Any], seconds: float, memory: int = 3 << 30) -> Any:
    """run()'s result from a child process, or None if it passes its CPU time or extra memory."""
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + memory, in_use + memory))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.dup2(2, 1)  # A peer's chatter must not enter the tables.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        sender.send(run())

    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode == -signal.SIGSEGV:
            raise ChildProcessError("the child crashed") from None
        return None
    finally:
        process.join()


def cached(peer: str, case: Case, search: Callable[[], Any]) -> Any:
    """search()'s result, kept in peer_settings.json. It is for settings, never for times."""
    path = Path(__file__).with_name("peer_settings.json")
    known = json.loads(path.read_text()) if path.exists() else {}
    key = f"{peer}: {case.formula} on {case.domain} at {case.tolerance}"
    if key not in known:
        known[key] = search()
        lines = (f"  {json.dumps(name)}: {json.dumps(known[name])}" for name in sorted(known))
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return known[key]
