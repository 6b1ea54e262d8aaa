"""Requests that need long, thin simplices in some places only, through the CLI and the exports."""

import json
import shutil

import numpy as np
import pytest
from conftest import ROOT
from reference import Weights, function_of
from runners import Header, Onnx

CASES = json.loads((ROOT / "tests/e2e/cases/graded.json").read_text())


def build(cli, case):
    if "mesh" in case:
        (cli.folder / "mesh.json").write_text(json.dumps(case["mesh"]))
    domain = ["--mesh", "mesh.json"] if "mesh" in case else ["--domain", case["domain"]]
    tolerance = ["--rtol", case["rtol"]] if "rtol" in case else ["--tolerance", case["tolerance"]]
    return cli.json("build", case["formula"], *domain, *tolerance)


def sample(case, weights):
    """Points in simplices that are drawn alike whatever their size, and f."""
    points, _ = weights.blend(*weights.draw(20_000))
    return points, function_of(case["formula"], weights.metadata["variables"].split(","))


def limit(case, values):
    return case.get("tolerance", 0) + case.get("rtol", 0) * abs(values)


@pytest.mark.parametrize("case", CASES["cases"] + CASES["untuned"], ids=lambda case: case["name"])
def test_is_small_and_keeps_its_tolerance(cli, case):
    network = build(cli, case)
    assert int(network["simplex_count"]) <= case["ceiling"]
    weights = Weights(cli.download(network["id"], "net.safetensors", "--as-built"))
    assert weights.metadata["bound_basis"] == "proven"
    points, function = sample(case, weights)
    exact = function(points)
    shares = abs(cli.evaluate(network["id"], points, "--outside", "clamp") - exact) / limit(case, exact)
    assert 0.5 < shares.max() <= 1


@pytest.mark.parametrize("case", CASES["cases"][:4], ids=lambda case: case["name"])
def test_exports_keep_their_rounding_bounds(cli, case):
    network_id = build(cli, case)["id"]
    weights = Weights(cli.download(network_id, "net.safetensors"))
    points = np.vstack([sample(case, weights)[0], weights.vertices]).astype(np.float32).astype(float)
    points = points[((points >= weights.vertices.min(0)) & (points <= weights.vertices.max(0))).all(1)]
    files = [Onnx(cli.download(network_id, "net.onnx"))]
    for real in ("double", "float"):
        header = cli.download(network_id, f"{real}.h", "--format", f"c-{real}", "--prefix", "net")
        assert "net_knots0" in header.read_text()
        files.append(Header(header, real))
    for file in files:
        values = cli.evaluate(file.metadata["id"], points)  # A float header may be of a finer network.
        bound = float(file.metadata["rounding_bound"])
        assert abs(file(points) - values).max() <= 2 * bound <= 0.02 * limit(case, values).max()


def test_a_stored_graded_lattice_opens(cli):
    """The file is in format 2, and must never change."""
    shutil.copytree(ROOT / "tests/e2e/cases/graded_cache", cli.folder / "cache", dirs_exist_ok=True)
    (network,) = cli.json("list")["networks"]
    x, y = np.random.default_rng(1).uniform(0, 1, (2, 500)) ** 3
    values = cli.evaluate(network["id"], np.column_stack([x, y]))[:, 0]
    assert abs(values - np.sqrt(x) - y * y).max() <= network["error_bound"] <= 0.01
    assert "knots0" in cli.download(network["id"], "net.h").read_text()
