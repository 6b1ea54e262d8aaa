"""Adds a MILP to a linopy model."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import linopy
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from simplexnet._optimize.milp import Milp, Row

_TERM = "_term"  # linopy's name for the axis of an expression's terms.


def _is_constant(given: Any) -> bool:
    return not isinstance(given, linopy.Variable | linopy.LinearExpression)


def _array(given: Any) -> xr.DataArray:
    """Has the dimensions of a variable, an expression or a constant, and a constant's values."""
    if isinstance(given, linopy.Variable):
        return given.labels
    if isinstance(given, linopy.LinearExpression):
        return given.const
    if not isinstance(given, xr.DataArray | pd.Series | pd.DataFrame | int | float | np.number):
        raise TypeError(
            f"give linopy's variables, linear expressions or labelled constants, not {given!r:.60}"
        )
    return xr.DataArray(given)


def bounds(given: Any) -> NDArray[np.float64]:
    """The least that each of its entries may be, and the greatest: (2, count)."""
    if _is_constant(given):
        return np.tile(_array(given).fillna(0).to_numpy().ravel(), (2, 1))
    expression = 1 * given.fillna(0)
    lower, upper = np.zeros((2, *expression.vars.shape))
    labels = expression.vars.to_numpy()
    for _, variable in given.model.variables.items():
        own = variable.labels.to_numpy().ravel()
        places = pd.Index(own[own >= 0]).get_indexer(labels.ravel()).reshape(labels.shape)
        for ends, source in ((lower, variable.lower), (upper, variable.upper)):
            source = source.broadcast_like(variable.labels).to_numpy().ravel()[own >= 0]
            ends[places >= 0] = source[places[places >= 0]]
    factors = np.nan_to_num(expression.coeffs.to_numpy())
    products = np.multiply(factors, [lower, upper], out=np.zeros((2, *labels.shape)), where=factors != 0)
    sums: NDArray[np.float64] = np.sort(products, axis=0).sum(-1) + expression.const.to_numpy()
    return sums.reshape(2, -1)


def while_off(ends: NDArray[np.float64], given: Any, active: Any) -> Any:
    """ends * (1 - active), with an end for each entry of `given`."""
    like = _array(given)
    off = 1 - (_array(active) if _is_constant(active) else active.fillna(0))
    return off * like.copy(data=ends.reshape(like.shape))


def check_binary(active: Any) -> None:
    if isinstance(active, linopy.Variable):
        lower, upper = bounds(active)
        if not (active.attrs["binary"] or active.attrs["integer"]) or lower.min() < 0 or upper.max() > 1:
            raise ValueError(f"active must be binary, and {active.name} is not")


def add(model: Any, milp: Milp, given: Mapping[str, Any], name: str | None) -> str:
    """Returns the name that starts those of the new variables and constraints."""
    names = (f"simplexnet{count}" for count in itertools.count())
    name = name or next(each for each in names if f"{each}_continuous" not in model.variables)
    try:
        arrays = xr.broadcast(*xr.align(*map(_array, given.values()), join="exact"))
    except ValueError as error:
        raise ValueError(f"inputs, outputs and active must have the same coordinates: {error}") from None
    frame = xr.zeros_like(arrays[0], float)
    known = {dim for each in given.values() if not _is_constant(each) for dim in _array(each).dims}
    if odd := set(frame.dims) - known:
        raise ValueError(f"only a constant has the dimension {odd.pop()}: name its index as the variables do")
    present = xr.ones_like(frame, bool)  # A masked variable has the label -1.
    for each, array in zip(given.values(), arrays, strict=True):
        present = present & (array >= 0 if isinstance(each, linopy.Variable) else array.notnull())
    mask = None if present.all() else present

    labels: dict[str, Any] = {}
    for kind, binary in (("continuous", False), ("binary", True)):
        columns = {key: column for key, column in milp.columns.items() if column.binary == binary}
        if not columns:
            continue
        axis = pd.Index(list(columns), name=f"{name}_{kind}_column")
        lower, upper = (frame + xr.DataArray([c[end] for c in columns.values()], [axis]) for end in (0, 1))
        ends = {"coords": lower.coords, "binary": True} if binary else {"lower": lower, "upper": upper}
        added = model.add_variables(name=f"{name}_{kind}", mask=mask, **ends)
        table = added.labels.transpose(*frame.dims, axis.name).to_numpy()
        labels |= {key: table[..., i] for i, key in enumerate(columns)}

    # linopy pads the rows of one constraint to one length, so rows of a like length go together.
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in milp.rows:
        groups[row.sense, len(row.terms).bit_length(), *sorted(row.terms.keys() & given.keys())].append(row)
    for number, ((sense, _, *outside), rows) in enumerate(groups.items()):
        axis = pd.RangeIndex(len(rows), name=f"{name}_row{number}")
        width = max(len(row.terms) for row in rows)
        variables = np.full((*frame.shape, len(rows), width), -1)
        factors = np.full(variables.shape, math.nan)
        for r, row in enumerate(rows):
            for t, key in enumerate(key for key in row.terms if key in labels):
                variables[..., r, t], factors[..., r, t] = labels[key], row.terms[key]
        dims = (*frame.dims, axis.name, _TERM)
        data = xr.Dataset({"vars": (dims, variables), "coeffs": (dims, factors)}, frame.coords)
        body = linopy.LinearExpression(data.assign_coords({axis.name: axis}), model)
        constant = frame + xr.DataArray([row.constant for row in rows], [axis])
        for key in outside:
            factor = xr.DataArray([float(row.terms[key]) for row in rows], [axis])
            if _is_constant(given[key]):
                constant = constant - _array(given[key]).fillna(0) * factor
            else:
                body = body + given[key].fillna(0) * factor
        model.add_constraints(body, sense, constant, name=f"{name}_rows{number}", mask=mask)
    return name
