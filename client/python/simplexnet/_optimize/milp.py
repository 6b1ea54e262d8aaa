"""A network as rows and columns, for any modelling library. The formulation is the LP file's own."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Sense = Literal["<=", "=", ">="]

ON = "on"  # The column that stands for the user's on/off variable.
_TERM = re.compile(r"([-+]?)\s*(\d\S*\s+)?net_(\w+)")
_ROW = re.compile(r":([^:]*?)(<=|>=|=) (\S+)\n")


class Row(NamedTuple):
    terms: dict[str, float]
    sense: Sense
    constant: float = 0.0


class Column(NamedTuple):
    lower: float = 0.0
    upper: float = math.inf
    binary: bool = False


@dataclass
class Milp:
    """A name in its rows that is not among its columns stands for something of the user's."""

    rows: list[Row] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)

    def numbers(self, key: str, count: int) -> list[float]:
        """One for each output, from a key that may hold one for all."""
        numbers = [float(each) for each in self.metadata.get(f"{key}s", self.metadata[key]).split(",")]
        return numbers * (count // len(numbers))

    def without_binaries(self, key: str) -> "Milp":
        """Lets the binaries that the file lists under `key` take any value from 0 to 1."""
        names = re.findall(r"net_(\w+)", self.metadata.get(key, ""))
        return Milp(self.rows, self.columns | dict.fromkeys(names, Column(0, 1)), self.metadata)

    def switched(self, bounds_are_implied: bool) -> "Milp":
        """The same while ON is 1, and all zero while it is 0: every constant is multiplied by it."""
        result = Milp(metadata=self.metadata)
        for terms, sense, constant in self.rows:
            result.rows.append(Row(terms | {ON: -constant} if constant else terms, sense))
        for name, column in self.columns.items():
            result.columns[name] = Column(min(column.lower, 0), max(column.upper, 0), column.binary)
            ends: dict[Sense, float] = {">=": column.lower, "<=": column.upper}
            for sense, end in ends.items():
                if end and math.isfinite(end) and not bounds_are_implied:
                    result.rows.append(Row({name: 1, ON: -end}, sense))
        return result


def read_lp(text: str) -> Milp:
    """Reads a file as the core writes it, with the prefix `net`."""
    head, _, rest = text.partition("\nSubject To\n")
    body, _, rest = rest.partition("Bounds\n")
    bounds, _, binaries = rest.partition("Binaries\n")
    milp = Milp(metadata=dict(re.findall(r"^\\ (\w+): (.*)$", head.replace("\n\\     ", ""), re.MULTILINE)))
    for left, sense, constant in _ROW.findall(body):
        row = Row({}, sense, float(constant))
        for sign, size, name in _TERM.findall(left):
            row.terms[name] = row.terms.get(name, 0) + float(sign + (size or "1"))
            milp.columns.setdefault(name, Column())
        milp.rows.append(row)
    for name in re.findall(r"net_(\w+) free", bounds):
        milp.columns[name] = Column(-math.inf)
    for lower, name, upper in re.findall(r"(\S+) <= net_(\w+) <= (\S+)", bounds):
        milp.columns[name] = Column(float(lower), float(upper))
    for name in re.findall(r"net_(\w+)", binaries):
        milp.columns[name] = Column(0, 1, binary=True)
    return milp
