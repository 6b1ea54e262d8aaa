"""Spaces and build options, and the request message that they make."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simplexnet import _terms
from simplexnet._tables import add_tables
from simplexnet._trace import trace
from simplexnet.v1 import network_pb2


@dataclass(frozen=True)
class Ball:
    """A closed ball. A domain's `center` maps each variable to its coordinate; a target's may be a list."""

    center: Mapping[str, float] | Sequence[float]
    radius: float = 1.0


@dataclass(frozen=True)
class Simplex:
    """One simplex, with `vertices` of shape (n + 1, n). A domain needs `variables`."""

    vertices: ArrayLike
    variables: Sequence[str] = ()


@dataclass(frozen=True)
class Mesh:
    """A conforming mesh: `vertices` is (v, n), and `simplices` is (k, n + 1) vertex numbers from 0.

    A domain needs `variables`. With the formulas `to_mesh` and `from_mesh`, which must be each other's
    inverse, the mesh stands for the space that `to_mesh` maps onto it.
    """

    vertices: ArrayLike
    simplices: ArrayLike
    variables: Sequence[str] = ()
    to_mesh: str = ""
    from_mesh: str = ""


Range = tuple[float, float]
Domain = Mapping[str, Range] | Ball | Simplex | Mesh
Target = Domain | Sequence[Range]


class BuildOptions(TypedDict, total=False):
    tolerance: float | Sequence[float]  # Euclidean, or one for each output.
    relative_tolerance: float
    size: int  # In place of a tolerance: the most simplices.
    bytes: int  # The same: the most bytes of tables in the C header.
    scale: float  # Integer inputs, and values in whole counts of 1 / scale.
    keep_shape: bool
    side: Literal["below", "above"] | None
    method: Literal["adaptive", "compact", "simplicial", "layered"]
    where: str | Sequence[str] | None  # Inequalities that cut a box, such as "x + y <= 1".
    interpolate: bool
    effort: int
    target: Target | None
    subdivision: Literal["barycentric", "bisection"]
    rounds: tuple[int, int] | None  # t1 and t2, in place of a tolerance.
    vertex_map: ArrayLike | None  # In place of a formula and a tolerance.
    tables: Mapping[str, Any] | None  # By the names that the formula calls.


def enum_value(enum: Any, word: str) -> Any:
    """The value of a proto enum for a word such as "compact"."""
    values = {name.split("_", 1)[1].lower(): value for name, value in enum.items() if value}
    if not isinstance(word, str) or word not in values:
        raise ValueError(f"{enum.DESCRIPTOR.name.lower()} is {word!r}, not one of {', '.join(values)}")
    return values[word]


def _indices(name: str, values: ArrayLike) -> list[int]:
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0):
        raise ValueError(f"{name} must be whole vertex numbers from 0")
    return list(array.ravel().tolist())


def _vertices(values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim not in (1, 2):
        raise ValueError(f"vertices have shape {array.shape}, not (count, n)")
    return array[:, None] if array.ndim == 1 else array


def _mesh(mesh: Mesh) -> network_pb2.Mesh:
    vertices, simplices = _vertices(mesh.vertices), np.asarray(mesh.simplices)
    if simplices.ndim != 2:
        raise ValueError(f"simplices have shape {simplices.shape}, not (count, n + 1)")
    maps = {"to_mesh": mesh.to_mesh, "from_mesh": mesh.from_mesh}
    return network_pb2.Mesh(
        variables=list(map(str, mesh.variables)),
        vertices=vertices.ravel().tolist(),
        simplices=_indices("simplices", simplices),
        dimension=vertices.shape[1],
        corners=simplices.shape[1],
        homeomorphism=maps if any(maps.values()) else None,
    )


def _space(space: Target) -> dict[str, Any]:
    """The field that holds a space, in a request or a target."""
    if isinstance(space, Mesh):
        return {"mesh": _mesh(space)}
    if isinstance(space, Simplex):
        vertices = _vertices(space.vertices)
        if len(vertices) != vertices.shape[1] + 1:
            raise ValueError(f"a simplex's vertices have shape (n + 1, n), not {vertices.shape}")
        return {
            "simplex": {"variables": list(map(str, space.variables)), "vertices": vertices.ravel().tolist()}
        }
    if isinstance(space, Ball):
        center = space.center
        names, point = (
            (list(map(str, center)), center.values()) if isinstance(center, Mapping) else ([], center)
        )
        return {"ball": {"variables": names, "center": list(point), "radius": space.radius}}
    if not isinstance(space, Mapping | list | tuple | np.ndarray):
        raise TypeError(
            f"it must be a box such as {{'x': (0, 1)}}, a Ball, a Simplex or a Mesh, not {space!r:.80}"
        )
    axes = space.items() if isinstance(space, Mapping) else [("", ends) for ends in space]
    for name, ends in axes:
        if np.shape(ends) != (2,) or any(isinstance(end, str) or end is None for end in ends):
            raise ValueError(
                f"a box gives each variable a range, as in {{'x': (0, 1)}}, not {name}: {ends!r:.80}"
            )
    return {
        "box": {"axes": [{"name": str(name), "lower": float(a), "upper": float(b)} for name, (a, b) in axes]}
    }


def _box_around(request: network_pb2.BuildNetworkRequest) -> NDArray[np.float64]:
    """The domain's lower and upper ends."""
    corners: Any = np.transpose([(axis.lower, axis.upper) for axis in request.box.axes])
    if request.HasField("ball"):
        corners = np.add.outer([-request.ball.radius, request.ball.radius], request.ball.center)
    elif not request.HasField("box"):
        space = request.mesh if request.HasField("mesh") else request.simplex
        corners = np.reshape(space.vertices, (-1, len(space.variables)))
    return np.array([corners.min(0), corners.max(0)])


def some_points(request: network_pb2.BuildNetworkRequest) -> NDArray[np.float64]:
    """Scattered points, the same each time, in a box around the domain."""
    lower, upper = _box_around(request)
    points = np.random.default_rng(0).uniform(lower, upper, (100, len(lower)))
    return points.round() if request.scale else points


def _is_sympy(formula: Any) -> bool:
    parts = formula if isinstance(formula, list | tuple) else [formula]
    return any(str(kind.__module__).startswith("sympy.") for part in parts for kind in type(part).__mro__)


def is_function(formula: Any) -> bool:
    return callable(formula) and not _is_sympy(formula)


def _set_formula(request: network_pb2.BuildNetworkRequest, formula: Any) -> None:
    if isinstance(formula, list | tuple) and formula and all(isinstance(each, str) for each in formula):
        formula = f"[{', '.join(f'({each})' for each in formula)}]"
    if isinstance(formula, str | bytes):
        request.formula = formula  # type: ignore[assignment]
        return
    space = getattr(request, request.WhichOneof("domain") or "box")
    variables = [axis.name for axis in space.axes] if request.HasField("box") else list(space.variables)
    if not variables or not all(variables):
        raise ValueError("domain: it must name its variables, as in {'x': (0, 1)}")
    tables = [table.name for table in request.tables]
    if _is_sympy(formula):
        from simplexnet._sympy import from_sympy

        ranges = dict(zip(variables, _box_around(request).T, strict=False))
        outputs = from_sympy(formula, ranges, tables, on_integers=request.scale != 0)
    elif callable(formula):
        outputs = trace(formula, variables)
    else:
        raise TypeError(f"formula must be text, a SymPy expression or a function, not {formula!r:.80}")
    written = _terms.write(outputs, [*variables, *tables])
    request.formula = written.text
    request.tables.extend(written.tables)


def _fields(name: str, value: Any) -> dict[str, Any]:
    """The request's fields for one argument."""
    enums = {"side": network_pb2.Side, "method": network_pb2.Method, "subdivision": network_pb2.Subdivision}
    if name == "domain":
        return _space(value)
    if name == "tolerance" and np.ndim(value) > 0:
        return {"tolerances": list(value)}
    if name in enums:
        value = enum_value(enums[name], value)
    elif name == "target":
        value = _space(value)
    elif name == "where" and isinstance(value, str):
        value = [value]
    elif name == "rounds":
        if np.shape(value) != (2,):
            raise ValueError(f"it must be (t1, t2), not {value!r:.80}")
        value = dict(zip(("t1", "t2"), value, strict=True))
    elif name == "vertex_map":
        value = _indices(name, value)
    return {name: value}


def make_request(
    formula: Any, domain: Domain | None, options: BuildOptions
) -> network_pb2.BuildNetworkRequest:
    known = BuildOptions.__annotations__.keys()
    for name in sorted(options.keys() - known):
        guess = "".join(
            f"; did you mean {each!r}?" for each in difflib.get_close_matches(name, known, 1, 0.45)
        )
        raise TypeError(f"unexpected keyword argument {name!r}{guess}")
    request = network_pb2.BuildNetworkRequest()
    given = {name: value for name, value in {"domain": domain, **options}.items() if value is not None}
    tables = cast(Mapping[str, Any], given.pop("tables", {}))
    lone_table = bool(tables) and isinstance(formula, str) and not formula
    if domain is None and not lone_table:
        raise TypeError("give a domain, such as domain={'x': (0, 1)}")
    for name, value in given.items():
        try:
            fields = _fields(name, value)
            try:
                request.MergeFrom(network_pb2.BuildNetworkRequest(**fields))
            except (TypeError, ValueError) as error:  # Protocol Buffers name neither the field nor the value.
                raise type(error)(f"it cannot be {value!r:.80} ({error})") from None
        except (TypeError, ValueError) as error:
            if not str(error).startswith(name):
                error.args = (f"{name}: {error}",)
            raise
    add_tables(tables, request, alone=lone_table)
    if not lone_table:
        _set_formula(request, formula)
    return request
