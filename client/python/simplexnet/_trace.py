"""Turns a Python function into a formula, by calling it on values that record what is done to them."""

import inspect
import numbers
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from inspect import Parameter
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from simplexnet import _terms
from simplexnet._errors import TraceError
from simplexnet._numpy_rules import UFUNCS, Rule, interpolation, rule_for
from simplexnet._terms import Term

if TYPE_CHECKING:
    from simplexnet._network import Network

_OR_SAMPLE = "To sample the function instead, with no proof, pass name="
_NOT_THE_USERS = ("simplexnet", "numpy", "scipy")
_CHECKED_POINTS = 4
_OWN_ROUNDING = 1e-6  # What a function may lose in floating point, as a part of its value.

# The first thing that could not be traced. The function may catch the error, and go on down another path.
_refusals: ContextVar[list[TraceError]] = ContextVar("refusals")


def _error(cause: str, frames: Iterable[tuple[FrameType, int]]) -> TraceError:
    """Names the innermost of the frames that is the user's own."""
    for frame, line in frames:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        in_stdlib = os.path.dirname(frame.f_code.co_filename) == sysconfig.get_path("stdlib")
        if package not in _NOT_THE_USERS and not in_stdlib:
            place = traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
            text = f" (`{place.line}`)" if place.line else ""
            return TraceError(f"cannot trace {place.filename}, line {line}{text}: {cause}. {_OR_SAMPLE}")
    return TraceError(f"cannot trace the function: {cause}. {_OR_SAMPLE}")


def _refuse(cause: str) -> NoReturn:
    error = _error(cause, traceback.walk_stack(sys._getframe()))
    _refusals.get([]).append(error)
    raise error from None


def _term(value: Any) -> Term:
    if isinstance(value, Traced):
        return value.term
    if isinstance(value, bool | np.bool_):
        return _terms.compare(_terms.number(0), "<" if value else ">", _terms.number(1))
    if not isinstance(value, numbers.Real):
        raise ValueError(f"{value!r:.60} is not a real number")
    return _terms.number(value)


def _objects(value: Any) -> Any:
    return np.asarray(value, dtype=object)


def _wrap(result: Any) -> Any:
    if not isinstance(result, np.ndarray) or result.dtype != object:
        return result
    return result[()] if result.ndim == 0 and isinstance(result[()], Traced) else result.view(TracedArray)


def _each(rule: Rule, *operands: Any) -> Any:
    """Applies a rule entry by entry, with broadcasting."""
    entries = np.broadcast(*map(_objects, operands))
    result = np.empty(entries.shape, object)
    result.flat[:] = [Traced(rule(*map(_term, each))) for each in entries]
    return _wrap(result)


def _where(condition: Any, x: Any, y: Any) -> Any:
    """A branch that is NaN or infinite must never be taken."""
    x, y = (Traced(_terms.UNDEFINED) if isinstance(b, float) and not np.isfinite(b) else b for b in (x, y))
    return _each(_terms.choose, condition, x, y)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for ufunc, ends, free in ((np.maximum, (a_min, min), -np.inf), (np.minimum, (a_max, max), np.inf)):
        for end in ends:
            if end is not None and not (isinstance(end, float) and end == free):
                a = _each(rule_for(ufunc), a, end)
    return a


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(condition, choice, default)
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    """Unlike in np.select, the last condition that holds wins."""
    conditions = [condlist] if isinstance(condlist, Traced) else list(condlist)
    pieces = [piece(x, *args, **kw) if callable(piece) else piece for piece in funclist]
    return _select(conditions[::-1], pieces[: len(conditions)][::-1], *pieces[len(conditions) :])


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: _clip,
    np.select: _select,
    np.piecewise: _piecewise,
    np.interp: lambda x, *args, **options: _each(interpolation(*args, **options), x),
    np.sinc: partial(_each, partial(_terms.apply, "sinc(pi*{0})")),
    np.i0: partial(_each, UFUNCS["i0"]),
    np.real: lambda value: value,
}


class _Dispatch:
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        try:
            target = options.get("out", [None])[0]  # As in `array += x`.
            if isinstance(target, Traced):
                raise ValueError(f"{ufunc.__name__} gets a number as its `out`. Use the result instead")
            if method == "__call__" and ufunc is not np.matmul and options.get("dtype") in (None, float):
                result = _each(rule_for(ufunc), *inputs)
                if target is None:
                    return result
                if (mask := options.get("where", True)) is not True:
                    result = _where(mask, result, target)
                np.asarray(target)[...] = result
                return target
            # NumPy does sums and products of objects with their own operators, but would branch for others.
            if ufunc not in (np.add, np.multiply, np.matmul):
                ufunc = np.frompyfunc(partial(_each, rule_for(ufunc)), ufunc.nin, 1)
            return _wrap(getattr(ufunc, method)(*map(_objects, inputs), **options))
        except TraceError:
            raise
        except ValueError as error:
            _refuse(str(error))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        try:
            if function in _FUNCTIONS:
                return _FUNCTIONS[function](*args, **options)
            # NumPy's own code, which comes back here for each step that it takes.
            return _wrap(np.empty(0).__array_function__(function, (np.ndarray,), args, options))
        except TraceError:
            raise
        except ValueError as error:
            _refuse(str(error))


class TracedArray(_Dispatch, np.ndarray[Any, Any]):
    """An array of Traced, on which every function acts as it does on one."""


class Traced(_Dispatch, NDArrayOperatorsMixin):
    """Stands for a number at every point of the domain at once."""

    shape, ndim, size = (), 0, 1
    clip = _clip

    def __init__(self, term: Term) -> None:
        self.term = term

    @property
    def real(self) -> "Traced":
        return self

    def copy(self) -> "Traced":
        return self

    def astype(self, kind: Any) -> "Traced":
        if not (self.term.is_condition and np.dtype(kind).kind in "iuf") and np.dtype(kind) != np.float64:
            _refuse(f"it converts an input to {np.dtype(kind)}. Use np.floor for a whole number")
        return Traced(_terms.as_number(self.term))

    def __bool__(self) -> bool:
        _refuse(
            "it branches on an input. Write `if` with np.where(condition, a, b), `max` and `min` with "
            "np.maximum and np.minimum, and `and`, `or` and `not` with &, | and ~. "
            "Make arrays of inputs with np.stack, not np.array or np.asarray"
        )

    def __float__(self) -> float:
        _refuse(
            "it needs an input as a plain number, as the math module and arrays of floats do. "
            "Use NumPy's or scipy.special's function, such as np.sin for math.sin"
        )

    def __index__(self) -> int:
        _refuse("it needs an input as a whole number. Use np.floor, or np.interp for a table")

    def __round__(self, digits: int = 0) -> NoReturn:
        _refuse("it rounds an input. Use np.floor(x + 0.5)")

    def __setitem__(self, place: Any, value: Any) -> NoReturn:
        _refuse("it assigns through a mask. Use np.where(condition, a, b)")

    def __hash__(self) -> int:
        _refuse("it looks an input up in a dictionary or a cache. Use np.interp for a table")


def _as_method(name: str) -> Callable[..., Any]:
    return lambda *operands: _each(UFUNCS[name], *operands)


# For np.sin of a plain array of objects, NumPy calls each one's `sin`.
for _name in UFUNCS:
    setattr(Traced, _name, _as_method(_name))
# As for a float, `x += 1` makes a new value.
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or"):
    setattr(Traced, f"__i{_name}__", getattr(Traced, f"__{_name}__"))


def _call(function: Callable[..., Any], inputs: dict[str, Any]) -> Callable[[], Any]:
    """Passes the inputs by name if the function has all their names, and otherwise in order."""
    function = getattr(function, "py_func", function)  # What Numba compiled.
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return partial(function, *inputs.values())
    kinds = {name: each.kind for name, each in signature.parameters.items()}
    keywords = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    by_name = [*kinds.values()] == [Parameter.VAR_KEYWORD] or all(kinds.get(n) in keywords for n in inputs)
    call = partial(function, **inputs) if by_name else partial(function, *inputs.values())
    mismatch = f"the function takes {signature}, and the domain has {', '.join(inputs)}"
    try:
        bound = signature.bind(*call.args, **call.keywords).arguments
    except TypeError:
        raise TraceError(f"{mismatch}: a traced function takes each variable apart. {_OR_SAMPLE}") from None
    if any(isinstance(bound.get(name), Traced) and bound[name] is not inputs[name] for name in inputs):
        raise TraceError(f"{mismatch}: use the same names in both")
    return call


def trace(function: Callable[..., Any], variables: Sequence[str]) -> list[Term]:
    """Gives a term for each output."""
    call = _call(function, {name: Traced(_terms.variable(name)) for name in variables})
    refusals: list[TraceError] = []
    token = _refusals.set(refusals)
    try:
        result = call()
    except (TypeError, ValueError, AttributeError, IndexError) as error:
        frames = reversed(list(traceback.walk_tb(error.__traceback__)))
        if not refusals:
            raise _error(f"{type(error).__name__}: {error}", frames) from error
    finally:
        _refusals.reset(token)
    if refusals:
        raise refusals[0]
    outputs = _objects(result)
    try:
        if outputs.size == 0 or outputs.size not in (1, *outputs.shape):
            raise ValueError(f"its shape is {outputs.shape}")
        return [_term(output) for output in outputs.flat]
    except ValueError as error:
        raise TraceError(f"the function must return a number or a list of numbers, but {error}") from None


def check_trace(function: Callable[..., Any], network: "Network", points: Any) -> None:
    """Nothing tells a traced value that it was asked for its type, so plain numbers must give the same."""
    values = network(points, outside="nan").reshape(len(points), -1)
    for i in np.flatnonzero(~np.isnan(values[:, 0]))[:_CHECKED_POINTS]:
        point = dict(zip(network.variables, points[i], strict=True))
        own = values[i]
        with suppress(Exception), np.errstate(all="ignore"):  # It need not take plain numbers.
            own = np.ravel(np.real(_call(function, point)())).astype(float)
        room = network.error_bounds + _OWN_ROUNDING * np.abs(values[i])
        if own.shape != room.shape or (np.isfinite(own) & (np.abs(own - values[i]) > room)).any():
            place = ", ".join(f"{name} = {value}" for name, value in point.items())
            raise TraceError(
                f"at {place} the function gives {own}, but it was traced as "
                f"`{network.info.request.formula:.200}`, which gives about {values[i]}. It must not depend "
                "on its inputs' type, on chance or on earlier calls. If it only loses digits to rounding, "
                f"pass the formula as text. {_OR_SAMPLE}"
            )
