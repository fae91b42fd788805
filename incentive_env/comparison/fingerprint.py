"""A hash that changes whenever a policy does: its arguments, its weights, or the code that it runs.

Pickle records a function or class by name alone, so here they are spelt out. A user's own code is taken by value,
with the globals that it refers to. A library is taken by the sizes and dates of its source files.
"""

import dis
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from incentive_env.adapters.registry import policy_packages

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("purelib", "platlib"))


def fingerprint(*parts: object) -> str:
    """Something that cannot be hashed gets a fresh value each time, and so is never taken for unchanged."""
    try:
        return str(_Hasher(hash_name="sha256").hash((_library_stamp("incentive_env"), parts)))
    except Exception:
        return uuid.uuid4().hex


class _Hasher(NumpyHasher):  # type: ignore[misc]
    def __init__(self, hash_name: str) -> None:
        super().__init__(hash_name=hash_name)
        self._described: dict[int, int] = {}

    def reducer_override(self, thing: Any) -> Any:
        if hasattr(type(thing), "detach") and hasattr(type(thing), "numpy"):
            description: object = thing.detach().cpu().numpy()
        elif isinstance(thing, CodeType):
            description = thing.co_code, thing.co_consts, thing.co_names
        elif isinstance(thing, property):
            description = thing.fget
        elif hasattr(type(thing), "py_func") or (
            callable(thing) and "__wrapped__" in dir(thing) and not isinstance(thing, FunctionType | type)
        ):
            description = thing.__wrapped__
        elif not isinstance(thing, FunctionType | type | ModuleType) or thing is list:
            return NotImplemented
        elif id(thing) in self._described:
            description = self._described[id(thing)]
        else:
            self._described[id(thing)] = len(self._described)
            description = _describe(thing)
        return list, (), None, iter([description])


def _describe(thing: FunctionType | type | ModuleType) -> object:
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
    closure = (
        [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
        if isinstance(thing, FunctionType)
        else []
    )
    if (stamp := _library_stamp(module.partition(".")[0])) is not None:
        return module, getattr(thing, "__qualname__", ""), stamp, closure
    if isinstance(thing, FunctionType):
        instructions = list(_instructions(thing.__code__))
        names = {step.argval for step in instructions if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        imported = [_source_of(step.argval) for step in instructions if step.opname == "IMPORT_NAME"]
        used = {name: thing.__globals__[name] for name in names & thing.__globals__.keys()}
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, vars(thing), closure, used, imported
    members = {
        name: member
        for name, member in vars(thing).items()
        if name != "_abc_impl"
        and (not name.startswith("__") or (isinstance(member, FunctionType) and name != "__repr__"))
    }
    return thing.__name__, getattr(thing, "__bases__", ()), members


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _source_of(module: str) -> object:
    """For a module that a function imports only when it runs."""
    package = module.partition(".")[0]
    return _library_stamp(package) or _stamp(package)


@cache
def _library_stamp(package: str) -> object:
    """None unless `package` is a library."""
    if package in sys.stdlib_module_names:
        return sys.version
    origin = getattr(sys.modules.get(package), "__file__", None) or ""
    is_library = (
        origin.startswith(_INSTALLED) or "site-packages" in origin or package in ("incentive_env", *policy_packages())
    )
    return _stamp(package) if is_library else None


def _stamp(package: str) -> str:
    spec = find_spec(package)
    if spec is None:
        raise ModuleNotFoundError(package)
    folders = spec.submodule_search_locations or ()
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py")) or [Path(spec.origin or "")]
    return str(NumpyHasher().hash(str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])))
