"""The entry point: connects, builds, and finds stored networks."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, Unpack, cast

from tqdm.auto import tqdm

from simplexnet._connection import Attempt, Connection, Tls, is_local, open_channel, tls_from_environment
from simplexnet._errors import Error, printable
from simplexnet._fingerprint import fingerprint_of
from simplexnet._network import Network
from simplexnet._private_server import PrivateServer
from simplexnet._request import BuildOptions, Domain, is_function, make_request, some_points
from simplexnet._samples import FunctionOptions, SampleOptions, Sampler
from simplexnet._trace import check_trace
from simplexnet.v1 import network_pb2
from simplexnet.v1 import network_service_pb2 as service_pb2


class Client:
    """A connection to a simplexnet server, which threads may share.

    Without an `address` (HOST:PORT) it uses SIMPLEXNET_SERVER. Without that it starts `simplexnet-server`
    (the wheel's, or else from PATH) with `server_flags`, and stops it on `close` or exit.

    `tls` and `token` default to the same environment variables as in the CLI. A token leaves the machine
    only under TLS, unless `allow_plaintext_token` is set. `timeout` limits each call, in seconds. While the
    server is unavailable, a call is tried again for `retry_seconds`. With `in_process=False`, networks stay
    on the server and points are sent to them, as they always are without the native module.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        tls: Tls | bool | None = None,
        token: str | None = None,
        allow_plaintext_token: bool = False,
        timeout: float | None = None,
        retry_seconds: float = 5.0,
        server_flags: Sequence[str] = (),
        in_process: bool = True,
    ) -> None:
        address = address or os.environ.get("SIMPLEXNET_SERVER")
        token = (os.environ.get("SIMPLEXNET_TOKEN", "") if token is None else token).strip()
        if not all("!" <= character <= "~" for character in token):
            raise ValueError("a token must be printable ASCII without spaces")
        tls = tls_from_environment() if tls is None else tls
        server = None
        if not address:
            server = PrivateServer(server_flags)
            address, tls, token = server.address, False, ""
        if token and not (tls or is_local(address) or allow_plaintext_token):
            raise ValueError(
                f"the token would go to {address} unencrypted. "
                "Pass tls=True, or allow_plaintext_token=True on a trusted network"
            )
        channel = open_channel(address, Tls() if tls is True else tls or None, bool(token))
        self._connection = Connection(address, channel, token, timeout, retry_seconds, server, in_process)

    def build(
        self,
        formula: Any = "",
        *,
        domain: Domain | None = None,
        detach: bool = False,
        progress: bool = True,
        **options: Unpack[FunctionOptions],
    ) -> Network:
        """Returns the stored network for this request, or builds it. Ctrl-C cancels the build.

        `formula` is text, a SymPy expression, or a function of the domain's variables that uses NumPy and
        scipy.special, which is traced. A list of outputs may take the place of one.

        `domain` is a box such as {"x": (0, 1)}, a Ball, a Simplex or a Mesh. The options are `tolerance`
        (one, or one per output), `relative_tolerance`, `size`, `bytes`, `side`, `keep_shape`, `scale`,
        `method`, `where`, `interpolate`, `effort`, `target`, `subdivision`, `rounds` and `vertex_map`. With
        `detach` it returns at once: see Network.wait.

        `tables` maps names that the formula calls to a Table, an array of rows, a pandas object or a
        RegularGridInterpolator. A lone table needs no formula, and then no domain.

        A function with a `name`, to keep its samples under, is sampled instead. It goes from (count, n) to
        (count,) or (count, m). With `vectorized=False` or an `executor`, it gets one point, (n,), at a
        time. The bound is an estimate unless you declare `lipschitz` or `curvature`. The other options
        are `noise`, `max_calls` and `batch_size`.
        """
        rest = dict(options)
        sampling = {key: rest.pop(key) for key in options.keys() & SampleOptions.__annotations__.keys()}
        sampling = {key: value for key, value in sampling.items() if value is not None}
        sampled = "name" in sampling and is_function(formula)
        if sampling and not sampled:
            partner = (
                "name=, which samples a function" if is_function(formula) else "a function, not a formula"
            )
            raise TypeError(f"{min(sampling)!r} goes with {partner}")
        request = make_request("" if sampled else formula, domain, cast(BuildOptions, rest))
        request.detach = detach
        response: service_pb2.BuildNetworkResponse | service_pb2.WatchBuildResponse
        if sampled:
            with fingerprint_of(formula) as fingerprint, _progress_bar(progress) as show:
                sampler = Sampler(formula, fingerprint, request, sampling)
                response = self._connection.call(lambda attempt: sampler.converse(attempt, show))
        elif progress:
            response = self._connection.call(lambda attempt: _watch_build(attempt, request))
        else:
            response = self._connection.unary("BuildNetwork", request)
        network = Network(self._connection, response.network, cached=response.cached)._prefetched()
        if is_function(formula) and not sampled and not detach:
            check_trace(formula, network, some_points(request))
        return network

    def estimate(
        self, formula: Any = "", *, domain: Domain | None = None, **options: Unpack[BuildOptions]
    ) -> service_pb2.EstimateNetworkResponse:
        """Predicts the size of what `build` would give, without building it."""
        request = make_request(formula, domain, options)
        response: service_pb2.EstimateNetworkResponse = self._connection.unary("EstimateNetwork", request)
        return response

    def get(self, network_id: str, *, full_request: bool = False) -> Network:
        """Finds a network by a unique prefix of its id. `full_request` includes meshes however large."""
        request = service_pb2.GetNetworkRequest(network_id=network_id, full_request=full_request)
        return Network(self._connection, self._connection.unary("GetNetwork", request).network)

    def networks(self) -> Iterator[Network]:
        """Yields every network, in the order of their ids."""
        request = service_pb2.ListNetworksRequest(page_size=1000)
        while True:
            page = self._connection.unary("ListNetworks", request)
            yield from (Network(self._connection, info) for info in page.networks)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def delete(self, network: Network | str) -> None:
        """Deletes a network, or stops its build."""
        network_id = network if isinstance(network, str) else network.id
        self._connection.unary("DeleteNetwork", service_pb2.DeleteNetworkRequest(network_id=network_id))

    def samples(self) -> Iterator[service_pb2.StoredSamples]:
        """Yields the `name`, `sample_count` and `stored_bytes` of each function that has samples."""
        request = service_pb2.ListSamplesRequest()
        while True:
            page = self._connection.unary("ListSamples", request)
            yield from page.samples
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def delete_samples(self, name: str) -> None:
        """Deletes all samples under a name. The networks built from them stay."""
        self._connection.unary("DeleteSamples", service_pb2.DeleteSamplesRequest(name=name))

    def close(self) -> None:
        """Ends the connection. Networks that were fetched into this process go on working."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextmanager
def _progress_bar(wanted: bool = True) -> Iterator[Callable[[network_pb2.Progress, str], None]]:
    """Appears on a terminal or in a notebook after half a second. Its clock runs between updates."""
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    done = threading.Event()

    def tick() -> None:
        while not done.wait(0.1):
            bar.update(0)

    def show(progress: network_pb2.Progress, count: str) -> None:
        bar.n = progress.fraction
        bar.set_description_str(printable(progress.stage), refresh=False)
        bar.set_postfix_str(count, refresh=False)

    hidden = None if wanted else True
    with tqdm(total=1.0, delay=0.5, miniters=0, leave=False, disable=hidden, bar_format=layout) as bar:
        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield show
        finally:
            done.set()
            ticker.join()


def _watch_build(
    attempt: Attempt, request: network_pb2.BuildNetworkRequest
) -> service_pb2.WatchBuildResponse:
    last = service_pb2.WatchBuildResponse()
    with _progress_bar() as show, attempt.stream("WatchBuild", request) as events:
        for last in events:
            if last.HasField("progress"):
                show(last.progress, f"{last.progress.simplex_count:,} simplices")
    if not last.HasField("network"):
        raise Error("the server sent no network")
    return last
