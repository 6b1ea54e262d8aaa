"""--scale: integer headers, on the host under sanitizers and on a Cortex-M0, against NumPy."""

import json
import re

import firmware
import numpy as np
import pytest
import simplexnet
from conftest import ROOT, needs_native
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

CASES = {
    case["name"]: case for case in json.loads((ROOT / "tests/bench/cases/firmware.json").read_text())["cases"]
}


def thermistor(c):
    log = np.log(10000 * c / (4095 - c))
    return 1 / (1.129148e-3 + 2.34125e-4 * log + 8.76741e-8 * log**3) - 273.15


def motor_map(n, t):
    w, torque = 50 + 0.75 * n, 10 + 0.2 * t
    return 100 * w * torque / (w * torque + 0.09 * torque**2 + 1.2 * w + 0.0022 * w**2 + 150)


def points_of(domain, most=1_100_000):
    """All of them, or else many, with more near the faces."""
    ends = np.array([axis.split("=")[1].split(":") for axis in domain.split(",")], np.int64)
    if np.prod(ends[:, 1] - ends[:, 0] + 1.0) <= most:
        return np.stack(np.meshgrid(*[np.arange(a, b + 1) for a, b in ends]), -1).reshape(-1, len(ends))
    random = np.random.default_rng(0)
    shares = random.random((20_000, len(ends))) ** random.choice([1, 1, 30], (20_000, len(ends)))
    shares = np.where(random.random(shares.shape) < 0.5, shares, 1 - shares)
    return ends[:, 0] + np.round(shares * (ends[:, 1] - ends[:, 0])).astype(np.int64)


def check(cli, formula, domain, tolerance, scale, function, *flags):
    """Returns the header, and its outputs at points_of(domain)."""
    network = cli.build(formula, domain, tolerance, "--scale", scale, *flags)
    header = cli.download(network["id"], "net.h")
    code = re.sub(r"/\*.*?\*/|#define.*?\n", "", header.read_text(), flags=re.DOTALL)
    assert not re.search(r"[/%]|float|double", code)
    points = points_of(domain)
    rows = firmware.on_host(header, points)
    assert not rows[:, 0].any()
    errors = np.array(function(*points.T.astype(float))).T.reshape(len(points), -1) - rows[:, 1:] / scale
    assert np.linalg.norm(errors, axis=1).max() <= network["error_bound"] * (1 + 1e-9)
    assert network["error_bound"] <= tolerance or "--rtol" in flags

    some = np.linspace(0, len(points) - 1, 500).astype(int)
    assert (cli.evaluate(network["id"], points[some]) == rows[some, 1:] / scale).all()
    assert (firmware.on_m0(header, points[some]) == rows[some]).all()
    firmware.compile_with_16_bit_int(header)
    assert "at integer points" in cli("verify", cli.download(network["id"], "net.safetensors")).stdout
    return header, rows[:, 1:]


@pytest.mark.parametrize(
    ("name", "function"),
    [("thermistor", thermistor), ("sine", lambda a: np.sin(2 * np.pi * a / 32768)), ("motor-map", motor_map)],
)
def test_ceilings(cli, name, function):
    case = CASES[name]
    request = [case[key] for key in ("formula", "domain", "tolerance", "scale")]
    header, _ = check(cli, *request, function, "--method", "compact")
    assert firmware.m0_bytes(header) <= case["ceiling"]


LAYERED = ["--method", "layered"]
WIDE = ",".join(f"{name}=0:4095" for name in "abcdfgh")
KINDS = {
    "octaves": ("log2(x)", "x=1:16777215", 0.002, 4096, np.log2),
    "all of int32": (
        "x/3 + 1e8*sin(x/1e9)",
        "x=-2147483648:2147483647",
        1e3,
        1,
        lambda x: x / 3 + 1e8 * np.sin(x / 1e9),
    ),
    "a pole between integers": ("1/(x-20.5)", "x=-50:50", 0.001, 1000, lambda x: 1 / (x - 20.5)),
    "a needle": (
        "x/99 + exp(-(x-77)^2*9)/9",
        "x=0:258",
        0.01,
        400,
        lambda x: x / 99 + np.exp(-((x - 77) ** 2) * 9) / 9,
    ),
    "exact": ("floor(x/16) + 3*x", "x=0:255", 0.01, 1, lambda x: x // 16 + 3 * x),
    "a long jump": (
        "if(x<1000, y, 0)/1e6",
        "x=0:4095,y=0:16777215",
        0.01,
        256,
        lambda x, y: (x < 1000) * y / 1e6,
    ),
    "three wide inputs": (
        "[x*y/2^48, exp(-z/2^24)*x/2^24]",
        "x=0:16777216,y=-9999999:16777215,z=0:20000000",
        0.002,
        10000,
        lambda x, y, z: [x * y / 2**48, np.exp(-z / 2**24) * x / 2**24],
    ),
    "layered": ("hypot(x, y)", "x=-2048:2047,y=-2048:2047", 2, 4, np.hypot, *LAYERED),
    "a unit of two inputs": (
        "if(x<y, x*y, x*x)/1e4 + z",
        "x=0:100,y=0:100,z=0:9",
        0.05,
        256,
        lambda x, y, z: x * np.maximum(x, y) / 1e4 + z,
        *LAYERED,
    ),
    "seven inputs": (
        "[a*b/(c+1000) + 50*sin(d/500 - f/900), g - h]",
        WIDE,
        5,
        2,
        lambda a, b, c, d, f, g, h: [a * b / (c + 1000) + 50 * np.sin(d / 500 - f / 900), g - h],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds(cli, kind):
    check(cli, *KINDS[kind])


def test_one_sided_and_relative(cli):
    flags = ["--side", "below", "--rtol", 0.01]
    _, y = check(cli, "exp(x/500)", "x=0:4095", 0.01, 256, lambda x: np.exp(x / 500), *flags)
    f = np.exp(np.arange(4096) / 500)
    gap = f - y[:, 0] / 256
    assert (gap >= 0).all() and (gap <= 0.01 + 0.01 * f).all()


def test_a_point_outside_is_turned_away(cli):
    network = cli.build("x*y", "x=-5:5,y=0:300", 3, "--scale", 1)
    header = cli.download(network["id"], "net.h")
    points = np.array([[-6, 0], [6, 0], [0, -1], [0, 301], [-(2**31), 0], [0, 2**31 - 1]])
    assert (firmware.on_host(header, points) == [1, firmware.UNTOUCHED]).all()
    assert "only integer points" in cli.refusal("eval", network["id"], stdin="0.5,1\n")
    assert cli.evaluate(network["id"], [[1.4, 400]], "--outside", "clamp") == cli.evaluate(
        network["id"], [[1, 300]]
    )


def test_tables_take_the_narrowest_types(cli):
    network = cli.build("100*sin(x/300)", "x=0:1023", 2, "--scale", 1)
    printed = cli("download", network["id"], "-o", "net.h").stdout
    arrays = re.findall(r"static const uint(\d+)_t \w+\[(\d+)\]", (cli.folder / "net.h").read_text())
    assert {bits for bits, _ in arrays} == {"8"}
    assert re.search(rf"tables +{sum(int(count) for _, count in arrays)} bytes", printed)


@pytest.mark.parametrize("flags", [[], LAYERED])
@pytest.mark.parametrize(("domain", "scale"), [("x=0:999", 16), ("x=0:199999", 16), ("x=0:999", 1e12)])
def test_a_refusal_names_a_scale_that_works(cli, domain, scale, flags):
    message = cli.refusal(
        "build", "sin(x/3e4)", "--domain", domain, "--tolerance", 0.01, "--scale", scale, *flags
    )
    cli.build("sin(x/3e4)", domain, 0.01, "--scale", re.search(r"--scale (\S+) would do", message)[1], *flags)


@pytest.mark.parametrize(
    ("formula", "flags", "reason"),
    [
        ("x", ["--domain", "x=0:1.5"], "x runs from 0 to 1.5"),
        ("x", ["--domain", "x=0:3e9"], "int32_t"),
        ("x", ["--domain", "x=0:9", "--interpolate"], "interpolate does not go with a scale"),
        ("x", ["--domain", "x=0:9", "--method", "simplicial"], "not simplicial"),
        ("x", ["--domain", "x=0:9", "--where", "x<4"], "a whole box"),
        ("1/(x-4)", ["--domain", "x=0:9"], "undefined or overflows at x = 4"),
        ("1/(x-400001)/1e9", ["--domain", "x=0:999999"], "x = 400001"),
        ("x^3", ["--domain", "x=0:99999"], "no scale would do"),
        ("1e3*sin(x/9)", ["--domain", "x=0:2e9"], "an integer table would need"),
    ],
)
def test_refusals(cli, formula, flags, reason):
    assert reason in cli.refusal("build", formula, *flags, "--tolerance", 1, "--scale", 4)


@pytest.mark.parametrize("flags", [[], LAYERED])
def test_verify_finds_a_changed_entry(cli, flags):
    network = cli.build("sin(x/3e5)*y", "x=0:999999,y=1:9", 0.01, "--scale", 1024, *flags)
    path = cli.download(network["id"], "net.safetensors")
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    tensors = load_file(path)
    save_file(tensors, path, {**metadata, "error_bound": "0.002", "forward_error_bound": "0.002"})
    assert "the bound is false at x = " in cli.refusal("verify", path)
    tensors["integer.entries"][np.argmax(tensors["integer.entries"])] //= 2
    save_file(tensors, path, metadata)
    assert "the bound is false at x = " in cli.refusal("verify", path)


@needs_native
def test_python(server, tmp_path):
    with simplexnet.Client(server.address) as client:
        net = client.build(lambda x: np.sqrt(x), domain={"x": (0, 1023)}, tolerance=0.02, scale=100)
        values = net(np.arange(1024)[:, None])
        assert np.abs(values - np.sqrt(np.arange(1024))).max() <= net.error_bound <= 0.02
        assert np.abs(np.diff(values)).max() <= net.info.lipschitz_constant
        assert net.plot().lines
        for name in ("net.safetensors", "net.simplexnet"):
            net.save(tmp_path / name)
            assert simplexnet.load(tmp_path / name).at(77) == values[77]
        for name, kind in [("net.onnx", None), ("net.lp", None), ("net.h", "c_float")]:
            with pytest.raises(simplexnet.PreconditionError, match="integer arithmetic"):
                net.save(tmp_path / name, format=kind)
        with pytest.raises(simplexnet.PreconditionError, match="no Jacobian"):
            net.jacobian([[1]])


@pytest.mark.parametrize("width", [2000, 2_000_000])
def test_keeps_shape(cli, width):
    def function(x):
        return [np.tanh(10 * x / width), np.sin(5 * x / width)]

    formula, domain = f"[tanh(10*x/{width}), sin(5*x/{width})]", f"x=-{width // 2}:{width // 2}"
    network = cli.build(formula, domain, 0.002, "--scale", 32768, "--keep-shape")
    points = points_of(domain, 2_000_001)
    y = firmware.on_host(cli.download(network["id"], "net.h"), points)[:, 1:] / 32768
    f = np.transpose(function(points[:, 0]))
    assert np.linalg.norm(f - y, axis=1).max() <= network["error_bound"]
    assert (y.min(0) >= f.min(0)).all() and (y.max(0) <= f.max(0)).all()
    assert (np.diff(y, axis=0) * np.diff(f, axis=0) >= 0).all()


def test_a_saturating_function_stays_inside_q15(cli):
    network = cli.build("tanh(x/100)", "x=-4000:4000", 1e-3, "--scale", 32768, "--keep-shape")
    assert abs(cli.evaluate(network["id"], [[-4000], [4000]])).max() < 1


@pytest.mark.parametrize(
    ("formula", "tolerance", "scale", "direction"),
    [("x+if(x>100000,-5,0)", 10, 4, -1), ("if(x<100000.4,(x-100000)*50,20-(x-100000.4)*3)", 100, 16, 1)],
)
def test_a_single_step_keeps_its_direction(cli, formula, tolerance, scale, direction):
    network = cli.build(formula, "x=0:200000", tolerance, "--scale", scale, "--keep-shape")
    (before,), (after,) = cli.evaluate(network["id"], [[100000], [100001]])
    assert direction * (after - before) >= 0


@pytest.mark.parametrize("flags", [[], LAYERED])
def test_budgets(cli, flags):
    request = ["build", "exp(x/300)", "--domain", "x=0:999", "--scale", 1024, *flags]
    assert 20 < int(cli.json(*request, "--size", 30)["simplex_count"]) <= 30
    network = cli.json(*request, "--bytes", 100)
    assert 75 < int(cli.json("download", network["id"], "-o", "net.h")["table_bytes"]) <= 100
    cli("verify", cli.download(network["id"], "net.safetensors"))
