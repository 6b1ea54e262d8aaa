"""Splits a Pyomo expression into its linear part and the nonlinear parts that each need a network."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import pyomo.core.expr as ex
import pyomo.environ as pyo

from simplexnet import _terms
from simplexnet._optimize.in_pyomo import is_binary
from simplexnet._terms import Term, apply, call, chain, number

# Coefficients that agree to this many digits differ only by the order in which they were multiplied.
_DIGITS = 15
BILINEAR = "(x0 * x1)"
_FUNCTIONS = {"arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh"}


@dataclass(frozen=True)
class Input:
    """A variable, or a sum of several whose first has the factor 1. Variables compare by identity."""

    key: tuple[tuple[int, float], ...]
    variables: tuple[Any, ...] = field(compare=False)

    def expression(self) -> Any:
        return pyo.quicksum(factor * v for (_, factor), v in zip(self.key, self.variables, strict=True))

    def bounds(self) -> tuple[float, float]:
        for variable in self.variables:
            if not (variable.has_lb() and variable.has_ub()):
                side = "upper" if variable.has_lb() else "lower"
                raise ValueError(
                    f"the variable {variable.name} has no {side} bound, and a network needs both"
                )
        ends = [sorted((f * v.lb, f * v.ub)) for (_, f), v in zip(self.key, self.variables, strict=True)]
        return sum(lower for lower, _ in ends), sum(upper for _, upper in ends)


@dataclass
class Product:
    """factor * gates * above / below, where the gates are binary variables."""

    factor: float
    gates: tuple[Any, ...]
    above: list[Any]
    below: list[Any]


@dataclass
class Sum:
    constant: float = 0.0
    linear: dict[int, tuple[Any, float]] = field(default_factory=dict)  # By the variable's id().
    products: list[Product] = field(default_factory=list)

    def pairs(self) -> list[tuple[Any, float]]:
        """The linear part's variables, and their factors."""
        return [(variable, factor) for variable, factor in self.linear.values() if factor]


@dataclass
class Part:
    """factor * gates * formula(inputs). The formula calls them x0, x1, ..."""

    factor: float
    gates: tuple[Any, ...]
    formula: str
    inputs: list[Input]

    @property
    def is_bilinear(self) -> bool:
        return self.formula == BILINEAR and not self.gates


def _inner(node: Any) -> Any:
    """What a named expression stands for, or an Expr_if whose condition is constant. Otherwise None."""
    if isinstance(node, ex.Expr_ifExpression) and (holds := _constant(node.args[0])) is not None:
        return node.args[1 if holds else 2]
    return node.expr if node.is_named_expression_type() else None


def _constant(node: Any) -> float | None:
    """Its value, if no variable that can move is in it."""
    if type(node) in ex.native_types or not node.is_potentially_variable():
        return float(pyo.value(node))
    if node.is_variable_type():
        if node.fixed:
            return float(pyo.value(node))
        return float(node.lb) if node.has_lb() and node.lb == node.ub else None
    if (inner := _inner(node)) is not None:
        return _constant(inner)
    values = list(takewhile(lambda value: value is not None, map(_constant, node.args)))
    return float(node._apply_operation(values)) if len(values) == node.nargs() else None


def _factors(node: Any, inverse: bool, product: Product) -> None:
    if (value := _constant(node)) is not None:
        product.factor = product.factor / value if inverse else product.factor * value
    elif (inner := _inner(node)) is not None:
        _factors(inner, inverse, product)
    elif isinstance(node, ex.NegationExpression):
        product.factor = -product.factor
        _factors(node.args[0], inverse, product)
    elif isinstance(node, ex.ProductExpression | ex.DivisionExpression):
        _factors(node.args[0], inverse, product)
        _factors(node.args[1], inverse != isinstance(node, ex.DivisionExpression), product)
    elif is_binary(node) and not inverse:
        product.gates += (node,) * all(node is not gate for gate in product.gates)
    else:
        (product.below if inverse else product.above).append(node)


def _expanded(product: Product) -> list[tuple[Any, float, tuple[Any, ...]]]:
    """A product of two linear sums, as one of two Inputs and a linear rest. Any other gives nothing."""
    if (
        product.below
        or len(product.above) != 2
        or any(each.polynomial_degree() != 1 for each in product.above)
    ):
        return []
    factors = []  # Each is scale * plain + constant.
    for total in map(split, product.above):
        pairs = total.pairs()
        if total.products or not pairs:
            return []
        scale = pairs[0][1]
        factors.append((scale, pyo.quicksum(f / scale * variable for variable, f in pairs), total.constant))
    (a, u, b), (c, v, d) = factors
    if (a, b, c, d) == (1, 0, 1, 0):
        return []
    terms = [(u * v, a * c), (u, a * d), (v, b * c), (1, b * d)]
    return [(node, product.factor * factor, product.gates) for node, factor in terms]


def split(node: Any) -> Sum:
    result = Sum()
    pending: list[tuple[Any, float, tuple[Any, ...]]] = [(node, 1.0, ())]
    while pending:
        node, factor, gates = pending.pop()
        product = Product(factor, gates, [], [])
        _factors(node, False, product)
        rest = [*product.gates, *product.above]
        if product.factor == 0:
            continue
        if expanded := _expanded(product):
            pending += expanded
        elif product.below or len(product.above) > 1:
            result.products.append(product)
        elif not rest:
            result.constant += product.factor
        elif isinstance(rest[-1], ex.SumExpression):
            pending += [(each, product.factor, product.gates) for each in reversed(rest[-1].args)]
        elif len(rest) == 1 and rest[0].is_variable_type():
            _, so_far = result.linear.get(id(rest[0]), (None, 0.0))
            result.linear[id(rest[0])] = rest[0], so_far + product.factor
        else:
            result.products.append(product)
    return result


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


class _Writer:
    """Makes terms, and numbers their inputs as they appear. With `whole_sums`, a linear sum is one input."""

    def __init__(self, whole_sums: bool) -> None:
        self.inputs: dict[Input, Term] = {}
        self._whole_sums = whole_sums
        self._known: dict[int, Term] = {}

    def product(self, product: Product) -> Term:
        above = chain("*", list(map(self._term, product.above)) or [number(1)])
        return chain("/", [above, *map(self._term, product.below)])

    def _input(self, pairs: list[tuple[Any, float]]) -> Term:
        first = pairs[0][1]
        key = tuple((id(variable), _rounded(factor / first)) for variable, factor in pairs)
        given = Input(key, tuple(variable for variable, _ in pairs))
        term = self.inputs.setdefault(given, _terms.variable(f"x{len(self.inputs)}"))
        return term if first == 1 else apply("{0}*{1}", number(first), term)

    def _term(self, node: Any) -> Term:
        if id(node) not in self._known:
            self._known[id(node)] = self._new_term(node)
        return self._known[id(node)]

    def _new_term(self, node: Any) -> Term:
        if (value := _constant(node)) is not None:
            return number(value)
        if node.is_variable_type():
            return self._input([(node, 1.0)])
        if (inner := _inner(node)) is not None:
            return self._term(inner)
        if self._whole_sums and isinstance(node, ex.SumExpression):
            total = split(node)
            if not total.products and (pairs := total.pairs()):
                terms = [self._input(pairs), number(total.constant)]
                return chain("+", terms[: 1 + bool(total.constant)])
        args = list(map(self._term, node.args))
        match node:
            case ex.SumExpression():
                return chain("+", args)
            case ex.ProductExpression():
                return chain("*", args)
            case ex.DivisionExpression():
                return chain("/", args)
            case ex.PowExpression():
                return chain("^", args)
            case ex.NegationExpression():
                return apply("-{0}", *args)
            case ex.UnaryFunctionExpression() | ex.MaxExpression() | ex.MinExpression():
                return call(_FUNCTIONS.get(node.getname(), node.getname()), *args)
            case ex.Expr_ifExpression():
                return _terms.choose(*args)
            case ex.InequalityExpression():
                return _terms.compare(args[0], "<" if node.strict else "<=", args[1])
            case ex.RangedExpression():
                signs = ["<" if strict else "<=" for strict in node.strict]
                return _terms.combine("{0} and {1}", *map(_terms.compare, args, signs, args[1:]))
        raise ValueError(f"formulas have nothing for {str(node)[:80]}")


def _write(products: list[Product]) -> Part:
    """In the variables, or in their linear sums if those are fewer."""
    parts = []
    for whole_sums in (False, True):
        writer, first = _Writer(whole_sums), products[0]
        terms = [writer.product(first)] + [
            apply("{0}*{1}", number(_rounded(each.factor / first.factor)), writer.product(each))
            for each in products[1:]
        ]
        text = _terms.write([chain("+", terms)], ()).text
        parts.append(Part(first.factor, first.gates, text, list(writer.inputs)))
    return min(parts, key=lambda part: len(part.inputs))


def parts_of(total: Sum) -> Iterator[Part]:
    """A product joins another that has all its inputs, since one mesh then serves both.

    A bilinear one needs no mesh, and stays by itself.
    """
    alone = [(_write([product]), product) for product in total.products]
    yield from (part for part, _ in alone if part.is_bilinear)
    keyed = [(set(part.inputs), product) for part, product in alone if not part.is_bilinear]
    groups: list[tuple[set[Input], list[Product]]] = []
    holding: dict[tuple[Any, ...], list[int]] = {}  # From gates and one input, to groups that have them.
    for inputs, product in sorted(keyed, key=lambda pair: -len(pair[0])):
        gates = tuple(sorted(map(id, product.gates)))
        near = holding.get((gates, next(iter(inputs), None)), [])
        home = next((groups[i] for i in near if inputs <= groups[i][0]), None)
        if home is None:
            for each in inputs:
                holding.setdefault((gates, each), []).append(len(groups))
            groups.append(home := (inputs, []))
        home[1].append(product)
    yield from (_write(products) for _, products in groups)
