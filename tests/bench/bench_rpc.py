"""Times the server beside a gRPC service that does nothing, over loopback, in alternating rounds."""

import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from harness import BUILD, ROOT, print_table

PROBE = BUILD / "bin/rpc_probe"
ROUNDS = 7
BATCHES, BATCH_POINTS = 300, 1 << 15
Row = tuple[object, ...]


@contextlib.contextmanager
def listening(*command: object) -> Iterator[str]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def server(folder: str) -> contextlib.AbstractContextManager[str]:
    program = BUILD / "bin/simplexnet-server"
    return listening(program, "--listen=127.0.0.1:0", "--log-level=error", "--cache-dir", folder)


def python_package(folder: Path) -> Any:
    """Installs the Python client into `folder`, and imports it."""
    flags = ["--quiet", "--disable-pip-version-check", "--no-deps", "--target", str(folder / "python")]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, ROOT / "client/python"], check=True)
    sys.path.insert(0, str(folder / "python"))
    return import_module("simplexnet")


class Client:
    def __init__(self, address: str) -> None:
        self.model = import_module("simplexnet.v1.network_pb2")
        self.service = import_module("simplexnet.v1.network_service_pb2")
        self.channel = channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        grpc.channel_ready_future(channel).result()
        self.stub = import_module("simplexnet.v1.network_service_pb2_grpc").NetworkServiceStub(channel)

    def build(self, formula: str, tolerance: float) -> Any:
        box = {"axes": [{"name": name, "upper": 1} for name in "xy"]}
        request = self.model.BuildNetworkRequest(formula=formula, tolerance=tolerance, box=box)
        return self.stub.BuildNetwork(request).network

    def streamed_point(self, network_id: str) -> float:
        points = np.random.default_rng(1).random((BATCH_POINTS, 2)).tobytes()
        request = self.service.EvaluateRequest(network_id=network_id, raw_points=points)
        start = time.perf_counter()
        replies = self.stub.EvaluateStream(itertools.repeat(request, BATCHES))
        count = sum(len(np.frombuffer(reply.raw_values)) for reply in replies)
        return (time.perf_counter() - start) / count

    def count_networks(self) -> int:
        count, request = 0, self.service.ListNetworksRequest(page_size=1000)
        while True:
            page = self.stub.ListNetworks(request)
            count, request.page_token = count + len(page.networks), page.next_page_token
            if not request.page_token:
                return count


def probe(case: str, rounds: int, network: Any, *addresses: str) -> list[float]:
    command = [str(PROBE), case, str(rounds), network.id, *addresses]
    return list(map(float, subprocess.check_output(command).split()))


def latency(name: str, real: float, bare: float) -> Row:
    return f"{name}, µs", real * 1e6, bare * 1e6, f"{real / bare:.2f}x the time"


def rate(name: str, unit: str, real: float, bare: float) -> Row:
    return f"{name}, {unit}", 1e-6 / real, 1e-6 / bare, f"{bare / real:.0%} of the rate"


def compare_transport(folder: str) -> Iterator[Row]:
    with server(folder) as ours:
        client = Client(ours)
        small = client.build("sin(x)*y", 1e-4)
        large = [client.build(f"sin(x)*y + {k}", 2e-7) for k in range(6)]
        first_download, digest_first = (
            statistics.median(probe(case, 1, network, ours)[0] for network in networks)
            for case, networks in (("download", large[:3]), ("digest-first", large[3:]))
        )
        replies = client.stub.DownloadWeights(client.service.DownloadWeightsRequest(network_id=large[0].id))
        size = next(replies).size
        replies.cancel()

        with listening(PROBE, "serve", size) as idle:
            yield latency("`Evaluate`, one point", *probe("point", 300, small, ours, idle))
            yield latency("`BuildNetwork`, cache hit", *probe("hit", 300, small, ours, idle))
            yield rate("`EvaluateStream` from C++", "M points/s", *probe("stream", ROUNDS, small, ours, idle))
            rounds = [[Client(side).streamed_point(small.id) for side in (ours, idle)] for _ in range(ROUNDS)]
            yield rate("`EvaluateStream` from Python", "M points/s", *np.median(rounds, axis=0))
            repeated, bare = probe("download", ROUNDS, large[0], ours, idle)
            yield rate(f"`DownloadWeights` of {size / 1e6:.0f} MB, repeated", "MB/s", repeated, bare)
            yield rate("`DownloadWeights`, the first time", "MB/s", first_download, bare)
            yield rate("The same without `digest_last`", "MB/s", digest_first, bare)


def time_under_load(folder: str) -> Iterator[Row]:
    with server(folder) as address:
        client, other = Client(address), Client(address)
        service, stub = client.service, other.stub
        small, large = client.build("sin(x)*y", 1e-4), client.build("sin(x)*y", 1e-6)
        names = "abcdfg"
        sines = "+".join(f"sin({k}*{names[k % 6]}*{names[k // 6 % 6]})/{k**3}" for k in range(1, 150))
        ball = {"variables": list(names), "center": [0] * 6, "radius": 1}

        def slow(number: int) -> Any:
            return client.model.BuildNetworkRequest(formula=f"{sines} + {number}", tolerance=0.1, ball=ball)

        def export(number: int) -> Any:
            fields = {"network_id": large.id, "format": service.FORMAT_LP, "name_prefix": f"p{number}"}
            return stub.DownloadWeights(service.DownloadWeightsRequest(**fields))

        point = service.EvaluateRequest(network_id=small.id, points=[0.5, 0.5])
        health = client.channel.unary_unary("/grpc.health.v1.Health/Check")
        loads = {
            "None": list,
            "64 estimates": lambda: [stub.EstimateNetwork.future(slow(0)) for _ in range(64)],
            "500 estimates, 8 builds and 64 exports": lambda: [
                *(stub.EstimateNetwork.future(slow(0)) for _ in range(500)),
                *(stub.BuildNetwork.future(slow(k)) for k in range(8)),
                *map(export, range(64)),
            ],
        }
        for name, start in loads.items():
            calls = start()
            time.sleep(1)
            yield name, median_ms(lambda: client.stub.Evaluate(point)), median_ms(lambda: health(b""))
            assert all(call.cancel() for call in calls), "the load ended early"


def median_ms(call: Callable[[], object]) -> float:
    return 1e3 * statistics.median(timeit.repeat(call, lambda: time.sleep(0.005), repeat=101, number=1))


def time_store(folder: str) -> Iterator[Row]:
    with server(folder) as address:
        network = Client(address).build("sin(3*x)*cos(3*y)", 5e-7)
        yield f"Build {network.simplex_count:,} simplices", network.build_seconds * 1e3
    with server(folder) as address:
        client, start = Client(address), time.perf_counter()
        client.stub.Evaluate(client.service.EvaluateRequest(network_id=network.id, points=[0.5, 0.5]))
        yield "Their first evaluation after a restart", (time.perf_counter() - start) * 1e3

        start = time.perf_counter()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda k: client.build(f"x*y + {k}", 0.1), range(9999)))
        yield "Build and store 9,999 small networks", (time.perf_counter() - start) * 1e3
        start = time.perf_counter()
        count = client.count_networks()
        yield f"List {count:,} networks", (time.perf_counter() - start) * 1e3


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"--{kind}_out={folder}" for kind in ("python", "grpc_python")]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}", *outputs]
        subprocess.run([*protoc, *(ROOT / "proto").rglob("*.proto")], check=True)
        Path(folder, "simplexnet/__init__.py").touch()  # Wins over an installed package.
        sys.path.insert(0, folder)
        header = ["Call", "simplexnet", "Do-nothing service", "Ratio"]
        print_table("RPCs", header, compare_transport(f"{folder}/transport"))
        print_table("Under load", ["Load", "`Evaluate`, ms", "Health, ms"], time_under_load(f"{folder}/load"))
        print_table("The store", ["Job", "ms"], time_store(f"{folder}/store"))


if __name__ == "__main__":
    main()
