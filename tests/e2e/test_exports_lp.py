"""LP files of tiny, huge and offset ranges, in four solvers with their default settings."""

import json
import re

import pytest
import solvers
from runners import comment_metadata, run_with_oldest


def oldest_highs(path):
    version, solution = json.loads(run_with_oldest(solvers.__file__, path))
    assert version.startswith("1.11.")
    return solution


SOLVERS = [solvers.highs, solvers.scip, solvers.cbc, solvers.glpk]


def constrained(path, row, sign="+"):
    """A copy of the model with one more row, which minimises or maximises."""
    text = path.read_text().replace("Subject To\n", f"Subject To\n extra: {row}\n")
    copy = path.with_name("constrained.lp")
    copy.write_text(re.sub("objective: ", f"objective: {sign} ", text))
    return copy


@pytest.mark.parametrize(
    ("left", "width", "bottom", "height"),
    [
        (0, 1e-9, 0, 1),
        (0, 1e-13, 0, 1),
        (-1e-11, 2e-11, 0, 1),
        (-3e-7, 1e-6, 0, 1),
        (0, 1e9, 0, 1),
        (0, 1e13, 0, 1),
        (1e9, 1, 0, 1),
        (1, 1e-7, 0, 1),
        (0, 1, 0, 1e-5),
        (0, 1, 0, 1e-8),
        (0, 1, 0, 1e-12),
        (0, 1, 0, 1e9),
        (0, 1, 0, 1e13),
        (0, 1, 1e6, 1),
        (0, 1, 1, 1e-7),
        (0, 2e-9, 0, 1e10),
    ],
)
def test_solvers_find_the_minimum_at_any_scale(cli, left, width, bottom, height):
    formula = f"{bottom} + {height}*((x - {left})/{width} - 0.6)^2"
    path = cli.download(cli.build(formula, f"x={left}:{left + width}", 1e-3 * height)["id"], "net.lp")
    metadata = comment_metadata(path)
    assert float(metadata["forward_error_bound"]) <= 1e-3 * height

    def in_units(solution):
        return (solution["net_x0"] - left) / width, (solution["net_y0"] - bottom) / height

    for solve in [*SOLVERS, oldest_highs]:
        t, value = in_units(solve(path))
        assert abs(value) <= 1e-3 and abs(value - (t - 0.6) ** 2) <= 1.01e-3, solve

    def fixed_at(t):
        x = left + t * width
        if "sx0_scale" not in metadata:
            return f"net_x0 = {x}"
        return f"net_sx0 = {(x - float(metadata['sx0_origin'])) * float(metadata['sx0_scale'])}"

    for solve in SOLVERS:
        for sign in "+-":
            value = in_units(solve(constrained(path, fixed_at(0.2), sign)))[1]
            assert value == pytest.approx(0.16, abs=1.01e-3), solve


@pytest.mark.parametrize("solve", SOLVERS)
def test_axes_of_unlike_scales(cli, solve):
    network = cli.build("(x/1e-9-0.6)^2 + (y/1e9-0.3)^2", "x=0:1e-9,y=0:1e9", 0.02)
    path = cli.download(network["id"], "net.lp")
    assert abs(solve(path)["net_y0"]) <= 0.02
    assert solve(constrained(path, "net_x1 = 1.1e9")) is None


def test_a_narrow_range_far_from_zero_is_feasible_at_every_point(cli):
    network = cli.build("256 + x^2/2^22", "x=0:1", 2.0**-31, "--method", "compact")
    path = cli.download(network["id"], "net.lp")
    for x in (0.1, 0.25, 0.4, 0.55, 0.7, 0.85):
        value = solvers.highs(constrained(path, f"net_x0 = {x}"))["net_y0"]
        assert abs(value - 256 - x**2 / 2**22) <= 2.0**-30


def test_a_range_that_solvers_cannot_see_is_refused(cli):
    for formula, domain, tolerance, name in [
        ("(x/1e-15-0.6)^2", "x=0:1e-15", 1e-3, "x0"),
        ("1e-15*(x-0.6)^2", "x=0:1", 1e-18, "y0"),
    ]:
        network = cli.build(formula, domain, tolerance)
        assert f"{name} would vary by" in cli.refusal("download", network["id"], "-o", "net.lp")
    flat = cli.download(cli.build("[x^2, 1e-15*x]", "x=-1:1", 0.01)["id"], "net.lp")
    assert float(comment_metadata(flat)["rounding_bound"]) >= 1.9e-15
    assert abs(solvers.scip(flat)["net_y0"]) <= 0.01
