"""A handle on a network that a server holds."""

import math
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from simplexnet import _transfer
from simplexnet._connection import Connection, FilePath
from simplexnet._errors import PreconditionError, error_for_number
from simplexnet._points import Points
from simplexnet._request import enum_value
from simplexnet.v1 import network_pb2
from simplexnet.v1 import network_service_pb2 as service_pb2

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Outside = Literal["error", "clamp", "nan"]
Format = Literal[
    "safetensors", "onnx", "onnx_relu", "onnx_relu_float", "onnx_relu_double", "c_double", "c_float", "lp"
]

_PREFIX = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_]{0,63}")
_EXTENSIONS: dict[str, Format] = {
    ".safetensors": "safetensors",
    ".onnx": "onnx",
    ".h": "c_double",
    ".lp": "lp",
}


class NetworkMesh(NamedTuple):
    """The piecewise-linear map. For a ball or a homeomorphism, it is in the coordinates of the complex."""

    vertices: NDArray[np.float64]  # (v, n)
    simplices: NDArray[np.int64]  # (k, n + 1)
    values: NDArray[np.float64]  # (v, m)


class Network:
    """Call it on points. `info` is the whole Network message, and `cached` says that no build was needed."""

    def __init__(self, connection: Connection, info: network_pb2.Network, cached: bool = True) -> None:
        self._connection = connection
        self.info = info
        self.cached = cached

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the inputs, in the order of a point's columns."""
        return tuple(self.info.variables)

    @property
    def state(self) -> str:
        """Is "ready", or for a detached build "queued", "building" or "failed"."""
        return network_pb2.State.Name(self.info.state).removeprefix("STATE_").lower()

    @property
    def basis(self) -> str | None:
        """What the bound rests on: "proven", "declared" or "estimated". None if there is no bound."""
        return (
            network_pb2.Basis.Name(self.info.basis).removeprefix("BASIS_").lower()
            if self.info.basis
            else None
        )

    @property
    def error_bound(self) -> float:
        """Bounds the Euclidean error on the whole domain, as far as `basis` says. Infinite without one."""
        return self.info.error_bound if self.info.basis else math.inf

    @property
    def error_bounds(self) -> tuple[float, ...]:
        """A bound for each output."""
        return tuple(self.info.error_bounds) or (self.error_bound,) * self.info.output_count

    @property
    def simplex_count(self) -> int:
        return self.info.simplex_count

    def __repr__(self) -> str:
        summary = f"{self.simplex_count:,} simplices" if self.state == "ready" else self.state
        bound = f", {self.basis} error bound {self.error_bound}" if self.basis else ""
        function = self.info.request.formula or self.info.request.sampled.name
        return f"<Network {self.id[:12]} of {function[:60]!r}: {summary}{bound}>"

    def __call__(self, points: Any, *, outside: Outside = "error") -> NDArray[np.float64]:
        """Takes points of shape (..., n), or columns by name. Gives (..., m), or (...) for one output."""
        return self._evaluate(points, outside, jacobians=False)

    def jacobian(self, points: Any, *, outside: Outside = "error") -> NDArray[np.float64]:
        """Gives (..., m, n), or (..., n) for one output. These are the network's own, and carry no bound."""
        return self._evaluate(points, outside, jacobians=True)

    def _evaluate(self, given: Any, outside: Outside, jacobians: bool) -> NDArray[np.float64]:
        if self.state != "ready":
            raise PreconditionError(f"network {self.id} is {self.state}: call wait() first")
        points = Points(given, self.variables)
        mode = enum_value(service_pb2.Outside, outside)
        result = _transfer.evaluate(self._connection, self.info, points, mode, jacobians)
        n, m = self.info.input_count, self.info.output_count
        return result.reshape(points.shape + (m,) * (m > 1) + (n,) * jacobians)[()]

    def wait(self) -> Self:
        """Waits for a detached build, and raises its error if it failed. Ctrl-C leaves it running."""
        while self.state in ("queued", "building"):
            time.sleep(0.1)
            self.info = self._connection.unary(
                "GetNetwork", service_pb2.GetNetworkRequest(network_id=self.id)
            ).network
        if self.state == "failed":
            raise error_for_number(self.info.failure.code, self.info.failure.message)
        return self

    def save(
        self, path: FilePath, *, format: Format | None = None, prefix: str = "", as_built: bool = False
    ) -> service_pb2.DownloadWeightsResponse:
        """Downloads a .safetensors, .onnx, .h or .lp file.

        `prefix` starts the names in the last two. It defaults to the file's stem, if that is an identifier.

        The result has `size`, `sha256` and `forward_error_bound`, the bound when the file is run in its own
        arithmetic. That meets the tolerance: if the file's rounding needs more room, it holds a network built
        with that room, `source_network_id`. With `as_built` it holds this one, whatever the bound.
        """
        format = format or _EXTENSIONS.get(Path(path).suffix.lower())
        if format is None:
            raise ValueError(f"end the name {str(path)!r} in {', '.join(_EXTENSIONS)}, or give a format")
        if (
            not prefix
            and _PREFIX.fullmatch(Path(path).stem)
            and not format.startswith(("safetensors", "onnx"))
        ):
            prefix = Path(path).stem
        return self._download(path, format, prefix, as_built)

    def weights(self, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        """Downloads the tensors of the weights file: all of them, or those named."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "net.safetensors")
            self._download(path, "safetensors", "", as_built=True)
            with safe_open(path, "numpy") as file:
                return {name: file.get_tensor(name) for name in names or file.keys()}

    def mesh(self) -> NetworkMesh:
        """Downloads the vertices, the simplices and the values at the vertices."""
        return NetworkMesh(*self.weights([f"mesh.{name}" for name in NetworkMesh._fields]).values())

    def plot(self, ax: "Axes | None" = None, *, output: int = 0) -> "Axes":
        """Draws one output of a network of one or two inputs, with its mesh. Needs matplotlib."""
        from simplexnet._plot import plot

        return plot(self.info, self.mesh, lambda points: self(points, outside="clamp"), ax, output)

    def _download(
        self, path: FilePath, format: Format, prefix: str, as_built: bool
    ) -> service_pb2.DownloadWeightsResponse:
        kind = enum_value(service_pb2.Format, format.replace("-", "_"))
        request = service_pb2.DownloadWeightsRequest(
            network_id=self.id, format=kind, name_prefix=prefix, as_built=as_built
        )
        return _transfer.download(self._connection, request, path)
