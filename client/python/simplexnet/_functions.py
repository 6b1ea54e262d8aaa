"""What needs no Client of the user's."""

import functools
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

from simplexnet import _in_process
from simplexnet._client import Client
from simplexnet._connection import FilePath
from simplexnet._errors import Error, printable
from simplexnet._network import Network
from simplexnet._request import Domain
from simplexnet._samples import FunctionOptions

_starting = threading.Lock()


@functools.cache
def _client_of(process: int) -> Client:
    return Client()


def _shared_client() -> Client:
    with _starting:
        return _client_of(os.getpid())


def build(
    formula: Any = "",
    *,
    domain: Domain | None = None,
    detach: bool = False,
    progress: bool = True,
    **options: Unpack[FunctionOptions],
) -> Network:
    """Client.build, with one `Client()` that the process shares."""
    return _shared_client().build(formula, domain=domain, detach=detach, progress=progress, **options)


def load(path: FilePath, *, verify: bool = False) -> Network:
    """Reads a .safetensors or .simplexnet file, with no server.

    It takes the file's bound on trust, and the network's `basis` says so. With `verify` it proves the bound
    afresh from the file's formula and numbers, or raises VerificationError.
    """
    try:
        evaluator, info = _in_process.native().load(Path(path).read_bytes(), verify)
    except Error as error:
        error.args = (f"cannot load {path}: {printable(str(error))}",)
        raise
    return Network._of(evaluator, info, trusted=not verify)


def linearize(
    model: Any,
    *,
    tolerance: float | Mapping[str, float],
    method: Literal["adaptive", "compact", "layered"] | None = None,
    client: Client | None = None,
) -> Any:
    """Returns a copy of a Pyomo model in which each nonlinear constraint and objective is a MILP relaxation.

    Every solution of the model is one of the copy, so the copy's optimum bounds the true one. A solution of
    the copy misses each constraint, and the objective, by at most `tolerance`: one number, or one for each by
    its name. The networks are in the copy's `linearized.networks`.
    """
    from simplexnet._optimize import linearize

    return linearize.linearize(model, tolerance, client.build if client else build, method)


def load_solution(milp: Any, model: Any) -> None:
    """Gives the variables of a Pyomo model the values that they have in its solved copy from `linearize`."""
    from simplexnet._optimize import linearize

    linearize.load_solution(milp, model)
