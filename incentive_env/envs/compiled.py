"""Passing a large tuple of arrays to compiled code at the cost of one pointer."""

from typing import Any, Generic, TypeVar

from numba.core import types
from numba.experimental import structref

from incentive_env.support.kernels import kernel

State = TypeVar("State")


class Compiled(Generic[State]):
    """A tuple of arrays, and a `handle` through which kernels reach them, as `handle.state`.

    Numba inspects each array of a tuple on every call, which would cost several steps of the environment.
    """

    def __init__(self, state: State) -> None:
        self.state, self.handle = state, _make_handle(state)

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return Compiled, (self.state,)


@structref.register
class _HandleType(types.StructRef):  # type: ignore[misc,name-defined]
    pass


class _Handle(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_proxy(_Handle, _HandleType, ["state"])


@kernel
def _make_handle(state: Any) -> Any:
    return _Handle(state)
