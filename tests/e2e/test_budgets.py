"""--size and --bytes, beside builds at fixed tolerances and the sizes that a compiler gives."""

import json
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from runners import Header

CURVE = "sin(3*x)+x^2", "--domain", "x=0:2"
SURFACE = "sin(3*x)*y^2", "--domain", "x=0:2,y=0:1"
COMPACT = "--method", "compact", "--effort", 1
L_SHAPE = "x*y", "--mesh", ROOT / "docs/requests/l_shape.json"


def compiled_bytes(header):
    """The sizes of the header's tables, from the symbols of an object file."""
    file = header.with_suffix(".o")
    subprocess.run(["gcc", "-c", "-xc", "-w", header, "-o", file], check=True)
    rows = [line.split() for line in subprocess.check_output(["nm", "-S", file], text=True).splitlines()]
    return sum(int(row[1], 16) for row in rows if len(row) == 4 and row[2] == "r")


@pytest.mark.parametrize(
    "problem, size",
    [
        (CURVE, 40),
        ((*CURVE, *COMPACT), 7),
        ((*CURVE, *COMPACT, "--side", "below"), 30),
        ((*SURFACE, "--method", "layered"), 100),
        (SURFACE, 2000),
        (L_SHAPE, 300),
    ],
)
def test_a_size_is_met_and_no_error_a_twentieth_smaller_fits(cli, problem, size):
    network = cli.json("build", *problem, "--size", size)
    assert int(network["simplex_count"]) <= size and network["basis"] == "BASIS_PROVEN"
    tighter = cli.json("build", *problem, "--tolerance", 0.95 * network["error_bound"])
    assert int(tighter["simplex_count"]) > size


def test_a_parabola_gets_the_error_that_theory_gives(cli):
    network = cli.json("build", "x^2", "--domain", "x=0:1", "--size", 10, *COMPACT)
    assert 1 / 800 <= network["error_bound"] <= 1.03 / 800
    x = np.linspace(0, 1, 1001)[:, None]
    assert abs(cli.evaluate(network["id"], x) - x**2).max() <= network["error_bound"]


@pytest.mark.parametrize(
    "problem, budget",
    [
        (CURVE, 500),
        (("sqrt(x)*exp(-9*y)", "--domain", "x=0:1,y=0:1"), 9000),
        ((*CURVE, *COMPACT), 500),
        ((*SURFACE, "--method", "layered"), 2000),
        (L_SHAPE, 60_000),
    ],
)
def test_bytes_are_those_of_the_compiled_header(cli, problem, budget):
    network = cli.json("build", *problem, "--bytes", budget)
    for flags in ["--float"], []:
        file = cli.json("download", network["id"], "-o", "net.h", *flags)
        assert file["source_network_id"] == network["id"]
        assert int(file["table_bytes"]) == compiled_bytes(cli.folder / "net.h") <= budget
    assert int(file["table_bytes"]) > 0.6 * budget
    assert f"{int(file['table_bytes']):,} bytes" in cli("download", network["id"], "-o", "net.h").stdout


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_search_follows_the_size_of_the_values(cli, scale):
    network = cli.json("build", f"{scale}*x^2", "--domain", "x=0:1", "--size", 10, *COMPACT)
    assert network["error_bound"] == pytest.approx(scale / 800, rel=0.03, abs=0)


@pytest.mark.parametrize("formula, most", [("0", 1e-99), ("3*x-1", 1e-12), ("floor(2*x+0.3)/10+x", 0.11)])
def test_the_search_ends_where_more_simplices_would_not_help(cli, formula, most):
    assert cli.json("build", formula, "--domain", "x=0:1", "--size", 1000)["error_bound"] < most


def test_the_request_stays_as_it_was_asked_in_the_store_and_in_files(cli):
    import simplexnet

    network = cli.json("build", *CURVE, "--size", 20, "--bytes", 4000, *COMPACT)
    assert network["request"]["tolerance"] == 0
    (cli.folder / "request.json").write_text(json.dumps(cli.json("show", network["id"])["request"]))
    assert cli.json("build", "--request", "request.json")["id"] == network["id"]
    assert cli.json("estimate", "--request", "request.json")["network_id"] == network["id"]
    cli("verify", cli.download(network["id"], "net.safetensors"))
    header = Header(cli.download(network["id"], "net.h", "--float"), "float")
    x = np.linspace(0, 2, 1025)[:, None]
    assert abs(header(x) - np.sin(3 * x) - x**2).max() <= float(header.metadata["forward_error_bound"])
    with simplexnet.Client(server_flags=["--cache-dir", str(cli.folder / "other")]) as client:
        options = {"size": 20, "bytes": 4000, "method": "compact", "effort": 1}
        again = client.build(CURVE[0], domain={"x": (0, 2)}, **options)
    assert (again.id, again.error_bound) == (network["id"], network["error_bound"])


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ((*SURFACE, "--size", 1), "takes 2 simplices"),
        ((*CURVE, "--bytes", 9), "16 bytes"),
        ((*CURVE, "--size", 0), "positive"),
        ((*CURVE, "--size", 9, "--tolerance", 1), "not both"),
        ((*CURVE, "--size", 9, "--rtol", 0.1), "not both"),
        ((*CURVE, "--size", 10**12), "--max-simplices"),
        ((*CURVE, "--bytes", 10**15, "--max-simplices", 1000), "--max-simplices"),
        (("1/x", "--domain", "x=-1:1", "--size", 9), "pole"),
        (("--command", "cat", "--name", "f", "--domain", "x=0:1", "--size", 9), "needs a formula"),
    ],
)
def test_refusals_give_the_reason(cli, arguments, reason):
    assert reason in cli.refusal("build", *arguments)
