"""Array types, and the decorator that compiles loops over them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]
# Kernels index with unsigned integers in their hottest loops, which spares the check for a negative index.
Index = int | np.uint64

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: object) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With nowhere to write, neither beside the source nor in the user's cache, compile on every run.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile with Numba, cached on disk, releasing the GIL."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates no arrays, and so can skip reference counting in its loops."""
    return _compile(function, _nrt=False, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """A lean kernel whose sums may be reordered into vector instructions."""
    return _compile(function, _nrt=False, forceinline=True, fastmath={"reassoc", "contract", "nsz", "arcp"})


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
