"""Times `simplexnet eval` beside pandas, and the client libraries beside a service that does nothing."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from bench_rpc import PROBE, ROUNDS, Client, Row, listening, probe, python_package, server
from harness import BUILD, print_table

ROWS = 10_000_000
CLI = BUILD / "bin/simplexnet"
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1])[['x']].to_csv(sys.argv[2], index=False)"


def measure(*command: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB of a command."""
    timed = ["/usr/bin/time", "--format", "%e %U %S %M", *map(str, command)]
    report = subprocess.run(timed, check=True, stderr=subprocess.PIPE, text=True).stderr
    wall, user, system, kibibytes = map(float, report.splitlines()[-1].split())
    return wall, user + system, kibibytes * 1024 / 1e6


def compare_eval(folder: Path, address: str, network_id: str) -> Iterator[Row]:
    points, values = folder / "points.csv", folder / "values.csv"
    rows = "".join(f"{x!r},{y!r}\n" for x, y in np.random.default_rng(1).random((ROWS // 100, 2)).tolist())
    with points.open("w") as file:
        file.writelines(["x,y\n", *[rows] * 100])
    os.sync()

    pandas = measure(sys.executable, "-c", PANDAS, points, values)
    yield "pandas: read the points, write one column", *pandas, 1.0
    for name, flags in (
        ("embedded", ["--cache-dir", folder / "cache"]),
        ("on a server", ["--server", address]),
    ):
        ours = measure(CLI, "eval", network_id, points, "-o", values, *flags)
        yield f"`simplexnet eval`, {name}", *ours, pandas[0] / ours[0]


def compare_libraries(address: str, network_id: str) -> Iterator[Row]:
    simplexnet = import_module("simplexnet")
    info = simplexnet.Client(address).get(network_id).info
    points = np.random.default_rng(1).random((ROWS, 2))

    def cpp(target: str) -> float:
        return float(subprocess.check_output([BUILD / "bin/client_probe", target, network_id, str(ROWS)]))

    def python(target: str) -> float:
        network = simplexnet.Network(simplexnet.Client(target, in_process=False)._connection, info)
        network(points[: 1 << 18])  # Warms the connection up.
        start = time.perf_counter()
        network(points)
        return (time.perf_counter() - start) / ROWS

    def cpp_stub(target: str) -> float:
        return probe("stream", 1, info, target)[0]

    def python_stub(target: str) -> float:
        return Client(target).streamed_point(network_id)

    with listening(PROBE, "serve", 0) as idle:
        for name, library, stub in (
            ("C++", cpp, cpp_stub),
            ("Python", python, python_stub),
        ):
            rounds = [(library(address), library(idle), stub(idle)) for _ in range(ROUNDS)]
            real, same, bare = (1e-6 / statistics.median(side) for side in zip(*rounds, strict=True))
            yield name, real, same, f"{real / same:.0%}", bare


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python_package(folder)
        with server(str(folder / "cache")) as address:
            network_id = Client(address).build("sin(x)*y", 1e-4).id
            print_table(
                f"A CSV file of {ROWS:,} points",
                ["Program", "Seconds", "CPU seconds", "Peak MB", "Speed"],
                compare_eval(folder, address, network_id),
            )
            print_table(
                f"An array of {ROWS:,} points through a client library, in M points/s",
                ["Library", "simplexnet", "Do-nothing service", "Ratio", "Bare stub, one message resent"],
                compare_libraries(address, network_id),
            )


if __name__ == "__main__":
    main()
