"""Replicas that share a real S3 server, SeaweedFS, which checks every signature."""

import json
import signal
import subprocess
import time
import uuid

import pytest
import simplexnet
from conftest import free_port
from rpc import Client, Code, code_of, refusal, request, run_server, scale, tool, wait_until

KEY, SECRET = "test-key", "test/secret+key"
ENV = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    weed, folder = tool("seaweedfs=4.18", "weed"), tmp_path_factory.mktemp("s3")
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    flags = [
        *(f"-{name}={port}" for name, port in ports.items()),
        *(
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            "-s3.localSocket=s3",
            "-filer.localSocket=filer",
        ),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-dir=.", "-volume.max=20", "-master.volumeSizeLimitMB=256", "-master.peers=none"),
    ]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([weed, "server", *flags], cwd=folder, stdout=log, stderr=log)
    process.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    try:
        wait_until(lambda: s3_request(process, "PUT", "networks").returncode == 0, 120)
        yield process
    finally:
        process.kill()
        process.wait()


def s3_request(s3, method, path, *flags):
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY}:{SECRET}"]
    command = ["curl", "--fail", "--noproxy", "*", *signed, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    return subprocess.run([*command, "-X", method, *flags, f"{s3.endpoint}/{path}"], capture_output=True)


@pytest.fixture
def prefix():
    return f"networks/a/{uuid.uuid4()}"


@pytest.fixture
def replica(s3, prefix, start_server):
    def start(*flags, endpoint=s3.endpoint, **options):
        return start_server(
            "--store", f"s3://{prefix}", "--s3-endpoint", endpoint, *flags, env=ENV, **options
        )

    return start


def test_any_replica_serves_any_id_and_sees_a_delete(replica):
    one, other = Client(replica()), Client(replica("--recheck-seconds=0.2"))
    network = one.build(tolerance=1e-5)
    assert other.get(network.id[:8]) == network
    other.check(network)
    assert other.download(network.id) == one.download(network.id)
    assert other.stub.BuildNetwork(network.request).cached

    ids = sorted([network.id, *(one.build(f"x + {k}").id for k in range(4))])
    assert [listed.id for listed in other.list(page_size=2)] == ids
    one.delete(network.id)
    time.sleep(0.2)
    refusal(Code.NOT_FOUND, other.check, network)
    refusal(Code.NOT_FOUND, other.delete, network.id)


def test_networks_that_another_program_stored_are_listed(replica, s3, prefix, start_server):
    """With LONG_NETWORKS=10000 and pytest's -s, this times a large listing."""
    local = start_server()
    client = Client(local)
    for k in range(scale("NETWORKS", 30)):
        client.build(f"x*y + {k}", 1)
    files = (local.cache_dir / "networks").iterdir()
    uploads = [f'upload-file="{path}"\nurl="{s3.endpoint}/{prefix}/{path.name}"\n' for path in files]
    (local.cache_dir / "uploads").write_text("".join(uploads))
    assert s3_request(s3, "PUT", f"{prefix}/other", "--config", local.cache_dir / "uploads").returncode == 0
    expected = client.list(page_size=1000)
    for name in ("without an index", "with one"):
        fresh, start = Client(replica()), time.monotonic()
        listed = fresh.list(page_size=1000)
        print(f"{len(listed)} networks {name}: {time.monotonic() - start:.2f} s")
        assert listed == expected


def test_a_layered_network_reaches_another_replica(replica):
    one, other = Client(replica()), Client(replica())
    network = one.build(method="METHOD_LAYERED")
    assert network.unit_count > 0 and other.get(network.id) == network
    other.check(network)


def test_a_cache_hit_never_promises_a_deleted_network(replica):
    one, other = Client(replica("--recheck-seconds=1000")), Client(replica())
    network = one.build()
    other.delete(network.id)
    assert not one.stub.BuildNetwork(request()).cached
    other.check(network)


def test_local_copies_serve_while_s3_is_down(replica):
    server = replica()
    network = Client(server).build()
    weights = Client(server).download(network.id)
    server.kill()
    client = Client(replica(endpoint=f"http://127.0.0.1:{free_port()}", cache_dir=server.cache_dir))
    client.check(network)
    assert client.download(network.id) == weights
    assert "S3" in refusal(Code.UNAVAILABLE, client.build, "x")
    refusal(Code.UNAVAILABLE, client.evaluate, "0" * 32, [1, 1])


def test_memory_serves_while_s3_hangs(replica, s3):
    client = Client(replica("--recheck-seconds=0", "--max-copy-bytes=0"))
    network = client.build()
    s3.send_signal(signal.SIGSTOP)
    try:
        for _ in range(20):
            client.check(network)
        assert "S3" in refusal(Code.UNAVAILABLE, client.build, "x")
    finally:
        s3.send_signal(signal.SIGCONT)


def test_damaged_copies_and_objects_are_replaced(replica, s3, prefix):
    server = replica()
    network = Client(server).build()
    server.kill()
    (copy,) = server.cache_dir.rglob(f"{network.id}*")
    copy.write_bytes(copy.read_bytes()[:-1])
    Client(replica(cache_dir=server.cache_dir)).check(network)
    assert copy.stat().st_size == network.stored_bytes

    assert s3_request(s3, "PUT", f"{prefix}/{copy.name}", "--data", "junk").returncode == 0
    client = Client(replica())
    refusal(Code.DATA_LOSS, client.check, network)
    client.build()
    Client(replica()).check(network)


def test_the_budget_counts_what_every_replica_stored(replica):
    first = Client(replica()).build("sin(x)*y + 1")
    budget = ("--max-store-bytes", first.stored_bytes * 3 // 2)
    assert "--max-store-bytes" in refusal(Code.RESOURCE_EXHAUSTED, Client(replica(*budget)).build)
    client = Client(replica(*budget, "--expire-unused-seconds=0.01"))
    wait_until(lambda: code_of(client.build) == Code.OK)
    refusal(Code.NOT_FOUND, client.get, first.id)


@pytest.mark.parametrize(
    ("store", "secret", "cause"),
    [("networks", "a-wrong-secret", "SignatureDoesNotMatch"), ("missing", SECRET, "NoSuchBucket")],
)
def test_a_wrong_key_or_bucket_stops_the_start(s3, tmp_path, store, secret, cause):
    flags = ["--listen=127.0.0.1:0", f"--store=s3://{store}", f"--s3-endpoint={s3.endpoint}"]
    result = run_server(tmp_path, *flags, env=ENV | {"AWS_SECRET_ACCESS_KEY": secret})
    assert (result.returncode, cause in result.stderr, secret in result.stderr) == (1, True, False)


def test_replicas_share_samples(replica):
    calls = []

    def build(client):
        def function(points):
            calls.append(len(points))
            return points[:, 0] ** 2

        return client.build(function, name="a/../b", domain={"x": (0, 1)}, tolerance=1e-4)

    one, other = (simplexnet.Client(replica().address, in_process=False) for _ in range(2))
    network, paid = build(one), sum(calls)
    assert (build(other).id, sum(calls)) == (network.id, paid + 16)
    assert [(entry.name, entry.sample_count) for entry in other.samples()] == [("a/../b", paid)]
    assert [each.id for each in other.networks()] == [network.id]
    other.delete_samples("a/../b")
    assert not list(one.samples())
