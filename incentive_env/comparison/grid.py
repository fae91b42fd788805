"""`Grid`: a policy or a scenario, at every combination of some values."""

import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from os import PathLike, fspath
from typing import Any

import numpy as np

from incentive_env.adapters.objects import required_arguments
from incentive_env.policy.interface import Policy
from incentive_env.reporting.studies import GridPoint
from incentive_env.support.errors import InputError
from incentive_env.support.text import Call


class Grid:
    """A policy or a scenario at every combination of some values, for `sweep`, `compare` and `stress`.

    A sweep's frame has a column for each name, and its `plot` can put any of them on the horizontal axis.

    Args:
        base: Among policies, a name such as "epsilon-greedy", a class, a function that makes a policy, or a function
            of the history and further arguments. Among scenarios, an `Instance`, a scenario's name or its file.
        **values: A list of values for each of the policy's arguments to vary. For a scenario, the names may be
            `horizon`, `batch`, `population`, `arms`, `actual_population` and `actual_arms`.
    """

    def __init__(self, base: Any, /, **values: Iterable[Any]) -> None:
        self.base, self.values = base, {name: _listed(name, options) for name, options in values.items()}


def points_of(grid: Grid, family: str) -> Iterator[tuple[GridPoint, dict[str, Any]]]:
    """Each combination, as results show it and as keyword arguments. `family` is the name of the grid's base."""
    for combination in itertools.product(*grid.values.values()):
        arguments = dict(zip(grid.values, combination, strict=True))
        yield GridPoint(family, {name: _shown(value) for name, value in arguments.items()}), arguments


def policy_with(base: Any, arguments: dict[str, Any]) -> object:
    """The policy at one point of a grid."""
    if isinstance(base, str | PathLike):
        return GridPoint(fspath(base).strip(), {name: repr(value) for name, value in arguments.items()}).name
    if isinstance(base, Policy) or not callable(base):
        raise InputError(
            f"a Grid makes a policy for each value, so it needs a name, a class or a function, not {base!r}"
        )
    name, signature = getattr(base, "__name__", "the policy"), inspect.signature(base)
    try:
        signature.bind_partial(**arguments)
    except TypeError as error:
        raise InputError(f"{name} takes {', '.join(signature.parameters) or 'no arguments'}: {error}") from None
    bound = partial(base, **arguments)
    takes_history = not isinstance(base, type) and required_arguments(bound) == 1
    return bound if takes_history else Call(name, (), arguments).apply(base)


def _listed(name: str, options: object) -> list[Any]:
    if isinstance(options, str | Mapping) or not isinstance(options, Iterable):
        raise InputError(f"a Grid takes a list of values for {name}, not {options!r}")
    if not (values := [_as_python(value) for value in options]):
        raise InputError(f"a Grid needs at least one value for {name}")
    return values


def _as_python(value: object) -> object:
    """`np.linspace(0, 1, 11)` holds 0.30000000000000004, which nobody wants in a table."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    return float(f"{value:.15g}") if isinstance(value, float) else value


def _shown(value: object) -> object:
    if isinstance(value, int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, list | tuple):
        return f"[{','.join(str(_shown(part)) for part in value)}]"
    return getattr(value, "__name__", str(value))
