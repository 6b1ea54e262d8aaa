"""Expressions as graphs, and their text as a formula. Tracing, SymPy and Pyomo all make these."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from simplexnet.v1 import network_pb2

# A part that is nested deeper becomes a step. Servers allow a depth of 200 by default.
_DEEPEST = 32


@dataclass(frozen=True, eq=False)
class Term:
    """`form` is its text, with {0}, {1}, ... for the operands and {table} for the table's name."""

    form: str
    operands: tuple["Term", ...] = ()
    is_condition: bool = False
    table: tuple[tuple[float, ...], tuple[float, ...]] | None = None  # Nodes and values.


UNDEFINED = Term("sqrt(-1)")


@dataclass
class Formula:
    text: str
    tables: list[network_pb2.Table] = field(default_factory=list)


def variable(name: str) -> Term:
    return Term(name.replace("{", "{{").replace("}", "}}"))


def number(value: Any) -> Term:
    """A float means its shortest decimal, as it was most likely typed."""
    if not isinstance(value, int) and not math.isfinite(value):
        raise ValueError(f"a formula cannot hold the number {value}")
    text = repr(float(value)).removesuffix(".0") if not isinstance(value, int) else str(int(value))
    text = "pi" if text == repr(math.pi) else text
    return Term(f"({text})" if text.startswith("-") else text)


def apply(form: str, *operands: Term) -> Term:
    """Among numbers, a condition is 1 or 0."""
    return Term(f"({form})", tuple(map(as_number, operands)))


def call(function: str, *operands: Term) -> Term:
    places = ", ".join(f"{{{i}}}" for i in range(len(operands)))
    return Term(f"{function}({places})", tuple(map(as_number, operands)))


def compare(left: Term, sign: str, right: Term) -> Term:
    return Term(f"{{0}} {sign} {{1}}", (as_number(left), as_number(right)), is_condition=True)


def combine(form: str, *conditions: Term) -> Term:
    """For `and`, `or` and `not`."""
    return Term(f"({form})", tuple(map(as_condition, conditions)), is_condition=True)


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    return Term("if({0}, {1}, {2})", (as_condition(condition), as_number(then), as_number(otherwise)))


def as_number(term: Term) -> Term:
    return choose(term, number(1), number(0)) if term.is_condition else term


def as_condition(term: Term) -> Term:
    return term if term.is_condition else compare(term, "!=", number(0))


def chain(sign: str, terms: Iterable[Term]) -> Term:
    result, *rest = terms
    for term in rest:
        result = apply(f"{{0}} {sign} {{1}}", result, term)
    return result


def _in_order(outputs: Sequence[Term]) -> Iterator[Term]:
    """Each term once, after its operands. A loop of the user's can nest deeper than Python recurses."""
    seen: set[Term] = set()
    pending = [(term, False) for term in reversed(outputs)]
    while pending:
        term, ready = pending.pop()
        if ready:
            yield term
        elif term not in seen:
            seen.add(term)
            pending += [(term, True), *((operand, False) for operand in reversed(term.operands))]


def write(outputs: Sequence[Term], taken: Iterable[str]) -> Formula:
    """A part that is used twice becomes a step. No step or table gets a name that is `taken`."""
    outputs = [as_number(term) for term in outputs]
    order = list(_in_order(outputs))
    uses = Counter([*outputs, *(operand for term in order for operand in term.operands)])
    names = set(taken)

    def fresh(stem: str, count: int) -> str:
        name = f"{stem}{count + 1}"
        while name in names:
            name += "_"
        return name

    steps: list[str] = []
    tables: dict[Any, str] = {}
    texts: dict[Term, str] = {}
    depths: dict[Term, int] = {}
    for term in order:
        if term.table:
            tables.setdefault(term.table, fresh("table", len(tables)))
        text = term.form.format(*(texts[each] for each in term.operands), table=tables.get(term.table))
        depth = 1 + max((depths[each] for each in term.operands), default=0)
        if term.operands and not term.is_condition and (uses[term] > 1 or depth > _DEEPEST):
            name = fresh("t", len(steps))
            steps.append(f"{name} = {text}")
            text, depth = name, 1
        texts[term], depths[term] = text, depth
    last = ", ".join(texts[term] for term in outputs)
    return Formula(
        "; ".join([*steps, last if len(outputs) == 1 else f"[{last}]"]),
        [
            network_pb2.Table(name=name, axes=[network_pb2.TableAxis(nodes=nodes)], values=values)
            for (nodes, values), name in tables.items()
        ],
    )
