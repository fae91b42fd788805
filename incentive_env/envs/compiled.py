"""Passing a large tuple of arrays to compiled code at the cost of one pointer."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numba
from numba.core import types
from numba.experimental import structref

from incentive_env.support.kernels import lean_kernel

State = TypeVar("State")


class Compiled(Generic[State]):
    """A tuple of arrays, and a `handle` through which kernels reach them, as `handle.state`.

    Numba inspects each array of a tuple on every call, which would cost several steps of the environment. The
    handle does not own the arrays, so it must not outlive this object.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        self.handle: Any = self if numba.config.DISABLE_JIT else _borrow(state)

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return Compiled, (self.state,)


def specialised(function: Any, *arguments: object) -> Callable[..., Any]:
    """A kernel for arguments of exactly these types. Skipping Numba's dispatch saves a fifth of a single step."""
    compiled: Callable[..., Any] = function
    return compiled if numba.config.DISABLE_JIT else function.compile(tuple(map(numba.typeof, arguments)))


@structref.register
class _HandleType(types.StructRef):  # type: ignore[misc,name-defined]
    pass


class _Handle(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_proxy(_Handle, _HandleType, ["state"])


@numba.njit(_nrt=True)  # type: ignore[untyped-decorator]
def _make_handle(state: Any) -> Any:
    return _Handle(state)


@lean_kernel
def _borrow(state: Any) -> Any:
    """Arrays that come in through a lean kernel have no reference counts, so later calls spend no time on those."""
    return _make_handle(state)
