"""Networks in the Python process: evaluation, pickles, files and Numba."""

import gc
import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import tomllib
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy
import simplexnet
from conftest import ROOT, needs_native
from simplexnet import Ball, Mesh

pytestmark = needs_native

SQUARE = {"x": (0, 1), "y": (0, 1)}
POINTS = np.random.default_rng(1).uniform(0.05, 0.7, (1000, 2))
TWO_TRIANGLES = Mesh([[0, 0], [1, 0], [0, 1], [1, 1]], [[0, 1, 2], [1, 2, 3]], ["x", "y"])
PEAK = "exp(-30*((x - 0.3)^2 + (y - 0.6)^2))"
REQUESTS = {
    "adaptive": {"formula": PEAK},
    "outputs": {"formula": "[x*y, sqrt(x + 0.01)]", "tolerance": [0.01, 0.001]},
    "relative": {"formula": "exp(9*x)*(y + 1)", "relative_tolerance": 0.01, "side": "below"},
    "compact": {"formula": "x*y", "method": "compact", "effort": 1},
    "simplicial": {"formula": "x*y", "method": "simplicial", "subdivision": "bisection", "tolerance": 0.2},
    "table": {"formula": lambda x, y: np.interp(x, [0, 0.3, 1], [1, 2, 0]) * y},
    "ball": {"formula": "x*y", "domain": Ball({"x": 0, "y": 0})},
    "mesh": {"formula": "x*y", "domain": TWO_TRIANGLES},
    "bent": {
        "formula": "x*y",
        "domain": Mesh(TWO_TRIANGLES.vertices, TWO_TRIANGLES.simplices, ["x", "y"], "[x/2, y]", "[2*x, y]"),
    },
    "vertex map": {
        "domain": TWO_TRIANGLES,
        "target": TWO_TRIANGLES,
        "vertex_map": [3, 1, 2, 0],
        "tolerance": None,
    },
    "sampled": {"formula": lambda points: points.prod(axis=1), "name": "product", "curvature": 1},
}


@pytest.fixture(scope="module")
def net(client):
    return client.build(PEAK, domain=SQUARE, tolerance=0.01)


@pytest.mark.parametrize("kind", REQUESTS)
def test_every_copy_gives_the_servers_values(server, kind, tmp_path):
    request = {"domain": SQUARE, "tolerance": 0.01} | REQUESTS[kind]
    with simplexnet.Client(server.address, in_process=False) as client:
        remote = client.build(**request)
        values, slopes, first = remote(POINTS), remote.jacobian(POINTS), remote.at(*POINTS[0])
        remote.save(tmp_path / "server.safetensors", as_built=True)
        assert remote._evaluator is None
    with simplexnet.Client(server.address) as client:
        net = client.build(**request)
    net = pickle.loads(pickle.dumps(net))
    assert np.array_equal(net(POINTS), values) and np.array_equal(net.jacobian(POINTS), slopes)
    assert net.at(*POINTS[0]) == first and net.basis == remote.basis

    for name in ("net.safetensors", "net.simplexnet"):
        net.save(tmp_path / name, as_built=True)
        provable = kind not in ("vertex map", "sampled")
        for verify in (False, True)[: 1 + provable]:
            loaded = simplexnet.load(tmp_path / name, verify=verify)
            assert (loaded.id, loaded.variables, loaded.info.request) == (
                net.id,
                net.variables,
                net.info.request,
            )
            assert loaded.basis == ("trusted" if net.basis == "proven" and not verify else net.basis)
            assert loaded.error_bounds == pytest.approx(net.error_bounds, rel=1e-9)
            assert loaded(POINTS) == pytest.approx(values, abs=1e-15 * (kind == "simplicial"), rel=0)
        if not provable:
            with pytest.raises(simplexnet.InvalidRequestError, match="no formula"):
                simplexnet.load(tmp_path / name, verify=True)
    assert (tmp_path / "net.safetensors").read_bytes() == (tmp_path / "server.safetensors").read_bytes()


def test_one_point(net):
    assert type(net.at(0.3, 1)) is float and net.at(np.float32(0.5), 1) == net([0.5, 1])
    assert net.at(2, 0.5, outside="clamp") == net.at(1, 0.5) and np.isnan(net.at(2, 0, outside="nan"))
    with pytest.raises(simplexnet.OutsideDomainError, match="x runs from 0 to 1"):
        net.at(2, 0)
    with pytest.raises(ValueError, match="outside is 'wrap'"):
        net.at(0, 0, outside="wrap")
    for args, keywords in (((1,), {}), ((1, 1), {"z": 1})):
        with pytest.raises(TypeError, match=r"at\(x, y\)"):
            net.at(*args, **keywords)
    with pytest.raises(TypeError, match="real number"):
        net.at("1", 0)


def test_a_batch_is_not_copied_and_keeps_its_row_numbers(net):
    points, out = np.tile(POINTS, (1000, 1)), np.empty(1_000_000)
    points.flags.writeable = False
    tracemalloc.start()
    assert net(points, out=out) is out
    assert tracemalloc.get_traced_memory()[1] < 100_000
    tracemalloc.stop()
    assert np.array_equal(out[-1000:], net(POINTS))
    with pytest.raises(ValueError, match="out must"):
        net(points, out=out[::-1])
    single = points.astype(np.float32)
    single[900_000] = 2
    with pytest.raises(simplexnet.OutsideDomainError, match="row 900000 "):
        net(single)


def test_numba(client):
    import numba

    at = client.build("[x + y, x - y]", domain=SQUARE, tolerance=0.01).at
    net = client.build("x*y", domain=SQUARE, tolerance=0.01)
    # Numba's first sight of a network must be as a global.
    assert numba.njit(lambda x: net.at(x, 0.5))(0.75) == net.at(0.75, 0.5)

    @numba.njit
    def compiled(given, x):
        return at(x, 1)[1] + net.at(x, 0.5) + given.at(0.25, x)

    assert compiled(net, 0.75) == at(0.75, 1)[1] + net.at(0.75, 0.5) + net.at(0.25, 0.75)
    expected = compiled(net, 0.5)
    at = None
    gc.collect()
    assert compiled(net, 0.5) == expected
    assert np.isnan(compiled(net, 1.5))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_networks_cross_into_other_processes(method, tmp_path):
    assert method in multiprocessing.get_all_start_methods()
    (tmp_path / "job.py").write_text(f"""if True:
        import multiprocessing, numpy as np, simplexnet

        def work(net):
            own = simplexnet.build("x^3", domain={{"x": (0, 1)}}, tolerance=1e-3)
            return globals().get("parents", net)(np.full(1_000_000, 0.5))[-1], net.at(0.5), own.at(0.5)

        if __name__ == "__main__":
            parents = simplexnet.build(lambda x: x**3, domain={{"x": (0, 1)}}, tolerance=1e-3)
            value = parents(np.full(1_000_000, 0.5))[-1]
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                assert pool.map(work, [parents]) == [(value,) * 3]
            assert simplexnet.build("x", domain={{"x": (0, 1)}}, tolerance=1).basis == "proven"
    """)
    env = {**os.environ, "SIMPLEXNET_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, tmp_path / "job.py"], env=env, check=True, timeout=120)


def test_damaged_and_foreign_files(net, tmp_path):
    path = tmp_path / "file"
    for format in ("safetensors", "stored"):
        net.save(path, format=format)
        whole = path.read_bytes()
        assert "taken on trust" in repr(simplexnet.load(path))
        places = np.linspace(3000, len(whole) - 16, 12).astype(int) | 6  # In a number's exponent.
        flipped = [whole[:i] + bytes([whole[i] ^ 16]) + whole[i + 1 :] for i in places]
        for damaged in (b"", b"x,y\n1,2\n", whole[:40], whole[:-1], *flipped):
            path.write_bytes(damaged)
            with pytest.raises(simplexnet.Error, match=f"cannot load {path}: .*(damaged|not a)"):
                simplexnet.load(path)
    safetensors.numpy.save_file({"weight": np.ones(3)}, path)
    with pytest.raises(simplexnet.InvalidRequestError, match="not from simplexnet"):
        simplexnet.load(path)


@pytest.mark.parametrize(
    ("options", "tensor"), [({"method": "layered"}, "output.weight"), ({"scale": 64}, "integer.entries")]
)
def test_damage_to_a_tensor_that_nothing_repeats(client, tmp_path, options, tensor):
    path = tmp_path / "net.safetensors"
    client.build("sin(x*y/99)", domain={"x": (0, 9), "y": (0, 9)}, tolerance=0.05, **options).save(path)
    simplexnet.load(path)
    whole = bytearray(path.read_bytes())
    size = int.from_bytes(whole[:8], "little")
    whole[8 + size + json.loads(whole[8 : 8 + size])[tensor]["data_offsets"][1] - 8] ^= 1
    path.write_bytes(whole)
    with pytest.raises(simplexnet.DataLossError, match="damaged"):
        simplexnet.load(path)


def test_verify_refutes_a_bound_that_load_takes_on_trust(net, tmp_path):
    path = tmp_path / "net.safetensors"
    net.save(path)
    path.write_bytes(path.read_bytes().replace(b"30 * ", b"20 * ").replace(b"30*", b"20*"))
    assert pickle.loads(pickle.dumps(simplexnet.load(path))).basis == "trusted"
    with pytest.raises(simplexnet.VerificationError, match="false at x = "):
        simplexnet.load(path, verify=True)


def test_a_file_that_needs_room_needs_a_server(client, tmp_path):
    net = pickle.loads(pickle.dumps(client.build("1000 + x^2", domain={"x": (0, 1)}, tolerance=1e-5)))
    with pytest.raises(simplexnet.PreconditionError, match="as_built=True"):
        net.save(tmp_path / "net.h", format="c_float")
    assert not list(tmp_path.iterdir())


def test_the_wheel_requires_what_the_client_does():
    whole, plain = (
        tomllib.loads((ROOT / each / "pyproject.toml").read_text()) for each in (".", "client/python")
    )

    def without(tools, requirements):
        return [each for each in requirements if not each.startswith(tools)]

    assert without("nanobind", whole["project"]["dependencies"]) == plain["project"]["dependencies"]
    assert without(("nanobind", "scikit"), whole["build-system"]["requires"]) == without(
        "hatchling", plain["build-system"]["requires"]
    )
    for key in ("version", "requires-python", "optional-dependencies"):
        assert whole["project"][key] == plain["project"][key]
