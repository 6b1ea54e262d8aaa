"""The Python package against real servers."""

import math
import os
import pty
import select
import signal
import subprocess
import sys
import termios
import tracemalloc
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import simplexnet
from conftest import SLOW_BUILD, wait_until

matplotlib.use("Agg")

SQUARE = {"x": (0, 2), "y": (0, 2)}
SLOW = {"formula": SLOW_BUILD[0], "domain": dict.fromkeys("xyz", (0, 1)), "tolerance": SLOW_BUILD[2]}
POINTS = np.random.default_rng(1).uniform(0, 2, (1000, 2))


@pytest.fixture(scope="module")
def net(client):
    return client.build("x^2*y", domain=SQUARE, tolerance=1e-3)


def test_the_main_job(client, net, tmp_path):
    x, y = POINTS.T
    assert net.basis == "proven"
    assert np.abs(net(POINTS) - x**2 * y).max() <= net.error_bound <= 1e-3
    slopes = np.stack([net(POINTS + step) - net(POINTS) for step in 1e-9 * np.eye(2)], axis=1) / 1e-9
    assert net.jacobian(POINTS) == pytest.approx(slopes, abs=1e-4)
    mesh = net.mesh()
    assert net(mesh.vertices) == pytest.approx(mesh.values[:, 0], abs=1e-12)
    assert net.weights()["layer1.weight"].shape == (3 * len(mesh.simplices), 2)
    assert net.save(tmp_path / "net.onnx").size == (tmp_path / "net.onnx").stat().st_size

    assert not net.cached
    assert client.build("x**2 * y", domain=SQUARE, tolerance=1e-3, progress=False).cached
    assert client.estimate("x^2*y", domain=SQUARE, tolerance=1e-3).network_id == client.get(net.id[:8]).id
    assert net.id in [each.id for each in client.networks()]


def test_any_arrangement_of_points_gives_the_same_values(net):
    points = POINTS.astype(np.float16).astype(float)
    expected = net(points)
    table = pd.DataFrame({"note": "a", "Y": points[:, 1], "x": points[:, 0]})
    arrays = [points.astype(kind) for kind in (np.float16, np.float32, ">f8", np.longdouble, object)]
    others = [np.asfortranarray(points), np.repeat(points, 2, axis=1)[:, ::2], points.tolist()]
    for given in (*arrays, *others, table, table.to_records(), table.to_dict("list")):
        assert np.array_equal(net(given), expected)
    assert np.array_equal(net(points.reshape(10, 100, 2)), expected.reshape(10, 100))
    assert net(points[0]) == net(table.iloc[0]) == expected[0]
    assert net({"x": points[:5, :1], "y": points[:7, 1]}).shape == (5, 7)
    assert net(np.empty((0, 2))).shape == (0,)


def test_shapes_for_one_input_and_several_outputs(client):
    circle = client.build("[cos(t), sin(t)]", domain={"t": (0, 6)}, tolerance=[1e-3, 1e-2])
    assert circle(1) == pytest.approx([math.cos(1), math.sin(1)], abs=1e-2)
    assert (
        circle([1, 2, 3]).shape
        == circle([[1], [2], [3]]).shape
        == circle(pd.Series([1, 2, 3])).shape
        == (3, 2)
    )
    assert circle.jacobian([1, 2, 3]).shape == (3, 2, 1)
    assert circle.error_bounds[0] <= 1e-3 and circle.error_bounds[1] <= 1e-2


def test_a_large_batch_is_not_copied_whole(net):
    points = np.tile(POINTS.astype(np.float32), (4000, 1))
    tracemalloc.start()
    values = net(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes + 16e6
    assert np.array_equal(values, np.tile(net(points[:1000]), 4000))


def test_errors_are_typed(client, net):
    with pytest.raises(simplexnet.InvalidRequestError, match="column 3"):
        client.build("x+*", domain=SQUARE, tolerance=1)
    with pytest.raises(simplexnet.LimitError, match="--max-"):
        client.build("x*y", domain=SQUARE, tolerance=1e-11)
    with pytest.raises(simplexnet.NotFoundError):
        client.get("0" * 32)
    with pytest.raises(simplexnet.OutsideDomainError, match="row 1 "):
        net([[1, 1], [3, 1]])
    assert net([3, 1], outside="clamp") == net([2, 1])
    assert np.isnan(net(np.ma.array([1, 1], mask=[0, 1]), outside="nan"))
    with pytest.raises(ValueError, match=r"need \(\.\.\., 2\)"):
        net(POINTS.T)
    with pytest.raises(ValueError, match="column named 'y'"):
        net(pd.DataFrame(POINTS, columns=["x", "z"]))
    with pytest.raises(TypeError, match="real"):
        net(POINTS + 1j)
    with pytest.raises(TypeError, match="tolerence"):
        client.build("x", domain=SQUARE, tolerence=1)


@pytest.mark.parametrize(
    "domain",
    [
        simplexnet.Ball({"x": 1, "y": 0}, 0.75),
        simplexnet.Simplex([[0, 0], [2, 0], [0, 2]], ["x", "y"]),
        simplexnet.Mesh([[0, 0], [2, 0], [0, 2], [2, 2]], [[0, 1, 2], [1, 2, 3]], ["x", "y"]),
    ],
    ids=["ball", "simplex", "mesh"],
)
def test_domains_and_their_plots(client, domain):
    net = client.build("x*y", domain=domain, tolerance=0.01)
    assert net([[1, 0.5], [3, 3]], outside="nan") == pytest.approx([0.5, math.nan], abs=0.01, nan_ok=True)
    colors = net.plot().collections[0]
    drawn = colors._triangulation
    assert len(drawn.triangles) == net.simplex_count
    assert net.mesh().values[:, 0] == pytest.approx(drawn.x * drawn.y, abs=0.01)


def test_a_plot_of_one_input(client):
    x, y = client.build("x^2", domain={"x": (0, 1)}, tolerance=0.01).plot().lines[0].get_data()
    assert y == pytest.approx(x**2, abs=0.01, nan_ok=True)


def test_methods_and_tolerances(client):
    above = client.build("x*y+1", domain=SQUARE, relative_tolerance=0.02, side="above", method="compact")
    excess = above(POINTS) / (POINTS.prod(axis=1) + 1) - 1
    assert 0 <= excess.min() <= excess.max() <= 0.02

    unit = {"x": (0, 1)}
    paper = client.build("x/2+1/4", domain=unit, method="simplicial", target=[(0, 1)], rounds=(4, 2))
    assert set(paper.weights()["layer2.weight"]) == {1}

    segment = simplexnet.Mesh([0, 1], [[0, 1]])
    flip = client.build(domain=segment, target=segment, vertex_map=[1, 0])
    assert (flip(0.25), flip.basis, flip.error_bound) == (0.75, None, math.inf)

    bent = simplexnet.Mesh([0, 1], [[0, 1]], ["x"], to_mesh="log(x)", from_mesh="exp(x)")
    declared = client.build("x^2", domain=bent, tolerance=0.01)
    assert declared.basis == "declared" and "proven" not in repr(declared)
    assert declared(2) == pytest.approx(4, abs=0.01)


def test_save_as_built_may_miss_the_tolerance(client, tmp_path):
    net = client.build("1000+x^2", domain={"x": (0, 1)}, tolerance=1e-5)
    file = net.save(tmp_path / "net.h", format="c_float", prefix="drag", as_built=True)
    assert file.forward_error_bound > 1e-5
    assert "drag_" in (tmp_path / "net.h").read_text()


def test_detached_builds(client):
    assert client.build("exp(x*y)", domain=SQUARE, tolerance=0.1, detach=True).wait().error_bound <= 0.1
    with pytest.raises(simplexnet.InvalidRequestError):
        client.build("1/(x-1)", domain=SQUARE, tolerance=0.1, detach=True).wait()
    slow = client.build(**SLOW, detach=True)
    with pytest.raises(simplexnet.PreconditionError):
        slow([0, 0, 0])
    client.delete(slow)


@pytest.mark.parametrize("progress", [True, False])
def test_ctrl_c_cancels_a_build(server, client, progress):
    script = f"""if True:
        import simplexnet
        client = simplexnet.Client("{server.address}")
        try:
            client.build(**{SLOW}, progress={progress})
        except KeyboardInterrupt:
            input()  # As in a notebook, the process and the traceback live on.
    """

    def building():
        return any(each.state == "building" for each in client.networks())

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    wait_until(lambda: not building())
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stderr=terminal) as process:
        wait_until(building)
        if progress:
            assert select.select([screen], [], [], 30)[0] and b"%|" in os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        wait_until(lambda: not building(), seconds=5)
        process.communicate(b"\n")
    assert process.returncode == 0


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_a_private_server_ends_with_its_process(ending, tmp_path):
    script = f"""if True:
        import gc, os, simplexnet
        net = simplexnet.Client().build("x^2", domain={{"x": (0, 2)}}, tolerance=0.01)
        gc.collect()
        print(net(2), net._connection.server.process.pid, flush=True)
        {ending}
    """
    env = {**os.environ, "SIMPLEXNET_CACHE_DIR": str(tmp_path)}
    value, pid = subprocess.run(
        [sys.executable, "-c", script], env=env, stdout=subprocess.PIPE
    ).stdout.split()
    assert float(value) == pytest.approx(4, abs=0.01)
    wait_until(lambda: not Path(f"/proc/{int(pid)}/exe").exists())
