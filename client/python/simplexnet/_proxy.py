"""Which connections may follow `https_proxy` and its kin. common/proxy.h has the same rule."""

import ipaddress
import re
import socket
from contextlib import suppress

_PRIVATE_ENDINGS = (".localhost", ".localdomain", ".local", ".internal", ".home.arpa", ".svc")
_PRIVATE_NETWORKS = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.168.0.0/16", "::/127", "fc00::/7", "fe80::/10"),
    )
]


def may_use_proxy(address: str, *, secret_in_clear: bool) -> bool:
    """False for this machine, for private addresses and names, and wherever a proxy could read a secret."""
    return not (secret_in_clear or address.startswith("unix:") or _is_private(_host_of(address)))


def _host_of(address: str) -> str:
    """Of HOST:PORT, or of a gRPC target such as dns:///HOST:PORT or ipv4:HOST:PORT."""
    rest = re.sub(r"^(.*/)?(dns:|ipv4:|ipv6:)?", "", address)
    host = re.split(r"[%\]]", rest[1:])[0] if rest.startswith("[") else re.split("[:,]", rest)[0]
    return host.removesuffix(".").lower()


def _is_private(host: str) -> bool:
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # Spells out 127.1.
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_ENDINGS)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return any(ip in network for network in _PRIVATE_NETWORKS)
