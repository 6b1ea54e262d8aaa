"""The images, the compose stacks and the Kubernetes manifest. scripts/check-containers runs this file in a
network namespace of its own, where Podman answers on $DOCKER_HOST.
"""

import base64
import contextlib
import itertools
import json
import os
import secrets
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import simplexnet
from conftest import ROOT
from rpc import Client, Code, code_of, refusal, scale, slow_request, tool, wait_until

ADDRESS = "127.0.0.1:50051"
BOX = {"x": (0, 3), "y": (-1, 1)}
SECRET = secrets.token_hex(16)


def run(*command, check=True, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def inspect(container):
    return json.loads(run("podman", "container", "inspect", container).stdout)[0]


def address_of(container, port=50051):
    (network,) = inspect(container)["NetworkSettings"]["Networks"].values()
    return f"{network['IPAddress']}:{port}"


def healthy(container):
    time.sleep(0.5)
    return run("podman", "healthcheck", "run", container, check=False).returncode == 0


class Stack:
    def __init__(self, file):
        self.project = f"check-{secrets.token_hex(4)}"
        self.command = [tool("docker-compose"), "-f", ROOT / "docker" / file, "-p", self.project]

    def __call__(self, *arguments):
        return run(*self.command, *arguments, env=os.environ | {"S3_SECRET": SECRET}).stdout

    def containers(self, service=""):
        return sorted(
            run("podman", "ps", "--format={{.Names}}", f"-fname={self.project}-{service}").stdout.split()
        )

    def up(self, *services):
        with ThreadPoolExecutor() as pool:
            starting = pool.submit(self, "up", "--detach", "--no-build", *services)
            while not starting.done():  # Podman leaves the schedule of health checks to systemd.
                time.sleep(0.5)
                for container in self.containers():
                    healthy(container)
            starting.result()
        wait_until(lambda: code_of(Client(ADDRESS).list) == Code.OK, 60)


@contextlib.contextmanager
def running(file):
    stack = Stack(file)
    try:
        stack.up()
        yield stack
    finally:
        print(stack("logs", "--tail=5"))
        stack("down", "--volumes", "--timeout=1")


def check(network, offset=0, count=200):
    points = np.random.default_rng(0).uniform([0, -1], [3, 1], (count, 2))
    error = network(points) - (np.sin(points[:, 0]) * points[:, 1] + offset)
    assert np.abs(error).max() <= network.error_bound + 1e-12


def main_job(client, folder):
    network = client.build("sin(x)*y", domain=BOX, tolerance=1e-6)
    assert network.error_bound <= 1e-6
    check(network, count=2_000_000)
    size = network.save(folder / "net.safetensors").size
    assert size > 100e6
    print(f"{network.simplex_count} simplices, {size / 1e6:.0f} MB downloaded")
    return network


class TestOneServer:
    @pytest.fixture(scope="class")
    @classmethod
    def stack(cls):
        with running("compose.yaml") as stack:
            yield stack

    def test_nothing_is_root_and_only_the_proxy_is_published(self, stack):
        proxy, server = map(inspect, stack.containers())
        assert not any(server["HostConfig"]["PortBindings"].values())
        assert proxy["HostConfig"]["PortBindings"] == {
            "50051/tcp": [{"HostIp": "127.0.0.1", "HostPort": "50051"}]
        }
        assert {os.stat(f"/proc/{each['State']['Pid']}").st_uid for each in (proxy, server)} == {10001}
        alone = run("podman", "run", "--rm", "--network=none", server["Image"], check=False)
        assert (alone.returncode, "--allow-anonymous" in alone.stderr) == (1, True)

    def test_the_main_job_outlives_the_containers(self, stack, tmp_path):
        network = main_job(simplexnet.Client(ADDRESS, in_process=False), tmp_path)
        stack("stop")
        (server,) = stack("ps", "--all", "--quiet", "server").split()
        assert inspect(server)["State"]["ExitCode"] == 0
        stack("down")
        stack.up()
        check(simplexnet.Client(ADDRESS, in_process=False).get(network.id))

    def test_a_silent_build_outlasts_the_usual_timeouts_of_proxies(self, stack):
        (server,) = stack.containers("server")
        pid = inspect(server)["State"]["Pid"]
        request = slow_request()
        request.tolerance = 1e-4  # Seconds, not minutes.
        call = Client(ADDRESS).stub.BuildNetwork.future(request)
        wait_until(lambda: "build started" in run("podman", "logs", server).stderr)
        # Freezing the server makes the build long at no cost in CPU.
        os.kill(pid, signal.SIGSTOP)
        time.sleep(scale("SILENCE", 130))
        waited = not call.done()
        os.kill(pid, signal.SIGCONT)
        assert waited
        assert call.result(120).network.error_bound <= request.tolerance


class TestReplicas:
    @pytest.fixture(scope="class")
    @classmethod
    def stack(cls):
        with running("compose.replicas.yaml") as stack:
            yield stack

    def test_the_main_job(self, stack, tmp_path):
        network = main_job(simplexnet.Client(ADDRESS, in_process=False), tmp_path)
        for replica in stack.containers("server"):
            check(simplexnet.Client(address_of(replica), in_process=False).get(network.id))

    def test_the_calls_of_one_connection_reach_every_replica(self, stack):
        client = Client(ADDRESS)
        ids = [client.build(f"x + {k}").id for k in range(12)]
        logs = [run("podman", "logs", replica).stderr for replica in stack.containers("server")]
        assert len(logs) == 3
        assert all(any(network_id in log for network_id in ids) for log in logs)

    def test_killing_a_replica_under_load_fails_no_call(self, stack, tmp_path):
        numbers, built, over = itertools.count(1), {}, threading.Event()

        def work(worker):
            client = simplexnet.Client(ADDRESS, in_process=False)
            while not over.is_set():
                number = next(numbers)
                network = client.build(f"sin(x)*y + {number}", domain=BOX, tolerance=1e-4)
                built[number] = network.id
                check(network, number, 200_000)
                network.save(tmp_path / f"{worker}.safetensors")

        with ThreadPoolExecutor(8) as pool:
            workers = [pool.submit(work, worker) for worker in range(8)]
            try:
                for replica in stack.containers("server"):
                    time.sleep(8)
                    run("podman", "kill", replica)
                    time.sleep(4)
                    run("podman", "start", replica)
            finally:
                over.set()
        for worker in workers:
            worker.result()
        client = simplexnet.Client(ADDRESS, in_process=False)
        for number, network_id in built.items():
            check(client.get(network_id), number)
        print(f"3 kills, {len(built)} networks built, evaluated and downloaded")

    def test_without_s3_cached_networks_evaluate_and_builds_fail(self, stack):
        client = Client(ADDRESS)
        network = client.build()
        for replica in stack.containers("server"):
            Client(address_of(replica)).check(network)
        (s3,) = stack.containers("s3")
        run("podman", "kill", s3)
        for _ in range(24):  # Longer than --recheck-seconds.
            client.check(network)
            time.sleep(0.3)
        message = refusal(Code.UNAVAILABLE, client.build, "x*y")
        print(message)
        assert "S3" in message
        run("podman", "start", s3)
        wait_until(lambda: healthy(s3), 120)
        wait_until(lambda: code_of(client.build, "x*y") == Code.OK, 120)
        assert client.stub.BuildNetwork(network.request).cached

    def test_the_kubernetes_manifest(self, stack):
        token = secrets.token_hex(16)
        settings = {
            "SIMPLEXNET_STORE": "s3://networks/kubernetes",
            "SIMPLEXNET_S3_ENDPOINT": "http://s3:8333",
            "AWS_ACCESS_KEY_ID": "simplexnet",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        # Podman 4.3 decodes the Secret of `envFrom` from a bare map, and that of a volume not at all.
        encoded = {key: base64.b64encode(value.encode()).decode() for key, value in settings.items()}
        stored = {"simplexnet": encoded, "simplexnet-tokens": {"data": {"tokens": token}}}
        manifest = ROOT / "docker/kubernetes.yaml"
        try:
            for name, content in stored.items():
                run("podman", "secret", "create", name, "-", input=json.dumps(content))
            run("podman", "kube", "play", f"--network={stack.project}_default", manifest)
            pods = run("podman", "ps", "--quiet", "-fname=^simplexnet-pod.*-server$").stdout.split()
            assert len(pods) == 3
            for pod in pods:
                probe = Client(address_of(pod, 50052))
                wait_until(lambda probe=probe: code_of(probe.serving) == Code.OK and probe.serving())
            refusal(Code.UNAUTHENTICATED, Client(address_of(pods[0])).build)
            clients = [
                simplexnet.Client(address_of(pod), token=token, allow_plaintext_token=True) for pod in pods
            ]
            network = clients[0].build("sin(x)*y", domain=BOX, tolerance=1e-4)
            for client in clients:
                check(client.get(network.id))
        finally:
            run("podman", "pod", "rm", "-fit1", *(f"simplexnet-pod-{k}" for k in range(3)), check=False)
            run("podman", "secret", "rm", *stored, check=False)
