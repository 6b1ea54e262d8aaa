"""The two bulk calls. Each goes on where it stopped if the connection breaks."""

import hashlib
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from simplexnet._connection import Attempt, Connection, FilePath
from simplexnet._errors import DataLossError, Error
from simplexnet._points import Points
from simplexnet.v1 import network_pb2
from simplexnet.v1 import network_service_pb2 as service_pb2

_CHUNK_BYTES = 1 << 20  # The larger of a request and its response.


def evaluate(
    connection: Connection,
    network: network_pb2.Network,
    points: Points,
    outside: service_pb2.Outside,
    jacobians: bool,
    result: NDArray[np.float64],
) -> None:
    """Fills `result` with the values, (count, m), or the Jacobians, (count, m * n)."""
    n, m = network.input_count, network.output_count
    chunk = _CHUNK_BYTES // 8 // max(n, m * (n + 1) if jacobians else m)
    first = done = 0

    def request(row: int) -> service_pb2.EvaluateRequest:
        raw = points.rows(row, row + chunk).tobytes()
        return service_pb2.EvaluateRequest(
            network_id=network.id, raw_points=raw, jacobians=jacobians, outside=outside
        )

    def store(responses: Iterable[service_pb2.EvaluateResponse], attempt: Attempt) -> None:
        nonlocal done
        for response in responses:
            rows = result[done : done + chunk]
            raw = response.raw_jacobians if jacobians else response.raw_values
            rows[:] = np.frombuffer(raw, "<f8").reshape(rows.shape)
            done += len(rows)
            attempt.advanced = True

    def run(attempt: Attempt) -> None:
        nonlocal first
        first = done
        if points.count <= chunk:
            return store([attempt.unary("Evaluate", request(0))], attempt)
        with attempt.stream("EvaluateStream", map(request, range(first, points.count, chunk))) as responses:
            store(responses, attempt)

    try:
        if points.count:
            connection.call(run)
    except Error as error:  # The server counts rows from the start of the last try.
        error.args = (re.sub(r"(?<=\brow )\d+", lambda row: str(first + int(row[0])), str(error), count=1),)
        raise
    if done != points.count:
        raise Error("the server sent too few values")


def download(
    connection: Connection, request: service_pb2.DownloadWeightsRequest, write: Callable[[bytes], int]
) -> service_pb2.DownloadWeightsResponse:
    """Passes the file's bytes to `write`, and returns its description once they are verified."""
    digest = hashlib.sha256()
    request.digest_last = True

    def run(attempt: Attempt) -> service_pb2.DownloadWeightsResponse:
        with attempt.stream("DownloadWeights", request) as messages:
            description = next(messages, service_pb2.DownloadWeightsResponse())
            for message in messages:
                if data := message.data:
                    digest.update(data)
                    request.offset += write(data)
                    attempt.advanced = True
                else:
                    description.MergeFrom(message)
        return description

    description = connection.call(run)
    if (request.offset, digest.hexdigest()) != (description.size, description.sha256):
        raise DataLossError("the download does not match its size and SHA-256")
    return description


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that gets its name only if all goes well."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file")
    temporary = target.with_name(f".simplexnet-{secrets.token_hex(4)}.part")
    mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
    try:
        file = open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
