"""--keep-shape, on what Evaluate and the C headers return, to the last bit."""

import numpy as np
import pytest
from reference import Weights, function_of, parse_box
from runners import Header

METHODS = {"adaptive": (), "compact": ("--method", "compact", "--effort", 1)}
methods = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def runners(cli, network):
    yield lambda points: cli.evaluate(network["id"], points)
    yield Header(
        cli.download(network["id"], "double.h", "--prefix", "net"),
        "double",
        ["-O2", "-march=native", "-ffp-contract=fast"],
    )
    yield Header(cli.download(network["id"], "float.h", "--prefix", "net", "--float"), "float")


# The places where the function turns, with its direction after each; and its range.
CURVES = {
    "tanh(x)": ([-10, 10], [1], (np.tanh(-10), np.tanh(10))),
    "sin(x)": ([0, np.pi / 2, 3 * np.pi / 2, 7], [1, -1, 1], (-1, 1)),
    "max(0, x-0.3)^2": ([-1, 0.3, 1], [0, 1], (0, 0.49)),
    "sqrt(max(0, x))": ([-1, 0, 4], [0, 1], (0, 2)),
    "abs(x^3)": ([-1, 0, 2], [-1, 1], (0, 8)),
    "x/sqrt(1+x^2)": ([-1000, 1000], [1], (-1, 1)),
    "x^3-1e-4*x": ([-1, -np.sqrt(1e-4 / 3), np.sqrt(1e-4 / 3), 1], [1, -1, 1], (-0.9999, 0.9999)),
}


@methods
@pytest.mark.parametrize("formula", CURVES)
def test_one_input_is_monotone_where_the_function_is(cli, formula, method):
    turns, directions, (least, greatest) = CURVES[formula]
    problem = formula, f"x={turns[0]}:{turns[-1]}", 1e-3, *method
    network = cli.build(*problem, "--keep-shape")
    assert int(network["simplex_count"]) <= int(cli.build(*problem)["simplex_count"]) + 2 * len(turns)
    knots = Weights(cli.download(network["id"], "net.safetensors")).vertices.ravel()
    near = [knots + step * np.spacing(knots.astype(real)) for step in range(-2, 3) for real in "df"]
    x = np.unique(np.concatenate([np.linspace(turns[0], turns[-1], 2000), *near]).clip(turns[0], turns[-1]))
    for run in runners(cli, network):
        y = run(x[:, None])[:, 0]
        assert abs(y - function_of(formula, ["x"])(x[:, None])[:, 0]).max() <= 1e-3
        assert least <= y.min() and y.max() <= greatest
        for start, end, direction in zip(turns, turns[1:], directions, strict=False):
            steps = np.sign(np.diff(y[(start + 1e-6 < x) & (x < end - 1e-6)]))
            assert set(steps) <= {0, direction}


@methods
@pytest.mark.parametrize(
    "formula, domain, least, greatest",
    [
        ("sin(x)*cos(y)", "x=0:5,y=0:4", -1, 1),
        ("[exp(-9*x^2-y^2), max(0, x+y)^2]", "x=-1:1,y=-1:1", 0, [1, 4]),
    ],
)
def test_several_inputs_stay_in_the_range(cli, formula, domain, least, greatest, method):
    plain, network = (cli.build(formula, domain, 0.04, *method, *flag) for flag in ([], ["--keep-shape"]))
    assert int(network["simplex_count"]) <= 2.5 * int(plain["simplex_count"])
    variables, lower, upper = parse_box(domain)
    points = np.random.default_rng(0).uniform(lower, upper, (3000, 2))
    points = np.vstack([points, Weights(cli.download(network["id"], "net.safetensors")).vertices])
    loose = Weights(cli.download(plain["id"], "plain.safetensors")).values
    assert (loose < least).any() or (loose > greatest).any()
    for run in runners(cli, network):
        y = run(points)
        assert np.linalg.norm(y - function_of(formula, variables)(points), axis=1).max() <= 0.04
        assert (least <= y).all() and (y <= greatest).all()


def test_each_output_keeps_its_own_directions(cli):
    network = cli.build("[sqrt(max(0, x)), -tanh(9*x)]", "x=-2:1", 1e-3, "--keep-shape")
    y = cli.evaluate(network["id"], np.linspace(-2, 1, 3001)[:, None])
    assert (np.diff(y, axis=0) * [1, -1] >= 0).all() and abs(y).max() <= 1


def test_a_monotone_table_stays_monotone_within_a_budget(cli):
    values = np.cumsum(np.random.default_rng(0).random(200) ** 8)
    np.savetxt(cli.folder / "t.csv", np.c_[np.arange(200), values], delimiter=",", header="x,t", comments="")
    network = cli.json("build", "--table", "t=t.csv", "--size", 20, "--keep-shape", *METHODS["compact"])
    y = cli.evaluate(network["id"], np.arange(0, 199.01, 0.25)[:, None])[:, 0]
    assert 17 <= int(network["simplex_count"]) <= 20
    assert (np.diff(y) >= 0).all() and values[0] <= y[0] and y[-1] <= values[-1]
    cli("verify", cli.download(network["id"], "net.safetensors"))


def test_the_range_is_that_on_the_domain_and_not_around_it(cli):
    for space in ("--ball", "x=0,y=0"), ("--simplex", "0,0;1,0;0,1", "--variables", "x,y"):
        network = cli.json("build", "sin(x^2+y^2)", *space, "--tolerance", 0.02, "--keep-shape")
        values = Weights(cli.download(network["id"], "net.safetensors")).values
        assert values.min() >= 0 and values.max() <= np.sin(1)


@pytest.mark.parametrize(
    "arguments, reason",
    [
        (("x^2", "--domain", "x=0:1", "--side", "below"), "one-sided"),
        (("x^2", "--domain", "x=0:1", "--method", "layered"), "adaptive or the compact"),
        (("x^2", "--ball", "x=0"), "needs a range"),
        (("--command", "cat", "--name", "f", "--domain", "x=0:1"), "needs a formula"),
        (("floor(x)/100", "--domain", "x=0:20"), "jumps"),
    ],
)
def test_refusals_give_the_reason(cli, arguments, reason):
    assert reason in cli.refusal("build", *arguments, "--tolerance", 0.02, "--keep-shape")
