"""Boxes cut by inequalities, and samples on other domains, through each client and in each format."""

import numpy as np
import pytest
import simplexnet
from conftest import needs_native
from runners import Header, Milp, Onnx

SQUARE = "x=-1:1,y=-1:1"
POINTS = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
ANGLES = np.linspace(0, 2 * np.pi, 200)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def dome(points):
    return np.sqrt(np.maximum(0, 1 - (points**2).sum(axis=1)))


@needs_native
def test_a_dome_evaluates_verifies_and_exports(cli):
    network = cli.build("sqrt(1-x^2-y^2)", SQUARE, 0.15, "--where", "x^2+y^2 <= 1", "--where", "y > -0.5")
    assert network["request"]["where"] == ["x^2 + y^2 <= 1", "y > -0.5"]
    id, points = network["id"], np.vstack([POINTS, CIRCLE])
    inside = ((points**2).sum(axis=1) <= 1 + 1e-15) & (points[:, 1] > -0.5)
    assert "where y > -0.5" in cli.refusal("eval", id, stdin="0,-0.7\n")
    assert cli.evaluate(id, [[0, -0.7]], "--outside", "clamp") == pytest.approx(
        cli.evaluate(id, [[0, -0.4999999]]), abs=1e-5
    )
    for values in (
        cli.evaluate(id, points, "--outside", "nan"),
        Header(cli.download(id, "net.h"), "double")(points),
        Header(cli.download(id, "single.h", "--float", "--prefix", "net"), "float")(points),
        Onnx(cli.download(id, "net.onnx"))(points),
    ):
        assert (np.isnan(values[:, 0]) == ~inside).all()
        assert np.abs(values[:, 0] - dome(points))[inside].max() <= 0.15

    weights = cli.download(id, "net.safetensors")
    cli("verify", weights)
    assert np.isnan(simplexnet.load(weights)([[0.9, 0.9]], outside="nan")).all()
    weights.write_bytes(weights.read_bytes().replace(b"y > -0.5", b"y > -0.9"))
    assert cli("verify", weights, check=False).returncode == 1
    assert "not linear" in cli.refusal("download", id, "-o", "net.lp")
    assert "cannot tell" in cli.refusal("download", id, "-o", "net.onnx", "--format", "onnx-relu")


@pytest.mark.parametrize(
    ("domain", "where", "inside", "outside"),
    [
        ("x=-4:4,y=0:1", "sqrt((1-cos(x))/x^2) <= 0.6", [3, 0], [1e-9, 0]),
        ("x=1:1000,y=0:1", "x/log(1+exp(x)) <= 0.9", [1.1, 0], [800, 0]),
        ("x=0:1000,y=0:1", "exp(x) <= 10", [1, 0], [800, 0]),
        ("x=0:4,y=0:1", "floor(x) > 1", [2.5, 0], [1.3, 0]),
        ("x=0:2,y=0:1", "min(x, 1) < 1", [0.5, 0], [1.6, 0]),
        ("x=0:1,y=0:40", "min(x, exp(y)) <= 0.2", [0.1, 39], [0.6, 39]),
        ("x=-1:1,y=0:1", "sqrt(x) <= y", [0, 0.5], [-0.5, 0.5]),
        ("x=-1:1,y=0:1", "x^1.5 + (y-1)^2 < 1", [0.1, 0.5], [-0.5, 0.5]),
        ("x=0:2,y=0:1", "acos(x) <= y", [1, 0.5], [1.5, 0.5]),
        ("x=-1:2,y=0:1", "max(y, log(x)) <= 0.6", [1, 0.5], [-0.5, 0.5]),
        ("x=-1:1,y=0:1", "if(y < 0.5, sqrt(x), 0) <= 2", [-0.5, 0.8], [-0.5, 0.2]),
        ("x=2:4,y=0:1", "y <= 0.5 + sqrt(sin(pi*x))", [2, 0.2], [3.5, 0.2]),
        ("x=0:1,y=0:4", "y <= 1 + exp(-log(x)^2)", [0, 0.2], [0, 1.5]),
        ("x=-1:1,y=0:4", "y <= max(x, 0)^-1", [0.5, 1], [-0.5, 1]),
        ("x=0:1,y=0.5:1", "atan(y * x^-1) > 1", [0, 1], [1, 0.5]),
    ],
)
def test_a_point_far_outside_gets_no_value(cli, domain, where, inside, outside):
    id = cli.build("sin(x)", domain, 0.01, "--where", where)["id"]
    points = np.array([inside, outside], float)
    results = [cli.evaluate(id, points, "--outside", "nan")]
    if "/" not in where:  # The files have no functions for the rewritten quotients.
        results += [
            Header(cli.download(id, "net.h"), "double")(points),
            Onnx(cli.download(id, "net.onnx"))(points),
        ]
    for (value,), (nothing,) in results:
        assert abs(value - np.sin(inside[0])) <= 0.01 and np.isnan(nothing)


def test_an_lp_model_holds_a_linear_cut(cli):
    id = cli.build("x*y", "x=0:2,y=0:2", 0.02, "--where", "x/3 + y/3 <= 1/3")["id"]
    model = Milp(cli.download(id, "net.lp", "--prefix", "net"))
    assert -model.minimum(-1) == pytest.approx(0.25, abs=0.021)
    model.fix([0.6, 0.6])
    assert model.minimum() is None


@needs_native
def test_a_layered_network_on_many_inputs(cli):
    names = [f"x{k}" for k in range(8)]
    total = "+".join(names)
    box = ",".join(f"{name}=0:1" for name in names)
    id = cli.build(f"log({total} - 3) + x0*x1", box, 0.02, "--where", f"{total} >= 3.5")["id"]
    points = np.random.default_rng(0).random((500, 8))
    inside = points.sum(axis=1) >= 3.5
    exact = np.log(points[inside].sum(axis=1) - 3) + points[inside, 0] * points[inside, 1]
    weights = cli.download(id, "net.safetensors")
    for values in (
        cli.evaluate(id, points, "--outside", "nan")[:, 0],
        Header(cli.download(id, "net.h"), "double")(points)[:, 0],
        Onnx(cli.download(id, "net.onnx"))(points)[:, 0],
        simplexnet.load(weights)(points, outside="nan"),
    ):
        assert (np.isnan(values) == ~inside).all()
        assert np.abs(values[inside] - exact).max() <= 0.02
    cli("verify", weights)
    assert Milp(cli.download(id, "net.lp", "--prefix", "net")).minimum() == pytest.approx(
        np.log(0.5), abs=0.021
    )


def test_a_table_gives_an_envelope(cli):
    (cli.folder / "most.csv").write_text("x,most\n0,0.5\n0.4,1\n1,0.3\n")
    id = cli.build(
        "log(1.1 - y)", "x=0:1,y=0:2", 0.02, "--table", "most=most.csv", "--where", "y <= most(x)"
    )["id"]
    values = cli.evaluate(id, [[0.4, 1], [0.9, 0.6]], "--outside", "nan")[:, 0]
    assert values[0] == pytest.approx(np.log(0.1), abs=0.02) and np.isnan(values[1])
    cli("verify", cli.download(id, "net.safetensors"))
    assert "calls a table" in cli.refusal("download", id, "-o", "net.h")


BOX = {"x": (-1, 1), "y": (-1, 1)}
DOMAINS = {
    "cut": (BOX, {"where": "x + y < 0.25"}, lambda x, y: x + y < 0.25),
    "ball": (simplexnet.Ball({"x": 0.3, "y": 0}, 0.7), {}, lambda x, y: (x - 0.3) ** 2 + y**2 <= 0.49),
    "simplex": (
        simplexnet.Simplex([[0, 0], [1, 0], [0, 1]], ["x", "y"]),
        {},
        lambda x, y: (np.minimum(x, y) >= 0) & (x + y <= 1),
    ),
}


@pytest.mark.parametrize("name", DOMAINS)
@needs_native
def test_a_black_box_is_called_only_inside(server, tmp_path, name):
    domain, options, inside = DOMAINS[name]
    client = simplexnet.Client(server.address)
    # The samples of the whole box must not be asked for again.
    client.build(lambda points: np.sin(2 * points[:, 0]) * points[:, 1], domain=BOX, tolerance=0.1, name=name)

    def function(points):
        x, y = points.T
        assert np.all(inside(x, y))
        return np.sin(2 * x) * y

    network = client.build(function, domain=domain, tolerance=5e-3, name=name, **options)
    network.save(tmp_path / "net.safetensors")
    x, y = POINTS.T
    for net in (network, simplexnet.load(tmp_path / "net.safetensors")):
        values = net(POINTS, outside="nan").ravel()
        assert (np.isnan(values) == ~inside(x, y)).all()
        assert np.nanmax(np.abs(values - np.sin(2 * x) * y)) <= 5e-3


def test_a_program_is_sampled_on_a_simplex_for_a_compact_network(cli):
    program = """awk -F, '{ printf "%.17g\\n", $1 * $2 }'"""
    space = ["--simplex", "0,0;1,0;0,1", "--variables", "x,y"]
    network = cli.json(
        "build",
        "--command",
        program,
        "--name",
        "f",
        *space,
        "--tolerance",
        0.01,
        "--method",
        "compact",
        "--effort",
        1,
    )
    assert int(network["simplex_count"]) < 30
    points = np.abs(POINTS) / 2
    assert np.abs(cli.evaluate(network["id"], points)[:, 0] - points.prod(axis=1)).max() <= 0.01
