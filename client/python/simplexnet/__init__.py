"""Networks with proven error bounds.

net = simplexnet.build(lambda x, y: np.sin(x) * y, domain={"x": (0, 3), "y": (-1, 1)}, tolerance=1e-3)
net.at(1.0, 0.5), net(points), net.error_bound
"""

from simplexnet._client import Client
from simplexnet._connection import Tls
from simplexnet._errors import (
    AccessError,
    CancelledError,
    DataLossError,
    DeadlineError,
    Error,
    InvalidRequestError,
    LaterReleaseError,
    LimitError,
    NotFoundError,
    OutsideDomainError,
    PreconditionError,
    TraceError,
    UnavailableError,
    VerificationError,
)
from simplexnet._functions import build, linearize, load, load_solution
from simplexnet._network import Network, NetworkMesh
from simplexnet._request import Ball, Mesh, Simplex
from simplexnet._samples import FunctionChangedWarning
from simplexnet._tables import Table

__all__ = [
    "AccessError",
    "Ball",
    "CancelledError",
    "Client",
    "DataLossError",
    "DeadlineError",
    "Error",
    "FunctionChangedWarning",
    "InvalidRequestError",
    "LaterReleaseError",
    "LimitError",
    "Mesh",
    "Network",
    "NetworkMesh",
    "NotFoundError",
    "OutsideDomainError",
    "PreconditionError",
    "Simplex",
    "Table",
    "Tls",
    "TraceError",
    "UnavailableError",
    "VerificationError",
    "build",
    "linearize",
    "load",
    "load_solution",
]
