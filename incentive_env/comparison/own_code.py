"""Users' own code, which may be edited and reloaded at any time, as opposed to installed libraries.

Pickle takes a function or a class by its name. Another process would look that name up in its own copy of the module,
which may be older or newer than ours. So users' own code travels by value.
"""

import dis
import io
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from importlib.metadata import distribution
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle

Thing = TypeVar("Thing")

_INSTALLED = ("site-packages", "dist-packages", sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))


def is_own(module: str) -> bool:
    """False for the standard library, for installed packages and for this one."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package in _our_packages():
        return False
    loaded = sys.modules.get(package)
    spec = getattr(loaded, "__spec__", None) if loaded else package and find_spec(package)
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return not any(folder in place for place in places for folder in _INSTALLED)


def module_of(thing: FunctionType | type | ModuleType) -> str:
    return thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""


def names_used(code: CodeType, *operations: str) -> set[str]:
    """The names that those bytecode `operations` refer to, in `code` and in the functions defined inside it."""
    return {step.argval for step in _instructions(code) if step.opname in operations}


def pickle_by_value(thing: object) -> bytes:
    """For another process. Raises if `thing` cannot be sent with all the user's own code that it runs."""
    with ExitStack() as registrations:
        _ByValuePickler(buffer := io.BytesIO(), registrations).dump(thing)
    return buffer.getvalue()


def unpickle_by_value(pickled: bytes) -> object:
    """Raises if some of the user's own code has come by name after all, as a function under `lru_cache` does."""
    return _ByValueUnpickler(io.BytesIO(pickled)).load()


def independent_copy(thing: Thing) -> Thing:
    """A copy for this process. Unlike `copy.deepcopy`, it also copies the state that closures hold."""
    pickler = _SharingPickler(buffer := io.BytesIO())
    pickler.dump(thing)
    copy: Thing = _SharingUnpickler(io.BytesIO(buffer.getvalue()), pickler.shared).load()
    return copy


@cache
def _our_packages() -> set[str]:
    return {point.module.partition(".")[0] for point in distribution("incentive-env").entry_points}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


class _ByValuePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, registrations: ExitStack) -> None:
        super().__init__(file)
        self._registrations = registrations

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, FunctionType | type | ModuleType) and is_own(name := module_of(thing)):
            if isinstance(thing, FunctionType) and any(map(is_own, names_used(thing.__code__, "IMPORT_NAME"))):
                raise pickle.PicklingError("it imports more of the user's code as it runs")
            if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self._registrations.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return super().reducer_override(thing)


class _ByValueUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if is_own(module):
            raise pickle.UnpicklingError(f"{module}.{name} came by name")
        return super().find_class(module, name)


class _SharingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves classes out. Loading one that cloudpickle has taken by value would overwrite the original's methods."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: dict[int, object] = {}

    def persistent_id(self, thing: object) -> int | None:
        if not isinstance(thing, type | ModuleType):
            return None
        self.shared[id(thing)] = thing
        return id(thing)


class _SharingUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: dict[int, object]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, key: int) -> object:
        return self._shared[key]
