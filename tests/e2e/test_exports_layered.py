"""Layered networks in every format, in its real tool."""

import json

import numpy as np
import onnx
import pytest
import safetensors.numpy
from conftest import ROOT
from reference import documented, function_of, parse_box
from runners import Header, Milp, OldestOnnx, Onnx
from test_exports import assert_within

EIGHT = ",".join(f"x{i}=0:1" for i in range(8))

# Formula, domain and tolerance.
CASES = {
    "product": ("x*y*sin(z)", "x=1:2,y=-1:1,z=0:3", 2e-2),
    "shared units": ("[exp(x)*y, exp(x)-3*y, 7]", "x=0:1,y=1:2", 1e-2),
    "affine": ("2*x-y+1", "x=0:1,y=1:2,z=0:1", 1e-4),
    "unit of two inputs": ("atan2(sin(x)+2, y)+z^2", "x=0:3,y=-1:1,z=0:1", 5e-2),
    "eight inputs": ("+".join(f"sin(x{i}+x{(i + 1) % 8})" for i in range(8)), EIGHT, 0.1),
    "root at zero": ("sqrt(x)*y", "x=0:1,y=1:2", 2e-2),
    "physical sizes": ("6.7e-11*a*b/r^2", "a=1e3:2e3,b=1e9:3e9,r=1e1:2e1", 2e-2),
}


class LayeredWeights:
    def __init__(self, path):
        with safetensors.safe_open(path, "np") as file:
            self.metadata = file.metadata()
        self.tensors = safetensors.numpy.load_file(path)

    def __call__(self, points):
        whole, unit = (documented("weights.md", name) for name in ("forward_layered", "forward"))
        return np.array([whole(self.tensors, point, unit) for point in points])


class Built:
    def __init__(self, cli, formula, domain, *flags):
        self.cli = cli
        self.network = cli.json("build", formula, "--domain", domain, "--method", "layered", *flags)
        names, lower, upper = parse_box(domain)
        shares = np.random.default_rng(0).uniform(-0.2, 1.2, (300, len(names)))
        self.points = (lower + shares * (upper - lower)).clip(lower, upper)
        self.beyond = upper + 1e-3 * (upper - lower)
        self.truth = function_of(formula, names)(self.points)

    def download(self, name, *flags):
        return self.cli.download(self.network["id"], name, "--prefix", "net", *flags)

    def guarded_runners(self, *flags):
        yield Onnx(self.download("net.onnx", *flags))
        yield Header(
            self.download("double.h", *flags), "double", ["-O1", "-march=native", "-ffp-contract=fast"]
        )
        yield Header(self.download("float.h", "--float", *flags), "float", ["-O0"])

    def other_runners(self, *flags):
        yield LayeredWeights(self.download("net.safetensors", *flags))
        for kind in ("onnx-relu", "onnx-relu-double"):
            yield Onnx(self.download(f"{kind}.onnx", "--format", kind, *flags))

    def runners(self, *flags):
        return [*self.guarded_runners(*flags), *self.other_runners(*flags)]


@pytest.mark.parametrize("name", CASES)
def test_files_keep_their_bounds(cli, name):
    formula, domain, tolerance = CASES[name]
    built = Built(cli, formula, domain, "--tolerance", tolerance)
    values = cli.evaluate(built.network["id"], built.points)
    guarded = list(built.guarded_runners("--as-built"))
    for run in [*guarded, *built.other_runners("--as-built")]:
        assert_within(run(built.points) - built.truth, run.metadata, "forward_error_bound")
        rounding = float(run.metadata["rounding_bound"])
        assert abs(run(built.points) - values).max() <= rounding + 1e-12
        assert rounding <= tolerance * (0.05 if getattr(run, "type", None) == np.float32 else 1e-6)
        assert int(run.metadata["unit_count"]) == int(built.network.get("unit_count", 0))
    for run in guarded:
        assert np.isnan(run([built.beyond, built.beyond * np.nan, built.beyond * np.inf])).all()
        assert run(built.points[:0]).shape == (0, values.shape[1])

    milp = Milp(built.download("net.lp", "--as-built"))
    for point, value in zip(built.points[:4], values, strict=False):
        milp.fix(point)
        assert [milp.minimum(), -milp.minimum(-1)] == pytest.approx([value[0]] * 2, abs=1e-2 * tolerance)
    milp.fix(built.beyond)
    assert milp.minimum() is None


def test_log_after_exp_does_not_multiply_their_slopes(cli):
    built = Built(cli, "log(1+x*y*z)", "x=1:1e4,y=1:1e4,z=1:10", "--tolerance", 0.05)
    for run in [Onnx(built.download("net.onnx", "--as-built")), *built.other_runners("--as-built")]:
        assert_within(run(built.points) - built.truth, run.metadata, "forward_error_bound")
        assert float(run.metadata["rounding_bound"]) <= 1e-3


def test_oldest_runtime_agrees(cli):
    formula, domain, tolerance = CASES["unit of two inputs"]
    built = Built(cli, formula, domain, "--tolerance", tolerance)
    assert abs(OldestOnnx(built.download("net.onnx"))(built.points) - built.truth).max() <= tolerance


@pytest.mark.parametrize(("side", "sign"), [("above", 1), ("below", -1)])
def test_files_keep_to_a_side(cli, side, sign):
    built = Built(cli, "100+x*y^2", "x=1:2,y=0:1", "--tolerance", 2e-3, "--side", side)
    for run in built.runners():
        gaps = sign * (run(built.points) - built.truth)
        assert gaps.min() >= 0 and gaps.max() <= 2e-3


@pytest.mark.parametrize(
    ("formula", "domain", "side"),
    [
        ("exp(x)*y", "x=-4:4,y=1:30", ()),  # Five orders of magnitude.
        (
            "x^2-2*x*y+y^2+0.5",
            "x=-1:1,y=-1:1",
            ("--side", "above"),
        ),  # The ranges of its parts add up to one that holds 0.
        ("[r*cos(t), r*sin(t)]", "r=1:2,t=0:4", ()),  # Only the norm stays away from 0.
    ],
)
def test_files_keep_a_relative_tolerance(cli, formula, domain, side):
    built = Built(cli, formula, domain, "--rtol", 5e-2, *side)
    for run in built.runners():
        gaps = run(built.points) - built.truth
        assert (np.linalg.norm(gaps, axis=1) <= 5e-2 * np.linalg.norm(built.truth, axis=1)).all()
        assert not side or gaps.min() >= 0


def test_vector_fields_take_few_neurons(cli):
    totals = {"abate": 0, "mathiesen": 0}
    for case in json.loads((ROOT / "tests/bench/cases/dynamics.json").read_text())["cases"]:
        built = Built(cli, case["formula"], case["domain"], "--tolerance", case["tolerance"])
        path = built.download("net.onnx", "--format", "onnx-relu")
        run = Onnx(path)
        assert_within(run(built.points) - built.truth, run.metadata, "forward_error_bound")
        assert float(run.metadata["forward_error_bound"]) <= case["tolerance"]
        biases = [tensor for tensor in onnx.load(path).graph.initializer if tensor.name.endswith(".bias")]
        totals[case["set"]] += sum(tensor.dims[0] for tensor in biases[:-1])
    assert totals["abate"] <= 50 and totals["mathiesen"] <= 80
