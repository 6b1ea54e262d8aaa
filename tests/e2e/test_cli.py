"""The command line, as a user runs it."""

import json
import math
import os
import pty
import re
import select
import signal
from fractions import Fraction

import numpy as np
import pytest
from conftest import SLOW_BUILD, wait_until
from safetensors.numpy import load_file

SINE = ("sin(x)*y", "--domain", "x=0:3,y=-1:1", "--tolerance", "1e-3")
L_SHAPE = {
    "vertices": [0, 0, 1, 0, 2, 0, 0, 1, 1, 1, 2, 1, 0, 2, 1, 2],
    "simplices": [0, 1, 4, 0, 4, 3, 1, 2, 5, 1, 5, 4, 3, 4, 7, 3, 7, 6],
}


def summary(result):
    return {line[:12].strip(): line[12:] for line in result.stdout.splitlines()}


def test_a_network_from_build_to_delete(cli):
    first = cli("build", *SINE)
    assert first.stderr == ""
    shown = summary(first)
    network = cli.json("show", shown["id"][:6])
    printed = re.fullmatch(r"at most (\S+) \(proven\)", shown["error"])[1]
    assert Fraction(network["error_bound"]) <= Fraction(printed) <= Fraction("1e-3")
    assert f"{int(network['first_layer_width']):,} and {network['second_layer_width']}" in shown["layers"]
    assert shown["time"].startswith("built")
    assert summary(cli("build", *SINE))["time"].startswith("cached")
    assert cli("build", *SINE, "--quiet").stdout == cli("list", "--quiet").stdout == shown["id"] + "\n"
    assert "sin(x)" in cli("list").stdout

    estimate = cli.json("estimate", *SINE)
    assert estimate["network_id"] == shown["id"]
    assert 0.5 <= estimate["simplex_count"] / int(network["simplex_count"]) <= 2

    weights = load_file(cli.download(shown["id"], "net.safetensors"))
    assert len(weights["mesh.simplices"]) == int(network["simplex_count"])
    cli("delete", shown["id"][:6])
    assert cli.json("list")["networks"] == []
    assert shown["id"] in cli.refusal("show", shown["id"])


@pytest.mark.parametrize(("formula", "value"), [("-x^2", -4), ("-h*x", -2), ("- x", -2), ("-h", -1)])
def test_a_formula_may_start_with_a_minus_sign(cli, formula, value):
    network = cli.build(formula, "x=-2:2,h=0:1", 0.01)
    assert cli.evaluate(network["id"], [[2, 1]])[0, 0] == pytest.approx(value, abs=0.01)


def test_bounds_may_be_constants(cli):
    axes = cli.build("x+y", "x=-pi:2*pi, y=min(1, 2):hypot(3, 4)", 0.1)["request"]["box"]["axes"]
    assert [(axis["lower"], axis["upper"]) for axis in axes] == [(-math.pi, 2 * math.pi), (1, 5)]


def test_tolerances(cli):
    x = np.linspace(0, 100, 2001)[:, None]
    network = cli.json("build", "x^3+1", "--domain", "x=0:100", "--rtol", "1e-3", "--side", "below")
    gap = 1 - cli.evaluate(network["id"], x) / (x**3 + 1)
    assert 0 <= gap.min() <= gap.max() <= 1e-3

    network = cli.build("[sin(x), 100*x^2]", "x=0:1", "1e-4,0.5", "--interpolate")
    assert network["error_bounds"][0] <= 1e-4 and network["error_bounds"][1] <= 0.5
    assert cli.evaluate(network["id"], [[1]])[0] == pytest.approx([math.sin(1), 100], abs=1e-12)


@pytest.mark.parametrize(
    ("flags", "inside", "outside"),
    [
        (["--ball", "x=1,y=0", "--radius", "1/2"], [1.3, 0.3], [1.4, 0.4]),
        (["--simplex", "0,0;1,0;0,1", "--variables", "x,y"], [0.4, 0.5], [0.6, 0.5]),
        (["--mesh", "mesh.json", "--variables", "x,y"], [0.5, 1.5], [1.5, 1.5]),
    ],
)
def test_domains(cli, flags, inside, outside):
    (cli.folder / "mesh.json").write_text(json.dumps(L_SHAPE))
    network = cli.json("build", "x*y", "--tolerance", 0.01, *flags)
    values = cli.evaluate(network["id"], [inside, outside], "--outside", "nan")[:, 0]
    assert values == pytest.approx([inside[0] * inside[1], math.nan], abs=0.01, nan_ok=True)


def test_methods(cli):
    default = cli.build("x*y", "x=0:1,y=0:1", 0.01)
    compact = cli.build("x*y", "x=0:1,y=0:1", 0.01, "--method", "compact", "--effort", 1)
    assert int(compact["simplex_count"]) < int(default["simplex_count"])
    simplicial = ("x/2+1/4", "--domain", "x=0:1", "--method", "simplicial", "--target-box", "0:1")
    shown = summary(cli("build", *simplicial, "--t1", 4, "--t2", 2))
    assert shown["method"] == "simplicial, t1 = 4, t2 = 2"
    network = cli.json("build", *simplicial, "--subdivision", "bisection", "--tolerance", 0.05)
    assert network["request"]["subdivision"] == "SUBDIVISION_BISECTION"


def test_a_request_file(cli):
    network = cli.json("build", *SINE)
    text = json.dumps(network["request"])
    assert cli.json("build", "--request", "-", stdin=text)["id"] == network["id"]
    assert cli.json("build", "--request", "-", "--tolerance", 0.5, stdin=text)["request"]["tolerance"] == 0.5

    segment = {"vertices": [0, 1], "simplices": [0, 1], "dimension": 1}
    text = json.dumps({"mesh": segment, "target": {"mesh": segment}, "vertex_map": [1, 0]})
    shown = summary(cli("build", "--request", "-", stdin=text))
    assert shown["error"].startswith("no bound")
    assert cli.evaluate(shown["id"], [[0.25]]) == 0.75


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["build"], "give a formula"),
        (["build", "x", "--tolerance", "1"], "give a domain"),
        (["build", "x", "--domain", "x=0:1"], "give a tolerance"),
        (["build", "x", "--domain", "x=0..1", "--tolerance", "1"], "'x=0..1' is not like x=0:1"),
        (["build", "x", "--domain", "x=0:y", "--tolerance", "1"], "'y' is not a finite constant"),
        (["build", "x", "--domain", "x=0:1", "--tolerance", "-1"], "tolerance"),
        (["build", "x+*", "--domain", "x=0:1", "--tolerance", "1"], "column 3"),
        (["build", *SINE, "--method", "best"], "--method"),
        (["build", *SINE, "--max-simplices", "10"], "--max-simplices"),
        (["build", *SINE, "--detach"], "needs a server"),
        (["build", "--request", "absent.json"], "cannot open absent.json"),
        (["build", "--request", "-"], "is not a BuildNetworkRequest"),
        (["download", "abcd", "-o", "net.txt"], "--format"),
        (["frobnicate"], "frobnicate"),
    ],
)
def test_refusals_name_the_cause(cli, arguments, cause):
    assert cause in cli.refusal(*arguments, stdin='{"formulas": "x"}')


def test_download_names_things_after_the_file(cli):
    network_id = cli.build("x^2", "x=0:1", 1e-2)["id"]
    assert cli("download", network_id, "-o", "drag.h").stderr == ""
    assert "drag_" in (cli.folder / "drag.h").read_text()
    assert cli("download", network_id, "-o", "-", "--format", "lp").stdout.rstrip().lower().endswith("end")


@pytest.mark.parametrize("fixture", ["cli", "remote_cli"])
def test_a_terminal_shows_progress_and_ctrl_c_cancels(fixture, request):
    cli = request.getfixturevalue(fixture)
    cli.env["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    formula, domain, tolerance = SLOW_BUILD
    process = cli.start("build", formula, "--domain", domain, "--tolerance", tolerance, stderr=terminal)
    try:
        assert select.select([screen], [], [], 30)[0]
        assert re.search(rb"\[[# ]+\] +\d+%", os.read(screen, 1000))
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
    finally:
        process.kill()
    wait_until(lambda: cli.json("list")["networks"] == [])


def test_a_detached_build(remote_cli):
    network = remote_cli.build(*SLOW_BUILD, "--detach")
    assert summary(remote_cli("show", network["id"]))["state"].startswith(("queued", "building"))
    assert "not built yet" in remote_cli.refusal("eval", network["id"])
    remote_cli("delete", network["id"])
