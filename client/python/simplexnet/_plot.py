"""Draws a network. Only this module needs matplotlib."""

import textwrap
from collections.abc import Callable

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.tri import Triangulation
from numpy.typing import NDArray

from simplexnet._errors import printable
from simplexnet.v1 import network_pb2

Array = NDArray[np.float64]


def plot(
    info: network_pb2.Network,
    get_mesh: Callable[[], tuple[Array, NDArray[np.int64], Array]],
    evaluate: Callable[[Array], Array],
    ax: Axes | None,
    output: int,
) -> Axes:
    n, m = info.input_count, info.output_count
    if n > 2:
        raise ValueError(f"plot draws networks of 1 or 2 inputs, and this one has {n}")
    if not 0 <= output < m:
        raise ValueError(f"output is {output}, but the network's outputs are numbered 0 to {m - 1}")
    vertices, simplices, values = get_mesh()
    request, labels = info.request, list(info.variables)
    if request.mesh.HasField("homeomorphism"):
        labels = [f"{name} on the mesh" for name in labels]
    else:
        if request.HasField("ball"):
            vertices = np.asarray(request.ball.center) + request.ball.radius * _cube_to_ball(vertices)
        values = evaluate(vertices).reshape(-1, m)  # In the target's own coordinates.

    ax = ax or pyplot.subplots(layout="constrained")[1]
    name = "f" if m == 1 else f"f{output + 1}"
    if n == 1:
        # NaN lifts the pen, since a mesh may have gaps.
        lift = np.full((len(simplices), 1), np.nan)
        x, y = (
            np.hstack([column[simplices], lift]).ravel() for column in (vertices[:, 0], values[:, output])
        )
        ax.plot(x, y, marker="o", markersize=min(4, 40 / len(simplices) ** 0.5))
        ax.set(xlabel=labels[0], ylabel=name)
    else:
        mesh = Triangulation(vertices[:, 0], vertices[:, 1], simplices)
        colors = ax.tripcolor(mesh, values[:, output], shading="gouraud", cmap="coolwarm")
        ax.triplot(mesh, color="black", alpha=0.55, linewidth=min(0.8, 20 / len(simplices) ** 0.5))
        ax.figure.colorbar(colors, ax=ax, label=name)
        ax.set(xlabel=labels[0], ylabel=labels[1], xmargin=0, ymargin=0)
        if request.HasField("ball"):
            ax.set_aspect("equal")
    formula = textwrap.fill(printable(" ".join(request.formula.split())), 48, max_lines=2, placeholder=" ...")
    ax.set_title(f"{formula}\n{len(simplices):,} simplices".strip(), fontsize="medium", parse_math=False)
    return ax


def _cube_to_ball(vertices: Array) -> Array:
    """A ball's mesh covers the cube. This undoes the map that the weights file gives as `input_map`."""
    smaller = np.sort(vertices**2, axis=1)[:, :-1]
    return np.asarray(vertices / np.sqrt(1 + smaller.sum(axis=1, keepdims=True)))
