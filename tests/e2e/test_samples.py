"""Builds from Python functions, against real servers: bounds, reuse, faults and limits."""

import json
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import simplexnet
from conftest import ROOT
from reference import function_of, parse_box
from rpc import Client, Code, refusal, request, service, wait_until
from simplexnet import FunctionChangedWarning, InvalidRequestError, LimitError

pytestmark = pytest.mark.filterwarnings("error::simplexnet.FunctionChangedWarning")

SQUARE = {"x": (0, 1), "y": (0, 1)}
POINTS = np.random.default_rng(1).random((20_000, 2))
SPEED = json.loads((ROOT / "tests/bench/cases/speed.json").read_text())["cases"]


def wave(points):
    return np.sin(3 * points[..., 0]) * np.cos(2 * points[..., 1])


class Logged:
    """A function that remembers its points, and runs `before(self)` ahead of each batch."""

    def __init__(self, function=wave, before=lambda self: None):
        self.function, self.before, self.points = function, before, []

    def __call__(self, points):
        self.before(self)
        self.points += map(tuple, np.atleast_2d(points))
        return self.function(points)

    @property
    def repeats(self):
        return len(self.points) - len(set(self.points))


@pytest.fixture
def build(client, request):
    def run(function=wave, tolerance=1e-2, client=client, **options):
        return client.build(
            function, tolerance=tolerance, **{"name": request.node.name, "domain": SQUARE} | options
        )

    return run


def stored(client, name):
    return sum(entry.sample_count for entry in client.samples() if entry.name == name)


@pytest.mark.parametrize("case", [c for c in SPEED if "witnesses" not in c], ids=lambda c: c["name"])
def test_black_boxes_meet_their_tolerance_on_a_million_points(build, case):
    names, lower, upper = parse_box(case["domain"])
    function = function_of(case["formula"], names)
    net = build(
        function, case["tolerance"], domain=dict(zip(names, zip(lower, upper, strict=True), strict=True))
    )
    points = np.random.default_rng(2).uniform(lower, upper, (1_000_000, len(names)))
    assert net.basis == "estimated"
    assert np.abs(net(points) - function(points)[:, 0]).max() <= case["tolerance"] >= net.error_bound


def test_a_true_lipschitz_constant_finds_a_needle_and_a_false_one_is_named(build):
    def needle(points):
        return points[:, 0] + np.exp(-1e6 * (points[:, 0] - 0.37) ** 2)

    net = build(needle, domain={"x": (0, 1)}, lipschitz=860)
    points = np.linspace(0.36, 0.38, 20_001)[:, None]
    assert net.basis == "declared"
    assert "860" in net.info.assumption
    assert np.abs(net(points) - needle(points)).max() <= net.error_bound <= 1e-2
    with pytest.raises(InvalidRequestError, match=r"contradict .* at \(x = 0\.3[67].* at \(x = 0\.3[67]"):
        build(needle, domain={"x": (0, 1)}, lipschitz=100)


def test_no_export_calls_an_estimate_proven(build, tmp_path):
    net = build(tolerance=0.1, name="drum */ \\ ../..")
    for name in ("net.safetensors", "net.onnx", "net.h", "net.lp"):
        net.save(tmp_path / name)
        content = (tmp_path / name).read_bytes()
        assert b"estimated" in content
        assert net.id.encode() in content
        assert b"proven" not in content.lower()


def test_nothing_is_paid_for_twice(build):
    function = Logged()
    first = build(function)
    paid = len(function.points)
    assert (function.repeats, first.cached) == (0, False)
    again = build(function)
    assert (again.id, again.cached, len(function.points)) == (first.id, True, paid + 16)
    tighter = build(function, 1e-3)
    assert function.repeats == 32
    assert np.abs(tighter(POINTS) - wave(POINTS)).max() <= 1e-3


def test_an_edited_function_is_noticed_and_old_ids_stay(build, client):
    def edited(points):
        return wave(points) + np.maximum(points[:, 0] - 0.8, 0) ** 2

    old = build()
    with pytest.warns(FunctionChangedWarning, match=r"has changed: at \(x = ") as heard:
        new = build(edited)
    assert heard[0].filename == __file__
    assert np.abs(new(POINTS) - edited(POINTS)).max() <= 1e-2
    assert np.abs(client.get(old.id)(POINTS) - wave(POINTS)).max() <= 1e-2
    assert build(edited).id == new.id != old.id
    with pytest.warns(FunctionChangedWarning, match="had 1 outputs and now has 2"):
        assert build(lambda points: points)(POINTS) == pytest.approx(POINTS)


def test_declared_noise_is_no_change(build):
    random = np.random.default_rng(3)
    ids = {build(lambda p: wave(p) + random.uniform(-2e-3, 2e-3, len(p)), noise=2e-3).id for _ in range(2)}
    assert len(ids) == 1


def test_a_cap_stops_the_build_and_the_next_call_carries_on(build, client):
    function = Logged()
    with pytest.raises(LimitError, match=r"cap of 500 calls.*reached so far is estimated at 0\.0"):
        build(function, 1e-3, max_calls=500, name="capped")
    assert len(function.points) == stored(client, "capped") == 500
    net = build(function, 1e-3, name="capped")
    assert function.repeats == 16
    client.delete_samples("capped")
    assert stored(client, "capped") == 0
    assert build(wave, 1e-3, name="capped").id == net.id
    with pytest.raises(simplexnet.NotFoundError):
        client.delete_samples("never used")


def test_single_points_run_on_an_executor_and_survive_an_exception(build, client):
    with ThreadPoolExecutor(4) as pool:
        net = build(lambda point: [wave(point), point[0]], [1e-2, 1e-3], executor=pool)
    assert np.abs(net(POINTS)[:, 0] - wave(POINTS)).max() <= 1e-2
    with pytest.raises(ZeroDivisionError):
        build(Logged(before=lambda f: 1 / (100 - len(f.points))), vectorized=False, name="fragile")
    assert stored(client, "fragile") == 100


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda p: np.where(p[:, 0] > 0.9, np.nan, 0), {}, r"NaN at \(x = "),
        (lambda p: p.T, {}, r"shape \(2, \d+\)"),
        (lambda p: p[0] * p[1], {}, "vectorized=False"),
        (lambda p: None, {}, "real numbers"),
        (lambda p: wave(p) * 1j, {}, "real numbers"),
        (lambda p: np.ones((len(p), 65)), {}, "1 to 64"),
        (lambda p: np.ones((len(p), 1 + (len(p) > 30))), {}, "but 2 before"),
        (lambda p: p[:, 0] + p[:, 1] > 0.7, {}, "jumps by about 1 "),
        (lambda p: np.random.default_rng(len(p)).normal(0, 0.1, len(p)), {}, "noise of about"),
        (wave, {"noise": 0.1}, "not below the tolerance"),
        (wave, {"lipschitz": -1}, "lipschitz is -1"),
        (wave, {"name": ""}, "a name"),
        (wave, {"name": "a\nb"}, "control characters"),
        (wave, {"method": "layered"}, "default or the compact method"),
        (wave, {"detach": True}, "cannot detach"),
        (wave, {"tolerance": [1, 1]}, "2 tolerances"),
    ],
)
def test_faults_are_named(build, function, options, message):
    with pytest.raises(InvalidRequestError, match=message):
        build(function, **options)


def test_a_killed_server_resumes_where_it_stopped(build, start_server):
    servers = [start_server()]

    def restart(function):
        if len(function.points) > 400 and len(servers) == 1:
            servers[0].kill()
            servers.append(start_server(cache_dir=servers[0].cache_dir, port=servers[0].port))

    function = Logged(before=restart)
    with simplexnet.Client(servers[0].address, retry_seconds=30) as client:
        net = build(function, 1e-3, client)
    assert len(servers) == 2
    assert function.repeats <= 16
    assert net.id == build(wave, 1e-3).id


def test_a_silent_client_holds_no_build_and_is_dropped(build, start_server):
    server = start_server("--concurrent-builds=1", "--max-sample-builds=2", "--max-sample-seconds=1.5")
    stub, outbox = Client(server).stub, queue.SimpleQueue()
    outbox.put(service.BuildFromSamplesRequest(start={"request": request("", sampled={"name": "mute"})}))
    mute = stub.BuildFromSamples(iter(outbox.get, None))
    assert next(mute).batch.timeout_seconds == 1.5
    with simplexnet.Client(server.address) as client:
        assert build(client=client).basis == "estimated"
        assert client.build("x*y", domain=SQUARE, tolerance=0.1).basis == "proven"
        with pytest.raises(simplexnet.DeadlineError, match="--max-sample-seconds"):
            build(Logged(before=lambda f: time.sleep(2.2)), client=client)
    refusal(Code.CANCELLED, next, mute)
    outbox.put(None)


def test_open_builds_and_rights_are_limited(build, start_server, tmp_path):
    (tmp_path / "tokens").write_text("reader read-only\nwriter read-write\n")
    server = start_server("--max-sample-builds=1", "--max-samples=3000", "--token-file", tmp_path / "tokens")
    reader, writer = (simplexnet.Client(server.address, token=token) for token in ("reader", "writer"))
    inside, release = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(build, Logged(before=lambda f: (inside.set(), release.wait(30))), client=writer)
        inside.wait(30)
        with pytest.raises(LimitError, match="--max-sample-builds"):
            build(client=writer)
        release.set()
    name = slow.result().info.request.sampled.name
    assert stored(reader, name) > 0
    for call in (lambda: build(client=reader), lambda: reader.delete_samples(name)):
        with pytest.raises(simplexnet.AccessError):
            call()
    with pytest.raises(LimitError, match="--max-samples"):
        build(wave, 1e-5, writer)


def test_samples_and_their_networks_never_expire(build, start_server):
    server = start_server("--max-sample-bytes=40KB", "--max-store-bytes=40KB", "--expire-unused-seconds=0.01")
    with simplexnet.Client(server.address) as client:
        net, function = build(client=client, name="kept"), Logged()
        first = client.build("x*y", domain=SQUARE, tolerance=1e-3)

        def expired(numbers=iter(range(1000))):  # noqa: B008
            time.sleep(0.02)
            client.build(f"x*y+{next(numbers)}", domain=SQUARE, tolerance=1e-3)
            return first.id not in [network.id for network in client.networks()]

        wait_until(expired)
        assert client.get(net.id).basis == "estimated"
        with pytest.raises(LimitError, match="--max-sample-bytes"):
            build(function, 1e-4, client, name="refused")
        assert stored(client, "refused") == len(function.points)
        assert build(client=client, name="kept").cached
