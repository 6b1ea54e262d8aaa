"""Both clients over TLS, with tokens, and through a connection that breaks or damages bytes."""

import contextlib
import os
import socket
import subprocess
import threading
import time

import numpy as np
import pytest
import simplexnet
from conftest import Cli, free_port

TOKEN, READER = "w" * 32, "r" * 32
BUILD = {"formula": "sin(x)*y", "domain": {"x": (0, 3), "y": (-1, 1)}, "tolerance": 2e-5}


class FaultyProxy:
    """Drops each connection to a server after `cut` bytes of replies, or changes `damage` in them."""

    def __init__(self, server, cut=None, damage=None):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.port, self.cut, self.damage = server.port, cut, damage
        self.connections = 0
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with self.listener, contextlib.suppress(OSError):  # Ends with the server.
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self.port))
                self.connections += 1
                for ends in ((near, far, None, None), (far, near, self.cut, self.damage)):
                    threading.Thread(target=self.forward, args=ends, daemon=True).start()

    @staticmethod
    def forward(source, sink, cut, damage):
        sent = 0
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and (cut is None or sent < cut):
                sink.sendall(data.replace(damage, damage.upper()) if damage else data)
                sent += len(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class ResettingProxy(FaultyProxy):
    """Resets the stream before it drops the connection, as HAProxy does when its server dies."""

    # An HTTP/2 frame around its stream's number: RST_STREAM, with the code CANCEL.
    last_frame = (b"\0\0\4\3\0", b"\0\0\0\x08")

    def forward(self, source, sink, cut, damage):
        sent = 0
        with contextlib.suppress(OSError):
            while cut and (head := source.recv(9, socket.MSG_WAITALL)):
                if sent > cut and head[3] == 0:  # DATA
                    sink.sendall(head[5:].join(self.last_frame))
                    time.sleep(0.2)
                    break
                size = int.from_bytes(head[:3])
                sink.sendall(head + (source.recv(size, socket.MSG_WAITALL) if size else b""))
                sent += size
        super().forward(source, sink, cut and 0, damage)


class EndingProxy(ResettingProxy):
    """Ends the stream with no status, which HAProxy also does."""

    last_frame = (b"\0\0\0\0\1", b"")


@pytest.fixture(scope="module")
def net(server):
    return simplexnet.Client(server.address).build(**BUILD)


@pytest.fixture(params=["cli", "python"])
def save(request, cli, net):
    """Downloads through an address, and returns the error's message or None."""

    def run(address, path):
        if request.param == "cli":
            return cli("download", net.id, "-o", path, "--server", address, check=False).stderr or None
        try:
            simplexnet.Client(address).get(net.id).save(path)
        except simplexnet.DataLossError as error:
            return str(error)

    return run


@pytest.mark.parametrize("faulty", [FaultyProxy, ResettingProxy, EndingProxy])
def test_a_download_resumes(server, net, save, tmp_path, faulty):
    size = net.save(tmp_path / "whole.safetensors").size
    proxy = faulty(server, cut=size // 3)
    assert save(proxy.address, tmp_path / "resumed.safetensors") is None
    assert proxy.connections >= 3
    assert (tmp_path / "resumed.safetensors").read_bytes() == (tmp_path / "whole.safetensors").read_bytes()


def test_a_damaged_download_leaves_the_old_file(server, save, tmp_path):
    (tmp_path / "net.safetensors").write_text("old")
    assert "SHA-256" in save(FaultyProxy(server, damage=b"layer1").address, tmp_path / "net.safetensors")
    assert os.listdir(tmp_path) == ["net.safetensors"]
    assert (tmp_path / "net.safetensors").read_text() == "old"


def test_evaluation_resumes_and_keeps_its_row_numbers(server, net, cli):
    points = np.random.default_rng(1).uniform([0, -1], [3, 1], (600_000, 2))
    proxy = FaultyProxy(server, cut=2_000_000)
    shaky = simplexnet.Client(proxy.address, in_process=False).get(net.id)
    assert np.array_equal(shaky(points), net(points))
    assert proxy.connections >= 2
    points[590_000] = 9
    with pytest.raises(simplexnet.OutsideDomainError, match="row 590000 "):
        shaky(points)

    proxy = FaultyProxy(server, cut=2_000_000)
    rows = "1,0\n" * 590_000 + "9,9\n"
    assert "line 590001 " in cli.refusal("eval", net.id, "--server", proxy.address, stdin=rows)
    assert proxy.connections >= 2


def test_calls_wait_for_a_server_that_is_starting(start_server, cli):
    port = free_port()
    address = f"127.0.0.1:{port}"
    assert f"{address} is unavailable" in cli.refusal("list", "--server", address, "--retry-seconds", 0)
    with pytest.raises(simplexnet.UnavailableError, match=address):
        simplexnet.Client(address, retry_seconds=0).get("abcd")

    waiting = cli.start("list", "--server", address, "--retry-seconds", 8)
    threading.Timer(0.3, start_server, kwargs={"port": port}).start()
    assert list(simplexnet.Client(address, retry_seconds=60).networks()) == []
    assert waiting.wait(60) == 0


def test_malformed_addresses_are_refused(server, cli):
    for address in (f"http://{server.address}", f"127.0.0.1:{server.port + 65536}"):
        assert "HOST:PORT" in cli.refusal("list", "--server", address)
        with pytest.raises(ValueError, match="HOST:PORT"):
            simplexnet.Client(address)


def certificate(folder, name):
    """A certificate for localhost that is its own authority, and its key."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}".split()
    names = ["-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(
        ["openssl", *command, *names, "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return cert, key


def test_mutual_tls_and_tokens(start_server, cli, tmp_path, monkeypatch):
    (ca, server_key), (cert, key) = certificate(tmp_path, "server"), certificate(tmp_path, "client")
    (tmp_path / "tokens").write_text(f"{TOKEN} read-write\n{READER} read-only\n")
    (tmp_path / "token").write_text(TOKEN + "\n")
    security = ["--tls-cert", ca, "--tls-key", server_key, "--tls-client-ca", cert]
    server = start_server(*security, "--token-file", tmp_path / "tokens")

    trusting = [
        "--server",
        server.address,
        "--tls-ca",
        ca,
        "--tls-server-name",
        "localhost",
        "--retry-seconds",
        0,
    ]
    mutual = [*trusting, "--tls-cert", cert, "--tls-key", key]
    network_id = cli.build("x^2", "x=0:1", 0.01, *mutual, "--token-file", "token")["id"]
    assert "token" in cli.refusal("list", *mutual)
    cli.env["SIMPLEXNET_TOKEN"] = READER
    assert cli.evaluate(network_id, [[1]], *mutual) == pytest.approx(1, abs=0.01)
    assert "read" in cli.refusal("delete", network_id, *mutual)
    assert "unavailable" in cli.refusal("list", *trusting)
    assert "unavailable" in cli.refusal("list", "--server", server.address, "--tls", "--retry-seconds", 0)

    def connect(tls, token):
        return simplexnet.Client(server.address, tls=tls, token=token, retry_seconds=0)

    tls = simplexnet.Tls(ca=ca, cert=cert, key=key, server_name="localhost")
    assert connect(tls, READER).get(network_id)(1) == pytest.approx(1, abs=0.01)
    for token in (READER, "", "x" * 32):
        with pytest.raises(simplexnet.AccessError):
            connect(tls, token).delete(network_id)
    for wrong in (True, simplexnet.Tls(ca=ca, server_name="localhost")):
        with pytest.raises(simplexnet.UnavailableError):
            connect(wrong, TOKEN).delete(network_id)

    settings = {"SERVER": server.address, "TLS_CA": ca, "TLS_SERVER_NAME": "localhost"}
    for name, value in (settings | {"CLIENT_CERT": cert, "CLIENT_KEY": key, "TOKEN": TOKEN}).items():
        monkeypatch.setenv(f"SIMPLEXNET_{name}", str(value))
    assert Cli(tmp_path).json("show", network_id)["id"] == network_id
    simplexnet.Client().delete(network_id)


def test_a_token_is_not_sent_in_the_clear(server, cli):
    address = f"ipv4:{server.address}"  # Reaches this test's server, in a spelling not taken as local.
    cli.env["SIMPLEXNET_TOKEN"] = TOKEN
    message = cli.refusal("list", "--server", address)
    assert "unencrypted" in message and TOKEN not in message
    cli("list", "--server", address, "--allow-plaintext-token")
    with pytest.raises(ValueError, match="unencrypted"):
        simplexnet.Client(address, token=TOKEN)
