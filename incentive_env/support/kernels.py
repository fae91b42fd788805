"""The decorators that compile hot loops with Numba, and keep the compiled code on disk."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_FROM_IMPORT = re.compile(r"^from (incentive_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile with Numba, cached on disk, releasing the GIL."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates no arrays, and so can skip reference counting in its loops."""
    return _compile(function, _nrt=False, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """A lean kernel whose sums may be reordered into vector instructions."""
    return _compile(function, _nrt=False, forceinline=True, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile(function: Function, **options: object) -> Function:
    if numba.config.DISABLE_JIT:
        # Compiled code wraps integers around and divides by zero in silence, and the kernels rely on both.
        return np.errstate(all="ignore")(function)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With nowhere to write, neither beside the source nor in the user's cache, compile on every run.
    with suppress(RuntimeError):
        compiled._cache = FunctionCache(function)
        compiled._cache._cache_file._source_stamp = source_digest(function.__module__)
    return cast(Function, compiled)


@cache
def source_digest(module: str) -> str:
    """A hash of a module's source, and of the source of every module of ours that it imports, however indirectly.

    A compiled kernel contains the kernels and constants that it uses. Numba watches only the kernel's own file, and
    so would go on running old code after a change to any other.
    """
    sources, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = _source(name)
            for imported, members in _FROM_IMPORT.findall(sources[name]):
                waiting += [imported, *(f"{imported}.{member}" for member in re.findall(r"\w+", members))]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


@cache
def _source(module: str) -> str:
    """Empty if the name is not a module's. The file is found by its path, so that nothing is imported."""
    package, *parts = module.split(".")
    path = Path(str(sys.modules[package].__file__)).parent.joinpath(*parts)
    files = (path.with_suffix(".py"), path / "__init__.py")
    return next((file.read_text("utf-8") for file in files if file.is_file()), "")
