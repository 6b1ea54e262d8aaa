"""A network: on a server, in this process, or both."""

import functools
import io
import math
import re
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from simplexnet import _in_process, _summary, _transfer
from simplexnet._connection import Connection, FilePath
from simplexnet._errors import (
    Error,
    InvalidRequestError,
    LaterReleaseError,
    PreconditionError,
    error_for_number,
)
from simplexnet._optimize import add
from simplexnet._optimize.milp import Milp, read_lp
from simplexnet._points import Points
from simplexnet._request import enum_value
from simplexnet.v1 import network_pb2
from simplexnet.v1 import network_service_pb2 as service_pb2

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from simplexnet._native import Evaluator

Outside = Literal["error", "clamp", "nan"]
Format = Literal[
    "safetensors",
    "onnx",
    "onnx_relu",
    "onnx_relu_float",
    "onnx_relu_double",
    "c_double",
    "c_float",
    "lp",
    "stored",
]

_PREFIX = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_]{0,63}")
_EXTENSIONS: dict[str, Format] = {
    ".safetensors": "safetensors",
    ".onnx": "onnx",
    ".h": "c_double",
    ".lp": "lp",
    ".simplexnet": "stored",
}
# A build fetches a network up to this size at once, so that it outlives its client and crosses a fork.
_MOST_PREFETCHED_BYTES = 256 << 20


class NetworkMesh(NamedTuple):
    """The piecewise-linear map. For a ball or a homeomorphism, it is in the coordinates of the complex."""

    vertices: NDArray[np.float64]  # (v, n)
    simplices: NDArray[np.int64]  # (k, n + 1)
    values: NDArray[np.float64]  # (v, m)


class Network:
    """Call it on points. `info` is the whole Network message, and `cached` says that no build was needed."""

    def __init__(self, connection: Connection | None, info: network_pb2.Network, cached: bool = True) -> None:
        self._connection = connection
        self.info = info
        self.cached = cached
        self._evaluator: Evaluator | None = None
        self._in_process = connection is None or (connection.in_process and _in_process.AVAILABLE)
        self._trusted = False

    @classmethod
    def _of(cls, evaluator: "Evaluator", info: bytes, trusted: bool) -> Self:
        network = cls(None, network_pb2.Network.FromString(info))
        network._evaluator, network._trusted = evaluator, trusted
        return network

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the whole network, and nothing about its server."""
        return self._of, (self._fetch(), self.info.SerializeToString(), self._trusted)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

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
        """What the bound rests on: "proven", "declared" or "estimated". None if there is no bound.

        It is "trusted" where a loaded file says "proven", and that was not verified.
        """
        if self._trusted and self.info.basis == network_pb2.BASIS_PROVEN:
            return "trusted"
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

    @property
    def unit_count(self) -> int:
        """Is 1, except for a layered network. `info.units` describes that one's units."""
        return self.info.unit_count

    @property
    def relative_error_bound(self) -> float | None:
        """Of a relative build: at each point the error is at most its `tolerance` plus this times |f|."""
        return (self.info.basis and self.info.request.relative_tolerance) or None

    @property
    def layered(self) -> bool:
        return self.info.request.method == network_pb2.METHOD_LAYERED

    def __repr__(self) -> str:
        return _summary.one_line(self)

    def _repr_html_(self) -> str:
        return _summary.html_table(self)

    def __call__(
        self, points: Any, *, outside: Outside = "error", out: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """Takes points of shape (..., n), or columns by name. Gives (..., m), or (...) for one output.

        `out` is an array of that shape to fill, which saves the time to allocate one.
        """
        return self._evaluate(points, outside, False, out)

    def jacobian(self, points: Any, *, outside: Outside = "error") -> NDArray[np.float64]:
        """Gives (..., m, n), or (..., n) for one output. These are the network's own, and carry no bound."""
        return self._evaluate(points, outside, True, None)

    @functools.cached_property
    def at(self) -> Callable[..., Any]:
        """`at(x, y, outside=...)` is the value at one point, or a tuple of several. It works inside Numba."""

        def on_server(*point: float, outside: Outside = "error") -> Any:
            values = self([point], outside=outside)[0].tolist()
            return tuple(values) if isinstance(values, list) else values

        self._check_ready()
        return self._local() or on_server

    @property
    def _numba_type_(self) -> Any:
        return self._fetch()._numba_type_

    @functools.cached_property
    def network_address(self) -> int:
        return self._fetch().network_address

    def _evaluate(
        self, given: Any, outside: Outside, jacobians: bool, out: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        self._check_ready()
        points = Points(given, self.variables)
        n, m = self.info.input_count, self.info.output_count
        shape = points.shape + (m,) * (m > 1) + (n,) * jacobians
        if out is None:
            out = np.empty(shape)
        elif not (
            isinstance(out, np.ndarray)
            and out.shape == shape
            and out.dtype == np.float64
            and out.flags.carray
        ):
            raise ValueError(f"out must be a writable, contiguous array of float64 with the shape {shape}")
        elif isinstance(given, np.ndarray) and np.may_share_memory(out, given):
            raise ValueError("out must not overlap the points")
        rows = out.reshape(points.count, m * n if jacobians else m)
        if evaluator := self._local():
            _in_process.evaluate(evaluator, points, outside, jacobians, rows)
        else:
            mode = enum_value(service_pb2.Outside, outside)
            _transfer.evaluate(self._server(), self.info, points, mode, jacobians, rows)
        return out if shape else out[()]

    def _check_ready(self) -> None:
        if self.info.state != network_pb2.STATE_READY:
            raise PreconditionError(f"network {self.id} is {self.state}: call wait() first")

    def _server(self) -> Connection:
        if self._connection is None or not self._connection.is_open:
            raise PreconditionError(
                f"network {self.id} is only on its server, and its client is closed or in another process"
            )
        return self._connection

    def _fetch(self) -> "Evaluator":
        """The network in this process."""
        if self._evaluator is None:
            self._check_ready()
            self._evaluator = _in_process.native().Evaluator(self._bytes("stored"))
        return self._evaluator

    def _local(self) -> "Evaluator | None":
        """None if points go to the server."""
        if self._in_process and self._evaluator is None:
            try:
                self._fetch()
            except (InvalidRequestError, LaterReleaseError):  # The server is of another release.
                self._in_process = False
        return self._evaluator

    def _prefetched(self) -> Self:
        if self.state == "ready" and self.info.stored_bytes <= _MOST_PREFETCHED_BYTES:
            with suppress(Error):  # Its first use tries again.
                self._local()
        return self

    def wait(self) -> Self:
        """Waits for a detached build, and raises its error if it failed. Ctrl-C leaves it running."""
        while self.state in ("queued", "building"):
            time.sleep(0.1)
            self.info = (
                self._server().unary("GetNetwork", service_pb2.GetNetworkRequest(network_id=self.id)).network
            )
        if self.state == "failed":
            raise error_for_number(self.info.failure.code, self.info.failure.message)
        return self._prefetched()

    def save(
        self, path: FilePath, *, format: Format | None = None, prefix: str = "", as_built: bool = False
    ) -> service_pb2.DownloadWeightsResponse:
        """Writes a .safetensors, .simplexnet, .onnx, .h or .lp file. `load` reads the first two.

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
        with _transfer.replacing(path) as file:
            return self._download(file.write, format, prefix, as_built)

    def weights(self, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        """The tensors of the weights file: all of them, or those named."""
        with tempfile.NamedTemporaryFile() as file:
            self._download(file.write, "safetensors", "", as_built=True)
            file.flush()
            with safe_open(file.name, "numpy") as tensors:
                return {name: tensors.get_tensor(name) for name in names or tensors.keys()}

    def mesh(self) -> NetworkMesh:
        """The vertices, the simplices and the values at the vertices. With one input, they ascend."""
        if self.layered:
            raise PreconditionError("a layered network has a mesh for each unit: see weights()")
        if self.info.request.scale:
            raise PreconditionError("a network with a scale has integer tables, and no mesh: see weights()")
        mesh = NetworkMesh(*self.weights([f"mesh.{name}" for name in NetworkMesh._fields]).values())
        if self.info.input_count > 1:
            return mesh
        order = np.argsort(mesh.vertices[:, 0], kind="stable")
        simplices = np.sort(np.argsort(order)[mesh.simplices], axis=1)
        return NetworkMesh(mesh.vertices[order], simplices[np.argsort(simplices[:, 0])], mesh.values[order])

    def plot(self, ax: "Axes | None" = None, *, output: int = 0) -> "Axes":
        """Draws one output of a network of one or two inputs, with its mesh. Needs matplotlib.

        Of a layered network, it draws the units and their shares of the error.
        """
        from simplexnet._plot import plot

        outside: Literal["nan", "clamp"] = "nan" if self.info.request.where else "clamp"
        return plot(self.info, self.mesh, lambda points: self(points, outside=outside), ax, output)

    def add_to(
        self,
        model: Any,
        inputs: Any,
        outputs: Any,
        *,
        active: Any = None,
        relax: bool = False,
        free: Collection[str] = (),
        name: str | None = None,
    ) -> Any:
        """Adds outputs = network(inputs) to a Pyomo or linopy model, as a MILP.

        `inputs` and `outputs` are lists of variables or linear expressions; `inputs` may be a dict by name.
        Indexed ones get a copy of the network for each index. With `relax`, the outputs may differ from the
        network by its error bound, so that the model's optimum bounds the true one.

        While the binary `active` is 0, the outputs are 0. So are the inputs, but for those whose bounds
        exclude 0 and those named in `free`, which may then take any value within their bounds.

        Returns the new Pyomo block, or the name that starts those of linopy's new variables.
        """
        return add.add_to(self, self._milp(), model, inputs, outputs, active, relax, free, name)

    def _milp(self) -> Milp:
        return read_lp(self._bytes("lp").decode())

    def _bytes(self, format: Format) -> bytes:
        buffer = io.BytesIO()
        self._download(buffer.write, format, "", as_built=True)
        return buffer.getvalue()

    def _download(
        self, write: Callable[[bytes], int], format: Format, prefix: str, as_built: bool
    ) -> service_pb2.DownloadWeightsResponse:
        kind = enum_value(service_pb2.Format, format.replace("-", "_"))
        request = service_pb2.DownloadWeightsRequest(
            network_id=self.id, format=kind, name_prefix=prefix, as_built=as_built
        )
        # Only a server can build the network with room for its rounding that a file may need.
        if self._evaluator and (as_built or not (self._connection and self._connection.is_open)):
            description = self._evaluator.download(request.SerializeToString(), write)
            return service_pb2.DownloadWeightsResponse.FromString(description)
        return _transfer.download(self._server(), request, write)
