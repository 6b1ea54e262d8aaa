"""A downloaded file meets the tolerance that was asked for, or is refused."""

import re

import numpy as np
import pytest
import safetensors.numpy
import simplexnet
from conftest import Cli
from reference import Weights, function_of
from runners import Header, Onnx

SINE = ("100+sin(x)", "x=0:6", 1e-3, "--method", "compact")


def float_header(cli, network, *flags):
    file = cli.json("download", network["id"], "-o", "net.h", "--float", *flags)
    return file, Header(cli.folder / "net.h", "float")


def test_a_file_comes_from_a_network_with_room(cli):
    network = cli.build(*SINE)
    file, run = float_header(cli, network)
    assert file["network_id"] == network["id"] != file["source_network_id"] == run.metadata["id"]
    x = np.linspace(0, 6, 100_001)[:, None]
    assert abs(run(x) - 100 - np.sin(x)).max() <= file["forward_error_bound"] <= 1e-3
    assert cli.json("show", file["source_network_id"])["error_bound"] > 0.9e-3

    again = cli("download", network["id"], "-o", "-", "--float")
    assert again.stdout == (cli.folder / "net.h").read_text() and file["source_network_id"] in again.stderr
    assert len(cli.json("list")["networks"]) == 2

    as_built = cli.json("download", network["id"], "-o", "net.h", "--float", "--as-built")
    assert as_built["source_network_id"] == network["id"] and as_built["forward_error_bound"] > 1e-3


@pytest.mark.parametrize("name", ["net.safetensors", "net.onnx", "net.h", "net.lp"])
def test_every_format_meets_a_tolerance_near_its_rounding(cli, name):
    network = cli.build("1e7+sin(x)", "x=0:1", 1e-4, "--method", "compact")
    assert cli.json("download", network["id"], "-o", name)["forward_error_bound"] <= 1e-4


def test_each_output_meets_its_own_tolerance(cli):
    network = cli.build("[x^2, 1000+sin(x)]", "x=0:3", "1e-2,1e-3")
    file, run = float_header(cli, network)
    x = np.linspace(0, 3, 10_001)[:, None]
    errors = abs(run(x) - np.hstack([x**2, 1000 + np.sin(x)])).max(axis=0)
    assert (errors <= file["forward_error_bounds"]).all()
    assert (np.array(file["forward_error_bounds"]) <= [1e-2, 1e-3]).all()


ABSOLUTE = [("100+sin(x)", 6, 1e-3, 0, "below"), ("100+x/3", 6, 1e-3, 0, "above")]
RELATIVE = [
    ("exp(x)", 20, 0, 1e-4, "both"),
    ("exp(x)", 20, 0, 1e-3, "below"),
    ("x^3-1", 9, 1e-3, 1e-4, "above"),
]


@pytest.mark.parametrize(
    ("method", "formula", "upper", "absolute", "relative", "side"),
    [(method, *case) for method in ("adaptive", "compact") for case in ABSOLUTE + RELATIVE]
    + [("layered", *case) for case in ABSOLUTE],
)
def test_a_float_header_keeps_sides_and_relative_tolerances(
    cli, method, formula, upper, absolute, relative, side
):
    flags = ["--method", method, "--relative-tolerance", relative] + ["--side", side] * (side != "both")
    _, run = float_header(cli, cli.build(formula, f"x=0:{upper}", absolute, *flags))
    x = np.linspace(0, upper, 200_001)[:, None]
    exact = function_of(formula, "x")(x)
    errors = run(x) - exact
    assert (abs(errors) <= absolute + relative * abs(exact)).all()
    assert side == "both" or (errors <= 0 if side == "below" else errors >= 0).all()
    assert method != "adaptive" or "net_values" in (cli.folder / "net.h").read_text()  # Tables, not a tree.


@pytest.mark.parametrize(
    ("method", "tolerance"), [("adaptive", 7e-4), ("layered", 4.5e-4), ("compact", 5e-4)]
)
def test_a_side_is_kept_where_rounding_takes_a_third_of_the_tolerance(cli, method, tolerance):
    network = cli.build("1000+x^2", "x=0:1", tolerance, "--side", "below", "--method", method)
    if cli("download", network["id"], "-o", "net.h", "--float", check=False).returncode == 0:
        x = np.arange(4097)[:, None] / 4096
        errors = Header(cli.folder / "net.h", "float")(x) - (1000 + x**2)
        assert errors.min() >= -tolerance and errors.max() <= 0


@pytest.mark.parametrize("method", ["compact", "layered"])
def test_a_file_with_moved_values_states_a_tolerance_that_it_keeps(cli, method):
    network = cli.build("1e6+x^2", "x=0:1", 1e-4, "--side", "below", "--method", method)
    assert cli.json("verify", cli.download(network["id"], "net.safetensors"))["error_bounds"][0] <= 1e-4


@pytest.mark.parametrize(
    ("formula", "method", "absolute", "relative", "side", "format"),
    [
        ("exp(x)", "layered", 0, 0.01, "above", "onnx-relu-double"),
        ("exp(9*x)", "layered", 0.01, 0.01, "above", "c-double"),
        ("(1-cos(x))/x^2", "layered", 0.03, 0.3, "below", "lp"),
        ("1+x^2", "compact", 0.03, 0.3, "below", "onnx-relu"),
    ],
)
def test_one_sided_relative_files_are_written_and_verified(
    cli, formula, method, absolute, relative, side, format
):
    id = cli.build(formula, "x=0:0.99", absolute, "--rtol", relative, "--side", side, "--method", method)[
        "id"
    ]
    assert cli.json("download", id, "-o", "file", "--format", format)["size"]
    weights = cli.download(id, "net.safetensors")
    assert cli.json("verify", weights)["verified"] and id.encode() in weights.read_bytes()


@pytest.mark.parametrize(("side", "away"), [("above", 1), ("below", -1)])
def test_a_layered_file_moves_by_its_rounding(cli, side, away):
    id = cli.build("1e6+x^2", "x=0:1", 1e-4, "--side", side, "--method", "layered")["id"]
    cli("download", id, "-o", "built.safetensors", "--as-built")
    built = safetensors.numpy.load_file(cli.folder / "built.safetensors")["output.bias"]
    with safetensors.safe_open(cli.download(id, "net.safetensors"), "numpy") as file:
        assert away * (file.get_tensor("output.bias") - built) >= float(file.metadata()["rounding_bound"])


def test_double_files_keep_the_side_of_a_fine_tolerance(cli):
    network = cli.build("1e6+x/3+y/7", "x=0:3,y=0:7", 1e-7, "--side", "below")
    points = np.random.default_rng(0).random((2000, 2)) * [3, 7]
    for run in (
        Weights(cli.download(network["id"], "net.safetensors")).forward,
        Onnx(cli.download(network["id"], "net.onnx")),
        Header(cli.download(network["id"], "net.h"), "double"),
    ):
        errors = run(points)[:, 0] - 1e6 - points[:, 0] / 3 - points[:, 1] / 7
        assert errors.min() >= -1e-7 and errors.max() <= 0


def test_a_relative_tolerance_over_many_magnitudes_needs_no_room_in_double(cli):
    network = cli.build("exp(x)", "x=0:50", 0, "--relative-tolerance", 1e-3)
    x = np.linspace(0, 50, 10_001)[:, None]
    for run in (
        Onnx(cli.download(network["id"], "net.onnx")),
        Header(cli.download(network["id"], "net.h"), "double"),
    ):
        assert run.metadata["id"] == network["id"] and abs(run(x) / np.exp(x) - 1).max() <= 1e-3


def test_a_refusal_gives_the_bound_that_can_be_had(cli):
    network = cli.build("1000+x^2", "x=0:1", 1e-5)
    message = cli.refusal("download", network["id"], "-o", "net.h", "--float")
    assert "export it in double" in message and not (cli.folder / "net.h").exists()
    assert len(cli.json("list")["networks"]) == 1
    file, _ = float_header(cli, network, "--as-built")
    assert float(re.search(r"with the bound (\S+)", message)[1]) == file["forward_error_bound"]


def test_a_sampled_function_is_not_built_again(cli):
    command = """awk '{ printf "%.17g\\n", 3000 + $1 * $1 }'"""
    flags = ["--name", "f", "--domain", "x=0:1", "--tolerance", 1e-3, "--curvature", 2]
    network = cli.json("build", "--command", command, *flags)
    assert "times the tolerance, and download" in cli.refusal(
        "download", network["id"], "-o", "net.h", "--float"
    )
    assert cli.json("download", network["id"], "-o", "net.h")["forward_error_bound"] <= 1e-3


def test_a_reader_gets_room_only_if_it_is_stored(tmp_path, start_server):
    (tmp_path / "tokens").write_text("reader read-only\nwriter read-write\n")
    server = start_server("--token-file", tmp_path / "tokens")
    reader, writer = Cli(tmp_path, server), Cli(tmp_path, server)
    reader.env["SIMPLEXNET_TOKEN"], writer.env["SIMPLEXNET_TOKEN"] = "reader", "writer"
    download = ("download", writer.build(*SINE)["id"], "-o", "net.h", "--float")
    message = reader.refusal(*download)
    assert "read-only" in message and "with the bound 0.0010" in message
    assert len(reader.json("list")["networks"]) == 1
    assert writer.json(*download) == reader.json(*download)


def test_python_saves_within_the_tolerance_and_reads_the_network_itself(server, tmp_path):
    with simplexnet.Client(server.address) as client:
        net = client.build("100+sin(x)", domain={"x": (0, 6)}, tolerance=1e-3, method="compact")
        file = net.save(tmp_path / "net.h", format="c_float")
        assert file.forward_error_bound <= 1e-3 and file.source_network_id != net.id

        wide = client.build("exp(x)", domain={"x": (0, 50)}, tolerance=0, relative_tolerance=1e-3)
        with pytest.raises(simplexnet.PreconditionError, match="as_built"):
            wide.save(tmp_path / "wide.safetensors")
        assert len(wide.mesh().simplices) == wide.info.simplex_count
