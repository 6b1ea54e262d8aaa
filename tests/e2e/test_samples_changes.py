"""A function that has changed never gets its old network, and one that has not keeps its samples."""

import functools
import os
import queue
import shutil
import subprocess
import sys
import types
import warnings

import grpc
import numpy as np
import pytest
import simplexnet
from conftest import ROOT
from rpc import Client, request, service
from simplexnet._fingerprint import fingerprint_of

SQUARE = {"x": (0, 1), "y": (0, 1)}
CENTRES = [*np.random.default_rng(5).random((18, 2)).tolist(), [0, 0], [1, 1]]


def wave(points):
    return np.sin(3 * points[:, 0]) * points[:, 1]


def bumped(centre, height=1.0, radius=0.1):
    return lambda p: wave(p) + height * np.maximum(1 - ((p - centre) ** 2).sum(1) / radius**2, 0) ** 3


class Raw:
    """Builds through a bare stub, which sends a fingerprint only if it is given one."""

    def __init__(self, server, name):
        self.stub, self.name = Client(server).stub, name

    def __call__(self, function, fingerprint="", tolerance=1e-2, max_calls=0, **declared):
        self.calls, self.notices = 0, []
        message = request("", tolerance, SQUARE, sampled={"name": self.name, **declared})
        start = {"request": message, "fingerprint": fingerprint, "max_calls": max_calls}
        outbox = queue.SimpleQueue()
        outbox.put(service.BuildFromSamplesRequest(start=start))
        try:
            for event in self.stub.BuildFromSamples(iter(outbox.get, None)):
                if event.HasField("batch"):
                    values = function(np.reshape(event.batch.points, (-1, 2)))
                    self.calls += len(values)
                    outbox.put(service.BuildFromSamplesRequest(values={"values": values}))
                elif event.HasField("notice"):
                    self.notices.append(event.notice)
        finally:
            outbox.put(None)
        return event.result.network

    def at(self, network, point):
        return self.stub.Evaluate(service.EvaluateRequest(network_id=network.id, points=point)).values[0]


@pytest.fixture
def raw(server, request):
    return Raw(server, request.node.name)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3])
@pytest.mark.parametrize("labelled", [False, True])
def test_a_bump_is_noticed_in_every_trial(raw, labelled, tolerance):
    for trial, centre in enumerate(CENTRES):
        raw.name += "."
        raw(wave, "old" * labelled, tolerance)
        new = raw(bumped(centre), "new" * labelled, tolerance)
        assert len(raw.notices) == 1, trial
        assert raw.at(new, centre) == pytest.approx(bumped(centre)(np.array([centre]))[0], abs=tolerance)


def test_a_new_fingerprint_is_checked_once_and_earlier_versions_come_back(raw, server):
    first = raw(wave, "password=swordfish", 1e-5)
    paid = raw.calls
    assert raw(wave, "renamed", 1e-5).id == first.id
    assert 289 + 256 <= raw.calls < paid / 3
    assert (raw(wave, "renamed", 1e-5).id, raw.calls) == (first.id, 16)
    second = raw(bumped([0.3, 0.6]), "bumped", 1e-3)
    assert (raw(wave, "password=swordfish", 1e-5).id, raw.calls, raw.notices) == (first.id, 16, [])
    assert (raw(wave, "", 1e-5).id, raw.notices) == (first.id, [])
    assert raw(bumped([0.3, 0.6]), "", 1e-3).id == second.id
    assert not any(b"swordfish" in file.read_bytes() for file in (server.cache_dir / "samples").iterdir())


def test_drift_counts_only_where_the_tolerance_sees_it(raw):
    first = raw(wave, "a", 1e-5)
    for fingerprint in ("a", "b", ""):
        assert (raw(lambda p: wave(p) + 1e-13, fingerprint, 1e-5).id, raw.notices) == (first.id, [])
    raw.name += " local"
    slight = bumped([0.3, 0.6], height=5e-4)
    assert raw(wave, "a", 1).id == raw(slight, "b", 1).id
    assert raw.at(raw(slight, "b", 1e-4), [0.3, 0.6]) == pytest.approx(np.sin(0.9) * 0.6 + 5e-4, abs=1e-4)
    raw(wave, "a", 1)
    assert (raw.calls, raw.notices) == (16, [])


@pytest.mark.parametrize("fingerprint", ["", "new"])
def test_a_declared_bound_rests_only_on_samples_that_were_checked(raw, fingerprint):
    needle = bumped([0.3, 0.6], height=0.03, radius=0.01)
    old = raw(wave, "old", 0.02, lipschitz=9)
    raw(needle, fingerprint, 0.02)  # An estimate, which may miss it.
    new = raw(needle, fingerprint, 0.02, lipschitz=9)
    assert new.id != old.id
    assert abs(raw.at(new, [0.3, 0.6]) - np.sin(0.9) * 0.6 - 0.03) <= new.error_bound


def test_a_declared_bound_covers_drift(raw):
    def bowl(points):
        return points.sum(1) ** 2 / 2

    old = raw(bowl, "a", curvature=1)
    new = raw(lambda p: bowl(p) + 1e-6, "a", curvature=1)
    assert (raw.calls, raw.notices) == (16, [])
    assert 1e-6 <= new.request.sampled.noise <= 4e-6
    assert new.error_bound >= old.error_bound + 1e-6


def test_a_cap_spreads_the_check_over_calls_if_there_is_a_fingerprint(raw):
    def capped(function, fingerprint):
        for _ in range(100):
            try:
                return raw(function, fingerprint, max_calls=100)
            except grpc.RpcError as error:
                if "carries on" not in error.details():
                    raise
            finally:
                assert raw.calls <= 100
        pytest.fail("the build gets no further")

    first = capped(wave, "a")
    assert capped(wave, "b").id == first.id
    with pytest.raises(grpc.RpcError, match="send a fingerprint, or raise max_calls"):
        capped(wave, "")
    assert raw.at(capped(bumped([0.3, 0.6]), "c"), [0.3, 0.6]) > 1.4


def test_a_fingerprint_that_has_missed_a_change_is_checked_widely(raw):
    raw(wave, "same")
    raw(lambda p: wave(p) + 1, "same")
    for centre in CENTRES[:3]:
        new = raw(bumped(centre), "same")
        assert raw.at(new, centre) == pytest.approx(bumped(centre)(np.array([centre]))[0], abs=1e-2)


def test_python_notices_every_bump(server):
    with simplexnet.Client(server.address) as client:
        build = functools.partial(client.build, domain=SQUARE, tolerance=1e-2)
        for trial, centre in enumerate(CENTRES):
            old = build(bumped(centre, height=0.0), name=f"python {trial}")
            with pytest.warns(simplexnet.FunctionChangedWarning):
                build(bumped(centre), name=f"python {trial}")
            with warnings.catch_warnings(action="error"):
                assert build(bumped(centre, height=0.0), name=f"python {trial}").id == old.id


EDITS = {
    "constant": "def f(p): return p * VALUE",
    "global": "h = VALUE\ndef f(p): return [h for _ in p]",
    "default": "def f(p, *, h=VALUE): return h",
    "closure": "f = (lambda h: lambda p: h)(VALUE)",
    "helper": "def g(): return VALUE or g()\ndef f(p): return g()",
    "dict": "c = {'h': [VALUE], 's': {'a', 'b', 'c'}}\ndef f(p): return c['h']",
    "array": "import numpy as np\na = np.zeros((99, 99)).T\na[50, 50] = VALUE\ndef f(p): return a",
    "scalar": "import numpy as np\na = np.float32(VALUE)\ndef f(p): return a",
    "ufunc": "import numpy as np\nf = [np.sin, np.cos][VALUE - 1]",
    "partial": "import functools\nf = functools.partial(max, VALUE)",
    "cached": "import functools\nf = functools.cache(lambda p: VALUE)",
    "vectorize": "import numpy as np\nf = np.vectorize(lambda p: VALUE)",
    "attribute": "import threading\nclass M: pass\nf = M()\nf.lock, f.h = threading.Lock(), VALUE",
    "slots": "class M: __slots__ = ['h']\nf = M()\nf.h = VALUE",
    "method": "class B:\n @property\n def h(s): return VALUE\nclass M(B):\n g = lambda s: s.h\nf = M().g",
    "spline": "from scipy.interpolate import CubicSpline\nf = CubicSpline([0, 1, 2], [0, VALUE, 0])",
    "module": "import types\nm = types.ModuleType('m')\nm.h = VALUE\ndef f(p): return m.h",
    "file": "import pathlib\npathlib.Path('h.txt').write_text('VALUE')\ndef f(p): return open('h.txt')",
    "import": "import pathlib\npathlib.Path('late.py').write_text('h = VALUE')\ndef f(p): import late",
    "variable": "import os\nos.environ['HEIGHT'] = 'VALUE'\ndef f(p): return os.environ['HEIGHT']",
}


def fingerprint(source):
    module = types.ModuleType("user")
    exec(source, vars(module))
    with fingerprint_of(module.f) as text:
        return text


@pytest.mark.parametrize("source", EDITS.values(), ids=EDITS)
def test_a_python_fingerprint_follows_edits_but_not_comments(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("HEIGHT", "")
    one, two = (source.replace("VALUE", value) for value in "12")
    assert fingerprint(one) == fingerprint("# A remark.\n" + one) != fingerprint(two)


def test_a_python_fingerprint_is_the_same_in_every_process(tmp_path):
    program = f"""
from simplexnet._fingerprint import fingerprint_of
for source in {list(EDITS.values())!r}:
    exec(source.replace("VALUE", "1"))
    with fingerprint_of(f) as text:
        print(text)
"""
    runs = {
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(runs) == 1


AWK = """{ r = 1 - (($1 - %r)^2 + ($2 - %r)^2) / 0.01; printf "%%.17g\\n", $1 * $2 + %s * (r > 0) * r^3 }"""


def build_command(cli, command, name="drum"):
    flags = "--name", name, "--domain", "x=0:1,y=0:1", "--tolerance", 1e-2, "--quiet"
    return cli("build", "--command", command, *flags)


def test_the_command_line_notices_every_bump(remote_cli):
    for trial, centre in enumerate(CENTRES):
        old, new = (f"awk -F, '{AWK % (*centre, height)}'" for height in (0, 1))
        build_command(remote_cli, old, f"awk {trial}")
        assert "has changed" in build_command(remote_cli, new, f"awk {trial}").stderr


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        ("awk -F, -f 'sub/the model.awk'", "sub/the model.awk"),
        ("(cd sub && awk -F, -f model)", "sub/model"),
        ("awk -F, -f ${FOLDER}/model 2>> log", "sub/model"),
        ("sh sub/run.sh", "sub/model.awk"),
        ('awk -F, "$MODEL"', None),
    ],
)
def test_a_command_follows_its_files_and_variables(cli, command, edited):
    (cli.folder / "sub").mkdir()
    (cli.folder / "sub/run.sh").write_text('awk -F, -f "$(dirname "$0")/model.awk"')
    cli.env["FOLDER"] = "sub"

    def build(height):
        cli.env["MODEL"] = AWK % (0.3, 0.6, height)
        if edited:
            (cli.folder / edited).write_text(cli.env["MODEL"])
        (cli.folder / "asked").write_text("")
        result = build_command(cli, f"tee -a asked | {command}")
        return result.stdout, len((cli.folder / "asked").read_text().splitlines())

    old, _ = build(0)
    assert build("(0)")[1] > 500
    assert build(1)[0] != old
    assert build(0) == (old, 16)


def test_a_stored_receipt_is_still_understood(start_server, tmp_path):
    shutil.copytree(ROOT / "tests/e2e/stored/2", tmp_path / "cache")
    server = start_server(cache_dir=tmp_path / "cache")
    (samples,) = Client(server).stub.ListSamples(service.ListSamplesRequest()).samples
    raw = Raw(server, samples.name)
    for fingerprint, calls in (("drum 1", 16), ("drum 2", samples.sample_count)):
        raw(lambda p: p[:, 0] * p[:, 1], fingerprint, 0.1, curvature=1)
        assert (raw.calls, raw.notices) == (calls, [])
