"""Fixtures that run the real programs, from build/bin or $SIMPLEXNET_BUILD_DIR/bin.

Tests may import `simplexnet`, the Python package, and `simplexnet.v1`, its freshly generated stubs.
"""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SIMPLEXNET_BUILD_DIR", ROOT / "build")).resolve()
BIN = BUILD / "bin"
NATIVE = BUILD / "python/_native.abi3.so"
needs_native = pytest.mark.skipif("SANITIZER" in os.environ, reason="sanitized builds have no native module")

# Formula, domain and tolerance of a build that is within the default limits and outlasts a test.
SLOW_BUILD = ("+".join(f"erf(sin({k}*x*y+z))/{k**3}" for k in range(1, 200)), "x=0:1,y=0:1,z=0:1", 5e-5)


def pytest_configure(config):
    for name in [name for name in os.environ if name.startswith(("SIMPLEXNET_", "AWS_"))]:
        del os.environ[name]
    folder = Path(tempfile.mkdtemp(prefix="simplexnet-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    shutil.copytree(ROOT / "client/python/simplexnet", folder / "simplexnet")
    if NATIVE.exists():
        shutil.copy(NATIVE, folder / "simplexnet")
    subprocess.run([sys.executable, ROOT / "client/python/stubs.py", folder], check=True)
    sys.path.insert(0, str(folder))
    os.environ["PYTHONPATH"] = str(folder)
    os.environ["PATH"] = os.pathsep.join([str(BIN), str(Path(sys.executable).parent), os.environ["PATH"]])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)


class Cli:
    """Runs `simplexnet` in `folder`: against `server`, or embedded on the cache `folder`/cache."""

    def __init__(self, folder, server=None):
        self.folder = folder
        self.env = {**os.environ, "SIMPLEXNET_CACHE_DIR": str(folder / "cache")}
        if server:
            self.env["SIMPLEXNET_SERVER"] = server.address

    def __call__(self, *arguments, stdin="", check=True, timeout=120):
        """Returns the CompletedProcess, with text. With `check`, the command must succeed."""
        command = [BIN / "simplexnet", *map(str, arguments)]
        result = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=self.env,
            timeout=timeout,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    def start(self, *arguments, **options):
        """Starts a command and returns its Popen."""
        return subprocess.Popen(
            [BIN / "simplexnet", *map(str, arguments)], cwd=self.folder, env=self.env, **options
        )

    def refusal(self, *arguments, stdin=""):
        """Returns the message of a command that must be refused."""
        result = self(*arguments, stdin=stdin, check=False)
        assert result.returncode in (1, 2), (result.returncode, result.stdout, result.stderr)
        return result.stderr

    def json(self, *arguments, stdin=""):
        """Runs a command with --json. As everywhere in Protobuf's JSON, 64-bit integers are strings."""
        return json.loads(self(*arguments, "--json", stdin=stdin).stdout)

    def build(self, formula, domain, tolerance, *flags):
        return self.json("build", formula, "--domain", domain, "--tolerance", tolerance, *flags)

    def evaluate(self, network_id, points, *flags):
        """Takes [count, n] points and returns [count, m] values."""
        rows = "".join(",".join(map(repr, row)) + "\n" for row in np.asarray(points, float).tolist())
        text = self("eval", network_id, *flags, stdin=rows).stdout
        return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, ndmin=2)

    def download(self, network_id, name, *flags):
        self("download", network_id, "-o", name, *flags)
        return self.folder / name


class Server:
    """A running `simplexnet-server` on loopback. Its stdout and stderr go to the file `log`."""

    def __init__(
        self, flags, folder, cache_dir=None, host="127.0.0.1", port=None, env=None, under=(), **options
    ):
        self.host, self.port = host, port or free_port()
        self.address = f"{host}:{self.port}"
        self.cache_dir = cache_dir or folder / "cache"
        self.log = folder / "server.log"
        command = [BIN / "simplexnet-server", "--listen", self.address, "--cache-dir", self.cache_dir]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*under, *command, *map(str, flags)],
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                **options,
            )

    def wait_until_listening(self):
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((self.host, self.port)) == 0:
                    return
            time.sleep(0.02)
        pytest.fail(f"The server did not start:\n{self.log.read_text()}")

    def stop(self):
        """Sends SIGTERM and returns the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


def _server_starter(tmp_path_factory):
    servers = []

    def start(*flags, **options):
        servers.append(Server(flags, tmp_path_factory.mktemp("server"), **options))
        servers[-1].wait_until_listening()
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


# start_server(*flags, **options) returns a Server, and passes the options on to it or to Popen.
start_server = pytest.fixture(_server_starter, name="start_server")
_start_shared_server = pytest.fixture(_server_starter, name="_start_shared_server", scope="module")


@pytest.fixture(scope="module")
def server(_start_shared_server):
    """A server with default settings, which the tests of one file share."""
    return _start_shared_server()


@pytest.fixture(scope="module")
def client(server):
    """The Python package's client of `server`."""
    import simplexnet  # It is on the path only after pytest_configure.

    with simplexnet.Client(server.address) as client:
        yield client


@pytest.fixture
def cli(tmp_path):
    """The CLI in embedded mode, on an empty cache."""
    return Cli(tmp_path)


@pytest.fixture
def remote_cli(tmp_path, server):
    """The CLI, talking to `server`."""
    return Cli(tmp_path, server)
