"""Ties a network's MILP to the variables of a user's model."""

import importlib
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from simplexnet._errors import PreconditionError
from simplexnet._optimize.milp import ON, Milp, Row, Sense

if TYPE_CHECKING:
    from simplexnet._network import Network


def add_to(
    network: "Network",
    milp: Milp,
    model: Any,
    inputs: Any,
    outputs: Any,
    active: Any,
    relax: bool,
    free: Collection[str],
    name: str | None,
) -> Any:
    library = _library_of(model)
    ins = _in_order(inputs, network.variables, "inputs")
    outs = _in_order(outputs, [f"y{j}" for j in range(network.info.output_count)], "outputs")
    free = [free] if isinstance(free, str) else free
    if unknown := set(free) - set(network.variables):
        raise ValueError(f"free names {min(unknown)!r}, and the inputs are {', '.join(network.variables)}")
    if relax and network.basis is None:
        raise PreconditionError("relax=True needs an error bound, and this network has none")

    given = {f"in{i}": each for i, each in enumerate(ins)} | {f"out{j}": each for j, each in enumerate(outs)}
    ties = _relaxed_outputs(network, milp) if relax else _equal_outputs(len(outs))
    milp = Milp(milp.rows + ties, milp.columns, milp.metadata)
    if active is not None:
        library.check_binary(active)
        given[ON] = active
        milp = milp.switched(bounds_are_implied=not network.layered)
    for i, variable in enumerate(network.variables):
        tie = {f"in{i}": 1.0, f"x{i}": -1.0}
        lower, upper = np.zeros((2, 1)) if active is None else library.bounds(ins[i])
        is_free = (lower > 0) | (upper < 0) | (lower == upper) | (variable in free)  # At each index.
        if active is None or not is_free.any():
            milp.rows.append(Row(tie, "="))
            continue
        ends = np.array([lower, upper])
        ends = (
            np.sort(np.where(np.isfinite(ends), ends, np.transpose([_range(network, i)])), axis=0) * is_free
        )
        given[f"lower{i}"], given[f"upper{i}"] = (library.while_off(end, ins[i], active) for end in ends)
        milp.rows += [Row(tie | {f"lower{i}": -1}, ">="), Row(tie | {f"upper{i}": -1}, "<=")]
    return library.add(model, milp, given, name)


def _library_of(model: Any) -> Any:
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    for package in packages & {"pyomo", "linopy"}:
        return importlib.import_module(f"simplexnet._optimize.in_{package}")
    raise TypeError(f"model must be a Pyomo model or block, or a linopy model, not {type(model).__name__}")


def _in_order(given: Any, names: Sequence[str], what: str) -> list[Any]:
    """Takes a list, a dict by name, or the only one by itself."""
    if isinstance(given, dict) and (len(names) > 1 or given.keys() == set(names)):
        if given.keys() != set(names):
            raise ValueError(f"{what} has the keys {list(given)[:12]}, and the network has {list(names)}")
        return [given[name] for name in names]
    entries = list(given) if isinstance(given, list | tuple) else [given]
    if len(entries) != len(names):
        raise ValueError(f"{what} has {len(entries)} entries, and the network has {list(names)}")
    return entries


def _range(network: "Network", i: int) -> tuple[float, float]:
    if axes := network.info.request.box.axes:
        return axes[i].lower, axes[i].upper
    column = network.mesh().vertices[:, i]
    return float(column.min()), float(column.max())


def _equal_outputs(count: int) -> list[Row]:
    return [Row({f"out{j}": 1, f"y{j}": -1}, "=") for j in range(count)]


def _relaxed_outputs(network: "Network", milp: Milp) -> list[Row]:
    """Rows that the function's own values satisfy, wherever the network has its own."""
    count, side = network.info.output_count, milp.metadata.get("side")
    errors, roundings = milp.numbers("forward_error_bound", count), milp.numbers("rounding_bound", count)

    def row(j: int, factor: float, sense: Sense, room: float) -> Row:
        return Row({f"out{j}": factor, f"y{j}": -1}, sense, room)

    rows = []
    for j, (error, rounding) in enumerate(zip(errors, roundings, strict=True)):
        rows.append(row(j, 1, ">=", -rounding if side == "below" else -error))
        rows.append(row(j, 1, "<=", rounding if side == "above" else error))

    # |f - y| <= a + r |f| is linear if y keeps its sign. Where f has the other, |f| <= a / (1 - r).
    request = network.info.request
    relative = request.relative_tolerance
    if 0 < relative < 1 and count == 1 and not network.layered:
        values = network.mesh().values
        if values.min() >= 0 or values.max() <= 0:
            room = request.tolerance * (1 + relative) / (1 - relative) + roundings[0]
            slope = relative if values.min() >= 0 else -relative
            rows += [row(0, 1 + slope, ">=", -room), row(0, 1 - slope, "<=", room)]
    return rows
