"""Replaces the nonlinear parts of a Pyomo model by networks, with room for their proven errors."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo
from pyomo.common.modeling import unique_component_name
from pyomo.gdp import Disjunct

from simplexnet._errors import Error
from simplexnet._network import Network
from simplexnet._optimize import in_pyomo
from simplexnet._optimize.milp import ON, Milp
from simplexnet._optimize.parts import Input, Part, Sum, parts_of, split

Box = tuple[tuple[float, float], ...]
Shape = tuple[str, Box]

# A part takes another's network if that is at most this much finer than it needs, which at most
# doubles its pieces on each axis.
_MOST_SURPLUS = 4
# With more inputs than this, one mesh has too many simplices for a solver.
_MOST_COMPACT_INPUTS = 2
_SQUARE: Shape = ("x0^2", ((-1.0, 1.0),))


@dataclass
class Linear:
    """Within `error` of the expression that it stands for."""

    value: Any
    error: Any


@dataclass
class Target:
    """A constraint or objective. Its body must be kept `low`, or `high`, or both."""

    component: Any
    total: Sum
    parts: list[Part]
    share: float  # Of the error, for each part.
    low: bool
    high: bool


def _box(part: Part) -> Box:
    return tuple(each.bounds() for each in part.inputs)


def _need(part: Part, share: float) -> tuple[Shape, float] | None:
    """The network that a part needs, and its tolerance. A variable by itself needs none."""
    if part.formula in ("1", "x0"):
        return None
    box, tolerance = _box(part), share / abs(part.factor)
    if part.is_bilinear:  # See _Relaxation._product.
        return _SQUARE, tolerance / math.prod(upper - lower for lower, upper in box) * 2
    return (part.formula, box), tolerance


@contextmanager
def _naming(component: Any, part: Part | None = None) -> Iterator[None]:
    try:
        yield
    except (Error, ValueError) as error:
        names = [f"x{i} is {each.expression()}" for i, each in enumerate(part.inputs if part else [])]
        where = f" (of {part.formula:.200}, where {', '.join(names)})" if part else ""
        error.args = (f"in {component.name}: {error}{where}",)
        raise


def _targets(model: Any, tolerance: float | Mapping[str, float]) -> Iterator[Target]:
    kinds, blocks = (pyo.Constraint, pyo.Objective), (pyo.Block, Disjunct)
    for component in list(model.component_data_objects(kinds, active=True, descend_into=blocks)):
        if component.ctype is pyo.Objective:
            body, low, high = component.expr, component.is_minimizing(), not component.is_minimizing()
        else:
            body, low, high = component.body, component.has_ub(), component.has_lb()
        if pyo.polynomial_degree(body) in (0, 1):
            continue
        with _naming(component):
            total = split(body)
            parts = list(parts_of(total))
            inexact = [part for part in parts if _box(part) and _need(part, 1)]
            # A solution may use all the room, while the network is off by as much the other way.
            share = _tolerance_of(component, tolerance) / 2 / max(len(inexact), 1)
        yield Target(component, total, parts, share, low, high)


def _tolerance_of(component: Any, given: float | Mapping[str, float]) -> float:
    if isinstance(given, Mapping):
        names = [name for name in (component.name, component.parent_component().name) if name in given]
        if not names:
            raise ValueError("it is nonlinear, and `tolerance` has no entry for it")
        given = given[names[0]]
    if not 0 < given < math.inf:
        raise ValueError(f"tolerance must be positive and finite, not {given}")
    return given


class _Relaxation:
    def __init__(
        self, block: Any, targets: list[Target], build: Callable[..., Network], method: str | None
    ) -> None:
        self._block, self._build, self._method = block, build, method
        block.networks = []
        block.parts = pyo.Block(pyo.NonNegativeIntegers, dense=False)
        self._milps: dict[tuple[Shape, float], tuple[Network, Milp]] = {}
        self._placed: dict[tuple[Any, ...], Any] = {}
        # The tolerances at which each shape is built, in ascending order.
        self._levels: dict[Shape, list[float]] = defaultdict(list)
        needs = [_need(part, target.share) for target in targets for part in target.parts]
        for shape, tolerance in sorted(filter(None, needs)):
            levels = self._levels[shape]
            if not levels or tolerance > _MOST_SURPLUS * levels[-1]:
                levels.append(tolerance)

    def replace(self, target: Target) -> None:
        total, component = target.total, target.component
        pieces = []
        for part in target.parts:
            with _naming(component, part):
                pieces.append(self._part(part, target))
        linear = [factor * variable for variable, factor in total.pairs()]
        body = total.constant + pyo.quicksum([*linear, *(piece.value for piece in pieces)])
        error = pyo.quicksum(piece.error for piece in pieces)
        if component.ctype is pyo.Objective:
            component.set_value(body - error if target.low else body + error)
            return
        lower, upper = component.lower, component.upper
        if pyo.is_constant(error):
            component.set_value(
                (lower - error if target.high else None, body, upper + error if target.low else None)
            )
            return
        block = self._new_block()
        block.miss = pyo.Var()
        block.room = pyo.ConstraintList(rule=[block.miss <= error, -error <= block.miss])
        component.set_value((lower, body + block.miss, upper))

    def _new_block(self) -> Any:
        return self._block.parts[len(self._block.parts)]

    def _once(self, place: tuple[Any, ...], make: Callable[[], Any]) -> Any:
        """What several constraints have in common is in the model once."""
        if place not in self._placed:
            self._placed[place] = make()
        return self._placed[place]

    def _gate(self, gates: tuple[Any, ...]) -> Any:
        """The product of binaries."""
        if len(gates) < 2:
            return gates[0] if gates else 1
        return self._once(
            (frozenset(map(id, gates)),),
            lambda: self._envelope([gates[0], self._gate(gates[1:])], ((0, 1), (0, 1))),
        )

    def _gated(self, gates: tuple[Any, ...], given: Input) -> Any:
        if not gates:
            return given.expression()
        factors, box = [self._gate(gates), given.expression()], ((0, 1), given.bounds())
        return self._once((frozenset(map(id, gates)), given), lambda: self._envelope(factors, box))

    def _part(self, part: Part, target: Target) -> Linear:
        gate, inputs = self._gate(part.gates), [self._gated(part.gates, each) for each in part.inputs]
        if (need := _need(part, target.share)) is None:
            return Linear(part.factor * (inputs[0] if inputs else gate), 0)
        low, high = (target.low, target.high) if part.factor > 0 else (target.high, target.low)
        shape, tolerance = need
        key = shape, max(level for level in self._levels[shape] if level <= tolerance)
        place = frozenset(map(id, part.gates)), tuple(part.inputs), key, low, high
        if part.is_bilinear:
            result = self._once(place, lambda: self._product(key, inputs, _box(part), low, high))
        else:
            result = self._once(place, lambda: self._network(key, inputs, gate, low, high))
        return Linear(part.factor * result.value, abs(part.factor) * result.error)

    def _network(
        self, key: tuple[Shape, float], inputs: list[Any], gate: Any, low: bool, high: bool
    ) -> Linear:
        """Where `gate` is 0, so are the inputs and the value."""
        if key not in self._milps:
            (formula, box), tolerance = key
            method = self._method or ("compact" if len(box) <= _MOST_COMPACT_INPUTS else "layered")
            domain = {f"x{i}": ends for i, ends in enumerate(box)}
            network = self._build(formula, domain=domain, tolerance=tolerance, method=method)
            self._block.networks.append(network)
            self._milps[key] = network, network._milp()
        network, milp = self._milps[key]
        if low != high:
            milp = milp.without_binaries("convex_binaries" if low else "concave_binaries")
        if not pyo.is_constant(gate):
            milp = milp.switched(bounds_are_implied=not network.layered)
        block = in_pyomo.fill(self._new_block(), milp, {ON: gate})
        for i, given in enumerate(inputs):
            block.rows.add(block.v[f"x{i}"] == given)
        return Linear(block.v["y0"], milp.numbers("forward_error_bound", 1)[0] * gate)

    def _product(
        self, key: tuple[Shape, float], inputs: list[Any], box: Box, low: bool, high: bool
    ) -> Linear:
        """With both factors scaled to [-1, 1], uv = ((u + v)/2)^2 - ((u - v)/2)^2.

        The two squares have the square root of a mesh's pieces, and are the same on every box.
        """
        middles, radii = zip(*(((a + b) / 2, (b - a) / 2) for a, b in box), strict=True)
        u, v = (
            (given - middle) / radius for given, middle, radius in zip(inputs, middles, radii, strict=True)
        )
        plus, minus = (
            self._network(key, [(u + v) / 2], 1, low, high),
            self._network(key, [(u - v) / 2], 1, high, low),
        )
        scale = math.prod(radii)
        affine = middles[1] * inputs[0] + middles[0] * inputs[1] - math.prod(middles)
        error = scale * (plus.error + minus.error)
        product = self._envelope(inputs, box)
        squares = affine + scale * (plus.value - minus.value)
        product.parent_block().rows.add((-error if low else None, product - squares, error if high else None))
        return Linear(product, 0)

    def _envelope(self, factors: list[Any], box: Box) -> Any:
        """A variable within McCormick's envelope of a product. That is exact if one factor is binary."""
        (x, y), block = factors, self._new_block()
        corners = [(a, b, (i == j)) for i, a in enumerate(box[0]) for j, b in enumerate(box[1])]
        block.product = pyo.Var(bounds=(min(a * b for a, b, _ in corners), max(a * b for a, b, _ in corners)))
        block.rows = pyo.ConstraintList()
        for a, b, under in corners:
            gap = block.product - (a * y + b * x - a * b)
            block.rows.add(gap >= 0 if under else gap <= 0)
        return block.product


def linearize(
    model: Any, tolerance: float | Mapping[str, float], build: Callable[..., Network], method: str | None
) -> Any:
    if not (hasattr(model, "ctype") and model.ctype is pyo.Block and model.is_constructed()):
        raise TypeError("model must be a concrete Pyomo model, or the instance of an abstract one")
    milp = model.clone()
    targets = list(_targets(milp, tolerance))
    block = pyo.Block()
    milp.add_component(unique_component_name(milp, "linearized"), block)
    relaxation = _Relaxation(block, targets, build, method)
    for target in targets:
        relaxation.replace(target)
    return milp


def load_solution(milp: Any, model: Any) -> None:
    variables = list(model.component_data_objects(pyo.Var, descend_into=(pyo.Block, Disjunct)))
    names: dict[Any, Any] = {}
    copies = [pyo.ComponentUID(each, names, context=model).find_component_on(milp) for each in variables]
    for variable, copy in zip(variables, copies, strict=True):
        if copy is None:
            raise ValueError(
                f"the first model has no variable {variable.name}: pass the MILP, then its original"
            )
    for variable, copy in zip(variables, copies, strict=True):
        if not variable.fixed and copy.value is not None:
            value = round(copy.value) if variable.is_integer() else copy.value
            lower, upper = in_pyomo.bounds(variable)[:, 0].tolist()
            variable.set_value(min(max(value, lower), upper), skip_validation=True)
