"""Each limit at its value and just past it, on a server whose memory is capped."""

import os
import queue
import resource
import time

import grpc
import numpy as np
import pytest
from rpc import (
    METRICS,
    Client,
    Code,
    code_of,
    grid_mesh,
    metric,
    model,
    refusal,
    request,
    service,
    slow_request,
    wait_until,
)


@pytest.fixture
def limited(start_server):
    def start(*flags):
        server = start_server(*flags, *METRICS)
        if "SANITIZER" not in os.environ:  # Sanitizers reserve terabytes.
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        return server, Client(server)

    return start


def exhausted(flag, call, *arguments, **fields):
    assert flag in refusal(Code.RESOURCE_EXHAUSTED, call, *arguments, **fields)


def open_stream(client, network):
    """Returns the queue that feeds an open stream, and its replies."""
    batches = queue.Queue()
    replies = client.stub.EvaluateStream(iter(batches.get, None))
    batches.put(service.EvaluateRequest(network_id=network.id, points=[1, 1]))
    return batches, replies


def stalled_download(server, network):
    reader = Client(server, options=[("grpc.http2.bdp_probe", 0)])
    replies = reader.start_download(network.id)
    assert next(replies).size > 8 << 20
    return replies


def test_sizes_of_requests_and_replies(limited):
    _, client = limited(
        "--max-formula-bytes=100",
        "--max-formula-nesting=10",
        "--max-mesh-simplices=8",
        "--max-request-bytes=1KiB",
        "--max-batch-values=30",
    )
    network = client.build("x".ljust(100))
    exhausted("--max-formula-bytes", client.build, "x".ljust(101))
    client.build("(" * 9 + "x" + ")" * 9)
    exhausted("--max-formula-nesting", client.build, "(" * 11 + "x" + ")" * 11)

    on_mesh = model.BuildNetworkRequest(formula="x", tolerance=1, mesh=grid_mesh(2))
    client.stub.BuildNetwork(on_mesh)
    on_mesh.mesh.simplices.extend([0, 1, 2])
    exhausted("--max-mesh-simplices", client.stub.BuildNetwork, on_mesh)

    client.evaluate(network.id, np.zeros((30, 2)))
    exhausted("--max-batch-values", client.evaluate, network.id, np.zeros((31, 2)))
    exhausted("--max-batch-values", client.evaluate, network.id, np.zeros((11, 2)), jacobians=True)
    exhausted("--max-request-bytes", client.evaluate, network.id, np.zeros((62, 2)))
    refusal(Code.RESOURCE_EXHAUSTED, client.evaluate, network.id, np.zeros((400_000, 2)))


def test_simplices(limited):
    count = limited()[1].build().simplex_count
    assert limited("--max-simplices", count)[1].build().simplex_count == count
    exhausted("--max-simplices", limited("--max-simplices", count - 1)[1].build)


def test_memory_and_time_of_a_build(limited):
    _, client = limited("--max-build-memory=20MB", "--max-build-seconds=60")
    exhausted("--max-build-memory", client.build, tolerance=1e-6)
    client.check(client.build())
    _, client = limited("--max-build-seconds=0.1")
    exhausted("--max-build-seconds", client.stub.BuildNetwork, slow_request())
    assert client.list() == []


def test_a_full_pool_refuses_builds_and_answers_everything_else(limited):
    server, client = limited("--concurrent-builds=1", "--max-queued-builds=1", "--max-waiting-calls=2")
    network = client.build()
    calls = [client.stub.BuildNetwork.future(slow_request(number)) for number in range(2)]
    wait_until(lambda: metric(server, "queued_builds") == metric(server, "running_builds") == 1)
    exhausted("--max-queued-builds", client.stub.BuildNetwork, slow_request(2, detach=True))
    exhausted("--max-waiting-calls", client.stub.BuildNetwork, slow_request(0))
    assert client.stub.BuildNetwork(request()).cached
    client.check(network)
    assert client.serving()
    assert not any(call.done() for call in calls)


@pytest.mark.parametrize("leave", ["cancel", "deadline"])
def test_a_build_stops_when_its_caller_leaves(limited, leave):
    server, client = limited()
    call = client.stub.BuildNetwork.future(slow_request(), timeout=0.5 if leave == "deadline" else None)
    wait_until(lambda: "build started" in server.log.read_text())
    if leave == "cancel":
        call.cancel()
    else:
        assert call.code() == Code.DEADLINE_EXCEEDED
    wait_until(lambda: metric(server, 'builds_total{code="CANCELLED"}') == 1)
    assert client.list() == []


def test_streams_and_downloads(limited):
    server, client = limited("--max-streams=1", "--max-downloads=1")
    network = client.build(tolerance=1e-5)
    batches, replies = open_stream(client, network)
    first = next(replies)
    extra, refused = open_stream(client, network)
    exhausted("--max-streams", next, refused)
    download = stalled_download(server, network)
    exhausted("--max-downloads", client.download, network.id)

    client.delete(network.id)
    batches.put(service.EvaluateRequest(points=[1, 1]))
    assert next(replies) == first
    assert sum(len(reply.data) for reply in download) > 8 << 20
    batches.put(None)
    extra.put(None)
    assert list(replies) == []


def test_a_stalled_caller_is_cancelled(limited):
    server, client = limited("--max-stall-seconds=0.3")
    network = client.build(tolerance=1e-5)
    batches, replies = open_stream(client, network)
    download = stalled_download(server, network)
    wait_until(lambda: metric(server, 'calls_total{code="CANCELLED"') == 2)
    for stream in (replies, download):
        with pytest.raises(grpc.RpcError):
            list(stream)
    batches.put(None)


def test_a_reply_that_is_not_read_counts_until_its_call_is_cancelled(limited):
    server, client = limited("--max-batch-memory=1MB", "--max-stall-seconds=1.5")
    network = client.build()
    # As a stream, the unary call can be left unread.
    reader = Client(server, options=[("grpc.http2.bdp_probe", 0)])
    evaluate = reader.channel.unary_stream("/simplexnet.v1.NetworkService/Evaluate")
    unread = evaluate(
        service.EvaluateRequest(network_id=network.id, raw_points=bytes(32 << 20)).SerializeToString()
    )
    unread.initial_metadata()
    exhausted("--max-batch-memory", client.evaluate, network.id, np.zeros((2000, 2)))
    client.check(network)
    wait_until(lambda: code_of(client.evaluate, network.id, np.zeros((2000, 2))) == Code.OK)
    assert metric(server, 'calls_total{code="CANCELLED"') == 1


def test_a_full_store_refuses_builds_until_a_delete(limited):
    size = limited()[1].build("sin(x)*y + 1").stored_bytes
    _, client = limited("--max-store-bytes", size * 5 // 2)
    first, second = client.build("sin(x)*y + 1"), client.build("sin(x)*y + 2")
    exhausted("--max-store-bytes", client.build, "sin(x)*y + 3")
    client.check(first, 1)
    client.delete(second.id)
    client.check(client.build("sin(x)*y + 3"), 3)

    _, client = limited("--max-store-bytes", size * 5 // 2, "--expire-unused-seconds=0.2")
    first, second = client.build("sin(x)*y + 1"), client.build("sin(x)*y + 2")
    time.sleep(0.3)
    client.check(first, 1)
    client.build("sin(x)*y + 3")
    assert (code_of(client.get, first.id), code_of(client.get, second.id)) == (Code.OK, Code.NOT_FOUND)


def test_budgets_of_zero_still_serve(limited):
    server, client = limited("--max-cache-memory=0", "--max-export-bytes=0")
    networks = [client.build(f"sin(x)*y + {k}") for k in range(3)]
    for k, network in enumerate(networks):
        client.check(network, k)
        assert client.download(network.id) == client.download(network.id)
    assert metric(server, "cache_networks") == 1


def test_the_limits_on_a_formula_are_not_applied_to_its_canonical_text(limited):
    formula = "+".join(["x*y"] * 100)
    _, client = limited(f"--max-formula-bytes={len(formula)}")
    assert client.stub.EstimateNetwork(request(formula, 0.1)).within_limits
    network = client.build(
        formula, 0.001, method=model.METHOD_COMPACT, effort=1, domain={"x": (9, 9.1), "y": (1, 1.1)}
    )
    assert len(network.request.formula) > len(formula)
    # A header in float needs a finer network, which is built from the canonical text.
    assert (
        next(client.start_download(network.id, format=service.FORMAT_C_FLOAT)).source_network_id != network.id
    )


def test_builds_that_wait_for_samples_share_the_memory_of_one(limited):
    _, client = limited("--max-build-memory=30MB")
    answers = queue.Queue()

    def start(name):
        """Returns a call whose grid of samples is asked for, and never answered."""
        feed = queue.Queue()
        wanted = request("", 1e-4, sampled={"name": name, "curvature": 1})
        feed.put(service.BuildFromSamplesRequest(start={"request": wanted, "batch_size": 65536}))
        answers.put(feed)
        call = client.stub.BuildFromSamples(iter(feed.get, None))
        while (count := len(next(call).batch.points) // 2) < 5000:
            feed.put(service.BuildFromSamplesRequest(values={"values": np.zeros(count)}))
        return call

    calls = []
    with pytest.raises(grpc.RpcError, match="--max-build-memory.*try again later"):
        for number in range(60):
            calls.append(start(str(number)))
    calls.pop().cancel()
    wait_until(lambda: code_of(start, str(number)) == Code.OK)
    while not answers.empty():
        answers.get().put(None)
