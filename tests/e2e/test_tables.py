"""Tables from files and from Python, checked against SciPy's interpolant."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
import simplexnet
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.interpolate import RegularGridInterpolator

SPEED, LOAD = np.array([0.5, 1, 2.5, 4]), np.array([-10, 0, 25.0])
VALUES = np.array([[1, 2.5, 0], [3, 4, 1.25], [0.5, 7, 2], [2, 2, 6]])
ROWS = np.array(
    [[*point, value] for point, value in zip(itertools.product(SPEED, LOAD), VALUES.flat, strict=True)]
)
MATRIX = np.block([[np.nan, LOAD], [SPEED[:, None], VALUES]])
EXACT = RegularGridInterpolator((SPEED, LOAD), VALUES)
SHUFFLED = np.random.default_rng(1).permutation(ROWS)
POINTS = np.vstack([ROWS[:, :2], np.random.default_rng(2).uniform([0.5, -10], [4, 25], (3000, 2))])


def text(rows, delimiter=","):
    return "".join(delimiter.join(f"{x:g}" for x in row) + "\n" for row in rows)


def build(cli, content, *flags, refused=False):
    if isinstance(content, str):
        (path := cli.folder / "z.csv").write_bytes(content.encode())
    else:
        np.save(path := cli.folder / "z.npy", content)
    arguments = "build", "--table", f"z={path.name}", "--tolerance", 0.1, *flags
    return cli.refusal(*arguments) if refused else cli.json(*arguments)


def digest(network):
    return network["request"]["tables"][0]["digest"]


@pytest.mark.parametrize("method", ["adaptive", "compact"])
def test_a_table_alone_is_the_function_on_its_own_range(cli, method):
    network = build(
        cli,
        "speed [m/s],load,z\n" + text(SHUFFLED),
        "--method",
        method,
        *["--effort", 1] * (method == "compact"),
    )
    assert network["request"]["formula"] == "z(speed, load)"
    error = np.abs(cli.evaluate(network["id"], POINTS)[:, 0] - EXACT(POINTS)).max()
    assert 0.05 < error <= network["error_bound"] <= 0.1


def test_every_form_of_file_gives_the_same_table(cli):
    expected = digest(build(cli, text(ROWS)))
    frame = pd.DataFrame(SHUFFLED, columns=["speed", "load", "z"])
    forms = [
        "\ufeffBench 7\r\n\r\nspeed;load;z\r\n" + text(SHUFFLED, ";").replace(".", ",").replace("\n", "\r\n"),
        text(ROWS[::-1], "\t").replace("\n", "\r"),
        "# speed load z\n" + text(ROWS, " "),
        frame.to_csv(),
        frame.assign(note="checked").to_csv(),
        frame.pivot(index="speed", columns="load", values="z").iloc[::-1, ::-1].to_csv(),
        text(MATRIX),
        "Map of bench 7,,,\n" + text(MATRIX).replace("nan", ""),
        text(MATRIX, " ").replace("nan", ""),
        SHUFFLED,
        np.asfortranarray(MATRIX, dtype=">f4"),
        frame.to_records(index=False),
    ]
    for form in forms:
        assert digest(build(cli, form)) == expected, form
    assert digest(build(cli, text(np.nan_to_num(MATRIX)), "--table-layout", "matrix")) == expected


def test_an_array_of_values_counts_its_axes_from_zero(cli):
    values = np.random.default_rng(3).uniform(0, 0.3, (2, 3, 4))
    network = build(cli, np.asfortranarray(values))
    points = np.indices(values.shape).reshape(3, -1).T
    assert np.abs(cli.evaluate(network["id"], points)[:, 0] - values.ravel()).max() <= 0.1
    flat = values.reshape(3, 8).round(3)
    assert digest(build(cli, flat)) == digest(build(cli, text(flat), "--table-layout", "values"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("v,w,z\n" + text(np.delete(ROWS, 4, axis=0)), "the point v = 1, w = 0 is missing"),
        (text([*ROWS, ROWS[1]]), "line 13 repeats the point (0.5, 0) of line 2"),
        (text(ROWS).replace("1.25", "n/a"), "line 6: column 3 is"),
        ("x,y\n0,oops\n1,2\n2,3\n", "line 2: column 2 is"),
        ("x,y\n?,1\n1,2\n2,3\n", "line 2: column 1 is"),
        (text(MATRIX).replace("nan", "").replace("0.5,1,", "half,1,"), "line 2: column 1 is"),
        (text(MATRIX).replace("nan", "").replace(",7,", ",,"), "line 4: column 3 is empty"),
        (text(MATRIX).replace("nan", "").replace("25\n", "0\n", 1), "top row of the matrix repeats 0"),
        (text(np.nan_to_num(MATRIX)), "--table-layout"),
        (np.add.outer(np.arange(9.0), np.arange(9.0)), "may be axes or values"),
        (np.random.default_rng(1).uniform(size=(50, 3)), "is missing"),
        (np.array([1, np.nan, 2]), "the value at (1) is nan"),
        ("x,y\n", "no row"),
        ("v,w,z\n" + text(ROWS).replace("0.5", "", 1), "line 2: column 1 is empty"),
        (text(MATRIX).replace("-10", "cold"), "top row of the matrix has 'cold'"),
    ],
    ids=range(15),
)
def test_a_fault_in_a_file_is_named(cli, content, cause):
    assert cause in build(cli, content, refused=True)


def test_a_matrix_without_values_is_refused(cli):
    assert "no values" in build(cli, "0,1,2\n", "--table-layout", "matrix", refused=True)


def test_formulas_call_tables_within_their_range(cli):
    (cli.folder / "z.csv").write_text("v,w,z\n" + text(ROWS))
    (cli.folder / "g.csv").write_text("0,1\n3,0\n8,2\n")
    flags = "--table", "z=z.csv", "--table", "g=g.csv", "--tolerance", 0.02
    network = cli.json("build", "g(z(v, w)) - v*z(1, w)", "--domain", "v=0.5:4,w=-10:25", *flags)
    exact = np.interp(EXACT(POINTS), [0, 3, 8], [1, 0, 2]) - POINTS[:, 0] * np.interp(
        POINTS[:, 1], LOAD, VALUES[1]
    )
    assert np.abs(cli.evaluate(network["id"], POINTS)[:, 0] - exact).max() <= network["error_bound"]

    message = cli.refusal("build", "z(v, w)", "--domain", "v=0.5:4,w=-10:26", *flags)
    assert "axis 2 runs from -10 to 25" in message
    assert "w = 2" in message
    assert "Write z(v,w)" in cli.refusal("build", "z(w, v)", "--domain", "v=1:2,w=1:2", *flags)
    (cli.folder / "g.csv").write_text("volts,soc\n3,0\n4,1\n")
    assert "Write g(volts)" in cli.refusal("build", "g(soc)", "--domain", "soc=3:4", *flags)


def test_a_weights_file_holds_the_table_and_verifies(cli):
    path = cli.download(build(cli, text(ROWS))["id"], "net.safetensors")
    cli("verify", path)
    tensors = load_file(path)
    assert np.array_equal(tensors["tables.z.values"], VALUES)
    assert np.array_equal(tensors["tables.z.axis.1"], LOAD)
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    assert json.loads(metadata["request"])["tables"][0]["shape"] == [4, 3]
    save_file(tensors | {"tables.z.values": VALUES + 1}, path, metadata)
    assert "not those of the request" in cli.refusal("verify", path)


def test_python_takes_arrays_frames_and_interpolators(server):
    frame = pd.DataFrame(SHUFFLED, columns=["x", "y", "z"])
    pivot = frame.pivot(index="x", columns="y", values="z")
    forms = [
        simplexnet.Table([SPEED[::-1], LOAD], VALUES[::-1]),
        (SPEED, LOAD, VALUES),
        ((SPEED, LOAD), VALUES),
        SHUFFLED,
        frame,
        pivot,
        pivot.reset_index(),
        frame.set_index(["x", "y"])["z"],
        EXACT,
    ]
    with simplexnet.Client(server.address) as client:
        networks = [client.build(tables={"z": form}, tolerance=0.1, progress=False) for form in forms]
        assert len({network.id for network in networks}) == 1
        assert np.abs(networks[0](POINTS).ravel() - EXACT(POINTS)).max() <= 0.1

        listed = client.get(networks[0].id).info
        assert listed.request_abridged
        assert (list(listed.request.tables[0].shape), len(listed.request.tables[0].values)) == ([4, 3], 0)
        whole = client.get(networks[0].id, full_request=True).info.request.tables[0]
        assert list(whole.values) == VALUES.ravel().tolist()

        for form, cause in [
            (np.delete(ROWS, 4, axis=0), r"\(1.0, 0.0\) is missing"),
            (np.vstack([ROWS, ROWS[1]]), r"\(0.5, 0.0\) is repeated"),
            ((SPEED, LOAD, VALUES.T), "shape"),
            ((SPEED, LOAD, np.ma.masked_equal(VALUES, 7)), r"value at \(2.5, 0\)"),
            (RegularGridInterpolator((SPEED, LOAD), VALUES, method="nearest"), "nearest"),
        ]:
            with pytest.raises((ValueError, simplexnet.InvalidRequestError), match=cause):
                client.build(tables={"z": form}, tolerance=0.1, progress=False)
