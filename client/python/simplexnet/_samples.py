"""Builds from a Python function: answers the server's batches of points with values."""

import math
import queue
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing, suppress
from typing import Any, TypedDict, cast

import grpc
import numpy as np
from numpy.typing import NDArray

from simplexnet._connection import Attempt
from simplexnet._errors import DeadlineError, Error, InvalidRequestError, printable
from simplexnet._request import BuildOptions
from simplexnet.v1 import network_pb2
from simplexnet.v1 import network_service_pb2 as service_pb2

Array = NDArray[np.float64]
Message = service_pb2.BuildFromSamplesRequest

_SECONDS_BETWEEN_SENDS = 0.5


class SampleOptions(TypedDict, total=False):
    name: str
    lipschitz: float | None
    curvature: float | None
    noise: float | None
    max_calls: int | None
    batch_size: int | None
    vectorized: bool
    executor: Executor | None


class FunctionOptions(BuildOptions, SampleOptions, total=False):
    pass


class FunctionChangedWarning(UserWarning):
    """The function no longer gives the values that are stored under its name."""


def _as_rows(result: Any, count: int | None) -> Array:
    """What the function gave for `count` points, or for a single one, as (count, m)."""
    try:
        values = np.asarray(result)
    except ValueError as error:
        raise InvalidRequestError(f"the function's values do not form an array: {error}") from error
    if np.ma.is_masked(result) or values.dtype.kind not in "fiub":
        raise InvalidRequestError(f"the function must give real numbers, not {result!r:.100}")
    rows = values[None] if count is None else values
    if rows.ndim not in (1, 2) or len(rows) != (count or 1) or rows.size == 0:
        wanted = (
            "one point; it must give a number or (m,)"
            if count is None
            else f"{count} points; it must give ({count},) or ({count}, m). "
            "If it takes one point at a time, pass vectorized=False"
        )
        raise InvalidRequestError(f"the function gave shape {values.shape} for {wanted}")
    return rows.astype(np.float64).reshape(len(rows), -1)


class Sampler:
    """One build, over as many streams as it takes."""

    def __init__(
        self,
        function: Callable[..., Any],
        fingerprint: str,
        request: network_pb2.BuildNetworkRequest,
        options: dict[str, Any],
    ) -> None:
        self._function = function
        self._executor: Executor | None = options.get("executor")
        self._vectorized: bool = options.get("vectorized", self._executor is None)
        if self._vectorized and self._executor is not None:
            raise ValueError("an executor runs a function of one point, so leave out vectorized=True")
        self._max_calls: int | None = options.get("max_calls")
        if self._max_calls is not None and self._max_calls < 1:
            raise ValueError("max_calls must be at least 1")
        self._start = Message.Start(
            request=request, fingerprint=fingerprint, batch_size=options.get("batch_size")
        )
        declared = {key: options.get(key) for key in ("lipschitz", "curvature", "noise")}
        self._start.request.sampled.MergeFrom(
            network_pb2.SampledFunction(name=options.get("name", ""), **declared)
        )
        self._inputs = max(
            len(request.box.axes),
            len(request.ball.center),
            math.isqrt(len(request.simplex.vertices)),  # It has n(n + 1) numbers.
            request.mesh.dimension,
        )
        self.calls = 0
        # The last answer of a broken stream may not have been stored, so it is held for the next.
        self._last: list[tuple[Array, Array]] = []
        self._held: dict[bytes, Array] = {}
        self._silence = 0.0  # The longest wait that this side has caused.

    def converse(
        self, attempt: Attempt, show: Callable[[network_pb2.Progress, str], None]
    ) -> service_pb2.BuildNetworkResponse:
        self._held |= {p.tobytes(): v for part in self._last for p, v in zip(*part, strict=True)}
        if self._max_calls is not None:
            self._start.max_calls = max(self._max_calls - self.calls, 1)
        outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        outbox.put(Message(start=self._start))
        result: service_pb2.BuildNetworkResponse | None = None
        patience = float("inf")
        with attempt.stream("BuildFromSamples", iter(outbox.get, None)) as events:
            try:
                for number, event in enumerate(events):
                    # A server that fails on every first batch must not be tried for ever.
                    attempt.advanced = number >= 2
                    if event.HasField("batch"):
                        patience = event.batch.timeout_seconds
                        show(event.batch.progress, f"{self.calls:,} calls")
                        self._answer(np.array(event.batch.points).reshape(-1, self._inputs), outbox, events)
                    elif event.HasField("notice"):
                        warnings.warn(printable(event.notice), FunctionChangedWarning, stacklevel=6)
                    else:
                        result = event.result
            except grpc.RpcError as error:
                ours = cast(object, error) is events  # The function may make calls of its own.
                if ours and error.code() == grpc.StatusCode.CANCELLED and self._silence >= patience:
                    raise DeadlineError(
                        f"the function took longer than the server's --max-sample-seconds ({patience:g}); "
                        "raise that, or choose a smaller batch_size"
                    ) from None
                raise
            finally:
                outbox.put(None)
        if result is None:
            raise Error("the server sent no network")
        return result

    def _answer(self, points: Array, outbox: "queue.SimpleQueue[Message | None]", call: Any) -> None:
        self._last = []
        sent, sent_at, done = 0, time.monotonic(), 0

        def send() -> None:
            nonlocal sent, sent_at
            self._silence = max(self._silence, time.monotonic() - sent_at)
            if sent < len(self._last):
                rows = np.concatenate([values for _, values in self._last[sent:]])
                outbox.put(Message(values={"values": rows.ravel().tolist(), "output_count": rows.shape[1]}))
            sent, sent_at = len(self._last), time.monotonic()

        try:
            with closing(self._evaluate(points)) as parts:
                for rows in parts:
                    if self._last and rows.shape[1] != (m := self._last[0][1].shape[1]):
                        raise InvalidRequestError(
                            f"the function gave {rows.shape[1]} numbers for a point, but {m} before"
                        )
                    self._last.append((points[done : done + len(rows)], rows))
                    done += len(rows)
                    if time.monotonic() - sent_at >= _SECONDS_BETWEEN_SENDS:
                        send()
                        if call.done():
                            return
        except BaseException as error:
            if not self._vectorized and done < len(points):
                error.add_note(f"simplexnet was waiting for the value at {points[done].tolist()}")
            # What has been paid for is stored before the call ends.
            send()
            outbox.put(None)
            with suppress(grpc.FutureTimeoutError, grpc.FutureCancelledError):
                call.exception(timeout=10)
            raise
        send()

    def _evaluate(self, points: Array) -> Generator[Array, None, None]:
        """Yields the values in order, some rows at a time."""
        while len(points) and (held := self._held.get(points[0].tobytes())) is not None:
            yield held[None]
            points = points[1:]
        points = points.copy()  # The function may write to its argument.
        if self._vectorized:
            if len(points):
                self.calls += len(points)
                yield _as_rows(self._function(points), len(points))
            return
        run = map if self._executor is None else self._executor.map
        results: Iterator[Any] = run(self._function, points)
        for result in results:
            self.calls += 1
            yield _as_rows(result, None)
