"""Plain ReLU models, in ONNX Runtime and in the tools that verify them."""

import re
import subprocess
import warnings

import numpy as np
import onnx
import pyomo.environ as pyo
import pytest
import simplexnet
from omlt import OmltBlock
from omlt.io import load_onnx_neural_network
from omlt.neuralnet import ReluBigMFormulation
from reference import Weights, fractions, function_of, parse_box
from runners import OldestOnnx, Onnx
from test_exports import DISC, L_SHAPE, MAPPED, PLAIN, Case, assert_within

with warnings.catch_warnings(action="ignore"):  # It asks for TensorFlow.
    from maraboupy import Marabou

ON_BOXES = [name for name, case in PLAIN.items() if "box" in case.fields]

# Formula, domain, tolerance and flags.
SMALL = {
    "one input": ("sin(3*x)+x/4", "x=-1:2", 0.02, "--method", "compact"),
    "two inputs": ("(x-0.3)^2+x*y", "x=-1:1,y=0:1", 0.1),
    "layered": ("(x-0.3)^2+sin(2*x)*y", "x=-1:1,y=0:1", 0.1, "--method", "layered"),
}


def download(cli, network, kind="onnx-relu", *flags):
    return cli.download(network["id"], f"{kind}.onnx", "--format", kind, *flags)


@pytest.mark.parametrize("name", ON_BOXES)
def test_model_is_the_network(cli, name):
    case = PLAIN[name]
    network = case.build(cli)
    weights = Weights(cli.download(network["id"], "net.safetensors", "--as-built"))
    probes, exact = weights.exact(60)
    points = weights.points(300)
    truth = function_of(case.formula, network["variables"])(points)
    for kind in ("onnx-relu-float", "onnx-relu-double"):
        path = download(cli, network, kind, "--as-built")
        assert re.fullmatch("(GemmRelu)*Gemm", "".join(node.op_type for node in onnx.load(path).graph.node))
        run = Onnx(path)
        assert_within(fractions(run(probes)) - exact, run.metadata, "rounding_bound")
        assert_within(run(points) - truth, run.metadata, "forward_error_bound")
    assert float(run.metadata["rounding_bound"]) <= 1e-3 * np.linalg.norm(case.tolerance)


@pytest.mark.parametrize(("offset", "real"), [(0, np.float32), (1e6, np.float64)])
def test_default_type_is_the_narrowest_that_meets_the_tolerance(cli, offset, real):
    network = cli.build(f"{offset}+x^2", "x=0:1", 0.05)
    path = download(cli, network)
    run = Onnx(path)
    assert run.type == real
    assert float(run.metadata["forward_error_bound"]) <= 0.05
    assert int(run.metadata["hidden_neurons"]) <= int(network["simplex_count"])
    if real == np.float64:
        assert abs(OldestOnnx(path)([[0.5]])[0, 0] - offset - 0.25) <= 0.05
        flags = ("-o", "net.onnx", "--format", "onnx-relu-float")
        assert "onnx-relu-double" in cli.refusal("download", network["id"], *flags)


def test_as_built_takes_float64_to_meet_the_tolerance(cli):
    network = cli.build("1e4+x^2", "x=0:1", 0.001, "--method", "compact")
    room = 0.001 - network["error_bound"]
    assert (
        float(Onnx(download(cli, network, "onnx-relu-float", "--as-built")).metadata["rounding_bound"]) > room
    )
    run = Onnx(download(cli, network, "onnx-relu", "--as-built"))
    assert run.type == np.float64 and run.metadata["id"] == network["id"]


def test_python_saves_a_sampled_network(server, tmp_path):
    with simplexnet.Client(server.address) as client:
        net = client.build(lambda x: np.sin(x), name="sine", domain={"x": (0, 3)}, tolerance=1e-2)
        file = net.save(tmp_path / "net.onnx", format="onnx_relu")
    run = Onnx(tmp_path / "net.onnx")
    assert run.metadata["bound_basis"] == "estimated"
    x = np.linspace(0, 3, 1000)[:, None]
    assert abs(run(x) - np.sin(x)).max() <= file.forward_error_bound <= 1e-2


def test_float_keeps_to_a_side(cli):
    network = cli.build("10+x^2", "x=0:1", 1e-3, "--side", "above")
    run = Onnx(download(cli, network, "onnx-relu-float"))
    x = np.linspace(0, 1, 4097)[:, None]
    gaps = run(x) - (10 + x**2)
    assert gaps.min() >= 0 and gaps.max() <= 1e-3


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (Case("x*y", 0.1, DISC), "on a box"),
        (Case("x*y", 0.1, L_SHAPE), "on a box"),
        (MAPPED["into a ball"], "piecewise linear"),
    ],
)
def test_other_spaces_are_refused(cli, case, cause):
    assert cause in cli.refusal("download", case.build(cli)["id"], "-o", "net.onnx", "--format", "onnx-relu")


class Small:
    """A model, and the least value of its function on a fine grid."""

    def __init__(self, cli, name, kind):
        formula, domain, self.tolerance, *flags = SMALL[name]
        self.path = download(cli, cli.build(formula, domain, self.tolerance, *flags), kind)
        self.run = Onnx(self.path)
        names, lower, upper = parse_box(domain)
        self.sides = list(zip(lower.tolist(), upper.tolist(), strict=True))
        count = round(1e5 ** (1 / len(names)))
        axes = np.meshgrid(*(np.linspace(*side, count) for side in self.sides))
        self.grid = np.column_stack([axis.ravel() for axis in axes])
        self.least = function_of(formula, names)(self.grid).min()


@pytest.mark.parametrize("kind", ["onnx-relu-float", "onnx-relu-double"])
@pytest.mark.parametrize("name", SMALL)
def test_omlt_finds_the_minimum(cli, name, kind):
    small = Small(cli, name, kind)
    model = pyo.ConcreteModel()
    model.net = OmltBlock()
    definition = load_onnx_neural_network(onnx.load(small.path), input_bounds=dict(enumerate(small.sides)))
    model.net.build_formulation(ReluBigMFormulation(definition))
    model.cost = pyo.Objective(expr=model.net.outputs[0])
    pyo.assert_optimal_termination(pyo.SolverFactory("appsi_highs").solve(model))
    least, point = pyo.value(model.cost), [x.value for x in model.net.inputs.values()]
    assert abs(least - small.least) <= small.tolerance + 1e-3
    assert abs(small.run([point])[0, 0] - least) <= 1e-4
    assert least <= small.run(small.grid).min() + 1e-3


@pytest.mark.parametrize("kind", ["onnx-relu-float", "onnx-relu-double"])
@pytest.mark.parametrize("name", SMALL)
def test_marabou_decides_a_threshold(cli, name, kind):
    small = Small(cli, name, kind)

    def reaches(level):
        network = Marabou.read_onnx(str(small.path))
        inputs = network.inputVars[0].ravel()
        for variable, (lower, upper) in zip(inputs, small.sides, strict=True):
            network.setLowerBound(variable, lower)
            network.setUpperBound(variable, upper)
        network.setUpperBound(network.outputVars[0].item(), level)
        answer, values, _ = network.solve(verbose=False, options=Marabou.createOptions(verbosity=0))
        if answer == "sat":
            assert small.run([[values[variable] for variable in inputs]])[0, 0] <= level + 1e-4
        return answer

    assert reaches(small.least - 1.1 * small.tolerance) == "unsat"
    assert reaches(small.least + 1.1 * small.tolerance) == "sat"


def test_marabous_own_program_reads_the_default_model(cli):
    small = Small(cli, "one input", "onnx-relu")
    query = cli.folder / "query.txt"
    query.write_text("x0 >= 0.5\nx0 <= 0.5\n")
    text = subprocess.check_output(["Marabou", small.path, query, "--verbosity", "0"], text=True)
    assert abs(float(re.search(r"y0 = (\S+)", text)[1]) - np.sin(1.5) - 0.125) <= small.tolerance


def test_a_slope_below_the_least_double(cli):
    network = cli.build("1e-200*(sin(3*x/1e150)+y)", "x=0:1e150,y=0:1", 1e-202)
    assert "may miss the tolerance" in cli.refusal(
        "download", network["id"], "-o", "r.onnx", "--format", "onnx-relu"
    )
