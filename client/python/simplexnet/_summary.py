"""A network in words, for a terminal and for a notebook."""

import html
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING

from simplexnet._errors import printable
from simplexnet.v1 import network_pb2

if TYPE_CHECKING:
    from simplexnet._network import Network

_BASES = {"trusted": "taken on trust from its file"}


def _function(network: "Network") -> str:
    request = network.info.request
    return request.formula or request.sampled.name or "a vertex map"


def _size(network: "Network") -> str:
    if network.state != "ready":
        return network.state
    return f"{network.simplex_count:,} simplices" + f" in {network.info.unit_count:,} units" * network.layered


def _bound(network: "Network") -> str:
    if (relative := network.relative_error_bound) is None:
        return str(network.error_bound)
    request = network.info.request
    absolute = ", ".join(map(str, request.tolerances)) or request.tolerance
    largest = float(Context(3, ROUND_CEILING).create_decimal(network.error_bound))
    return f"{absolute} + " * bool(absolute) + f"{relative} |f| (relative; at most {largest:.3g})"


def one_line(network: "Network") -> str:
    bound = ""
    if network.basis in _BASES:
        bound = f", error bound {_bound(network)} {_BASES[network.basis]}"
    elif network.basis:
        bound = f", {network.basis} error bound {_bound(network)}"
    return f"<Network {network.id[:12]} of {_function(network)[:60]!r}: {_size(network)}{bound}>"


def html_table(network: "Network") -> str:
    info, request = network.info, network.info.request
    domain = ", ".join(
        f"{axis.name} from {axis.lower:.12g} to {axis.upper:.12g}" for axis in request.box.axes
    )
    sides = {network_pb2.SIDE_BELOW: ", never above f", network_pb2.SIDE_ABOVE: ", never below f"}
    rows = {
        "Function": _function(network)[:2000],
        "Domain": domain or f"({', '.join(network.variables)}) in a {request.WhichOneof('domain')}",
        "Error bound": network.basis and _bound(network) + sides.get(request.side, ""),
        "The bound is": network.basis and _BASES.get(network.basis, network.basis),
        "Assuming": info.assumption,
        "Method": network_pb2.Method.Name(request.method).removeprefix("METHOD_").lower(),
        "Size": _size(network),
        "Id": network.id,
    }
    left = ' style="text-align: left"'
    cells = (
        f"<tr><th{left}>{label}</th><td{left}><code>{html.escape(printable(text))}</code></td></tr>"
        for label, text in rows.items()
        if text
    )
    return f"<table>{''.join(cells)}</table>"
