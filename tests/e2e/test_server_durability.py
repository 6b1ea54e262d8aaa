"""Restarts, kills, damage and overload. scripts/check-faults runs the long forms."""

import itertools
import os
import random
import re
import resource
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from rpc import METRICS, Client, Code, metric, model, refusal, request, scale, slow_request, wait_until


def test_the_cache_survives_a_restart(start_server):
    server = start_server()
    network = Client(server).build()
    weights = Client(server).download(network.id)
    assert server.stop() == 0
    client = Client(start_server(cache_dir=server.cache_dir))
    assert client.download(network.id) == weights
    reply = client.stub.BuildNetwork(request())
    assert (reply.cached, reply.network.id, reply.network.error_bound) == (
        True,
        network.id,
        network.error_bound,
    )


def test_processes_share_a_folder(start_server):
    server = start_server()
    one, other = Client(server), Client(start_server(cache_dir=server.cache_dir))
    with ThreadPoolExecutor() as pool:
        network, twin = pool.map(lambda client: client.build(), [one, other])
    assert network.id == twin.id
    assert one.download(network.id) == other.download(network.id)
    one.delete(network.id)
    refusal(Code.NOT_FOUND, other.check, network)
    refusal(Code.NOT_FOUND, other.download, network.id)
    shutil.rmtree(server.cache_dir)
    one.check(other.build())


def test_a_damaged_file_is_refused_and_then_replaced(start_server):
    server = start_server()
    damages = [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:],
        lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
    ]
    networks = [Client(server).build(f"sin(x)*y + {k}") for k in range(len(damages))]
    weights = [Client(server).download(network.id) for network in networks]
    server.kill()
    for network, damage in zip(networks, damages, strict=True):
        (path,) = server.cache_dir.rglob(f"{network.id}*")
        path.write_bytes(damage(path.read_bytes()))

    client = Client(start_server(cache_dir=server.cache_dir))
    listed = {network.id: network for network in client.list()}
    assert listed[networks[0].id].state == model.STATE_FAILED
    for k, network in enumerate(networks):
        assert "damaged" in refusal(Code.DATA_LOSS, client.check, network, k)
        refusal(Code.DATA_LOSS, client.download, network.id)
        assert not client.stub.BuildNetwork(network.request).cached
        assert client.download(network.id) == weights[k]


def test_a_write_that_fails_midway_loses_nothing(start_server):
    server = start_server()
    client = Client(server)
    network = client.build()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    refusal(Code.RESOURCE_EXHAUSTED, client.build, tolerance=1e-4)
    assert len(client.download(network.id)) > 4096
    assert client.list() == [network]
    assert len([path for path in server.cache_dir.rglob("*") if path.is_file()]) == 1


def test_kills_at_random_moments_lose_nothing_acknowledged(start_server, tmp_path):
    rng, numbers, acknowledged = random.Random(1), itertools.count(), {}

    def build_until_killed(client):
        for number in numbers:
            try:
                acknowledged[number] = client.build(f"sin(x)*y + {number}", 10 ** -(2 + number % 3))
            except grpc.RpcError as error:
                return error.code()
        raise AssertionError

    kills = 0
    while kills < scale("KILLS", 6) or not acknowledged:
        server = start_server(cache_dir=tmp_path)
        with ThreadPoolExecutor() as pool:
            builders = [pool.submit(build_until_killed, Client(server)) for _ in range(3)]
            time.sleep(rng.uniform(0, 0.15))
            server.kill()
        assert {builder.result() for builder in builders} == {Code.UNAVAILABLE}
        kills += 1

    client = Client(start_server(cache_dir=tmp_path))
    for number, network in acknowledged.items():
        client.check(network, number)
    listed = client.list()
    for network in listed:  # Unacknowledged ones are whole too.
        client.check(network, float(network.request.formula.split("+")[1]))
    assert list((tmp_path / "tmp").iterdir()) == []
    print(f"{kills} kills, {len(acknowledged)} networks acknowledged, {len(listed)} stored")


def resident_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000


def test_mixed_load_with_too_little_memory(start_server):
    seconds, clients, kinds = scale("SECONDS", 2), scale("CLIENTS", 8), scale("CLIENTS", 8) * 2
    tolerance = 1e-4
    size = Client(start_server()).build(tolerance=tolerance).stored_bytes
    budget = size * kinds // 4
    server = start_server("--max-cache-memory", budget, "--max-export-bytes", budget, *METRICS)
    over = threading.Event()

    def work(seed):
        rng, client, calls = random.Random(seed), Client(server), 0
        while not over.wait(rng.uniform(0, 2 * scale("PAUSE_MS", 0) / 1000)):
            number = rng.randrange(kinds)
            try:
                network = client.build(f"sin(x)*y + {number}", tolerance)
                client.check(network, number)
                action = rng.choice(
                    [client.download, client.delete, lambda _: client.list(), *[client.get] * 7]
                )
                action(network.id)
                calls += 3
            except grpc.RpcError as error:
                # Only another client's delete may fail a call.
                if error.code() not in (Code.NOT_FOUND, Code.ABORTED, Code.FAILED_PRECONDITION):
                    raise
        return calls

    memory = []
    with ThreadPoolExecutor(clients) as pool:
        workers = [pool.submit(work, seed) for seed in range(clients)]
        try:
            for _ in range(20):
                time.sleep(seconds / 20)
                memory.append(resident_megabytes(server))
            wait_until(lambda: metric(server, "cache_evictions_total") > 0)
        finally:
            over.set()
    calls = sum(worker.result() for worker in workers)
    print(f"{calls} calls, budget {budget / 1e6:.0f} MB, resident MB: {[round(mb) for mb in memory]}")
    if "SANITIZER" in os.environ:
        pytest.skip("Sanitizers hold on to freed memory")
    assert max(memory) < budget / 1e6 + 150 + 2 * clients
    if seconds >= 60:
        assert max(memory[10:]) < 1.25 * max(memory[:10])


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_detached_builds_are_resumed(start_server, end):
    server = start_server("--concurrent-builds=1", "--drain-seconds=0")
    client = Client(server)
    running = client.stub.BuildNetwork(slow_request(detach=True)).network
    queued, failing, deleted = (client.build(text, detach=True) for text in ("sin(x)*y", "1/y", "x"))
    client.delete(deleted.id)
    getattr(server, end)()

    private = start_server("--exit-with-stdin", cache_dir=server.cache_dir, stdin=subprocess.PIPE)
    assert Client(private).list() == []
    private.process.stdin.close()

    client = Client(start_server(cache_dir=server.cache_dir))
    assert {network.id for network in client.list()} == {running.id, queued.id, failing.id}
    wait_until(lambda: client.get(failing.id).state == model.STATE_FAILED)
    wait_until(lambda: client.get(queued.id).state == model.STATE_READY)
    client.check(client.get(queued.id))
    client.delete(running.id)
    assert list((server.cache_dir / "pending").iterdir()) == []
