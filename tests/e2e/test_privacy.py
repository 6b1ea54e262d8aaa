"""What must not leak: calls to a proxy, stored files to other users, control characters to a terminal."""

import http.server
import json
import os
import stat
import subprocess
import sys
import threading
import unicodedata
import warnings

import pytest
import simplexnet
from conftest import BIN, ROOT, Cli
from simplexnet._proxy import may_use_proxy

TOKEN = "t" * 32
KEYS = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}


class Recorder(http.server.BaseHTTPRequestHandler):
    """As a proxy it forwards nothing, and as S3 it has an empty bucket."""

    def do_CONNECT(self):
        self.send_error(502)

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<ListBucketResult/>")

    def log_request(self, *_):
        self.server.seen.append(self.requestline)


def recorder():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as mock:
        mock.seen, mock.url = [], f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


bucket = pytest.fixture(recorder, name="bucket")
_proxy = pytest.fixture(recorder, name="_proxy")


@pytest.fixture
def proxy(_proxy, monkeypatch):
    """A mock that every variable names as the proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("grpc_proxy", "https_proxy", "http_proxy", "all_proxy"):
        monkeypatch.setenv(name, _proxy.url)
        monkeypatch.setenv(name.upper(), _proxy.url)
    return _proxy


def test_calls_to_this_machine_skip_the_proxy(proxy, start_server, tmp_path):
    (tmp_path / "tokens").write_text(TOKEN)
    guarded, public = start_server("--token-file", tmp_path / "tokens"), start_server()
    cli = Cli(tmp_path)
    for address, token in (
        (guarded.address, TOKEN),
        (f"localhost:{guarded.port}", TOKEN),
        (public.address, ""),
        (f"dns:///localhost:{public.port}", ""),
    ):
        cli.env["SIMPLEXNET_TOKEN"] = token
        assert cli.json("list", "--server", address)["networks"] == []
        assert list(simplexnet.Client(address, token=token).networks()) == []
    with simplexnet.Client(server_flags=["--cache-dir", str(tmp_path / "cache")]) as private:
        assert list(private.networks()) == []
    subprocess.run([BIN / "simplexnet-server", "--health-check", "--listen", public.address], check=True)
    example = ROOT / "client/examples/python/main.py"
    subprocess.run([sys.executable, example, public.address, tmp_path / "net"], check=True)
    assert proxy.seen == []


def test_tls_to_a_public_name_takes_the_proxy(proxy, tmp_path):
    address = "server.invalid:443"  # The mock is asked for it, so nothing looks it up.
    Cli(tmp_path).refusal("list", "--server", address, "--tls", "--retry-seconds", 0)
    assert proxy.seen.pop().startswith(f"CONNECT {address}")
    proxy.seen.clear()
    with simplexnet.Client(address, tls=True, token=TOKEN, retry_seconds=0) as client:
        with pytest.raises(simplexnet.UnavailableError):
            client.get("abcd")
        assert proxy.seen.pop().startswith(f"CONNECT {address}")


def test_s3_takes_the_proxy_only_to_a_public_name(proxy, bucket, start_server):
    start_server("--store", "s3://networks", "--s3-endpoint", bucket.url, env=KEYS)
    assert bucket.seen and not proxy.seen
    start_server("--store", "s3://networks", "--s3-endpoint", "https://s3.invalid", env=KEYS)
    assert proxy.seen[0].startswith("CONNECT s3.invalid:443")


def test_python_has_the_same_rule_for_proxies():
    for line in (ROOT / "tests/client/proxy_cases.txt").read_text().splitlines():
        route, address = line.split()
        assert may_use_proxy(address, secret_in_clear=False) == (route == "proxy"), address
        assert not may_use_proxy(address, secret_in_clear=True)


def sampled(name, command="cat"):
    return "build", "--command", command, "--name", name, "--domain", "x=0:1", "--tolerance", "0.1"


def modes_after_a_build(cli, umask):
    """The permissions of the cache's folders, and those of its files."""
    assert cli.start(*sampled("f"), umask=umask).wait() == 0
    cache = cli.folder / "cache"
    paths = [cache, *cache.rglob("*")]
    assert {path.parent.name for path in paths if path.is_file()} >= {"networks", "samples"}
    return [
        {path.stat().st_mode & 0o777 for path in paths if path.is_dir() == folders}
        for folders in (True, False)
    ]


@pytest.mark.parametrize("parent", [0o755, 0o2775])
def test_a_new_cache_is_private(cli, parent):
    cli.folder.chmod(parent)
    assert modes_after_a_build(cli, umask=0) == [{0o700}, {0o600}]


def test_a_group_shares_a_setgid_cache(cli):
    (cli.folder / "cache").mkdir()
    (cli.folder / "cache").chmod(0o2770)
    assert modes_after_a_build(cli, umask=0o077) == [{0o770}, {0o660}]
    assert (cli.folder / "cache/tmp").stat().st_mode & stat.S_ISGID


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o2770, 0o2770)])
def test_an_open_default_cache_is_closed_unless_it_is_shared(cli, before, after):
    del cli.env["SIMPLEXNET_CACHE_DIR"]
    cli.env["XDG_CACHE_HOME"] = str(cli.folder)
    (cache := cli.folder / "simplexnet").mkdir()
    cache.chmod(before)
    cli("list")
    assert stat.S_IMODE(cache.stat().st_mode) == after


NAME = "é\x9b2J\u202egnp\u2066\u2028"
SHOWN = r"é\u009b2J\u202egnp\u2066\u2028"


def acting(text):
    return [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")]


def test_no_command_or_log_prints_a_control_character(start_server, tmp_path):
    server = start_server("--log-level", "debug")
    cli = Cli(tmp_path, server)
    built = cli.build(f"x^2 # {NAME}\x1b[2J", "x=0:1", 0.1)["id"]
    for arguments in (
        sampled(NAME),
        sampled(NAME, "sed 's/.*/7/'"),
        sampled("other", f"echo '{NAME}'"),
        ["samples"],
        ["list"],
        ["show", cli.json(*sampled(NAME))["id"]],
        ["download", built, "-o", NAME + ".h"],
        ["eval", built, NAME],
        ["build", NAME[1:], "--domain", "x=0:1", "--tolerance", 1],
        ["build", "x", "--domain", f"{NAME}=0:1", "--tolerance", 1],
        ["build", "x", "--method", NAME],
    ):
        result = cli(*arguments, check=False)
        text = result.stdout + result.stderr
        assert not acting(text) and "\\u" in text, (arguments, text)
    text = cli("samples", "--json").stdout
    assert not acting(text) and json.loads(text)["samples"][0]["name"] == NAME
    assert SHOWN in cli("samples", "--delete", NAME).stdout
    assert SHOWN in cli.refusal("samples", "--delete", NAME)
    assert not acting((tmp_path / f"{NAME}.h").read_text())
    assert "\\u202e" in (log := server.log.read_text()) and not acting(log)


def test_python_escapes_them_too(server):
    client = simplexnet.Client(server.address)
    options = {"name": NAME, "domain": {"x": (0, 1)}, "tolerance": 0.1}
    network = client.build(lambda points: points, **options)
    with warnings.catch_warnings(record=True, action="always") as caught:
        client.build(lambda points: points + 1, **options)
    client.delete_samples(NAME)
    with pytest.raises(simplexnet.NotFoundError) as error:
        client.delete_samples(NAME)
    for text in (repr(network), str(caught[0].message), str(error.value)):
        assert "\\u202e" in text and not acting(text)
