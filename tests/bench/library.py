"""The C++ core in this process, through shim.cc."""

import ctypes
import json
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from harness import BUILD, Case

_shim = ctypes.CDLL(str(BUILD / "tests/bench/libsimplexnet_bench_shim.so"))
for _name, _result, *_arguments in (
    ("sn_error", c_char_p),
    ("sn_build", c_void_p, c_char_p, c_int),
    ("sn_interpolate", c_void_p, c_int, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t),
    ("sn_load", c_void_p, c_char_p),
    ("sn_save", c_bool, c_void_p, c_char_p),
    ("sn_free", None, c_void_p),
    ("sn_sizes", None, c_void_p, c_void_p),
    ("sn_error_bound", c_double, c_void_p),
    ("sn_vertices", POINTER(c_double), c_void_p),
    ("sn_evaluate", c_bool, c_void_p, c_void_p, c_size_t, c_size_t, c_void_p, c_void_p, c_bool),
    ("sn_sampler", c_void_p, c_char_p),
    ("sn_sample", None, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t),
):
    getattr(_shim, _name).restype = _result
    getattr(_shim, _name).argtypes = _arguments


def _checked(result: int | None) -> int:
    if not result:
        raise RuntimeError(_shim.sn_error().decode())
    return result


class Network:
    def __init__(self, handle: int) -> None:
        self._handle = handle
        sizes = (c_size_t * 5)()
        _shim.sn_sizes(handle, sizes)
        self.inputs, self.outputs, self.simplex_count, self.vertex_count, self.table_bytes = sizes

    def __del__(self) -> None:
        _shim.sn_free(self._handle)

    @classmethod
    def build(cls, request: dict[str, Any], threads: int = 1) -> "Network":
        return cls(_checked(_shim.sn_build(json.dumps(request).encode(), threads)))

    @classmethod
    def interpolate(cls, vertices: np.ndarray, simplices: np.ndarray, values: np.ndarray) -> "Network":
        v, s = np.ascontiguousarray(vertices, np.float64), np.ascontiguousarray(simplices, np.uint32)
        y = np.ascontiguousarray(values, np.float64)
        handle = _shim.sn_interpolate(v.shape[1], v.ctypes, y.ctypes, len(v), s.ctypes, len(s))
        return cls(_checked(handle))

    @classmethod
    def load(cls, path: Path) -> "Network":
        return cls(_checked(_shim.sn_load(bytes(path))))

    def save(self, path: Path) -> None:
        if not _shim.sn_save(self._handle, bytes(path)):
            raise OSError(f"cannot write {path}")

    @property
    def error_bound(self) -> float:
        return float(_shim.sn_error_bound(self._handle))

    def vertices(self) -> np.ndarray:
        shape = (self.vertex_count, self.inputs)
        return np.ctypeslib.as_array(_shim.sn_vertices(self._handle), shape).copy()

    def bind(
        self, points: np.ndarray, jacobians: bool = False, parallel: bool = False, batch: int | None = None
    ) -> Callable[[], np.ndarray]:
        """A call that evaluates the points into arrays that are allocated once."""
        points = np.ascontiguousarray(points, np.float64)
        count = len(points)
        values = np.empty((count, self.outputs))
        slopes = np.empty((count, self.outputs, self.inputs)).ctypes if jacobians else None
        arguments = (points.ctypes, count, batch or count, values.ctypes, slopes, parallel)

        def run() -> np.ndarray:
            _checked(_shim.sn_evaluate(self._handle, *arguments))
            return values

        return run


def function_of(case: Case) -> Callable[[np.ndarray], np.ndarray]:
    """The case's formula in plain doubles, from (count, inputs) to (count, outputs)."""
    sampler = _checked(_shim.sn_sampler(json.dumps(case.request()).encode()))
    inputs = case.inputs

    def sample(points: np.ndarray) -> np.ndarray:
        points = np.ascontiguousarray(points, np.float64)
        values = np.empty((points.size // inputs, case.outputs))
        _shim.sn_sample(sampler, points.ctypes, points.size, values.ctypes, values.size)
        return values

    return sample
