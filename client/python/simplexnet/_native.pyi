from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[np.float64]

class Evaluator:
    """A network in this process. Messages pass as their bytes."""

    def __init__(self, stored: bytes, /) -> None: ...
    def __call__(self, *point: float, outside: str = "error") -> Any: ...
    def evaluate(
        self, points: _Array, values: _Array, jacobians: _Array, outside: str, first_row: int, /
    ) -> None: ...
    def download(self, request: bytes, write: Callable[[bytes], int], /) -> bytes: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def network_address(self) -> int: ...
    @property
    def function_address(self) -> int:
        """Of `int f(const void *network, const double *point, double *values)`, which returns 0 or a code."""

    @property
    def _numba_type_(self) -> Any: ...

def load(file: bytes, verify: bool, /) -> tuple[Evaluator, bytes]: ...
