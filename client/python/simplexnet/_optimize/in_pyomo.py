"""Adds a MILP to a Pyomo model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import NDArray
from pyomo.common.modeling import unique_component_name
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.base.indexed_component_slice import IndexedComponent_slice
from pyomo.core.expr.numvalue import polynomial_degree

from simplexnet._optimize.milp import Milp


def _by_index(given: Any) -> Mapping[Any, Any] | None:
    """None for something that has no index."""
    if isinstance(given, IndexedComponent_slice):
        given = pyo.Reference(given)
    indexed = isinstance(given, Mapping) or (hasattr(given, "is_indexed") and given.is_indexed())
    return dict(given.items()) if indexed else None


def _entries(given: Any) -> list[Any]:
    entries = _by_index(given)
    return [given] if entries is None else list(entries.values())


def bounds(given: Any) -> NDArray[np.float64]:
    """The least that each of its entries may be, and the greatest: (2, count)."""
    ends = np.array([compute_bounds_on_expr(each, ignore_fixed=True) for each in _entries(given)], float)
    ends = ends.reshape(-1, 2)
    return np.where(np.isnan(ends), [-math.inf, math.inf], ends).T


def while_off(ends: NDArray[np.float64], given: Any, active: Any) -> Any:
    """ends * (1 - active), with an end for each entry of `given`. A mutable parameter is its own end."""
    sizes = [
        end if pyo.is_potentially_variable(each) else each
        for end, each in zip(ends.tolist(), _entries(given), strict=True)
    ]
    index, switches = _by_index(given), _by_index(active)
    if index is None:
        return (
            sizes[0] * (1 - active)
            if switches is None
            else {at: sizes[0] * (1 - on) for at, on in switches.items()}
        )
    # `add` refuses an `active` that lacks an index.
    return {
        at: size * (1 - (active if switches is None else switches.get(at, 1)))
        for at, size in zip(index, sizes, strict=True)
    }


def is_binary(node: Any) -> bool:
    if not (hasattr(node, "is_variable_type") and node.is_variable_type() and node.is_integer()):
        return False
    return bool(node.has_lb() and node.has_ub() and node.lb >= 0 and node.ub <= 1)


def check_binary(active: Any) -> None:
    for each in _entries(active):
        if (
            hasattr(each, "is_variable_type")
            and each.is_variable_type()
            and not (is_binary(each) or each.fixed)
        ):
            raise ValueError(f"active must be binary, and {each.name} is not")


def fill(block: Any, milp: Milp, given: Mapping[str, Any]) -> Any:
    """Gives the block the variables `v`, by the MILP's names, and the constraints `rows`."""
    columns = milp.columns
    block.v = pyo.Var(
        list(columns),
        domain=lambda _, name: pyo.Binary if columns[name].binary else pyo.Reals,
        bounds=lambda _, name: columns[name][:2],
    )
    values = {**dict(block.v.items()), **given}
    block.rows = pyo.ConstraintList()
    for terms, sense, constant in milp.rows:
        body = pyo.quicksum(factor * values[name] for name, factor in terms.items() if factor)
        block.rows.add((None if sense == "<=" else constant, body, None if sense == ">=" else constant))
    return block


def add(model: Any, milp: Milp, given: Mapping[str, Any], name: str | None) -> Any:
    if not model.is_constructed():
        raise ValueError("the model is abstract: add the network to its instance")
    indexed = {key: entries for key, each in given.items() if (entries := _by_index(each)) is not None}
    index = next(iter(indexed.values()), {})
    for key, each in given.items():
        label = getattr(each, "name", key)
        if odd := index.keys() ^ indexed.get(key, index).keys():
            raise ValueError(
                f"{label} is indexed unlike the first that has an index: see {next(iter(odd))!r}"
            )
        for entry in _entries(each):
            if polynomial_degree(entry) not in (0, 1):
                raise ValueError(f"inputs and outputs must be linear, and {entry} is not")

    block = pyo.Block(list(index)) if indexed else pyo.Block()
    model.add_component(name or unique_component_name(model, "simplexnet"), block)
    if not indexed:
        return fill(block, milp, given)
    for place in index:
        fill(block[place], milp, {**given, **{key: entries[place] for key, entries in indexed.items()}})
    return block
