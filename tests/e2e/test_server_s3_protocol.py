"""The S3 store against a mock that pages, throttles, hangs and lets keys expire."""

import codecs
import subprocess
import threading
import time

import mock_aws
import pytest
import simplexnet
from conftest import BIN
from rpc import (
    METRICS,
    Client,
    Code,
    metric,
    model,
    refusal,
    request,
    run_server,
    service,
    slow_request,
    wait_until,
)

KEYS = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
SLOW_DOWN = mock_aws.error(503, "SlowDown")


@pytest.fixture
def aws():
    with mock_aws.running() as running:
        yield running


@pytest.fixture
def settings(aws, tmp_path):
    """Every address that the server could use is the mock's."""
    return {"SIMPLEXNET_STORE": "s3://bucket/p", "AWS_ENDPOINT_URL": aws.url, "HOME": str(tmp_path)}


@pytest.fixture
def replica(settings, start_server):
    return lambda *flags, env=KEYS: start_server(*flags, env=settings | env)


def fill(client, count):
    return sorted(client.build(f"x + {k}", 1).id for k in range(count))


def test_a_listing_goes_on_after_a_page_with_no_keys(aws, replica):
    client = Client(replica())
    ids = fill(client, 7)
    aws.empty_pages = True
    assert [network.id for network in client.list(page_size=3)] == ids
    assert client.get(ids[-1][:8]).id == ids[-1]


def test_a_listing_reads_heads_from_an_index_that_it_mends(aws, replica):
    one, other = Client(replica()), Client(replica())
    ids = fill(one, 8)
    networks, opened = [one.get(each) for each in ids], []
    aws.fault = lambda method, key: opened.append(key) if key.count("/") == 1 else None

    def listing():
        opened.clear()
        return other.list(), len(opened)

    def index():
        return [key for key in aws.objects if key.startswith("p/index/")]

    assert listing() == (networks, 0)
    for damage in (lambda text: b"junk\tin\tit", lambda text: text.replace(b"\t", b"\tAAAA")):
        aws.objects |= {key: damage(aws.objects[key]) for key in index()}
        assert listing() == (networks, len(ids))
        assert listing() == (networks, 0)
    aws.objects |= {key: aws.objects[key][:-9] + b"AAAAAAAA\n" for key in index()}
    assert listing()[0] == networks

    aws.objects[f"p/{ids[0]}.simplexnet"] = b"junk"
    assert listing()[0][0].state == model.STATE_FAILED
    for each in ids:
        one.delete(each)
    assert index() == []


def test_throttling_loses_no_build_and_no_sample(aws, replica):
    server = replica(*METRICS)
    times = []

    def throttle(method, key):
        if method == "PUT":
            times.append(time.monotonic())
            return SLOW_DOWN if times[-1] < times[0] + 1 else None

    aws.fault = throttle
    client = Client(server)
    client.check(client.build())
    assert metric(server, "builds_total") == 1
    assert 3 < sum(each < times[0] + 1 for each in times) < 20

    times.clear()
    points = []
    build = simplexnet.Client(server.address, retry_seconds=0).build
    build(lambda x: points.extend(x[:, 0]) or x[:, 0] ** 2, name="f", domain={"x": (0, 1)}, tolerance=0.1)
    assert len(points) == len(set(points))


def test_a_finished_build_waits_for_the_store(aws, replica):
    server = replica(*METRICS)
    client, tries = Client(server), []

    def hang_up(method, key):
        if method == "PUT" and not key.startswith("p/pending"):
            tries.append(key)
            raise ConnectionError

    aws.fault = hang_up
    network = client.build(detach=True)
    wait_until(lambda: len(tries) > 8)
    assert client.get(network.id).progress.stage == "storing"
    aws.fault = lambda method, key: None
    wait_until(lambda: client.get(network.id).state == model.STATE_READY)
    assert metric(server, "builds_total") == 1


CALLS = {
    "ListNetworks": service.ListNetworksRequest(),
    "GetNetwork": service.GetNetworkRequest(network_id="0" * 32),
    "DeleteNetwork": service.DeleteNetworkRequest(network_id="0"),
    "ListSamples": service.ListSamplesRequest(),
    "DeleteSamples": service.DeleteSamplesRequest(name="f"),
}


@pytest.mark.parametrize("stop", ["cancel", "shutdown"])
def test_calls_that_wait_for_the_store_stop(aws, replica, stop):
    server = replica("--drain-seconds=0", *METRICS)
    client, end = Client(server), threading.Event()
    aws.fault = lambda method, key: end.wait(60) and None
    calls = [getattr(client.stub, name).future(message) for name, message in CALLS.items()]
    wait_until(lambda: metric(server, "running_calls") == len(calls))
    # Left alone, these requests would time out after 30 seconds.
    if stop == "cancel":
        assert all(call.cancel() for call in calls)
        wait_until(lambda: metric(server, 'calls_total{code="CANCELLED"') == len(calls), 10)
    else:
        server.process.terminate()
        assert server.process.wait(10) == 0
    end.set()


def test_another_replica_resumes_a_detached_build(aws, replica):
    server = replica()
    network = Client(server).stub.BuildNetwork(slow_request(detach=True)).network
    server.kill()
    client = Client(replica())
    assert client.get(network.id).state in (model.STATE_QUEUED, model.STATE_BUILDING)
    client.delete(network.id)
    assert aws.objects == {}


def test_a_build_is_resumed_once_the_store_is_back(aws, replica):
    server = replica()
    network = Client(server).stub.BuildNetwork(slow_request(detach=True)).network
    server.kill()

    def hang_up(method, key):
        raise ConnectionError

    aws.fault = hang_up
    server = replica(*METRICS)
    aws.fault = lambda method, key: None
    wait_until(lambda: metric(server, "running_builds") == 1)

    aws.fault = lambda method, key: hang_up(method, key) if key.startswith("p/pending") else None
    refusal(Code.UNAVAILABLE, Client(server).delete, network.id)
    aws.fault = lambda method, key: None
    Client(server).delete(network.id)
    assert aws.objects == {}


def test_a_signal_stops_a_start_that_waits_for_the_store(aws, settings, tmp_path):
    end = threading.Event()
    aws.fault = lambda method, key: end.wait(60) and None
    command = [BIN / "simplexnet-server", "--listen=127.0.0.1:0", "--cache-dir", tmp_path]
    with subprocess.Popen(command, env=settings | KEYS) as process:
        wait_until(lambda: aws.requests["GET"])
        process.terminate()
        assert process.wait(10) == 0  # The request would time out after 30 seconds.
    end.set()


def test_a_new_build_outlasts_seconds_of_throttling(aws, replica):
    client, end = Client(replica()), time.monotonic() + 1.5
    aws.fault = lambda method, key: SLOW_DOWN if time.monotonic() < end else None
    client.check(client.build())


def test_the_variables_of_aws_name_the_endpoint_and_the_region(aws, replica):
    with mock_aws.running() as general:
        env = KEYS | {
            "AWS_ENDPOINT_URL": general.url,
            "AWS_ENDPOINT_URL_S3": aws.url,
            "AWS_DEFAULT_REGION": "eu-west-1",
        }
        replica(env=env)
        assert (aws.regions, general.requests) == ({"eu-west-1"}, {})
        replica(env=env | {"AWS_REGION": "eu-north-1"})
        assert aws.regions == {"eu-west-1", "eu-north-1"}


@pytest.fixture
def web_identity(tmp_path):
    (tmp_path / "token").write_text("first\n")
    return {"AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"), "AWS_ROLE_ARN": "arn:aws:iam::1:role/a+b"}


def test_a_web_identity_is_renewed(aws, replica, web_identity, tmp_path):
    server = replica("--log-level=debug", env=web_identity)
    client = Client(server)
    network = client.build()
    assert aws.requests["POST"] == 1

    aws.web_token, aws.key_seconds = "rotated", 4
    aws.keys["temporary1"] = (aws.keys["temporary1"][0], 0)
    assert "ExpiredToken" in refusal(Code.UNAVAILABLE, client.list)
    (tmp_path / "token").write_text("rotated")
    assert client.stub.BuildNetwork(request()).cached

    # Half way through their life the keys are renewed, and they go on serving if that fails.
    aws.keys["temporary2"] = (aws.keys["temporary2"][0], float("inf"))
    aws.fault = lambda method, key: (500, "") if method == "POST" else None
    asked = aws.requests["POST"]
    wait_until(lambda: client.get(network.id) and aws.requests["POST"] > asked)
    assert not any(secret in server.log.read_text() for secret in ("rotated", "token/"))


def profile(name, key):
    other = "# a comment\n[other]\naws_access_key_id = no\n\n"
    return f"{other}[{name}]\naws_access_key_id = {key}\naws_secret_access_key=s/+=\n"


@pytest.mark.parametrize(
    "save", [str.encode, lambda text: codecs.BOM_UTF8 + text.replace("\n", " \r\n").encode()]
)
def test_a_credentials_file_is_read_again_when_its_keys_are_refused(aws, replica, tmp_path, save):
    file = tmp_path / ".aws/credentials"
    file.parent.mkdir()
    file.write_bytes(save(profile("default", "key")))
    client = Client(replica(env={}))
    network = client.build()
    aws.keys = {"next": ("t" * 2000, float("inf"))}
    file.write_bytes(save(profile("default", "next") + f"aws_session_token = {'t' * 2000}\n"))
    assert client.get(network.id) == network

    aws.keys = {"key": (None, float("inf"))}
    (tmp_path / "keys").write_bytes(save(profile("team", "key")))
    env = {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys"), "AWS_PROFILE": "team"}
    assert Client(replica(env=env)).get(network.id) == network


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"AWS_ROLE_ARN": ""}, "AWS_ROLE_ARN"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "missing"}, "AWS_WEB_IDENTITY_TOKEN_FILE"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": __file__}, "InvalidIdentityToken"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_SHARED_CREDENTIALS_FILE": "missing"}, "missing"),
        (
            {
                "AWS_WEB_IDENTITY_TOKEN_FILE": "",
                "AWS_SHARED_CREDENTIALS_FILE": __file__,
                "AWS_PROFILE": "team",
            },
            "[team]",
        ),
    ],
)
def test_keys_that_cannot_be_had_stop_the_start(settings, web_identity, tmp_path, env, cause):
    result = run_server(tmp_path, "--listen=127.0.0.1:0", env=settings | web_identity | env)
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
