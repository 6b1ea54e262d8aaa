"""What each RPC answers, and how it refuses bad input."""

import hashlib
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rpc import (
    METRICS,
    Client,
    Code,
    grid_mesh,
    metric,
    model,
    refusal,
    request,
    service,
    slow_request,
    wait_until,
)

Batch = service.EvaluateRequest


@pytest.fixture(scope="module")
def client(server):
    return Client(server)


@pytest.fixture(scope="module")
def network(client):
    return client.build()


def test_equal_requests_share_an_id(client, network):
    reply = client.stub.BuildNetwork(request("((np.sin( x ))) * y", 0.001, method=model.METHOD_ADAPTIVE))
    assert (reply.cached, reply.network.id) == (True, network.id)
    assert client.build(tolerance=2e-3).id != network.id
    assert client.get(network.id) == network


SQUARE = {"variables": ["x", "y"], "vertices": [0, 0, 1, 0, 1, 1, 0, 1], "simplices": [0, 1, 2, 0, 2, 3]}
STRETCH = {"to_mesh": "[x/2, y]", "from_mesh": "[2*x, y]"}
KINDS = {
    "per output": request("[x*y, 100*x^2]", 0, tolerances=[0.01, 1]),
    "relative": request("exp(x)*(2+y)", 0, relative_tolerance=0.01, side=model.SIDE_BELOW),
    "interpolate": request("x*y", 0.1, interpolate=True),
    "compact": request("x*y", 0.1, method=model.METHOD_COMPACT, effort=1),
    "rounds": request("x", 0, {"x": (0, 1)}, method=model.METHOD_SIMPLICIAL, rounds={"t1": 4, "t2": 1}),
    "bisection": request("x*y", 0.5, method=model.METHOD_SIMPLICIAL, subdivision=model.SUBDIVISION_BISECTION),
    "ball": {"formula": "x*y", "tolerance": 0.1, "ball": {"variables": "xy", "center": [0, 1], "radius": 2}},
    "simplex": {"formula": "x^2", "tolerance": 0.1, "simplex": {"variables": ["x"], "vertices": [0, 1]}},
    "homeomorphism": {"formula": "x*y", "tolerance": 0.1, "mesh": SQUARE | {"homeomorphism": STRETCH}},
    "vertex map": {"mesh": SQUARE, "target": {"simplex": {"vertices": [0, 1]}}, "vertex_map": [0, 1, 1, 0]},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_network_carries_a_request_that_gives_it_again(client, kind):
    asked = KINDS[kind]
    network = client.stub.BuildNetwork(
        model.BuildNetworkRequest(**asked) if isinstance(asked, dict) else asked
    ).network
    again = client.stub.BuildNetwork(network.request)
    assert (again.cached, again.network) == (True, network)
    assert client.get(network.id) == network
    assert (network.basis == model.BASIS_UNSPECIFIED) == (kind == "vertex map")
    if kind == "per output":
        assert network.error_bound >= math.hypot(*network.error_bounds)
        assert (np.array(network.error_bounds) <= [0.01, 1]).all()


def test_a_large_mesh_is_sent_back_only_on_request(client):
    mesh = grid_mesh(40)
    network = client.stub.BuildNetwork(model.BuildNetworkRequest(formula="x", tolerance=1, mesh=mesh)).network
    assert network.request_abridged
    assert network.ByteSize() < 1000
    assert client.get(network.id, full_request=True).request.mesh.vertices == mesh.vertices


def test_raw_and_repeated_points_give_the_same_values_and_jacobians(client, network):
    points = np.array([1, 0.5, 2, -1])
    plain = client.stub.Evaluate(Batch(network_id=network.id, points=points, jacobians=True))
    raw = client.stub.Evaluate(Batch(network_id=network.id, raw_points=points.tobytes(), jacobians=True))
    assert list(plain.values) == list(np.frombuffer(raw.raw_values))
    assert list(plain.jacobians) == list(np.frombuffer(raw.raw_jacobians))
    slopes = [0.5 * math.cos(1), math.sin(1), -math.cos(2), math.sin(2)]
    np.testing.assert_allclose(plain.jacobians, slopes, atol=0.1)
    assert client.stub.Evaluate(Batch(network_id=network.id)) == service.EvaluateResponse()


def test_points_outside(client, network):
    points = [[1, 1], [4, 1]]
    assert "row 1" in refusal(Code.OUT_OF_RANGE, client.evaluate, network.id, points)
    assert "row 1" in refusal(Code.INVALID_ARGUMENT, client.evaluate, network.id, [[1, 1], [math.nan, 1]])
    clamped = client.evaluate(network.id, points, outside=service.OUTSIDE_CLAMP)
    assert list(clamped) == list(client.evaluate(network.id, [[1, 1], [3, 1]]))
    assert list(np.isnan(client.evaluate(network.id, points, outside=service.OUTSIDE_NAN))) == [False, True]


def test_a_stream_keeps_its_network_and_counts_rows_across_batches(client, network):
    other = client.build("x + y")
    replies = client.stub.EvaluateStream(
        iter(
            [
                Batch(network_id=network.id[:12], points=[0, 0, 0, 1], jacobians=True),
                Batch(raw_points=np.zeros(2).tobytes()),
                Batch(network_id=other.id, points=[2, 1]),
                Batch(points=[1, 1, 9, 9]),
            ]
        )
    )
    assert len(next(replies).jacobians) == 4
    assert [field.name for field, _ in next(replies).ListFields()] == ["raw_values"]
    assert next(replies).values == pytest.approx([3])
    assert "row 5" in refusal(Code.OUT_OF_RANGE, next, replies)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"points": [1, 2, 3]}, "2 inputs (x, y)"),
        ({"raw_points": bytes(17)}, "17 bytes"),
        ({"raw_points": bytes(16), "points": [1, 1]}, "not both"),
        ({"outside": 9}, "outside"),
    ],
)
def test_malformed_batches(client, network, fields, cause):
    assert cause in refusal(
        Code.INVALID_ARGUMENT, client.stub.Evaluate, Batch(network_id=network.id, **fields)
    )


@pytest.mark.parametrize(
    ("bad", "code", "cause"),
    [
        (request("sin(x) * * y"), Code.INVALID_ARGUMENT, "column 10"),
        (request("1/(x-1)"), Code.INVALID_ARGUMENT, "x = 1"),
        (request(tolerance=0), Code.INVALID_ARGUMENT, "tolerance"),
        (request(tolerance=math.nan), Code.INVALID_ARGUMENT, "tolerance"),
        (request(tolerances=[1]), Code.INVALID_ARGUMENT, "not both"),
        (request(method=9), Code.INVALID_ARGUMENT, "method"),
        (request(tolerance=1e-11), Code.RESOURCE_EXHAUSTED, "--max-simplices"),
        (request("x + " + "α" * 30_000), Code.INVALID_ARGUMENT, "α"),  # noqa: RUF001
        (model.BuildNetworkRequest(formula="x", tolerance=1), Code.INVALID_ARGUMENT, "domain is missing"),
        (model.BuildNetworkRequest(mesh=SQUARE | {"corners": 2}), Code.INVALID_ARGUMENT, "parametrise"),
    ],
)
def test_a_bad_request_names_its_cause_and_stores_nothing(client, bad, code, cause):
    before = client.list()
    assert cause in refusal(code, client.stub.BuildNetwork, bad)
    assert client.list() == before


def test_downloads_resume_in_every_format(client):
    network = client.build(tolerance=0.01)
    files = {format: client.download(network.id, format=format) for format in service.Format.values()}
    assert len(set(files.values())) == len(files) - 2  # UNSPECIFIED and ONNX_RELU stand for others.
    for format, data in files.items():
        for offset in (1001, len(data)):
            head, *chunks = client.start_download(network.id[:10], format=format, offset=offset)
            assert b"".join(chunk.data for chunk in chunks) == data[offset:]
            assert (head.size, head.network_id) == (len(data), network.id)
            assert head.forward_error_bound >= network.largest_error
    assert b"pump_" in client.download(network.id, format=service.FORMAT_LP, name_prefix="pump")
    refusal(Code.INVALID_ARGUMENT, client.download, network.id, format=service.FORMAT_LP, name_prefix="a b")
    for offset in (-1, len(files[0]) + 1):
        assert "offset" in refusal(Code.OUT_OF_RANGE, client.download, network.id, offset=offset)


@pytest.mark.parametrize("format", [service.FORMAT_SAFETENSORS, service.FORMAT_C_DOUBLE])
@pytest.mark.parametrize("scratch", ["1GB", "0"])
def test_the_digest_comes_last_only_if_it_may_and_is_not_known(start_server, format, scratch):
    client = Client(start_server("--max-export-bytes", scratch))
    network = client.build(tolerance=2e-5)
    unread = client.start_download(network.id, format=format, digest_last=True)
    assert next(unread).sha256 == ""
    head, *chunks, last = client.start_download(network.id, format=format, digest_last=True)
    data = b"".join(chunk.data for chunk in chunks)
    assert (head.network_id, head.sha256, last.data) == (network.id, "", b"")
    assert (last.size, last.sha256) == (len(data), hashlib.sha256(data).hexdigest())
    assert client.download(network.id, format=format) == data
    head, *chunks = client.start_download(network.id, format=format, digest_last=True, offset=300_001)
    assert (head.sha256, b"".join(chunk.data for chunk in chunks)) == (last.sha256, data[300_001:])
    unread.cancel()


def test_listing_prefixes_and_deleting(start_server):
    client = Client(start_server())
    ids = sorted(client.build(f"x + {k}").id for k in range(17))
    assert [network.id for network in client.list(page_size=5)] == ids
    shared = next(a[0] for a, b in zip(ids, ids[1:], strict=False) if a[0] == b[0])
    assert "ambiguous" in refusal(Code.INVALID_ARGUMENT, client.delete, shared)
    client.download(ids[0])
    assert client.delete(ids[0][:12].upper()).network_id == ids[0]
    for call in (client.get, client.delete, client.download, lambda text: client.evaluate(text, [1, 1])):
        assert ids[0] in refusal(Code.NOT_FOUND, call, ids[0])
        for bad in ("", "../networks/" + ids[1], "z" * 100_000):
            refusal(Code.INVALID_ARGUMENT, call, bad)
    assert len(client.list()) == 16


def test_a_page_of_long_formulas_stays_under_the_default_message_limit(start_server):
    client = Client(start_server())
    name = "a" * 60
    formula = " + ".join([name] * 1000)
    for k in range(80):
        client.build(f"{formula} + {k}", domain={name: (0, 1)})
    networks = client.list(page_size=1000)
    assert len(networks) == 80
    assert sum(network.ByteSize() for network in networks) > 4 << 20


def test_an_estimate_builds_nothing(client):
    asked = request("x^2 + y^2", 1e-4)
    estimate = client.stub.EstimateNetwork(asked)
    refusal(Code.NOT_FOUND, client.get, estimate.network_id)
    network = client.stub.BuildNetwork(asked).network
    assert network.id == estimate.network_id
    assert 0.5 <= estimate.simplex_count / network.simplex_count <= 2
    assert not client.stub.EstimateNetwork(request(tolerance=1e-11)).within_limits


def test_watching_gives_progress_and_then_the_network(client):
    *updates, last = client.stub.WatchBuild(request(tolerance=1e-5))
    assert updates
    assert all(update.progress.stage and 0 <= update.progress.fraction <= 1 for update in updates)
    assert not last.cached
    (again,) = client.stub.WatchBuild(request(tolerance=1e-5))
    assert (again.cached, again.network) == (True, last.network)


def test_detached_builds(client):
    slow = client.stub.BuildNetwork(slow_request(detach=True)).network
    wait_until(lambda: client.get(slow.id[:8]).state == model.STATE_BUILDING)
    assert slow.id in [network.id for network in client.list()]
    assert "still being built" in refusal(Code.FAILED_PRECONDITION, client.evaluate, slow.id, [1, 1])
    client.delete(slow.id)
    refusal(Code.NOT_FOUND, client.get, slow.id)

    good, bad = client.build("sin(x)*y + 7", detach=True), client.build("log(y)", detach=True)
    wait_until(lambda: client.get(good.id).state == model.STATE_READY)
    client.check(client.get(good.id), 7)
    wait_until(lambda: client.get(bad.id).state == model.STATE_FAILED)
    failure = client.get(bad.id).failure
    assert failure.code == Code.INVALID_ARGUMENT.value[0]
    assert failure.message == refusal(Code.INVALID_ARGUMENT, client.build, "log(y)")


def test_64_identical_requests_cause_one_build(start_server):
    server = start_server(*METRICS)
    with ThreadPoolExecutor(64) as pool:
        networks = list(pool.map(lambda _: Client(server).build(tolerance=1e-5), range(64)))
    assert all(network == networks[0] for network in networks)
    assert metric(server, "builds_total") == 1
