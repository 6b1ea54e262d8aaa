"""Every call stops within half a second of a cancel, a deadline or a shutdown.

To cover another kind of work, add a row to WORK: a function that takes a Client, does any preparation, and
returns the RPC's name with a request that keeps a core busy for a second or more.

The server runs on one core and the time is its CPU time, so other load on the machine does not count.
"""

import contextlib
import os
import queue
import signal
import threading
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
from rpc import (
    METRICS,
    Client,
    Code,
    grid_mesh,
    metric,
    model,
    request,
    scale,
    service,
    slow_request,
    wait_until,
)

PROMISE = 0.5 * (20 if "SANITIZER" in os.environ else 1)
# How far the work gets first. Other values reach its later stages.
HEAD_START = scale("STOP_MILLISECONDS", 150) / 1000


def sines(variables, count=2000):
    n = len(variables)
    return "+".join(
        f"sin({k}*{variables[k % n]}*{variables[(k // n + k + 1) % n]})/{k**3}" for k in range(1, count)
    )


def box(variables):
    return {"axes": [{"name": name, "upper": 1} for name in variables]}


def ball(variables):
    return {"variables": list(variables), "center": [0] * len(variables), "radius": 1}


def fan(count):
    """Triangles around the origin, where a point's search tries most of them."""
    angles = np.arange(count) * 2 * np.pi / count
    vertices = np.vstack([[0, 0], np.column_stack([np.cos(angles), np.sin(angles)])])
    simplices = [(0, 1 + k, 1 + (k + 1) % count) for k in range(count)]
    return model.Mesh(variables=["x", "y"], vertices=vertices.ravel(), simplices=np.ravel(simplices))


def bent_square():
    mesh = grid_mesh(1)
    mesh.homeomorphism.to_mesh, mesh.homeomorphism.from_mesh = "[x, y - x^2]", "[x, y + x^2]"
    return mesh


def terrain(nodes=400):
    axis = {"nodes": np.linspace(0, 1, nodes)}
    return [{"name": "z", "axes": [axis, axis], "values": np.random.default_rng(0).random(nodes**2)}]


def problem(formula, tolerance, **fields):
    return model.BuildNetworkRequest(formula=formula, tolerance=tolerance, **fields)


def nested_roots(terms):
    wobble = "+".join(f"j0({k}*u*t/1000)/1000" for k in range(1, terms))
    return f"root(t^3 + t - root(u^3 + u - t*x - y - ({wobble}), u, -3, 3), t, -3, 3)"


SIX = "abcdfg"
SIMPLEX = {"variables": list("xyz"), "vertices": np.vstack([np.zeros(3), np.eye(3)]).ravel()}

# Even their estimates are slow.
HARD_TO_PLAN = {
    "box": lambda: problem(sines(SIX), 0.1, box=box(SIX)),
    "ball": lambda: problem(sines(SIX), 0.1, ball=ball(SIX)),
    "simplex": lambda: problem(sines("xyz"), 1e-4, simplex=SIMPLEX),
    "homeomorphism": lambda: problem(sines("xy"), 1e-6, mesh=bent_square()),
    "large mesh": lambda: problem(sines("xy"), 1e-6, mesh=grid_mesh(400)),
    "compact": lambda: problem(sines("xyz"), 1e-4, box=box("xyz"), method=model.METHOD_COMPACT),
    "empty cut": lambda: problem("x", 0.01, box=box("xy"), where=[f"{nested_roots(400)} < -2"]),
    "first use of special functions": lambda: problem(
        "+".join(f"{name}(0.01 + {k}*x*y)" for k in range(1, 700) for name in ["k0", "k1", "y1"]),
        1e-3,
        box=box("xy"),
    ),
}
HARD_TO_BUILD = {
    "layered": lambda: problem(
        sines([f"x{k}" for k in range(40)], 1000), 1e-6, box=box([f"x{k}" for k in range(40)])
    ),
    "integer table": lambda: problem(
        sines("xy").replace("sin(", "sin(1e-12*"),
        1e-5,
        box={"axes": [{"name": name, "upper": 1e6} for name in "xy"]},
        scale=1e6,
    ),
    "refinement": slow_request,
    "compact search": lambda: request(tolerance=1e-4, method=model.METHOD_COMPACT),
    "compact curve": lambda: problem(sines("x"), 1e-8, box=box("x"), method=model.METHOD_COMPACT),
    "simplicial": lambda: problem(
        sines("xy"),
        0.003,
        box=box("xy"),
        method=model.METHOD_SIMPLICIAL,
        subdivision=model.SUBDIVISION_BISECTION,
    ),
    "target": lambda: problem(
        f"[({sines('xy')}) / 9, x / 9]", 1e-6, box=box("xy"), target={"ball": ball("uv")}
    ),
    "budget": lambda: problem(sines("xy"), 0, box=box("xy"), size=10**6),
    "shape": lambda: problem("x + sin(1e5 * x) / 1e4", 0.01, box=box("x"), keep_shape=True),
    "table": lambda: problem("z(x, y)", 0.01, box=box("xy"), tables=terrain()),
    "cut": lambda: problem(
        "sqrt(1 - x^2 - y^2)", 1e-3, box=box("xy"), where=["x^2 + y^2 <= 1", f"{sines('xy', 200)} < 0.5"]
    ),
    "root": lambda: problem(f"root(t^3 + t - ({sines('xy', 200)}), t, -2, 2)", 1e-6, box=box("xy")),
    "special functions": lambda: problem(
        "+".join(
            f"{name}(0.01 + 30*x*y)" for name in ["j0", "j1", "y0", "y1", "k0", "k1", "digamma", "erfcx"]
        ),
        1e-4,
        box=box("xy"),
    ),
}


def sending(rpc, make_request):
    return lambda client: (rpc, make_request())


def sampling(name, tolerance, **fields):
    """start_call gives the values."""
    wanted = problem("", tolerance, box=box("xy"), sampled={"name": name}, **fields)
    start = {"request": wanted, "batch_size": 65536, "fingerprint": name}
    return sending("BuildFromSamples", lambda: service.BuildFromSamplesRequest(start=start))


def evaluating(rpc, make_request, spread, count, outside=service.OUTSIDE_NAN):
    def prepare(client):
        network = client.stub.BuildNetwork(make_request()).network
        points = spread * np.random.default_rng(0).random((count, network.input_count))
        fields = {"raw_points": points.tobytes(), "outside": outside}
        return rpc, service.EvaluateRequest(network_id=network.id, **fields)

    return prepare


def downloading(file_format, make_request):
    def prepare(client):
        fields = {
            "network_id": client.stub.BuildNetwork(make_request()).network.id,
            "format": file_format,
            "as_built": True,
        }
        return "DownloadWeights", service.DownloadWeightsRequest(**fields)

    return prepare


def large():
    return request(tolerance=5e-7)


def wide():
    names = [f"x{k}" for k in range(8)]
    return problem(sines(names, 200), 1e-3, box=box(names))


def on_a_fan():
    return problem("x + y", 1, mesh=fan(20_000))


WORK = {
    **{f"estimate {name}": sending("EstimateNetwork", make) for name, make in HARD_TO_PLAN.items()},
    **{
        f"build {name}": sending("BuildNetwork", make)
        for name, make in (HARD_TO_PLAN | HARD_TO_BUILD).items()
    },
    "watch": sending("WatchBuild", slow_request),
    "samples": sampling("plain", 2e-7),
    "samples in a cut": sampling("cut", 2e-7, where=[f"{sines('xy', 200)} < 0.5"]),
    "samples compact": sampling("compact", 1e-4, method=model.METHOD_COMPACT),
    "evaluate cut": evaluating(
        "Evaluate",
        lambda: problem("x", 1, box=box("xy"), where=[f"{sines('xy', 200)} < 0.1"]),
        1,
        100_000,
        service.OUTSIDE_CLAMP,
    ),
    "evaluate fan": evaluating("Evaluate", on_a_fan, 1e-9, 300_000),
    "stream fan": evaluating("EvaluateStream", on_a_fan, 1e-9, 300_000),
    "evaluate homeomorphism": evaluating(
        "Evaluate", lambda: problem("x", 1, mesh=bent_square()), 1, 3_000_000
    ),
    "evaluate layered": evaluating("Evaluate", wide, 1, 1_000_000),
    "download safetensors": downloading(service.FORMAT_SAFETENSORS, large),
    "download onnx": downloading(service.FORMAT_ONNX, large),
    "download relu": downloading(service.FORMAT_ONNX_RELU, lambda: request(tolerance=1e-5)),
    "download lp": downloading(service.FORMAT_LP, large),
    "download c": downloading(service.FORMAT_C_FLOAT, large),
}


def cpu_seconds(server):
    """It can be read until the process is waited for."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def start_sampling(client, message, timeout):
    outbox = queue.SimpleQueue()
    outbox.put(message)
    call = client.stub.BuildFromSamples(iter(outbox.get, None), timeout=timeout)

    def answer():
        with contextlib.suppress(grpc.RpcError):
            for event in call:
                if event.HasField("batch"):
                    x, y = np.reshape(event.batch.points, (-1, 2)).T
                    outbox.put(service.BuildFromSamplesRequest(values={"values": np.sin(3 * x) * y}))
        outbox.put(None)

    threading.Thread(target=answer, daemon=True).start()
    return call


def start_call(client, rpc, message, timeout=None):
    if rpc == "BuildFromSamples":
        return start_sampling(client, message, timeout)
    method = service.DESCRIPTOR.services_by_name["NetworkService"].methods_by_name[rpc]
    sent = iter([message]) if method.client_streaming else message
    if not method.server_streaming:
        return getattr(client.stub, rpc).future(sent, timeout=timeout)
    call = getattr(client.stub, rpc)(sent, timeout=timeout)
    threading.Thread(target=ending, args=[call], daemon=True).start()
    return call


def ending(call):
    """Returns a stream's code, which comes only once its replies are read."""
    with contextlib.suppress(grpc.RpcError):
        list(call)
    return call.code()


@pytest.fixture(scope="module")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize("name", WORK)
def test_work_stops(name, start_server, cache_dir):
    # A preexec_fn would run gRPC's fork handler, which can deadlock.
    one_core = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    server = start_server("--drain-seconds=0", *METRICS, cache_dir=cache_dir, under=one_core)
    client = Client(server)
    rpc, message = WORK[name](client)

    def under_way():
        before, call = cpu_seconds(server), start_call(client, rpc, message)
        wait_until(lambda: cpu_seconds(server) > before + HEAD_START or call.done(), 120)
        assert not call.done(), f"the work is too quick: {call.code()} {call.details()}"
        return call

    def time_until(stopped):
        before = cpu_seconds(server)
        while not stopped():
            assert cpu_seconds(server) - before < PROMISE
            time.sleep(0.05)
        return cpu_seconds(server) - before

    def idle():
        return metric(server, "running_") == 0

    under_way().cancel()
    assert time_until(idle) < PROMISE

    assert start_call(client, rpc, message, timeout=HEAD_START).code() == Code.DEADLINE_EXCEEDED
    assert time_until(idle) < PROMISE

    call = under_way()
    server.process.terminate()
    assert (
        time_until(lambda: os.waitid(os.P_PID, server.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        < PROMISE
    )
    assert (server.process.wait(), call.code()) == (0, Code.UNAVAILABLE)


def test_calls_that_wait_for_their_callers_end_with_the_server(start_server):
    server = start_server("--drain-seconds=0", *METRICS)
    client = Client(server, options=[("grpc.http2.bdp_probe", 0)])
    network = client.build(tolerance=1e-5)

    stopped = threading.Event()

    def silence():
        stopped.wait(60)
        yield from ()

    calls = [client.stub.EvaluateStream(silence()), client.stub.BuildFromSamples(silence())]
    calls += [client.start_download(network.id, digest_last=last) for last in (False, True)]
    wait_until(lambda: metric(server, "running_calls") == len(calls))
    assert server.stop() == 0
    stopped.set()
    assert {ending(call) for call in calls} == {Code.UNAVAILABLE}


@pytest.mark.parametrize("rpc", ["EstimateNetwork", "BuildNetwork"])
def test_planning_keeps_to_the_time_limit(start_server, rpc):
    call = start_call(
        Client(start_server("--max-build-seconds=0.2")), rpc, HARD_TO_PLAN["ball"](), timeout=30
    )
    assert (call.code(), "--max-build-seconds" in call.details()) == (Code.RESOURCE_EXHAUSTED, True)


def test_slow_calls_share_the_cores_with_quick_ones(start_server):
    server = start_server(*METRICS)
    client = Client(server)
    network = client.build()
    slow = problem(sines(SIX, 150), 0.1, ball=ball(SIX))
    calls = [client.stub.EstimateNetwork.future(slow) for _ in range(32 * len(os.sched_getaffinity(0)))][:256]
    wait_until(lambda: metric(server, "running_calls") == len(calls))

    def running_threads():
        states = [
            path.read_text().rpartition(")")[2].split()[0]
            for path in Path(f"/proc/{server.process.pid}/task").glob("*/stat")
        ]
        return states.count("R")

    wait_until(lambda: running_threads() < len(calls) / 4)
    assert client.stub.EstimateNetwork(request()).within_limits
    client.check(network)
    client.download(network.id)
    assert not any(call.done() for call in calls)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, "timeout", "exit"])
def test_all_that_a_command_started_ends_with_it(cli, end):
    grandchild = "sh -c 'trap \"\" TERM INT; echo $$ >pid; exec sleep 60' >/dev/null &"
    rest = "until [ -s pid ]; do sleep 0.01; done; exit 1" if end == "exit" else "wait"
    flags = ["--name", "f", "--domain", "x=0:1", "--tolerance", 0.1, *["--timeout", 2] * (end == "timeout")]
    process = cli.start("build", "--command", f"{grandchild} {rest}", *flags)
    pid = wait_until(lambda: (cli.folder / "pid").exists() and (cli.folder / "pid").read_text().strip())
    if not isinstance(end, str):
        process.send_signal(end)
    assert process.wait(30) != 0
    wait_until(lambda: not is_alive(pid), 10)
