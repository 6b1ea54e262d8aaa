"""Every format, for every method and domain, in its real tool."""

import json
import shutil
import subprocess
from dataclasses import dataclass, field

import numpy as np
import pytest
from conftest import Cli
from reference import Weights, fractions, function_of
from runners import WARNINGS, Header, Milp, OldestOnnx, Onnx
from scipy.spatial import Delaunay


def box(**ranges):
    return {"box": {"axes": [{"name": name, "lower": a, "upper": b} for name, (a, b) in ranges.items()]}}


def mesh(vertices, simplices, **fields):
    flat = {"vertices": np.ravel(vertices).tolist(), "simplices": np.ravel(simplices).tolist()}
    return {"mesh": {"variables": ["x", "y"], **flat, **fields}}


def scattered(count):
    points = np.random.default_rng(0).random((count, 2))
    return mesh(points, Delaunay(points).simplices)


SQUARE = box(x=(0, 1), y=(0, 1))
DISC = {"ball": {"variables": ["x", "y"], "center": [3, -1], "radius": 0.7}}
L_SHAPE = mesh(
    [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1], [0, 2], [1, 2]],
    [[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4], [3, 4, 7], [3, 7, 6]],
)
SECTOR = mesh(
    [[1, -1], [2, -1], [1, 2], [2, 2]],
    [[0, 1, 2], [1, 2, 3]],
    homeomorphism={"to_mesh": "[hypot(x, y), atan2(y, x)]", "from_mesh": "[x*cos(y), x*sin(y)]"},
)
FOLDED = mesh(
    [[1, 0], [4, 0], [1, 1], [4, 1]],
    [[0, 1, 2], [1, 2, 3]],
    homeomorphism={"to_mesh": "[x^2, y^0.5]", "from_mesh": "[sqrt(x), y^2]"},
)
BISECTION = {"method": "METHOD_SIMPLICIAL", "subdivision": "SUBDIVISION_BISECTION"}


@dataclass
class Case:
    formula: str
    tolerance: float | list
    fields: dict
    outside: list = field(default_factory=list)
    from_mesh: str = "[x, y]"

    def build(self, cli):
        key = "tolerances" if isinstance(self.tolerance, list) else "tolerance"
        request = {"formula": self.formula, key: self.tolerance, **self.fields}
        (cli.folder / "request.json").write_text(json.dumps(request))
        return cli.json("build", "--request", "request.json")


PLAIN = {
    "smooth": Case("sin(3*x)*y", 1e-2, box(x=(0.1, 2.3), y=(-0.7, 0.3)), [[1, 0.31], [0.09, 0]]),
    "one simplex": Case("3", 1e-9, box(x=(0, 1)), [[-1e-4]]),
    "root at zero": Case("x^0.2", 1e-2, box(x=(0, 2))),
    "root far from zero": Case("sqrt(x-0.3)", 1e-4, box(x=(0.3, 1))),
    "far from zero": Case("1e6+sin(x)", 1e-3, box(x=(1000, 1003))),
    "needle": Case("x+y+exp(-((x-0.37)^2+(y-0.61)^2)*1e6)", 0.05, SQUARE),
    "thin": Case("sin(50*x)+y", 1e-2, SQUARE),
    "unlike outputs": Case("[1e-9*x*y, 0, -7, 1e9*(x+y^2)]", [1e-11, 1e-9, 1e-9, 1e7], SQUARE),
    "4-D": Case("sin(x*y)+cos(z*w)", 0.1, box(x=(0, 1), y=(0, 1), z=(0, 1), w=(0, 1))),
    "compact": Case("x*sin(3*y)", 5e-2, SQUARE | {"method": "METHOD_COMPACT"}, [[1.001, 0.5]]),
    "compact curve": Case("1000+sqrt(x)", 1e-2, box(x=(0, 1.1)) | {"method": "METHOD_COMPACT"}, [[1.101]]),
    "barycentric": Case("x*y", 0.9, SQUARE | {"method": "METHOD_SIMPLICIAL"}),
    "staircase": Case("sin(x)", 0.2, box(x=(0, 6)) | {"method": "METHOD_SIMPLICIAL"}, [[7]]),
    "bisection": Case("[x*y, x]", 0.5, SQUARE | BISECTION),
    "L shape": Case("sin(x)*y", 1e-2, L_SHAPE, [[1.5, 1.5], [1.001, 1.001]]),
    "scattered": Case("exp(x*y)", 1e-2, scattered(150), [[0, 0]]),
}
MAPPED = {
    "ball": Case("x*y", 1e-2, DISC, [[3.5, -0.5], [9, 9]], "[3+0.7*x*cos(7*y), -1+0.7*x*sin(7*y)]"),
    "homeomorphism": Case("x*y", 5e-2, SECTOR, [[0, 0], [-1.5, 0]], "[(1+x)*cos(3*y-1), (1+x)*sin(3*y-1)]"),
    "folding map": Case("x+y", 5e-2, FOLDED, [[-1.2, 0.5]], "[1+x, y^2]"),
    "into a sector": Case(
        "[1.5*cos(x), 1.5*sin(x)]", 0.5, box(x=(0, 1)) | BISECTION | {"target": SECTOR}, [[3]], "x"
    ),
    "into a ball": Case(
        "[3+0.6*cos(x), -1+0.6*sin(x)]", 0.3, box(x=(0, 2)) | BISECTION | {"target": DISC}, [[3]], "2*x"
    ),
}


@dataclass
class Built:
    case: Case
    cli: Cli
    network: dict

    def download(self, name, *flags):
        return self.cli.download(self.network["id"], name, "--prefix", "net", "--as-built", *flags)

    def runners(self):
        yield Onnx(self.download("net.onnx"))
        yield Header(self.download("double.h"), "double", ["-O2", "-march=native", "-ffp-contract=fast"])
        yield Header(self.download("float.h", "--float"), "float")

    def function(self, points):
        return function_of(self.case.formula, self.network["variables"])(points)

    def check_outside(self, run):
        n = self.network["input_count"]
        assert np.isnan(run([*self.case.outside, [np.nan] * n, [np.inf] * n, [-1e30] * n])).all()


@pytest.fixture
def build(cli):
    return lambda case: Built(case, cli, case.build(cli))


def assert_within(errors, metadata, key):
    errors = np.array(errors, float)
    if f"{key}s" in metadata:
        assert (abs(errors) <= np.array(metadata[f"{key}s"].split(","), float)).all()
    assert np.linalg.norm(errors, axis=1).max() <= float(metadata[key])


@pytest.mark.parametrize("name", PLAIN)
def test_files_keep_their_bounds(build, name):
    built = build(PLAIN[name])
    weights = Weights(built.download("net.safetensors"))
    probes, exact = weights.exact(100)
    assert_within(fractions(weights.forward(probes)) - exact, weights.metadata, "rounding_bound")

    points = np.vstack([weights.points(4000), weights.vertices])
    for run in built.runners():
        assert_within(fractions(run(probes)) - exact, run.metadata, "rounding_bound")
        assert_within(run(points) - built.function(points), run.metadata, "forward_error_bound")
        built.check_outside(run)
        assert run(points[:0]).shape == (0, weights.values.shape[1])
        if getattr(run, "type", np.float64) == np.float64:
            assert float(run.metadata["rounding_bound"]) <= 1e-3 * np.linalg.norm(built.case.tolerance)


@pytest.mark.parametrize("name", MAPPED)
def test_files_carry_the_maps(build, name):
    built = build(MAPPED[name])
    n = built.network["input_count"]
    unit = np.random.default_rng(0).uniform(-0.1, 1.1, (2000, n)).clip(1e-6, 1 - 1e-6)
    points = function_of(built.case.from_mesh, "xy"[:n])(unit).astype(np.float32).astype(float)
    for run in built.runners():
        assert_within(run(points) - built.function(points), run.metadata, "forward_error_bound")
        assert_within(
            run(points) - built.cli.evaluate(built.network["id"], points), run.metadata, "rounding_bound"
        )
        built.check_outside(run)

    weights = Weights(built.download("net.safetensors"))

    def apply(key, rows):
        if key not in weights.metadata:
            return rows
        return function_of(weights.metadata[key], weights.metadata[f"{key}_variables"].split(","))(rows)

    values = apply("output_map", weights.forward(apply("input_map", points[:50])))
    assert_within(values - built.function(points[:50]), weights.metadata, "forward_error_bound")
    assert "piecewise linear" in built.cli.refusal("download", built.network["id"], "-o", "net.lp")


@pytest.mark.parametrize(
    "name", ["smooth", "one simplex", "far from zero", "compact", "staircase", "L shape"]
)
def test_milp_is_the_network(build, name):
    built = build(PLAIN[name])
    weights = Weights(built.download("net.safetensors"))
    model = Milp(built.download("net.lp"))
    bound = float(model.metadata["forward_error_bound"])
    assert model.binaries() <= (weights.count if weights.count <= 64 else np.ceil(np.log2(weights.count)))
    assert model.minimum() == pytest.approx(weights.values.min(), rel=0, abs=1e-6)
    assert (
        abs(model.minimum() - built.function(np.vstack([weights.points(20000), weights.vertices])).min())
        <= bound
    )

    for point in weights.points(1):
        model.fix(point)
        value = pytest.approx(weights.forward([point])[0, 0], rel=0, abs=1e-5)
        assert model.minimum() == value and -model.minimum(sign=-1) == value
    for point in built.case.outside[:1]:
        model.fix(point)
        assert model.minimum() is None


def test_two_headers_share_a_cxx_program(build):
    first, second = build(PLAIN["smooth"]), build(MAPPED["homeomorphism"])
    cli = first.cli
    cli.download(first.network["id"], "a.h", "--prefix", "a", "--float")
    cli.download(second.network["id"], "b.h", "--prefix", "b")
    source = """
#include <cstdio>
#include "a.h"
#include "b.h"
#include "a.h"
int main() {
  float u[a_inputs] = {0.5f, 0.25f}, v[a_outputs];
  double x[b_inputs] = {1, 1.25}, y[b_outputs];
  if (a_eval(u, v) || b_eval(x, y)) return 1;
  std::printf("%g %g", static_cast<double>(v[0]), y[0]);
}
"""
    command = ["g++", "-std=c++11", *WARNINGS, "-xc++", "-", "-o", "both"]
    subprocess.run(command, input=source, text=True, cwd=cli.folder, check=True)
    printed = subprocess.check_output([cli.folder / "both"], text=True)
    assert [float(word) for word in printed.split()] == pytest.approx([np.sin(1.5) / 4, 1.25], abs=0.05)


def test_names_stay_text(build):
    built = build(Case("θ*double/End", 0.1, box(θ=(0, 1), double=(0, 1), End=(1, 2))))
    for run in built.runners():
        assert run([[0.5, 1, 2]])[0, 0] == pytest.approx(0.25, abs=0.1)
    assert Milp(built.download("net.lp")).minimum() == pytest.approx(0, abs=0.1)


def test_metadata_states_the_tolerance(build):
    built = build(Case("x^3+1", 1e-2, box(x=(0, 9)) | {"relative_tolerance": 0.01, "side": "SIDE_BELOW"}))
    metadata = Weights(built.download("net.safetensors")).metadata
    assert (metadata["side"], metadata["relative_tolerance"]) == ("below", "0.01")
    (built.cli.folder / "again.json").write_text(metadata["request"])
    assert built.cli.json("build", "--request", "again.json")["id"] == metadata["id"] == built.network["id"]


def test_a_large_mesh_stays_out_of_the_header(build):
    metadata = Weights(build(Case("x", 1e-3, scattered(4000))).download("net.safetensors")).metadata
    assert metadata["request_omits"] == "domain" and len(json.dumps(metadata)) < 2000


def test_a_vertex_map_gives_the_papers_matrices(cli):
    request = {
        "mesh": {"dimension": 3, "vertices": [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1], "simplices": [0, 1, 2, 3]},
        "target": mesh([[0, 0], [1, 0], [0, 1]], [0, 1, 2]),
        "vertex_map": [0, 1, 2, 2],
    }
    (cli.folder / "map.json").write_text(json.dumps(request))
    weights = Weights(cli.download(cli.json("build", "--request", "map.json")["id"], "net.safetensors"))
    expected = {
        "layer1.weight": [[-1.0, -1, -1], [1, 0, 0], [0, 1, 0], [0, 0, 1]],
        "layer1.bias": [1.0, 0, 0, 0],
        "layer2.weight": [1.0, 1, 1, 1],
        "layer2.indices": [0, 1, 2, 3],
        "layer2.indptr": [0, 1, 2, 4],
        "layer3.weight": [[0.0, 1, 0], [0, 0, 1]],
    }
    for name, entries in expected.items():
        assert weights.tensors[name].tobytes() == np.array(entries).tobytes(), name
    assert weights.metadata["bound_basis"] == "none" and "error_bound" not in weights.metadata


@pytest.mark.parametrize(
    ("to_mesh", "from_mesh", "in_onnx"),
    [
        ("[asin(a), acos(b), atan(c), log2(d), log10(f)]", "[sin(a), cos(b), tan(c), 2^d, 10^f]", True),
        (
            "[asinh(a), log1p(b), cbrt(c), acosh(d), atanh(f)]",
            "[sinh(a), expm1(b), c^3, cosh(d), tanh(f)]",
            False,
        ),
    ],
)
def test_maps_may_call_functions(build, to_mesh, from_mesh, in_onnx):
    corners, pair = 0.3 + np.eye(6, 5) / 2, {"to_mesh": to_mesh, "from_mesh": from_mesh}
    built = build(
        Case("a+2*b+3*c+4*d+f", 9, mesh(corners, range(6), variables=list("abcdf"), homeomorphism=pair))
    )
    points = function_of(from_mesh, "abcdf")(np.random.default_rng(0).dirichlet(np.ones(6), 20) @ corners)
    expected = pytest.approx(built.cli.evaluate(built.network["id"], points), rel=1e-13)
    assert Header(built.download("net.h"), "double")(points) == expected
    if in_onnx:
        path = built.download("net.onnx")
        assert Onnx(path)(points) == expected and OldestOnnx(path)(points) == expected
    else:
        assert "calls asinh" in built.cli.refusal("download", built.network["id"], "-o", "net.onnx")


@pytest.mark.parametrize(
    ("to_mesh", "from_mesh", "says"),
    [("lambertw(a)", "a*exp(a)", "calls lambertw"), ("root(t^3 + t - a, t, 0, 2)", "a^3 + a", "calls root")],
)
def test_maps_that_a_file_cannot_compute_are_refused(build, to_mesh, from_mesh, says):
    pair = {"to_mesh": to_mesh, "from_mesh": from_mesh}
    built = build(Case("a", 0.01, mesh([[0.5], [1]], range(2), variables=["a"], homeomorphism=pair)))
    assert built.cli.evaluate(built.network["id"], [[1.5]]) == pytest.approx(1.5, abs=0.01)
    for name in ("net.h", "net.onnx"):
        assert says in built.cli.refusal("download", built.network["id"], "-o", name)


def ball(center, radius):
    return {"ball": {"variables": list("xyzw"[: len(center)]), "center": center, "radius": radius}}


def interval_through(to_mesh, from_mesh):
    return mesh([1, 2], [0, 1], variables=["x"], homeomorphism={"to_mesh": to_mesh, "from_mesh": from_mesh})


@pytest.mark.parametrize(
    ("case", "point"),
    [
        (Case("x+y", 1e-9, ball([0, 0, 0, 0], 1.00000005)), [0.9, 0.1, 0, 0]),
        (Case("1e50*x", 1e-2, ball([1e-50, 0], 2e-50)), [1e-50, 0]),
        (Case("x", 1e-9, interval_through("x*(1+5e-8)", "x/(1+5e-8)")), [1.5]),
        (Case("x", 1e-9, interval_through("x*cos(2e-4)", "x/cos(2e-4)")), [1.5]),
        (Case("1/x", 1e-9, interval_through("1.00000005/x*3", "3.00000015/x")), [2]),
        (Case("1e50*x", 1e-9, interval_through("(x+1e-50)*1e50", "x/1e50-1e-50")), [5e-51]),
    ],
    ids=["factor", "term", "divisor", "folded factor", "reciprocal", "term in a map"],
)
def test_onnx_runtime_optimises_no_constant_away(build, case, point):
    built = build(case)
    path = built.download("net.onnx")
    for run in Onnx(path), Onnx(path, batch=1), OldestOnnx(path):
        assert abs(run([point]) - built.function(np.array([point], float))).max() <= case.tolerance


@pytest.mark.parametrize("name", ["one simplex", "unlike outputs", "ball", "homeomorphism", "into a sector"])
def test_the_oldest_onnx_runtime_agrees_with_the_newest(build, name):
    built = build((PLAIN | MAPPED)[name])
    path = built.download("net.onnx")
    points = np.random.default_rng(0).uniform(-2, 4, (2000, built.network["input_count"]))
    newest, oldest = Onnx(path)(points), OldestOnnx(path)
    assert np.isfinite(newest).any() and np.isnan(newest).any()
    np.testing.assert_allclose(oldest(points), newest, rtol=1e-12)
    assert oldest(points[:0]).shape == (0, newest.shape[1])


@pytest.mark.parametrize(
    ("center", "radius"),
    [([0, 0, 0, 0], 1), ([30, -7, 0.1, 5], 0.3), ([0, 0], 1), ([100, 0.1, 3], 1e-1), ([0.1], 0.7)],
)
def test_a_float_header_takes_every_point_of_a_ball(build, center, radius):
    built = build(Case("x", 0.1 * radius, ball(center, radius)))
    run = Header(built.download("net.h", "--float"), "float")
    directions = np.random.default_rng(0).normal(size=(5000, len(center)))
    directions[0] = [0.6, 0.79999999, 0, 0][: len(center)]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = center + (1 - 1e-9) * radius * directions
    assert_within(run(points) - points[:, :1], run.metadata, "forward_error_bound")
    assert np.isnan(run(center + 1.01 * radius * directions)).all()


def test_a_float_header_takes_the_edge_of_a_homeomorphisms_space(build):
    pair = {"to_mesh": "[hypot(x-100, y), atan2(y, x-100)]", "from_mesh": "[100+x*cos(y), x*sin(y)]"}
    built = build(Case("y", 5e-2, {"mesh": SECTOR["mesh"] | {"homeomorphism": pair}}))
    run = Header(built.download("net.h", "--float"), "float")
    edge = [[radius, angle] for radius in (1, 2) for angle in np.linspace(-1, 2, 500)]
    points = function_of(pair["from_mesh"], "xy")(np.array(edge))
    assert_within(run(points) - points[:, 1:], run.metadata, "forward_error_bound")
    assert np.isnan(run([[102.001, 0]])).all()


@pytest.mark.parametrize(
    "case",
    [
        Case("x/1e50", 0.1, ball([0, 0], 1e50)),
        Case("x/1e50", 0.1, ball([0, 0, 0, 0], 1e50)),
        Case("x*1e50", 0.1, ball([0, 0], 1e-50)),
        Case("x/1e50", 0.1, interval_through("x/1e50", "x*1e50")),
        Case("x*1e50", 0.1, interval_through("x*1e50", "x/1e50")),
        Case("[1e49*x, 0]", 1e50, box(x=(0, 1)) | BISECTION | {"target": ball([0, 0], 1e50)}),
        Case("[1e-51*x, 0]", 1e-50, box(x=(0, 1)) | BISECTION | {"target": ball([0, 0], 1e-50)}),
    ],
)
def test_spaces_past_the_range_of_float_are_refused(build, case):
    built = build(case)
    assert "for float" in built.cli.refusal("download", built.network["id"], "-o", "net.h", "--float")


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_header_does_not_compile_without_ieee_arithmetic(build, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    header = build(PLAIN["smooth"]).download("net.h")

    def errors(*flags):
        command = [compiler, *flags, "-fsyntax-only", "-xc", "-"]
        result = subprocess.run(command, input=f'#include "{header}"', text=True, capture_output=True)
        return result.stderr if result.returncode else None

    assert errors("-std=c99", "-O3", "-fno-math-errno", "-ffp-contract=fast", *WARNINGS) is None
    for flags in [
        "-ffast-math",
        "-Ofast",
        "-ffinite-math-only",
        "-funsafe-math-optimizations",
        "-freciprocal-math",
        "-fassociative-math -fno-signed-zeros -fno-trapping-math",
        "-ffast-math -fno-finite-math-only",
        *["-fno-honor-nans"] * (compiler != "gcc"),
    ]:
        assert "without -ffast-math" in errors(*flags.split()), flags
    if compiler == "gcc":
        assert "needs_64_bit_double" in errors("-fsingle-precision-constant")
