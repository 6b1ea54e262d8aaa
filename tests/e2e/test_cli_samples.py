"""`simplexnet build --command`, with real programs."""

import numpy as np
import pytest

POINTS = np.random.default_rng(1).random((2000, 2))
LINE_BY_LINE = """awk -F, '{ printf "%.17g\\n", sin(3 * $1) * $2; fflush() }'"""


def arguments(command, tolerance=1e-2):
    return (
        "build",
        "--command",
        command,
        "--name",
        "drum",
        "--domain",
        "x=0:1,y=0:1",
        "--tolerance",
        tolerance,
    )


def test_a_program_becomes_a_network_whose_samples_are_kept(cli):
    logged = f"tee -a asked | {LINE_BY_LINE}"
    assert "an estimate" in (text := cli(*arguments(logged)).stdout)
    assert "proven" not in text
    paid = len((cli.folder / "asked").read_text().splitlines())
    assert cli.json("samples")["samples"][0]["sample_count"] == str(paid)

    network = cli.json(*arguments(logged))
    assert len((cli.folder / "asked").read_text().splitlines()) == paid + 16
    assert network["basis"] == "BASIS_ESTIMATED"
    assert "samples of drum" in cli("list").stdout
    x, y = POINTS.T
    assert np.abs(cli.evaluate(network["id"], POINTS)[:, 0] - np.sin(3 * x) * y).max() <= 1e-2

    assert "has changed" in cli(*arguments("cat")).stderr
    cli("samples", "--delete", "drum")
    assert "drum" not in cli("samples").stdout
    assert "no samples" in cli.refusal("samples", "--delete", "drum")


@pytest.mark.parametrize(
    "command",
    ["cat", "tac | tac", "echo u,v; echo; sed 's/$/\\r/'", "tr ',.' ';,'", "tr , '\\t'"],
)
def test_large_batches_come_back_in_any_common_layout(cli, command):
    network = cli.json(*arguments(command, 0.01), "--lipschitz", 1, "--batch-size", 65536, "--jobs", 2)
    assert network["basis"] == "BASIS_DECLARED"
    assert cli.evaluate(network["id"], POINTS) == pytest.approx(POINTS)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cat; exit 3", "exited with status 3"),
        ("./missing", "status 127"),
        ("kill -9 $$", "signal 9"),
        ("sed 5d", "printed 40 rows of numbers for 41 points"),
        ("sed '5s/.*/diverged/'", "line 5: column 1 is 'diverged'"),
        ("yes 1", "far more"),
    ],
)
def test_a_faulty_run_is_named_and_none_of_it_is_stored(cli, command, message):
    assert message in cli.refusal(*arguments(command))
    assert cli.json("samples")["samples"] == []


def test_other_refusals(cli):
    assert "NaN at (x = " in cli.refusal(*arguments("sed '5s/.*/nan,0/'"))
    assert "--timeout" in cli.refusal(*arguments("exec sleep 60"), "--timeout", 0.3)
    assert "cap of 100 calls" in cli.refusal(*arguments(LINE_BY_LINE), "--max-calls", 100)
    assert "--name" in cli.refusal("build", "--command", "cat", "--domain", "x=0:1", "--tolerance", 1)
    assert "--command" in cli.refusal("build", "x", "--domain", "x=0:1", "--tolerance", 1, "--lipschitz", 1)
