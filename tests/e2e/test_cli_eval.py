"""`simplexnet eval`. How files are read is tested in tests/client/points_test.cc."""

import io
import os
import re
import select
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import simplexnet
from conftest import wait_until


@pytest.fixture(scope="module")
def net(server):
    domain = {"x": (0, 3), "y": (-1, 1)}
    return simplexnet.Client(server.address).build("[sin(x)*y, x+y]", domain=domain, tolerance=1e-3)


def test_values_read_back_exactly_and_in_order(remote_cli, net):
    points = np.random.default_rng(1).uniform([0, -1], [3, 1], (50_000, 2))
    table = pd.DataFrame({"Y": points[:, 1], "note": 'a; "b"', "X": points[:, 0]})
    table.to_csv(remote_cli.folder / "points.csv", sep=";", decimal=",", encoding="utf-8-sig")
    remote_cli("eval", net.id, "points.csv", "-o", "values.tsv", "--with-points", "--jacobians")
    header, *rows = (remote_cli.folder / "values.tsv").read_text().splitlines()
    values = np.loadtxt(rows, delimiter="\t")
    assert header.split("\t") == ["x", "y", "f1", "f2", "df1/dx", "df1/dy", "df2/dx", "df2/dy"]
    expected = np.hstack([points, net(points), net.jacobian(points).reshape(-1, 4)])
    assert np.array_equal(values, expected)


@pytest.mark.parametrize(("row", "cause"), [("4,0", "outside"), ("1,nan", "NaN"), ("1,two", "not a number")])
def test_an_error_names_the_line_and_keeps_the_old_output(remote_cli, net, row, cause):
    folder = remote_cli.folder
    (folder / "points.csv").write_text("A title\n\nx,y\n" + "1,0\n\n" * 150_000 + row + "\n5,5\n")
    (folder / "values.csv").write_text("old")
    message = remote_cli.refusal("eval", net.id, "points.csv", "-o", "values.csv")
    assert "points.csv: line 300004" in message and cause in message
    assert (folder / "values.csv").read_text() == "old"
    assert sorted(os.listdir(folder)) == ["points.csv", "values.csv"]


def test_options(remote_cli, net):
    assert np.array_equal(remote_cli.evaluate(net.id, [[4, 0]], "--outside", "clamp"), net([[3, 0]]))
    assert remote_cli("eval", net.id, "--outside", "nan", stdin="x,y\n1,\n").stdout == "f1,f2\nnan,nan\n"
    renamed = remote_cli("eval", net.id, "--columns", "t,u", "--no-header", stdin="u,t\n0.5,1\n")
    assert [float(value) for value in renamed.stdout.split(",")] == net([1, 0.5]).tolist()
    (remote_cli.folder / "points.csv").write_text("1,0\n")
    assert "would replace" in remote_cli.refusal("eval", net.id, "points.csv", "-o", "./points.csv")
    assert "No space left" in remote_cli.refusal("eval", net.id, "points.csv", "-o", "/dev/full")


def test_a_slow_pipe_gets_each_answer_at_once(remote_cli, net):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with remote_cli.start("eval", net.id, "--no-header", **pipes) as process:
        process.stdin.write(b"y,x\n")
        for x in (1, 2):
            process.stdin.write(b"0.5,%d\n" % x)
            assert select.select([process.stdout], [], [], 10)[0]
            assert float(process.stdout.readline().split(b",")[0]) == net([x, 0.5])[0]
    assert process.returncode == 0


def test_ctrl_c_leaves_no_file(remote_cli, net):
    with remote_cli.start("eval", net.id, "-o", "values.csv", stdin=subprocess.PIPE) as process:
        wait_until(lambda: os.listdir(remote_cli.folder))
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
    assert os.listdir(remote_cli.folder) == []


def test_memory_does_not_grow_with_the_file(remote_cli, net):
    remote_cli.env["ASAN_OPTIONS"] = "quarantine_size_mb=0"
    ten_megabytes = b"1.2345678901234567,0.123456789012345678\n" * 250_000
    peaks = []
    with remote_cli.start("eval", net.id, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        for _ in range(10):
            process.stdin.write(ten_megabytes)
            peaks.append(
                int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())[1])
            )
    assert process.returncode == 0
    assert peaks[-1] - peaks[2] < 35_000


def test_values_stay_beside_their_rows_and_skipped_rows_are_counted(remote_cli, net):
    table = pd.DataFrame({"x": [np.nan, 1, np.nan, 2, np.nan], "y": [np.nan, 0.5, np.nan, 1, np.nan]})
    text = table.to_csv(index=False)
    result = remote_cli("eval", net.id, "--outside", "nan", stdin=text)
    np.testing.assert_array_equal(
        np.loadtxt(result.stdout.splitlines()[1:], delimiter=","), net(table, outside="nan")
    )
    assert result.stderr == ""
    result = remote_cli("eval", net.id, stdin=text)
    assert len(result.stdout.splitlines()) == 3
    assert result.stderr == "simplexnet: stdin: skipped 3 rows without a point, the first at line 2\n"


def through_npy(cli, net, *flags):
    cli("eval", net.id, "points.npy", "-o", "values.npy", *flags)
    return np.load(cli.folder / "values.npy")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f2", "i1", ">i2", "<i4", "<i8", "<u2", "?"])
def test_npy_in_and_out(remote_cli, net, dtype, order):
    low = 0 if np.dtype(dtype).kind in "ub" else -1.4
    points = np.random.default_rng(1).uniform([0, low], [3, 1.4], (40_000, 2)).astype(dtype, order=order)
    np.save(remote_cli.folder / "points.npy", points)
    values = through_npy(remote_cli, net, "--with-points", "--outside", "nan")
    np.testing.assert_array_equal(values, np.hstack([points, net(points, outside="nan")]))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_fields_go_by_name(remote_cli, net, version):
    fields = [("note", "U3"), ("Y (m)", "f4"), ("day", "M8[D]"), ("x", "i2")]
    points = np.array([("a", 0.5, "2020-01-01", 1), ("b", -1, "2020-01-02", 2)], np.dtype(fields, align=True))
    with (remote_cli.folder / "points.npy").open("wb") as file:
        np.lib.format.write_array(file, points, version)
    assert np.array_equal(through_npy(remote_cli, net), net([[1, 0.5], [2, -1]]))


def test_npy_with_one_axis_or_no_rows(remote_cli, server, net):
    path = remote_cli.folder / "points.npy"
    np.save(path, [1, 0.5])
    assert np.array_equal(through_npy(remote_cli, net), net([[1, 0.5]]))
    np.save(path, np.empty((0, 2)))
    assert through_npy(remote_cli, net).shape == (0, 2)
    curve = simplexnet.Client(server.address).build("x^2", domain={"x": (0, 1)}, tolerance=0.01)
    for points in ([0.25, 0.5], [[0.25], [0.5]]):
        np.save(path, points)
        assert np.array_equal(through_npy(remote_cli, curve), curve([0.25, 0.5]))


def test_npy_through_a_pipe(remote_cli, net):
    def run(points):
        np.save(file := io.BytesIO(), points)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return remote_cli.start("eval", net.id, "--no-header", **pipes).communicate(file.getvalue())

    points = np.random.default_rng(1).random((100_000, 2))
    assert np.array_equal(np.loadtxt(io.BytesIO(run(points)[0]), delimiter=","), net(points))
    assert b"Fortran order" in run(np.asfortranarray(points[:5]))[1]


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.zeros((2, 5)), "shape (2, 5), but needs (count, 2) for x, y"),
        (np.zeros((2, 2), complex), "type '<c16'"),
        (np.zeros((2, 2), object), "Python objects"),
        (np.zeros(2, [("x", "f8"), ("z", "f8")]), "no column is named 'y'"),
        ([[1, 0], [1, np.nan]], "row 1: y is NaN"),
        ([[1, 0], [1, 0], [4, 0]], "row 2"),
    ],
)
def test_npy_refusals(remote_cli, net, points, cause):
    np.save(remote_cli.folder / "points.npy", points)
    assert cause in remote_cli.refusal("eval", net.id, "points.npy", "-o", "values.npy")
    assert os.listdir(remote_cli.folder) == ["points.npy"]


def test_csv_never_gets_another_format_s_name(remote_cli, net):
    for name in ("v.npz", "v.XLSX", "v.parquet", "v.csv.gz", "v.mat"):
        assert ".csv, .tsv or .npy" in remote_cli.refusal("eval", net.id, "-o", name, stdin="1,0\n")
    remote_cli("eval", net.id, "-o", "v.out", stdin="1,0\n")
    assert os.listdir(remote_cli.folder) == ["v.out"]


def test_python_reads_named_rows_by_name(net):
    table = pd.DataFrame({"y": [0.25, 0.5], "x": [1.0, 0.75]})
    tuples = list(table.itertuples(index=False))
    for rows in (tuples, [row for _, row in table.iterrows()], table.to_dict("records")):
        assert np.array_equal(net(rows), net([[1, 0.25], [0.75, 0.5]]))
    assert np.array_equal(net(tuples[0]), net([1, 0.25]))


def program(command):
    return "build", "--command", command, "--name", "p", "--domain", "x=0:1", "--tolerance", 0.01


def test_a_program_s_comma_is_never_guessed(cli):
    constant = program("sed 's/.*/20,5/'")
    assert "'20,5' may be one number or 2" in cli.refusal(*constant)
    for mark, values in ((",", [20.5]), (".", [20, 5])):
        network = cli.json(*constant, "--decimal", mark)
        assert cli.evaluate(network["id"], [[0.3]])[0] == pytest.approx(values, abs=0.01)
        cli("samples", "--delete", "p")


def test_a_program_s_other_rows_settle_its_comma(cli):
    network = cli.json(*program("sed 's/$/,5/'"), "--jobs", 4, "--batch-size", 4, "--lipschitz", 1)
    assert cli.evaluate(network["id"], [[0.3]])[0] == pytest.approx([0.3, 5], abs=0.01)
