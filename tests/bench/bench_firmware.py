"""Integer headers on a Cortex-M0, beside a uniform table with interpolation."""

import itertools
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, Case, import_package, print_table

sys.path.insert(0, str(ROOT / "tests/e2e"))
import firmware

simplexnet = import_package()
MOST_ENTRIES = 100_000  # The board has 256 KB of flash.


def values_of(case: Case, points: np.ndarray) -> np.ndarray:
    """The formula, which these cases write in a way that NumPy reads."""
    names = vars(np) | {axis["name"]: x for axis, x in zip(case.axes, points.T.astype(float), strict=True)}
    *steps, result = case.formula.replace("^", "**").split(";")
    exec(";".join(steps), names)
    return np.asarray(eval(result.strip(), names))


def uniform_shifts(case: Case, scale: float) -> tuple[tuple[int, ...], list[int]] | None:
    """The spacings, as powers of two, and the sizes of the smallest table that passes at many points."""
    widths = (case.upper - case.lower).astype(int)
    points = np.vstack([case.random_points(50_000).round(), case.lower + 1, case.upper - 1])
    exact = values_of(case, points)
    options = []
    for shifts in itertools.product(*(range(int(width).bit_length()) for width in widths)):
        sizes = [(int(width) >> shift) + 2 for width, shift in zip(widths, shifts, strict=True)]
        options.append((np.prod(sizes), shifts, sizes))
    for entries, shifts, sizes in sorted(options):
        if entries > MOST_ENTRIES:
            break
        step = 2.0 ** np.array(shifts)
        cell, share = np.divmod(points - case.lower, step)
        blend = np.zeros(len(points))
        for corner in map(np.array, itertools.product((0, 1), repeat=case.inputs)):
            weight = np.where(corner, share / step, 1 - share / step).prod(axis=1)
            blend += weight * np.round(scale * values_of(case, case.lower + (cell + corner) * step))
        if np.abs(np.round(blend) / scale - exact).max() <= case.tolerance:
            return shifts, sizes
    return None


def uniform_header(case: Case, shifts: tuple[int, ...], sizes: list[int]) -> str:
    """Such a table as an engineer would write it. Only size and speed count, so its entries are made up."""
    strides = np.cumprod([1, *sizes])
    lines = [
        f"#include <stdint.h>\n#define net_inputs {case.inputs}\n#define net_outputs 1",
        f"static const int16_t table[{strides[-1]}] = {{1, 2, 4}};",
        "static inline int net_eval(const int32_t *x, int32_t *y) {\nconst int16_t *v = table;",
    ]
    for a, shift in enumerate(shifts):
        lines.append(f"const uint32_t u{a} = (uint32_t)x[{a}] - (uint32_t){case.lower[a]:.0f};")
        lines.append(f"if (u{a} > {case.upper[a] - case.lower[a]:.0f}) return 1;")
        lines.append(f"v += (u{a} >> {shift}) * {strides[a]};")

    def blend(a: int, at: int) -> str:
        if a < 0:
            return f"v[{at}]"
        low, high, one = blend(a - 1, at), blend(a - 1, at + strides[a]), 1 << shifts[a]
        return f"({low} + ((({high} - {low}) * (int32_t)(u{a} & {one - 1}) + {one // 2}) >> {shifts[a]}))"

    return "\n".join([*lines, f"y[0] = {blend(case.inputs - 1, 0)};\nreturn 0;\n}}\n"])


def measure(header: Path, case: Case) -> list[int]:
    points = np.vstack([case.random_points(100).round(), case.lower, case.upper])
    return [firmware.m0_bytes(header), firmware.m0_instructions(header, points)]


def rows(header: Path) -> Iterator[list[Any]]:
    for given in json.loads((Path(__file__).parent / "cases/firmware.json").read_text())["cases"]:
        case = Case(*(given[key] for key in ("name", "formula", "domain", "tolerance")))
        domain = {axis["name"]: (axis["lower"], axis["upper"]) for axis in case.axes}
        row = [case.name, given.get("ceiling")]
        for method in ("compact", "adaptive", "layered"):
            try:
                net = simplexnet.build(
                    case.formula, domain=domain, tolerance=case.tolerance, scale=given["scale"], method=method
                )
            except simplexnet.InvalidRequestError:
                row.append("refused")
                continue
            net.save(header)
            row.append("{:,} / {}".format(*measure(header, case)))
        if uniform := uniform_shifts(case, given["scale"]):
            header.write_text(uniform_header(case, *uniform))
        yield [*row, "{:,} / {}".format(*measure(header, case)) if uniform else "too large"]


if __name__ == "__main__":
    np.seterr(invalid="ignore")  # A uniform table's last entry may lie past the domain.
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "Bytes of code and tables / most instructions a call, on a Cortex-M0",
            ["Case", "Ceiling", "compact", "adaptive", "layered", "Uniform table"],
            rows(Path(folder) / "net.h"),
        )
