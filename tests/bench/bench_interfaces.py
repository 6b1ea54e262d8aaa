"""Each method and kind of function through each interface, on cases that no setting was chosen for."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from harness import best_time, import_package, print_table

simplexnet = import_package()
REMOTE = simplexnet.Client(in_process=False)
POINTS = 200_000
EXPORTS = {
    "safetensors": "n.safetensors",
    "onnx": "n.onnx",
    "onnx-relu": "r.onnx",
    "c-double": "n.h",
    "lp": "n.lp",
}
VALVE = "sqrt(p*(1-p/9))*tanh(2*s)/(1+0.2*s^2)", {"p": (1, 8), "s": (0, 3)}
BEAM = "F*L^3/(4*E*b*h^3) + 1.2*F*L/(G*b*h)", dict.fromkeys(["F", "L", "E", "b", "h", "G"], (1, 2))


@dataclass
class Job:
    name: str
    formula: str
    domain: dict[str, tuple[float, float]]
    tolerance: float
    options: dict[str, Any] = field(default_factory=dict)
    nodes: int = 0  # On each axis of the table z, if the formula calls one.


JOBS = [
    Job("adaptive", *VALVE, 1e-3),
    Job("adaptive, large", *VALVE, 1e-5),
    Job("adaptive, ten times that", *VALVE, 1e-6),
    Job("compact, one input", "log1p(s)*cos(s)", {"s": (0, 9)}, 1e-5, {"method": "compact"}),
    Job("compact", *VALVE, 5e-3, {"method": "compact"}),
    Job("simplicial", *VALVE, 0.2, {"method": "simplicial", "subdivision": "bisection"}),
    Job("layered", *BEAM, 1e-2, {"method": "layered"}),
    Job("layered, large", *BEAM, 1e-6, {"method": "layered"}),
    Job("table", "z(p, s)", VALVE[1], 1e-3, nodes=60),
    Job("table, large", "z(p, s)", VALVE[1], 1e-3, nodes=1000),
    Job("root", "root(t + s*t^3 - p, t, 0, 9)", VALVE[1], 1e-3),
    Job("special functions", "j0(p)*gamma(1 + s)", VALVE[1], 1e-3),
    Job("limit", "expm1(-p*s)/s", VALVE[1], 1e-3),
    Job("where", "sqrt(81 - p^2 - 7*s^2)", VALVE[1], 1e-3, {"where": "p^2 + 7*s^2 <= 80"}),
    Job("scale", "sqrt(p)*cos(s/700)", {"p": (50, 4095), "s": (0, 1023)}, 0.05, {"scale": 256}),
]


def milliseconds(run: Callable[[], object]) -> float | str:
    start = time.perf_counter()
    try:
        run()
    except (simplexnet.PreconditionError, simplexnet.LimitError):
        return "refused"
    return 1e3 * (time.perf_counter() - start)


def measure(job: Job, folder: Path) -> list[list[object]]:
    def cli(*arguments: object) -> str:
        command = ["simplexnet", *map(str, arguments)]
        return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.DEVNULL)

    options = dict(job.options)
    flags = ["--domain", ",".join(f"{name}={a}:{b}" for name, (a, b) in job.domain.items())]
    flags += [f"--{key}={value}" for key, value in (options | {"tolerance": job.tolerance}).items()]
    if job.nodes:
        p, s = np.meshgrid(*(np.linspace(*side, job.nodes) for side in job.domain.values()))
        rows = np.column_stack([p.ravel(), s.ravel(), (np.sin(p) * np.exp(-s)).ravel()])
        np.savetxt(folder / "z.csv", rows, "%.17g", ",", header="p,s,z", comments="")
        options["tables"], flags = {"z": rows}, [*flags, "--table=z=z.csv"]

    own = ["--cache-dir", "cache"]
    built: dict[str, Any] = {}
    by_cli = milliseconds(lambda: built.update(json.loads(cli("build", job.formula, *flags, *own, "--json"))))
    request = {"domain": job.domain, "tolerance": job.tolerance, "progress": False} | options
    by_python = milliseconds(lambda: built.update(net=simplexnet.build(job.formula, **request)))
    net = built["net"]
    served = REMOTE.get(net.id)

    points = np.random.default_rng(1).uniform(
        *zip(*job.domain.values(), strict=True), (POINTS, len(job.domain))
    )
    points = points.round() if "scale" in options else points
    if "where" in options:
        points = points[np.isfinite(net(points, outside="nan"))]
    np.save(folder / "points.npy", points)
    np.save(folder / "point.npy", points[:1])
    point = points[0].tolist()
    first = milliseconds(lambda: cli("eval", built["id"], "point.npy", *own))
    in_cli = milliseconds(lambda: cli("eval", built["id"], "points.npy", "-o", "values.npy", *own))
    batches = [1e9 * best_time(lambda side=side: side(points), 0.05) / len(points) for side in (net, served)]
    single = 1e6 * best_time(lambda: [net.at(*point) for _ in range(1000)], 0.02)
    called = 1e6 * best_time(lambda: served.at(*point), 0.02)

    # A ReLU model of a large mesh is of no use to a verifier.
    files = [
        milliseconds(lambda f=f, name=name: served.save(folder / name, format=f))
        if f != "onnx-relu" or net.simplex_count < 20_000
        else None
        for f, name in EXPORTS.items()
    ]
    weights = folder / EXPORTS["safetensors"]
    reading = [milliseconds(lambda: simplexnet.load(weights)), milliseconds(lambda: cli("verify", weights))]
    return [
        [job.name, net.simplex_count, 1e3 * net.info.build_seconds, by_python, by_cli],
        [job.name, first, *batches, in_cli, single, called],
        [job.name, *files, *reading],
    ]


if __name__ == "__main__":
    results = []
    for job in JOBS:
        with tempfile.TemporaryDirectory() as name:
            results.append(measure(job, Path(name)))
    builds, evaluations, files = zip(*results, strict=True)
    print_table("Builds, ms", ["Case", "Simplices", "In the core", "Python, by gRPC", "CLI"], builds)
    header = ["Case", "CLI, first point, ms", "Batch in the process, ns a point", "By gRPC"]
    header += [f"CLI, {POINTS:,} points, ms", "One point in the process, ns", "By gRPC, µs"]
    print_table("Evaluation", header, evaluations)
    print_table("Files, ms", ["Case", *EXPORTS, "`load`", "`verify`"], files)
