"""The errors that users can cause, and the checks that raise them.

All are `ValueError`s: Stable-Baselines3 swallows a constructor's `TypeError` and tries again.
"""

import difflib
import math
import traceback
from collections.abc import Collection
from numbers import Integral, Real

from incentive_env.support.memory import free_memory


class InputError(ValueError):
    """A bad argument or file. The command line prints the message with no traceback."""


class PolicyError(InputError):
    """A policy broke its side of the interface."""


class TooLargeError(InputError):
    """The work is past a stated limit, or past this machine's memory."""


def describe(error: BaseException) -> str:
    """One line about `error`. Unless it is about the input, that includes its type and where it was raised."""
    if isinstance(error, InputError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    # The last frame outside installed libraries is usually the user's own code.
    place = ([frame for frame in frames if "site-packages" not in frame.filename] or frames)[-1]
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def finite_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(float(value)) < math.inf:
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {value!r}")
    return float(value)


def positive_number(name: str, value: object) -> float:
    number = finite_number(name, value)
    if number <= 0:
        raise InputError(f"{name} must be positive, not {value!r}")
    return number


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    close = difflib.get_close_matches(str(value), list(choices), n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    raise InputError(f"unknown {name} {value!r}{hint}; choose from {', '.join(choices)}")


def require_memory(size: float, work: str) -> None:
    """Refuse `work` before it starts if its `size` in bytes is more than the machine or the container has free."""
    if size > 2**27 and size > (free := free_memory()):
        raise TooLargeError(f"{work} would need about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free")
