"""A hash that changes whenever a policy does: its arguments, its weights, or the code that it runs.

Pickle records a function or class by name alone, so here they are spelt out. A user's own code is taken by value,
with the globals that it refers to. A library is taken by the sizes and dates of its source files.
"""

import importlib
import sys
import uuid
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from incentive_env.comparison.own_code import is_own, module_of, names_used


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
        """Pickle's hook: swaps what it would take by name or by address for a list that holds a description."""
        if hasattr(type(thing), "detach") and hasattr(type(thing), "numpy"):
            # A tensor, recognised without importing torch.
            description: object = thing.detach().cpu().numpy()
        elif isinstance(thing, CodeType):
            description = thing.co_code, thing.co_consts, thing.co_names
        elif isinstance(thing, property):
            description = thing.fget
        elif hasattr(type(thing), "py_func") or (
            callable(thing) and "__wrapped__" in dir(thing) and not isinstance(thing, FunctionType | type)
        ):
            # A function that is compiled or cached.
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
    module = module_of(thing)
    closure = [cell.cell_contents for cell in thing.__closure__ or ()] if isinstance(thing, FunctionType) else []
    if not is_own(module):
        return module, getattr(thing, "__qualname__", ""), _library_stamp(module.partition(".")[0]), closure
    if isinstance(thing, FunctionType):
        code = thing.__code__
        names = names_used(code, "LOAD_GLOBAL", "LOAD_NAME") & thing.__globals__.keys()
        used = {name: thing.__globals__[name] for name in names}
        imported = [_imported(name) for name in sorted(names_used(code, "IMPORT_NAME"))]
        return code, thing.__defaults__, thing.__kwdefaults__, vars(thing), closure, used, imported
    members = {
        name: member
        for name, member in vars(thing).items()
        if name != "_abc_impl"
        and (not name.startswith("__") or (isinstance(member, FunctionType) and name != "__repr__"))
    }
    return thing.__name__, getattr(thing, "__bases__", ()), members


def _imported(module: str) -> object:
    """What a function gets when it imports `module` as it runs."""
    return importlib.import_module(module) if is_own(module) else _library_stamp(module.partition(".")[0])


@cache
def _library_stamp(package: str) -> str:
    if package in sys.stdlib_module_names:
        return sys.version
    spec = find_spec(package)
    if spec is None:
        raise ModuleNotFoundError(package)
    folders = spec.submodule_search_locations or ()
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py")) or [Path(spec.origin or "")]
    return str(NumpyHasher().hash(str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])))
