"""Replicas behind a name that lists the ready ones, as a headless Service of Kubernetes does."""

import socketserver
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from socket import inet_aton

import numpy as np
import pytest
import simplexnet
from conftest import Cli, free_port
from rpc import METRICS, Client, metric, wait_until

BUILD = {"formula": "sin(x)*y", "domain": {"x": (0, 3), "y": (-1, 1)}, "tolerance": 1e-4}


class Answer(socketserver.BaseRequestHandler):
    """Gives the server's `hosts` for any question of type A, and nothing for other types (RFC 1035)."""

    def handle(self):
        query, socket = self.request
        question = query[12 : query.index(0, 12) + 5]
        hosts = list(self.server.hosts) if question[-4:-2] == b"\0\1" else []
        header = query[:2] + struct.pack(">5H", 0x8580, 1, len(hosts), 0, 0)
        records = b"".join(struct.pack(">3HIH", 0xC00C, 1, 1, 0, 4) + inet_aton(host) for host in hosts)
        socket.sendto(header + question + records, self.client_address)


@pytest.fixture
def cluster(start_server, tmp_path):
    """`add(*flags)` starts a replica on a loopback address of its own, and `address` names all in `hosts`."""
    with socketserver.UDPServer(("127.0.0.1", 0), Answer) as dns:
        port, numbers = free_port(), iter(range(2, 255))

        def add(*flags):
            host = f"127.0.0.{next(numbers)}"
            server = start_server(*flags, *METRICS, host=host, port=port, cache_dir=tmp_path / "shared")
            dns.hosts.append(host)
            return server

        dns.hosts, dns.add = [], add
        dns.address = f"dns://127.0.0.1:{dns.server_address[1]}/simplexnet.svc:{port}"
        threading.Thread(target=dns.serve_forever, args=[0.02], daemon=True).start()
        yield dns
        dns.shutdown()


def evaluations(server):
    return metric(server, 'calls_total{code="OK",method="Evaluate')


@pytest.mark.parametrize("count", [1, 3])
def test_a_rolling_restart_under_load_loses_no_call(cluster, tmp_path, count):
    replicas = [cluster.add() for _ in range(count)]
    client = simplexnet.Client(cluster.address, in_process=False)
    net, done = client.build(**BUILD), threading.Event()
    points = np.random.default_rng(0).uniform([0, -1], [3, 1], (100, 2))
    values, size = net(points), net.save(tmp_path / "first.safetensors").size

    def repeat(work):
        calls = 0
        while not done.wait(0.01):
            work(calls := calls + 1)
        return calls

    def evaluate(_):
        assert np.array_equal(net(points), values)

    def build(number):
        client.build(f"x + {number}", domain={"x": (0, 1)}, tolerance=1)

    def download(_):
        assert net.save(tmp_path / "again.safetensors").size == size

    # One process of the C++ client, which calls for each batch of lines, lives through all of it.
    with (tmp_path / "values").open("wb") as out:
        process = Cli(tmp_path).start(
            "eval", net.id, "--server", cluster.address, stdin=-1, stdout=out, bufsize=0
        )

    def feed(_):
        process.stdin.write(b"1,0.5\n" * 1000)

    with process, ThreadPoolExecutor() as pool:
        loads = [pool.submit(repeat, work) for work in (evaluate, build, download, feed)]
        try:
            for step in range(max(count, 2)):
                # A download that nobody reads makes the first replica drain for longer than clients retry.
                reader = Client(replicas[step], options=[("grpc.http2.bdp_probe", 0)])
                next(stalled := reader.start_download(net.id))
                replicas.append(cluster.add())
                cluster.hosts.pop(0)
                replicas[step].process.terminate()
                if step == 0:
                    wait_until(lambda: evaluations(replicas[-1]) > 0)
                stalled.cancel()
                assert replicas[step].process.wait(30) == 0
                wait_until(lambda: evaluations(replicas[-1]) > 0)
        finally:
            done.set()
        calls = [load.result() for load in loads]
    assert process.returncode == 0
    assert len((tmp_path / "values").read_text().splitlines()) == 1 + 1000 * calls[-1]
    assert len(list(client.networks())) == 1 + calls[1]


def test_a_new_replica_gets_traffic_and_an_old_connection_finishes_its_calls(cluster):
    first = cluster.add("--max-connection-seconds=0.3")
    net = simplexnet.Client(cluster.address, in_process=False).build(**BUILD)
    download = Client(first, options=[("grpc.http2.bdp_probe", 0)]).start_download(net.id)
    size = next(download).size
    second = cluster.add()
    wait_until(lambda: net([[1, 1]]).size and evaluations(second) > 0)
    time.sleep(0.5)
    assert sum(len(reply.data) for reply in download) == size
