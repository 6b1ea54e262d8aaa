"""Evaluation on meshes that are not bisected grids, beside SciPy's LinearNDInterpolator."""

from collections.abc import Iterator

import numpy as np
from harness import best_time, print_table
from library import Network
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay


def row(name: str, vertices: np.ndarray, points: np.ndarray) -> list[object]:
    mesh = Delaunay(vertices)
    values = np.sin(3 * vertices).sum(axis=1)
    theirs = LinearNDInterpolator(mesh, values)
    network = Network.interpolate(vertices, mesh.simplices, values)
    few = points[:10_000]
    # SciPy gives NaN in some slivers.
    difference = float(np.nanmax(np.abs(network.bind(few)()[:, 0] - theirs(few))))
    ours_ns = 1e9 * best_time(network.bind(points)) / len(points)
    theirs_ns = 1e9 * best_time(lambda: theirs(few)) / len(few)
    index_ms = 1e3 * best_time(lambda: Network.interpolate(vertices, mesh.simplices, values), at_least=1)
    return [name, network.simplex_count, ours_ns, theirs_ns, theirs_ns / ours_ns, difference, index_ms]


def rows() -> Iterator[list[object]]:
    rng = np.random.default_rng(1)

    def scattered(count: int, n: int, grading: int = 1) -> np.ndarray:
        corners = np.indices([2] * n).reshape(n, -1).T
        return np.vstack([corners, rng.random((count, n)) ** grading])

    for count in (50, 430, 7_000, 50_000):
        yield row("scattered", scattered(count, 2), rng.random((1_000_000, 2)))
    yield row("graded, points too", scattered(50_000, 2, 3), rng.random((1_000_000, 2)) ** 3)
    grid = np.indices((225, 225)).reshape(2, -1).T / 224
    on_edges = np.column_stack([rng.integers(0, 225, 100_000) / 224, rng.random(100_000)])
    yield row("grid, points on its edges", grid, on_edges)
    vertices = scattered(50_000, 2)
    on_edges = vertices[rng.choice(Delaunay(vertices).simplices[:, :2], 100_000)].mean(axis=1)
    yield row("scattered, points on its edges", vertices, on_edges)
    yield row("scattered, 3-D", scattered(15_000, 3), rng.random((1_000_000, 3)))
    yield row("scattered, 4-D", scattered(2_000, 4), rng.random((200_000, 4)))


if __name__ == "__main__":
    header = ["Mesh", "Simplices", "simplexnet, ns", "SciPy, ns", "Speed-up", "Largest difference"]
    print_table("Evaluation on any mesh: random points, one thread", [*header, "Indexing, ms"], rows())
