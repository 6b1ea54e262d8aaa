"""The native module, which the wheel has and the plain client lacks."""

import importlib.util
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simplexnet._errors import PreconditionError
from simplexnet._points import Points

if TYPE_CHECKING:
    from simplexnet._native import Evaluator

AVAILABLE = importlib.util.find_spec("simplexnet._native") is not None

# The numbers in one call. A converted chunk stays in the cache, and any chunk ends soon enough for Ctrl-C.
_CONVERTED_NUMBERS, _DIRECT_NUMBERS = 1 << 19, 1 << 23
_NO_JACOBIANS = np.empty(0)


def native() -> Any:
    if not AVAILABLE:
        raise PreconditionError(
            "this needs the native module, which the plain client lacks: install simplexnet's wheel, "
            "or `pip install` the root of its repository"
        )
    return importlib.import_module("simplexnet._native")


def evaluate(
    evaluator: "Evaluator", points: Points, outside: str, jacobians: bool, result: NDArray[np.float64]
) -> None:
    """Fills `result` with the values, (count, m), or the Jacobians, (count, m * n)."""
    n, m = evaluator.shape
    chunk = (_DIRECT_NUMBERS if points.need_no_copy and not jacobians else _CONVERTED_NUMBERS) // max(n, m)
    for first in range(0, points.count, chunk):
        rows = result[first : first + chunk]
        values, slopes = (np.empty((len(rows), m)), rows) if jacobians else (rows, _NO_JACOBIANS)
        evaluator.evaluate(points.rows(first, first + chunk), values, slopes, outside, first)
