"""`--method layered` as users meet it: in the CLI, in Python, and in its files."""

import json
import re

import matplotlib
import numpy as np
import pytest
import safetensors.numpy
import simplexnet
from conftest import ROOT, Cli, needs_native

matplotlib.use("Agg")

FORMULA = "[a*b*c/h + sin(d*f), atan2(g - 3, a - 1.5) + c]"
DOMAIN = "a=1:2,b=1:2,c=1:2,d=0:1,f=-1:1,g=0:1,h=1:2"
NAMES = list("abcdfgh")
LOWER, UPPER = [1, 1, 1, 0, -1, 0, 1], [2, 2, 2, 1, 1, 1, 2]
POINTS = np.random.default_rng(1).uniform(LOWER, UPPER, (500, 7))
WIDE = json.loads((ROOT / "tests/bench/cases/wide.json").read_text())["cases"]


def exact(points):
    a, b, c, d, f, g, h = np.transpose(points)
    return np.stack([a * b * c / h + np.sin(d * f), np.arctan2(g - 3, a - 1.5) + c], axis=-1)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("layered"))
    network = cli.build(FORMULA, DOMAIN, 0.01)
    return cli, network, cli.download(network["id"], "net.safetensors", "--as-built")


def test_it_is_the_default_above_six_inputs_and_comes_back_from_the_cache(built):
    cli, network, _ = built
    assert network["request"]["method"] == "METHOD_LAYERED" and network["basis"] == "BASIS_PROVEN"
    assert cli.build(FORMULA, DOMAIN, 0.01, "--method", "layered") == network
    errors = np.linalg.norm(cli.evaluate(network["id"], POINTS) - exact(POINTS), axis=1)
    assert 0.002 < errors.max() <= network["error_bound"] <= 0.01
    arguments = ["build", FORMULA, "--domain", DOMAIN, "--tolerance", 0.01, "--method", "adaptive"]
    assert "only the layered method" in cli.refusal(*arguments)


def test_show_lists_the_units_and_their_shares(built):
    cli, network, _ = built
    rows = re.findall(r"^u\d+ +([\d,]+) +([\d.]+)%  (.*)$", cli("show", network["id"]).stdout, re.M)
    assert len(rows) == network["unit_count"] == len(network["units"])
    assert sum(int(count.replace(",", "")) for count, _, _ in rows) == int(network["simplex_count"])
    assert sum(float(share) for _, share, _ in rows) == pytest.approx(100, abs=1)
    assert "log(a)" in [meaning for _, _, meaning in rows]


def test_other_methods_say_what_it_would_need(cli):
    request = ["a*b*c*sin(d*f)", "--domain", "a=1:2,b=1:2,c=1:2,d=0:1,f=0:1", "--tolerance", 1e-4]
    count = int(cli.json("build", *request, "--method", "layered")["simplex_count"])
    for text in (cli.refusal("build", *request), cli("estimate", *request).stdout):
        said = re.search(r"--method layered would need about ([\d,]+) simplices", text)[1]
        assert int(said.replace(",", "")) == pytest.approx(count, rel=0.2)


@needs_native
def test_python_evaluates_plots_and_loads_it(built, server):
    _, _, path = built
    box = {name: (lower, upper) for name, lower, upper in zip(NAMES, LOWER, UPPER, strict=True)}
    with simplexnet.Client(server.address) as client:
        net = client.build(FORMULA, domain=box, tolerance=0.01)
        values, jacobians = net(POINTS), net.jacobian(POINTS)
    step = 1e-6 * np.eye(7)
    slopes = np.stack([(exact(POINTS + s) - exact(POINTS - s)) / 2e-6 for s in step], axis=-1)
    assert np.abs(jacobians - slopes).mean() < 0.05
    bars = net.plot().patches
    assert len(bars) == net.unit_count and sum(bar.get_width() for bar in bars) == pytest.approx(100, abs=0.1)
    for verify in (False, True):
        assert np.array_equal(simplexnet.load(path, verify=verify)(POINTS), values)


def test_formulas_of_physics_and_engineering_are_small(server):
    counts = []
    with simplexnet.Client(server.address) as client:
        for case in WIDE:
            axes = [axis.replace("=", ":").split(":") for axis in case["domain"].split(",")]
            domain = {name: (float(lower), float(upper)) for name, lower, upper in axes}
            net = client.build(case["formula"], domain=domain, tolerance=case["tolerance"], method="layered")
            assert net.info.largest_error <= net.error_bound <= case["tolerance"]
            counts.append(net.simplex_count)
    assert np.median(counts) <= 600 and max(counts) <= 50_000


def verify(cli, path, change):
    tensors = safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    change(tensors, metadata)
    safetensors.numpy.save_file(tensors, cli.folder / "changed.safetensors", metadata)
    done = cli("verify", "changed.safetensors", "--json", check=False)
    return done, json.loads(done.stdout or "{}")


@pytest.mark.parametrize(
    "request_",
    [
        "x*y/z --tolerance 1e-3",
        "x+2*y --tolerance 1e-3",
        "[x*y,sin(x*z)] --tolerance 0.01,0.1 --side below",
        "x*y*exp(9*z) --rtol 1e-3",
    ],
)
def test_an_honest_file_is_verified(cli, request_):
    network = cli.json("build", *request_.split(), "--domain", "x=1:2,y=1:2,z=1:2", "--method", "layered")
    assert cli("verify", cli.download(network["id"], "net.safetensors")).stdout.startswith("verified")


def test_a_change_in_any_tensor_fails(built):
    cli, _, path = built
    assert verify(cli, path, lambda *_: None)[1]["verified"]
    for name in safetensors.numpy.load_file(path):
        if name.startswith(("units.1.", "output.")):

            def change(tensors, _, name=name):
                tensors[name].reshape(-1)[-1] += 1

            done, result = verify(cli, path, change)
            assert done.returncode == 1 and not result["verified"], name
    for change in (
        lambda tensors, _: tensors.pop("units.0.input.lower"),
        lambda tensors, _: tensors.pop("output.bias"),
        lambda tensors, _: tensors.update({"units.99.extra": np.zeros(1)}),
        lambda _, metadata: metadata.update(split=""),
    ):
        assert verify(cli, path, change)[0].returncode == 1


def test_a_false_bound_comes_with_a_counterexample(built):
    cli, network, path = built
    _, result = verify(cli, path, lambda _, metadata: metadata.update(error_bound="0.004"))
    point = np.array([result["point"]])
    assert result["refuted"] and np.linalg.norm(cli.evaluate(network["id"], point) - exact(point)) > 0.004

    def move_one_value(tensors, _):
        tensors["units.0.mesh.values"][3] += 0.02

    done, result = verify(cli, path, move_one_value)
    assert result["refuted"] and "the bound is false at a = " in done.stderr
