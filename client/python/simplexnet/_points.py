"""Reads points from arrays and tables, a chunk at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Points:
    """`shape` is the arrangement of the points: () for a single one, (count,) for a list."""

    def __init__(self, points: Any, variables: Sequence[str]) -> None:
        n = len(variables)
        self._columns: list[NDArray[Any]] = []
        points = _named_rows_as_columns(points, variables)
        if labels := _labels(points, variables):
            columns = np.broadcast_arrays(*(_reals(points[label]) for label in _match(labels, variables)))
            self.shape = columns[0].shape
            self._columns = [column.reshape(-1) for column in columns]
        else:
            array = _reals(points)
            if n == 1 and (array.ndim < 2 or array.shape[-1] != 1):
                array = array[..., None]
            if array.ndim == 0 or array.shape[-1] != n:
                raise ValueError(
                    f"points have shape {array.shape}, but need (..., {n}) for {', '.join(variables)}"
                )
            self.shape = array.shape[:-1]
            self._table = array.reshape(-1, n)
        self.count = math.prod(self.shape)

    @property
    def need_no_copy(self) -> bool:
        return not self._columns and self._table.dtype == "<f8" and self._table.flags.c_contiguous

    def rows(self, start: int, stop: int) -> NDArray[np.float64]:
        """These rows as row-major little-endian float64."""
        if self._columns:
            return np.stack([column[start:stop] for column in self._columns], axis=1, dtype="<f8")
        return np.require(self._table[start:stop], "<f8", ["C", "A"])


def _reals(values: Any) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind == "O":
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"points must be real numbers, not {array.dtype}")
    return np.where(values.mask, np.nan, array) if isinstance(values, np.ma.MaskedArray) else array


def _named_rows_as_columns(points: Any, variables: Sequence[str]) -> Any:
    """NumPy would drop the names of a named tuple, or of a list of them or of a DataFrame's rows."""

    def named(row: Any) -> dict[Any, Any]:
        entries = row._asdict() if hasattr(row, "_asdict") else dict(row) if hasattr(row, "keys") else {}
        names = {str(name).strip().lower() for name in entries}
        return entries if any(name.lower() in names for name in variables) else {}

    if not isinstance(points, list | tuple) or not points:
        return points
    if not (first := named(points[0])):
        return named(points) or points
    rows = [named(row) for row in points]
    if any(row.keys() != first.keys() for row in rows):
        raise ValueError(f"the first point has the names {list(first)[:12]}, and a later one has others")
    return {name: [row[name] for row in rows] for name in first}


def _labels(points: Any, variables: Sequence[str]) -> list[Any]:
    """The names of the columns of a DataFrame, mapping or structured array, or of a DataFrame's row."""
    if isinstance(points, np.ndarray | np.void):
        return list(points.dtype.names or ())
    if isinstance(points, Mapping):
        return list(points)
    if hasattr(points, "columns"):
        return list(points.columns)
    if hasattr(points, "keys") and points.index.dtype.kind == "O":  # A Series with named entries.
        labels = list(points.keys())
        return labels if len(variables) > 1 or variables[0] in labels else []
    return []


def _match(labels: list[Any], variables: Sequence[str]) -> list[Any]:
    """For each variable the label that is its name, or else is its name in another letter case."""
    matches = []
    for name in variables:
        found = [label for label in labels if label == name] or [
            label for label in labels if label not in variables and str(label).strip().lower() == name.lower()
        ]
        if len(found) != 1 or found[0] in matches:
            raise ValueError(f"points need exactly one column named {name!r}, and have {labels[:12]}")
        matches.append(found[0])
    return matches
