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

_MOST_BARS = 24  # More labels do not fit on a page.
_PLACES = 512  # Along an axis: about one for each pixel.


def plot(
    info: network_pb2.Network,
    get_mesh: Callable[[], tuple[Array, NDArray[np.int64], Array]],
    evaluate: Callable[[Array], Array],
    ax: Axes | None,
    output: int,
) -> Axes:
    n, m = info.input_count, info.output_count
    if info.request.method == network_pb2.METHOD_LAYERED:
        return _plot_units(info, ax)
    if n > 2:
        raise ValueError(f"plot draws networks of 1 or 2 inputs, and this one has {n}")
    if not 0 <= output < m:
        raise ValueError(f"output is {output}, but the network's outputs are numbered 0 to {m - 1}")
    if info.request.scale:
        return _plot_integers(info, lambda points: evaluate(points).reshape(-1, m)[:, output], ax)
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
        mesh.set_mask(np.isnan(values[simplices, output]).any(axis=1))  # Outside a cut.
        colors = ax.tripcolor(mesh, values[:, output], shading="gouraud", cmap="coolwarm")
        ax.triplot(mesh, color="black", alpha=0.55, linewidth=min(0.8, 20 / len(simplices) ** 0.5))
        ax.figure.colorbar(colors, ax=ax, label=name)
        ax.set(xlabel=labels[0], ylabel=labels[1], xmargin=0, ymargin=0)
        if request.HasField("ball"):
            ax.set_aspect("equal")
    _set_title(ax, request.formula, f"{len(simplices):,} simplices")
    return ax


def _plot_integers(info: network_pb2.Network, evaluate: Callable[[Array], Array], ax: Axes | None) -> Axes:
    """The values on a grid of integer points."""
    axes = info.request.box.axes
    places = [np.unique(np.linspace(axis.lower, axis.upper, _PLACES).round()) for axis in axes]
    grid = np.meshgrid(*places)
    values = evaluate(np.column_stack([column.ravel() for column in grid])).reshape(grid[0].shape)
    ax = ax or pyplot.subplots(layout="constrained")[1]
    if len(axes) == 1:
        ax.plot(places[0], values)
    else:
        ax.figure.colorbar(ax.pcolormesh(*grid, values, cmap="coolwarm"), ax=ax)
    ax.set(**dict(zip(("xlabel", "ylabel"), info.variables, strict=False)))
    _set_title(ax, info.request.formula, f"{info.simplex_count:,} simplices")
    return ax


def _plot_units(info: network_pb2.Network, ax: Axes | None) -> Axes:
    """A bar for each unit's share of the error bound. Of many units, those with the largest shares."""
    by_share = sorted(range(len(info.units)), key=lambda i: -info.units[i].error_share)
    shown, others = sorted(by_share[:_MOST_BARS]), [info.units[i] for i in by_share[_MOST_BARS:]]
    rows = [
        (f"u{i} = {printable(unit.meaning)}", unit.error_share, unit.simplex_count)
        for i in shown
        for unit in [info.units[i]]
    ]
    if others:
        share, count = sum(u.error_share for u in others), sum(u.simplex_count for u in others)
        rows.append((f"{len(others):,} others", share, count))
    ax = ax or pyplot.subplots(layout="constrained", figsize=(9, 1.8 + 0.3 * len(rows)))[1]
    bars = ax.barh(range(len(rows)), [100 * share for _, share, _ in rows])
    ax.bar_label(bars, [f"{count:,}" for _, _, count in rows], padding=3, fontsize="small")
    labels = [textwrap.shorten(name, 60, placeholder=" ...") for name, _, _ in rows]
    ax.set_yticks(range(len(rows)), labels, fontsize="small", parse_math=False)
    ax.set(xlabel="share of the error bound, %; with the unit's simplices", xmargin=0.15)
    ax.invert_yaxis()
    _set_title(ax, info.request.formula, f"{info.simplex_count:,} simplices in {info.unit_count:,} units")
    return ax


def _set_title(ax: Axes, formula: str, size: str) -> None:
    formula = textwrap.fill(printable(" ".join(formula.split())), 48, max_lines=2, placeholder=" ...")
    ax.set_title(f"{formula}\n{size}".strip(), fontsize="medium", parse_math=False)


def _cube_to_ball(vertices: Array) -> Array:
    """A ball's mesh covers the cube. This undoes the map that the weights file gives as `input_map`."""
    smaller = np.sort(vertices**2, axis=1)[:, :-1]
    return np.asarray(vertices / np.sqrt(1 + smaller.sum(axis=1, keepdims=True)))
