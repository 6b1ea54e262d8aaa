"""`simplexnet verify`: honest weights files pass, and a changed one fails with a point.

released/weights holds files that the first release wrote.
"""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from conftest import ROOT, Cli
from reference import Weights, function_of

REQUESTS = ROOT / "docs/requests"
SQUARE = "--domain x=0:3,y=-1:1"
TRIANGLE = "--simplex 0.1,0;1,0.3;0.2,0.9 --variables x,y"
BUILDS = {
    "adaptive": f"sin(x)*y {SQUARE} --tolerance 0.01",
    "affine": f"3*x+0.1*y {SQUARE} --tolerance 0.01",
    "compact": f"sin(x)*y {TRIANGLE} --tolerance 0.002 --method compact",
    "outputs": f"[x*y,abs(y)] {SQUARE} --tolerance 0.05,0.01",
    "side": f"x*y {SQUARE} --tolerance 0.05 --side above",
    "relative": "exp(x) --domain x=0:40 --rtol 0.01",
    "tiny steps": "x^0.02 --domain x=0:1 --tolerance 0.01",
    "ball": "x*y --ball x=1,y=0 --radius 2 --tolerance 0.1 --side below",
    "cube around a ball": "x*y+z --ball x=0,y=0,z=0,w=0 --tolerance 0.2",
    "mesh": f"sin(x)*y --mesh {REQUESTS}/annulus.json --variables x,y --tolerance 0.05",
    "homeomorphism": f"x*y --mesh {REQUESTS}/sector.json --tolerance 0.1",
    "simplicial": f"x*y {TRIANGLE} --tolerance 0.1 --method simplicial --subdivision bisection",
    "rounds": "x^2 --domain x=0:1 --method simplicial --t1 5 --t2 2",
    "target": "[cos(x)/2,sin(x)/2] --domain x=0:6 --target-ball 0,0 --tolerance 0.5 --method simplicial",
}
TENSORS = ["layer1.weight", "layer1.bias", "layer2.weight", "layer2.indices", "layer2.indptr"]
TENSORS += ["layer3.weight", "mesh.vertices", "mesh.simplices", "mesh.values"]


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("files"))

    def file_of(name):
        network = cli.json("build", *BUILDS[name].split())
        return cli.download(network["id"], f"{name}.safetensors", "--as-built")

    return file_of


def verify(cli, weights):
    """Saves the file with the format's own library. Returns the result, and the message of a failure."""
    safetensors.numpy.save_file(weights.tensors, cli.folder / "changed.safetensors", weights.metadata)
    done = cli("verify", "changed.safetensors", "--json", check=False)
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["verified"] else 1)
    return result, done.stderr


@pytest.mark.parametrize("name", BUILDS)
def test_an_honest_file_passes_and_a_far_lower_bound_does_not(cli, file_of, name):
    weights = Weights(file_of(name))
    result, _ = verify(cli, weights)
    stated = weights.metadata.get("error_bounds", weights.metadata["error_bound"])
    assert result["error_bounds"] == [float(bound) for bound in stated.split(",")]
    assert result["basis"] == weights.metadata["bound_basis"]
    assert not (cli.folder / "cache").exists()

    weights.metadata["error_bound"] = str(float(weights.metadata["error_bound"]) / 100)
    if "error_bounds" in weights.metadata:
        weights.metadata["error_bounds"] = ",".join(str(b / 101) for b in result["error_bounds"])
    result, message = verify(cli, weights)
    assert result["refuted"] or name == "affine"
    assert re.search(r"(false at|proven near) x = ", message)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "released/weights").iterdir()), ids=lambda p: p.stem
)
def test_files_of_the_first_release_pass(cli, path):
    assert cli("verify", path).stdout.startswith("verified")


@pytest.mark.parametrize("name", ["adaptive", "compact", "simplicial", "homeomorphism"])
def test_a_changed_value_in_any_tensor_gives_a_point(cli, file_of, name):
    path, random = file_of(name), np.random.default_rng(1)
    for tensor in TENSORS:
        for change in (0.25, 1e-9, np.nan):
            weights = Weights(path)
            entries = weights.tensors[tensor].reshape(-1)
            if entries.dtype == np.int64:
                change = {0.25: 1, 1e-9: -1}.get(change, 2**40)
            entries[random.integers(entries.size)] += change
            result, message = verify(cli, weights)
            assert not result["verified"] and len(result["point"]) == 2, (tensor, change)
            assert re.search(r"(false at|proven near) x = \S+, y = \S+: ", message), message


@pytest.mark.parametrize("name", ["adaptive", "compact", "simplicial"])
def test_the_point_of_a_false_bound_is_a_counterexample(cli, file_of, name):
    weights = Weights(file_of(name))
    f = function_of(weights.metadata["formula"], ["x", "y"])
    weights.metadata["error_bound"] = str(bound := 0.9 * weights.largest_error(f))
    result, message = verify(cli, weights)
    point = np.array([result["point"]])
    assert result["refuted"] and "the bound is false at" in message
    assert np.abs(weights.forward(point) - f(point)).max() > bound


@pytest.mark.parametrize(
    "name, key, value, says",
    [
        ("adaptive", "formula", "sin(x)*y + x/50", "false at"),
        ("adaptive", "side", "below", "side does not follow"),
        ("adaptive", "variables", "y,x", "variables does not follow"),
        ("adaptive", "input_map", "[y, x]", "input_map does not follow"),
        ("adaptive", "forward_error_bound", "0.001", "forward_error_bound leaves too little"),
        ("adaptive", "rounding_bound", "1e-30", "may round by"),
        ("ball", "input_map", "[x, y]", "input_map does not follow"),
        ("homeomorphism", "bound_basis", "proven", "bound_basis does not follow"),
    ],
)
def test_changed_metadata_fails(cli, file_of, name, key, value, says):
    weights = Weights(file_of(name))
    weights.metadata[key] = value
    assert says in verify(cli, weights)[1]


def test_a_request_for_more_than_the_network_gives_fails(cli, file_of):
    for old, new, says in [('"upper":3.0', '"upper":4.0', "does not tile"), ("0.01", "0.001", "false at")]:
        weights = Weights(file_of("adaptive"))
        assert old in weights.metadata["request"]
        weights.metadata["request"] = weights.metadata["request"].replace(old, new)
        assert says in verify(cli, weights)[1]


def test_a_mesh_that_the_file_omits_is_replaced_by_its_own(cli):
    count = 7000
    mesh = {"variables": ["x"], "vertices": list(range(count + 1))}
    mesh["simplices"] = [i + end for i in range(count) for end in (0, 1)]
    (cli.folder / "mesh.json").write_text(json.dumps(mesh))
    network = cli.json("build", "sin(x)", "--mesh", "mesh.json", "--tolerance", 0.1)
    path = cli.download(network["id"], "net.safetensors")
    assert Weights(path).metadata["request_omits"] == "domain"
    assert "the network's own mesh" in cli("verify", path).stdout


def test_other_files_are_refused_with_the_reason(cli, file_of):
    mapped = cli.json("build", "--request", REQUESTS / "section7.json")["id"]
    assert "no formula" in cli.refusal("verify", cli.download(mapped, "map.safetensors"))
    sampled = cli.json("build", "--command", "cat", "--name", "f", "--domain", "x=0:1", "--tolerance", 0.1)
    assert "from samples" in cli.refusal("verify", cli.download(sampled["id"], "f.safetensors"))
    assert "not a safetensors file" in cli.refusal("verify", cli.download(sampled["id"], "f.onnx"))
    assert "cannot" in cli.refusal("verify", "missing.safetensors")
    (cli.folder / "cut").write_bytes(file_of("adaptive").read_bytes()[:-8])
    assert "ends before" in cli.refusal("verify", "cut")
    safetensors.numpy.save_file({"a": np.zeros(1)}, cli.folder / "other")
    assert "not from simplexnet" in cli.refusal("verify", "other")
