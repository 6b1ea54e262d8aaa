"""Tables: arrays, pandas objects and SciPy's interpolators, as the messages of a request."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simplexnet.v1 import network_pb2

MAX_AXES = 6


@dataclass(frozen=True)
class Table:
    """`values[i, j, ...]` is the value at `axes[0][i], axes[1][j], ...`. Each axis ascends or descends.

    `variables` name the axes where the table alone is the function.
    """

    axes: Sequence[ArrayLike]
    values: ArrayLike
    variables: Sequence[str] = ()


def _numbers(what: str, data: Any) -> NDArray[np.float64]:
    """Masked entries become NaN, which is refused with its place. Text and complex numbers are refused."""
    kind = np.asarray(data).dtype.kind
    if kind in "cmM":
        raise ValueError(f"{what} must be real numbers, not {np.asarray(data).dtype}")
    try:
        if np.ma.isMaskedArray(data):
            data = np.ma.filled(data.astype(np.float64), np.nan)
        return np.asarray(data, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be numbers: {error}") from None


def _from_points(points: NDArray[np.float64], values: NDArray[np.float64], names: Sequence[Any]) -> Table:
    """From points, (count, d), that fill a grid in any order."""
    if not 1 <= points.shape[1] <= MAX_AXES:
        raise ValueError(
            f"a row for each point needs 2 to {MAX_AXES + 1} columns, with the value last, not "
            f"{points.shape[1] + 1}; pass a grid of values as Table(axes, values)"
        )
    if (bad := np.flatnonzero(~np.isfinite(points).all(axis=1))).size:
        raise ValueError(f"row {bad[0]} has the point {tuple(points[bad[0]].tolist())}, which is not finite")
    axes, nodes = zip(*(np.unique(column, return_inverse=True) for column in points.T), strict=True)
    shape, count = [len(axis) for axis in axes], len(points)
    # If the grid is larger than the rows, one of its first count + 1 places is already without a row.
    places = np.zeros(count, dtype=np.int64)
    for size, node in zip(shape, nodes, strict=True):
        places = np.minimum(places * size + node, count + 1)
    rows_at = np.bincount(places, minlength=count + 2)[: min(math.prod(shape), count + 1)]
    for wrong, fault in ((rows_at > 1, "repeated"), (rows_at == 0, "missing")):
        if wrong.any():
            place = int(wrong.argmax())
            point: list[float] = []
            for axis in reversed(axes):
                place, index = divmod(place, len(axis))
                point.insert(0, float(axis[index]))
            grid = " by ".join(map(str, shape))
            raise ValueError(f"the point {tuple(point)} is {fault}, among {count} rows on a grid of {grid}")
    ordered = np.empty(count)
    ordered[places] = values
    return Table(axes, ordered.reshape(shape), [name if isinstance(name, str) else "" for name in names])


def _is_number(label: Any) -> bool:
    try:
        float(label)
    except (TypeError, ValueError):
        return False
    return True


def _from_pandas(data: Any) -> Table:
    """A Series is values by its index. A DataFrame is a matrix if numbers label its columns."""
    if data.ndim == 2 and data.shape[1] == 1:
        data = data.iloc[:, 0]
    if data.ndim == 1:
        points = _numbers("the index", data.index.to_frame())
        return _from_points(points, _numbers("the values", data), data.index.names)
    labels = list(data.columns)
    unlabelled = type(data.columns).__name__ == type(data.index).__name__ == "RangeIndex"
    if unlabelled or not all(map(_is_number, labels[1:])):
        rows = _numbers("the columns", data)
        return _from_points(rows[:, :-1], rows[:, -1], labels[:-1])
    if not _is_number(labels[0]):
        data = data.set_index(labels[0])
    axes = _numbers("the index", data.index), _numbers("the labels", list(data.columns))
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    return _from_points(points, _numbers("the values", data).ravel(), [data.index.name, data.columns.name])


def as_table(data: Any) -> Table:
    if isinstance(data, Table):
        return data
    if hasattr(data, "iloc"):
        return _from_pandas(data)
    if hasattr(data, "grid") and hasattr(data, "method"):
        if data.method not in ("linear", "slinear"):
            raise ValueError(f"a table is linear along each axis, and this interpolator is {data.method!r}")
        return Table(data.grid, data.values)
    if isinstance(data, tuple) and len(data) >= 2:
        *axes, values = data
        nested = len(axes) == 1 and len(axes[0]) > 0 and np.ndim(next(iter(axes[0]))) > 0
        return Table(axes[0] if nested else axes, values)
    rows = _numbers("the rows", data)
    if rows.ndim != 2:
        raise ValueError(f"rows have shape {rows.shape}, not (count, axes + 1); or pass Table(axes, values)")
    return _from_points(rows[:, :-1], rows[:, -1], ())


def _set_doubles(message: Any, field: str, numbers: NDArray[np.float64]) -> None:
    """Fills a packed field from its wire format, which is far faster than from a list."""
    head, size = [message.DESCRIPTOR.fields_by_name[field].number << 3 | 2], numbers.size * 8
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    message.MergeFromString(bytes([*head, size]) + numbers.astype("<f8", copy=False).tobytes())


def _write(table: Table, message: network_pb2.Table) -> None:
    axes = [_numbers(f"axis {i + 1}", axis) for i, axis in enumerate(table.axes)]
    values = _numbers("the values", table.values)
    if any(axis.ndim != 1 for axis in axes) or values.shape != tuple(map(len, axes)):
        shapes = ", ".join(str(axis.shape) for axis in axes)
        raise ValueError(f"the values have shape {values.shape}, and the axes have {shapes}")
    for axis in axes:
        _set_doubles(message.axes.add(), "nodes", axis)
    _set_doubles(message, "values", values)


def _make_function(name: str, table: Table, request: network_pb2.BuildNetworkRequest) -> None:
    """The table alone, by default on its own range."""
    own = [re.split(r"[(\[]", label)[0].strip().replace(" ", "_") for label in table.variables]
    count = len(table.axes)
    if len(set(own)) != count or not all(label.isidentifier() for label in own):
        own = []
    if request.WhichOneof("domain") is None:
        names = own or (list("xyz"[:count]) if count <= 3 else [f"x{i + 1}" for i in range(count)])
        for variable, axis in zip(names, request.tables[0].axes, strict=True):
            ends = sorted([*axis.nodes[:1], *axis.nodes[-1:]] or [0, 0])
            request.box.axes.add(name=variable, lower=ends[0], upper=ends[1])
    given = [axis.name for axis in request.box.axes]
    given += [*request.ball.variables, *request.simplex.variables, *request.mesh.variables]
    request.formula = f"{name}({', '.join(own if sorted(own) == sorted(given) else given)})"


def add_tables(tables: Mapping[str, Any], request: network_pb2.BuildNetworkRequest, *, alone: bool) -> None:
    """Adds them to a request that has its domain, if there is one. `alone` stands for no formula."""
    if alone and len(tables) > 1:
        raise ValueError("give a formula that says how the tables combine")
    for name, data in tables.items():
        try:
            table = as_table(data)
            _write(table, request.tables.add(name=name))
        except ValueError as error:
            raise ValueError(f"in the table {name}, {error}") from None
        if alone:
            _make_function(name, table, request)
