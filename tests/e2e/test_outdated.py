"""A bound that the first release stored is proven again before it is served as proven.

released/networks holds files that the release wrote with a faulty proof. For the last two below, a
preloaded library had set flush-to-zero, or rounding upward.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import Cli
from reference import Weights

HERE = Path(__file__).parent
UNDEFINED = {
    "4070": ("x+sqrt(sin(1e15*x)-2)", "x=1:2", 0.06),
    "c709": ("acos(3+cos(1e15*x))", "x=1:2", 0.06),
    "db69": ("sqrt(x+1e16-1e16-5)", "x=0:1", 0.06),
    "5796": ("sqrt(x^0.001-0.99)", "x=0:1", 0.06),
}
FLUSHED = "b8ad", ("exp(-x)^2*1e300*1e12", "x=360:361", 1e-3)
UPWARD = "d057"  # x^2 on 0:1.
NOTCH = "766e"  # tanh(1e8*(x+y))*sign(y-0.70000005*x) on two triangles that nearly touch.


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "cache/networks").iterdir()}


@pytest.fixture
def released(tmp_path):
    shutil.copytree(HERE / "released/networks", tmp_path / "cache/networks")
    return Cli(tmp_path)


@pytest.mark.parametrize("id", UNDEFINED)
def test_a_false_bound_is_withdrawn_and_its_file_kept(released, id):
    before = contents(released.folder)
    network = released.json("show", id)
    assert network["basis"] == "BASIS_ESTIMATED" and "earlier release" in network["assumption"]
    assert "(not proven)" in released("show", id).stdout
    metadata = Weights(released.download(id, "net.safetensors")).metadata
    assert (metadata["bound_basis"], metadata["bound_assumption"]) == ("estimated", network["assumption"])
    assert np.isfinite(released.evaluate(id, [[1]])).all()
    formula, domain, tolerance = UNDEFINED[id]
    released.refusal("build", formula, "--domain", domain, "--tolerance", tolerance)
    assert contents(released.folder) == before


def test_a_listing_calls_no_false_bound_proven(released):
    basis = {network["id"][:4]: network["basis"] for network in released.json("list")["networks"]}
    assert {basis[id] for id in [*UNDEFINED, FLUSHED[0]]} == {"BASIS_ESTIMATED"}


def test_the_request_of_a_false_network_is_built_anew(released, start_server):
    cli = Cli(released.folder, start_server(cache_dir=released.folder / "cache"))
    id, request = FLUSHED
    assert "is false at x = 360" in cli.json("show", id)["assumption"]
    assert Weights(cli.download(id, "old.safetensors")).metadata["bound_basis"] == "estimated"
    network = cli.build(*request)
    id = network["id"]
    assert network["basis"] == "BASIS_PROVEN"
    assert cli.evaluate(id, [[360]])[0, 0] == pytest.approx((np.exp(-360) * 1e156) ** 2, abs=1e-3)
    cli("verify", cli.download(id, "new.safetensors"))


def test_what_is_still_called_proven_is_true(released):
    x = np.linspace(0, 1, 2001)
    notch = [[1.3861346341263957e-08, 9.702942438884769e-09]]
    for id, points, values in [(UPWARD, x[:, None], x**2), (NOTCH, notch, -np.tanh(1e8 * np.sum(notch)))]:
        network = released.json("show", id)
        assert network["basis"] == "BASIS_PROVEN"
        assert np.abs(released.evaluate(id, points)[:, 0] - values).max() <= network["error_bound"]


def test_true_bounds_are_proven_again_once(tmp_path):
    shutil.copytree(HERE / "stored/1", tmp_path / "cache")
    cli, before = Cli(tmp_path), contents(tmp_path)
    networks = [n for n in cli.json("list")["networks"] if "sampled" not in n["request"]]
    after = contents(tmp_path)
    assert len(networks) >= 4
    for network in networks:
        old, new = (files[network["id"] + ".simplexnet"] for files in (before, after))
        assert network["basis"] == "BASIS_PROVEN" and np.float64(network["error_bound"]).tobytes() in old
        assert b"proof_version" in new and len(old) < len(new) < len(old) + 100
        cli("verify", cli.download(network["id"], "net.safetensors"))
    assert contents(tmp_path) == after
