"""Counts the hidden neurons of plain ReLU models of vector fields, beside published trained ones."""

import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import onnx
from harness import BUILD, print_table

CASES = Path(__file__).parent / "cases" / "dynamics.json"


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(case: dict[str, Any], folder: str) -> list[Any]:
    """Builds and downloads through the command line, from an empty cache."""

    def run(*arguments: object) -> str:
        command = [BUILD / "bin" / "simplexnet", *map(str, arguments)]
        env = {**os.environ, "SIMPLEXNET_CACHE_DIR": f"{folder}/{case['name']}"}
        return subprocess.check_output(command, cwd=folder, env=env, text=True, stderr=subprocess.DEVNULL)

    start, cpu = time.perf_counter(), child_seconds()
    request = [case["formula"], "--domain", case["domain"], "--tolerance", case["tolerance"]]
    network_id = run("build", *request, "--method", "layered", "--quiet").strip()
    run("download", network_id, "-o", "net.onnx", "--format", "onnx-relu")
    seconds, cpu = time.perf_counter() - start, child_seconds() - cpu

    model = onnx.load(f"{folder}/net.onnx")
    bound = next(float(entry.value) for entry in model.metadata_props if entry.key == "forward_error_bound")
    widths = [tensor.dims[0] for tensor in model.graph.initializer if tensor.name.endswith(".bias")][:-1]
    layers = " + ".join(map(str, widths))
    return [
        case["name"],
        case["tolerance"],
        bound,
        layers,
        sum(widths),
        case["published_neurons"],
        seconds,
        cpu,
    ]


def main() -> None:
    cases = json.loads(CASES.read_text())["cases"]
    header = ["Case", "Tolerance", "Proven", "Layers", "Neurons", "Published", "Seconds", "CPU seconds"]
    with tempfile.TemporaryDirectory() as folder:
        for name, authors in (("abate", "Abate and others"), ("mathiesen", "Mathiesen and others")):
            rows = [measure(case, folder) for case in cases if case["set"] == name]
            totals = [sum(row[column] for row in rows) for column in range(4, len(header))]
            print_table(f"ReLU models beside {authors}", header, [*rows, ["All", None, None, None, *totals]])


if __name__ == "__main__":
    main()
