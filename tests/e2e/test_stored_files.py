"""Every release opens what an earlier one stored.

stored/VERSION is a cache folder in that version of the formats. Add folders, and never change one.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import Cli
from safetensors import safe_open

X, Y = np.random.default_rng(1).uniform(0, 0.7, (2, 500))
DRUM = """awk -F, '{ printf "%.17g\\n", $1 * $2 }'"""


@pytest.fixture(params=sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda path: path.name)
def stored(request, tmp_path):
    """Each network there stands for x*y: by every method, on a box and a ball, from samples and tables."""
    shutil.copytree(request.param, tmp_path / "cache")
    return Cli(tmp_path)


def test_networks_evaluate_and_export(stored):
    networks = stored.json("list")["networks"]
    assert len(networks) == len(list((stored.folder / "cache/networks").iterdir())) >= 5
    for network in networks:
        x, y = np.round([99 * X, 99 * Y]) if network["request"].get("scale") else (X, Y)
        values = stored.evaluate(network["id"], np.column_stack([x, y]))[:, 0]
        assert np.abs(values - x * y).max() <= network["error_bound"]
        with safe_open(stored.download(network["id"], "net.safetensors"), "np") as file:
            assert file.metadata()["id"] == network["id"]


def test_samples_are_checked_once_and_reused(stored):
    (samples,) = stored.json("samples")["samples"]
    arguments = ["--name", samples["name"], "--domain", "x=0:1,y=0:1", "--tolerance", 0.1, "--curvature", 1]
    for most in (int(samples["sample_count"]), 16):
        (stored.folder / "asked").write_text("")
        assert "changed" not in stored("build", "--command", f"tee -a asked | {DRUM}", *arguments).stderr
        assert 16 <= len((stored.folder / "asked").read_text().splitlines()) <= most
        assert stored.json("samples")["samples"][0]["sample_count"] == samples["sample_count"]
