"""Matplotlib's sample terrains beside pydelatin, which checks the nodes only."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import BUILD, geometric_mean, print_table
from matplotlib import cbook
from pydelatin import Delatin

TERRAINS = [("jacksboro_fault_dem", "elevation", [50, 20, 10]), ("topobathy", "topo", [200, 100])]


def build(heights: np.ndarray, tolerance: float, method: str) -> tuple[dict[str, Any], float]:
    """The network as the CLI describes it, and the CPU seconds that the whole command took."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "z.npy", heights)
        command = [BUILD / "bin/simplexnet", "--cache-dir", "cache", "build", "--table", "z=z.npy", "--json"]
        command += ["--table-layout", "values", "--tolerance", str(tolerance), "--method", method]
        start = sum(os.times()[2:4])
        result = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return json.loads(result.stdout), sum(os.times()[2:4]) - start


def rows() -> Iterator[list[object]]:
    ratios = []
    for name, key, tolerances in TERRAINS:
        heights = cbook.get_sample_data(f"{name}.npz")[key].astype(np.float32)
        for tolerance in tolerances:
            height, width = heights.shape
            theirs = len(Delatin(heights.ravel(), width=width, height=height, max_error=tolerance).triangles)
            compact, seconds = build(heights, tolerance, "compact")
            default, default_seconds = build(heights, tolerance, "adaptive")
            count = int(compact["simplex_count"])
            ratios.append(count / theirs)
            share = int(default["vertex_count"]) / heights.size
            yield [f"`{name}`", tolerance, theirs, count, ratios[-1], seconds, share, default_seconds]
    yield ["Geometric mean", None, None, None, geometric_mean(ratios), None, None, None]


if __name__ == "__main__":
    header = ["Terrain", "Metres", "pydelatin", "Compact", "Ratio", "Seconds"]
    print_table("Triangles on terrains", [*header, "Default's vertices per node", "Seconds"], rows())
