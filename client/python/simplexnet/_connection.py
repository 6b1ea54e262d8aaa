"""A channel with what every call on it needs: the token, the deadline, retries and typed errors."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import grpc

from simplexnet._errors import UnavailableError, error_for, printable
from simplexnet._private_server import PrivateServer
from simplexnet._proxy import may_use_proxy
from simplexnet.v1.network_service_pb2_grpc import NetworkServiceStub

FilePath = str | os.PathLike[str]
Result = TypeVar("Result")

_LOCAL = re.compile(r"unix:.*|(localhost|\[::1\]|127\.[\d.]+)(:\d+)?")
_CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.enable_retries", 0),  # Connection.call retries, so gRPC need not keep what was sent.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.keepalive_time_ms", 360_000),  # By default, servers drop clients that ping within 5 minutes.
    ("grpc.http2.ping_timeout_ms", 60_000),
    ("grpc.keepalive_timeout_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),  # A build may be silent for hours.
    # The default of 30 seconds outlasts the retries, while replicas change their addresses.
    ("grpc.dns_min_time_between_resolutions_ms", 500),
]


@dataclass(frozen=True)
class Tls:
    """How to use TLS. The files are PEM.

    `ca` holds the authorities to trust in place of the public ones. `cert` and `key` identify this client,
    for mutual TLS. `server_name` is the name to expect in the server's certificate, if not the host's.
    """

    ca: FilePath | None = None
    cert: FilePath | None = None
    key: FilePath | None = None
    server_name: str | None = None


def tls_from_environment() -> Tls | bool:
    names = ("TLS_CA", "CLIENT_CERT", "CLIENT_KEY", "TLS_SERVER_NAME")
    settings = [os.environ.get(f"SIMPLEXNET_{name}") or None for name in names]
    switch = os.environ.get("SIMPLEXNET_TLS", "").lower()
    return Tls(*settings) if any(settings) else switch not in ("", "0", "false", "no", "off")


def open_channel(address: str, tls: Tls | None, has_token: bool) -> grpc.Channel:
    # gRPC would take a URL for a host's name, and wrap a port past 65535 around.
    port = re.fullmatch(r"(?!unix:).*:(\d+)", address)
    if address.startswith(("http://", "https://")) or (port and not 0 < int(port[1]) <= 65535):
        raise ValueError(f"the server's address must be HOST:PORT, not {address!r}")
    proxy = may_use_proxy(address, secret_in_clear=has_token and tls is None)
    options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(proxy))]
    if tls is None:
        return grpc.insecure_channel(address, options)
    if (tls.cert is None) != (tls.key is None):
        raise ValueError("mutual TLS needs both cert and key")
    ca, key, cert = (
        None if path is None else Path(path).read_bytes() for path in (tls.ca, tls.key, tls.cert)
    )
    name = [("grpc.ssl_target_name_override", tls.server_name)] if tls.server_name else []
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(ca, key, cert), [*options, *name])


def is_local(address: str) -> bool:
    return _LOCAL.fullmatch(address) is not None


def _lost_server(code: grpc.StatusCode, message: str) -> bool:
    # When a server dies in the middle of a reply, a proxy resets the stream or ends it with no status.
    # And gRPC cancels a call that reaches a server as it closes. Only the message tells those from a
    # cancel or a failure.
    if code in (grpc.StatusCode.CANCELLED, grpc.StatusCode.UNKNOWN):
        return message.startswith(("Received RST_STREAM", "Stream removed")) or message == "CANCELLED"
    return code == grpc.StatusCode.UNAVAILABLE


class Attempt:
    """One try at a call. Setting `advanced` says that it got some work done, which renews the retries."""

    def __init__(self, stub: Any, options: dict[str, Any]) -> None:
        self._stub = stub
        self._options = options
        self.advanced = False

    def unary(self, method: str, request: Any) -> Any:
        return getattr(self._stub, method)(request, **self._options)

    @contextmanager
    def stream(self, method: str, request: Any) -> Iterator[Iterator[Any]]:
        """Gives the responses. Leaving early, as on Ctrl-C, cancels the call."""
        responses = self.unary(method, request)
        try:
            yield responses
        finally:
            responses.cancel()


@dataclass
class Connection:
    address: str
    channel: grpc.Channel
    token: str | None = field(repr=False)
    timeout: float | None
    retry_seconds: float
    server: PrivateServer | None  # Lives as long as a client or a network uses it.
    in_process: bool  # Its networks are fetched, and evaluated here.

    def __post_init__(self) -> None:
        self._stub = NetworkServiceStub(self.channel)
        self._metadata = [("authorization", f"Bearer {self.token}")] if self.token else None
        self._owner: int | None = os.getpid()

    @property
    def is_open(self) -> bool:
        """It is not closed, and not a forked child's copy of its parent's."""
        return self._owner == os.getpid()

    def call(self, run: Callable[[Attempt], Result]) -> Result:
        """Calls `run` again while it fails with UNAVAILABLE, or a proxy cuts it short."""
        start = time.monotonic()
        failing_since, pause = None, 0.0
        while True:
            timeout = None if self.timeout is None else self.timeout - (time.monotonic() - start)
            attempt = Attempt(self._stub, {"metadata": self._metadata, "timeout": timeout})
            try:
                return run(attempt)
            except grpc.RpcError as error:
                code, message = error.code(), error.details() or ""
            if not _lost_server(code, message):
                raise error_for(code, message)
            if failing_since is None or attempt.advanced:
                failing_since, pause = time.monotonic(), 0.05
            if time.monotonic() - failing_since >= self.retry_seconds:
                raise UnavailableError(printable(f"the server at {self.address} is unavailable: {message}"))
            time.sleep(pause)
            pause = min(2 * pause, 0.5)

    def unary(self, method: str, request: Any) -> Any:
        return self.call(lambda attempt: attempt.unary(method, request))

    def close(self) -> None:
        self._owner = None
        self.channel.close()
        if self.server is not None:
            self.server.stop()
