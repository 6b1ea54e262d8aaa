"""A digest of what can be seen of a function without calling it."""

import dis
import functools
import hashlib
import os
import secrets
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType

import numpy as np

# A function that reaches more objects than this is not told from any other, which is safe.
_MOST_OBJECTS = 1_000_000
# A larger file counts by its size and time, so that a build starts at once.
_MOST_HASHED_BYTES = 64 << 20
_LIBRARY_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
)

# From the digest that a build left a function with, to the one that it began with.
_before_running: dict[str, str] = {}


@contextmanager
def fingerprint_of(function: object) -> Iterator[str]:
    """Gives the fingerprint for a build. What the function does to itself meanwhile is no edit.

    It may count its calls, fill a cache or draw random numbers, and keeps its fingerprint in this process.
    """
    digest = _Digest(function)
    objects = _before_running.get(digest.objects, digest.objects)
    try:
        # Files always count as they are, since the user may edit one during a build.
        yield objects + digest.outside
    finally:
        _before_running[_Digest(function).objects] = objects


@functools.cache
def _is_library(name: str) -> bool:
    """Whether a module is installed or built in, so that its name and version stand for its code."""
    if name == "__main__" or name not in sys.modules:
        return False
    file = vars(sys.modules[name]).get("__file__")
    return file.startswith(_LIBRARY_FOLDERS) if file else name in sys.builtin_module_names


def _library_name(module: str, name: str = "") -> str:
    version = getattr(sys.modules.get(module.partition(".")[0]), "__dict__", {}).get("__version__")
    return f"{module} {version} {name}"


def _file_digest(path: str) -> str | None:
    if path.endswith(".log") or not os.path.isfile(path):
        return None
    status = os.stat(path)
    if 0 < status.st_size <= _MOST_HASHED_BYTES:
        with suppress(OSError), open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return f"{status.st_size} {status.st_mtime_ns}"


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _imported_files(code: CodeType) -> Iterator[str]:
    """The user's files behind the imports inside a function, which may not have run yet."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            for folder in sys.path:
                stem = os.path.join(folder, *instruction.argval.split("."))
                if not stem.startswith(_LIBRARY_FOLDERS):
                    yield from (stem + ".py", os.path.join(stem, "__init__.py"))


class _Digest:
    """Walks from a function to its code, and to all the values and other code that it refers to."""

    def __init__(self, function: object) -> None:
        self._hash = hashlib.sha256()
        self._strings: set[str] = set()
        # Holding the objects keeps their ids from being reused.
        self._seen: dict[int, tuple[int, object]] = {}
        # Of the user's modules, only what some code names counts.
        self._modules: list[ModuleType] = []
        self._names: dict[str, None] = {}
        waiting = deque([function])
        named: set[tuple[int, str]] = set()
        for _ in range(_MOST_OBJECTS):
            if not waiting:
                for module in self._modules:
                    new = [n for n in self._names if n in vars(module) and (id(module), n) not in named]
                    named.update((id(module), name) for name in new)
                    waiting.extend(vars(module)[name] for name in new)
            if not waiting:
                break
            parts = self._visit(waiting.popleft())
            self._add(len(parts))
            waiting.extend(parts)
        else:
            self._add(secrets.token_hex())
        self.objects = self._hash.hexdigest()

    @property
    def outside(self) -> str:
        """The digest of the environment variables and files that its strings name."""
        named = [(os.environ.get(text), _file_digest(text)) for text in sorted(self._strings)]
        return hashlib.sha256(ascii([pair for pair in named if any(pair)]).encode()).hexdigest()

    def _add(self, value: object) -> None:
        data = value if isinstance(value, bytes) else ascii(value).encode()
        self._hash.update(b"%d:" % len(data))
        self._hash.update(data)

    def _visit(self, value: object) -> list[object]:
        """Adds what the value itself holds, and returns the values that it refers to."""
        kind = type(value)
        self._add(kind.__name__)
        if value is None or kind in (bool, int, float, complex, bytes):
            self._add(hex(value) if type(value) is int else value)
            return []
        if isinstance(value, str | PurePath):
            self._add(str(value))
            if str(value).isprintable():
                self._strings.add(str(value))
            return []
        if kind is not tuple:  # Whether equal tuples are one object is the compiler's choice.
            if id(value) in self._seen:
                self._add(self._seen[id(value)][0])
                return []
            self._seen[id(value)] = len(self._seen), value
        try:
            return self._parts(value)
        except Exception:
            # A lock, an open file or an extension's handle shows only its type.
            return []

    def _parts(self, value: object) -> list[object]:
        match value:
            case CodeType():
                # File names and line numbers are left out: a notebook changes them on every run.
                self._add((value.co_code, value.co_names, value.co_exceptiontable))
                self._names |= dict.fromkeys(value.co_names)
                self._strings.update(_imported_files(value))
                return list(value.co_consts)
            case FunctionType():
                parts: list[object] = [value.__defaults__, value.__kwdefaults__, value.__closure__]
                if _is_library(module := value.__globals__.get("__name__", "")):
                    self._add(_library_name(module, value.__qualname__))
                    return [value.__closure__, vars(value).get("__wrapped__")]
                names = dict.fromkeys(_names_in(value.__code__))
                parts += [value.__globals__[name] for name in names if name in value.__globals__]
                # These may be imported inside the function.
                parts += [sys.modules[n] for n in names if n in sys.modules and not _is_library(n)]
                return [value.__code__, vars(value), *parts]
            case CellType():
                return [value.cell_contents]
            case MethodType():
                return [value.__func__, value.__self__]
            case BuiltinFunctionType():
                self._add(value.__qualname__)
                return [value.__self__]
            case ModuleType() if _is_library(value.__name__):
                self._add(_library_name(value.__name__))
                return []
            case ModuleType():
                self._modules.append(value)
                file = vars(value).get("__file__") or ""
                return [] if file.endswith(".py") else [file]
            case type() if _is_library(value.__module__):
                self._add(_library_name(value.__module__, value.__qualname__))
                return []
            case type():
                # Pickling leaves __slotnames__ behind.
                return [value.__bases__, {k: v for k, v in vars(value).items() if k != "__slotnames__"}]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget]
            case np.ndarray() if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
                self._add((value.dtype, value.shape))
                self._hash.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
                return []
            case dict() if type(value) is dict:
                return [part for item in value.items() for part in item]
            case list() | tuple() if type(value) in (list, tuple):
                return list(value)
            case set() | frozenset():
                return sorted(value, key=repr)
        return [type(value), *_state(value)]


def _state(value: object) -> list[object]:
    """What pickle would save of an object, or else its attributes."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        reduced = ""
    if isinstance(reduced, str):
        return [reduced, getattr(value, "__dict__", None)]
    # The fourth and fifth are iterators over the items of a list and of a dict.
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]
