"""Numbers that may lie beyond the range of floats, as Decimals, as floats and as text."""

import decimal
import math
from collections.abc import Callable
from decimal import Decimal
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

from incentive_env.support.arrays import Floats
from incentive_env.support.errors import TooLargeError

ZERO, ONE, ROUNDING = Decimal(0), Decimal(1), Decimal("1e-12")
_WIDE = decimal.Context(prec=40, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_LOG_RANGE = 700.0
# Python prints whole numbers of up to 4,300 digits.
_MOST_DIGITS = 4000

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def wide_decimals(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Run with decimals that neither overflow nor underflow, whatever the caller's own context."""

    @wraps(function)
    def wrapped(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with decimal.localcontext(_WIDE):
            return function(*args, **kwargs)

    return wrapped


@wide_decimals
def from_log(log: float) -> Decimal:
    return Decimal(float(log)).exp()


@wide_decimals
def ceiling(number: Decimal) -> int:
    """The least whole number that is not below it by more than rounding error."""
    if number.adjusted() >= _MOST_DIGITS:
        raise TooLargeError(f"sampling these arms would take more than 1e{_MOST_DIGITS} rounds, which is the limit")
    return int((number - ROUNDING).to_integral_value(decimal.ROUND_CEILING))


@wide_decimals
def from_logs(logs: Floats, factor: Decimal) -> list[Decimal]:
    """`factor` exp(logs). A Decimal's exponential is slow, so the others are multiples of the least."""
    unit = factor * from_log(least := logs.min())
    return [unit * Decimal(ratio) for ratio in np.exp(np.minimum(logs - least, _LOG_RANGE))]


def in_range(log: float) -> float | None:
    """exp(log), or None where a float would round it to zero or infinity. A true zero is 0."""
    return math.exp(log) if abs(log) < _LOG_RANGE or log == -math.inf else None


def log_text(log: float, digits: int = 4) -> str:
    """exp(log) as text, such as 0.03209, 1,848 or 2.5e-1234."""
    if -9 < log < 21 or log == -math.inf:
        return f"{float(f'{math.exp(log):.{digits}g}'):,.12g}"
    power, fraction = divmod(log / math.log(10), 1)
    if abs(power) > 10_000:
        return f"about 1e{int(power)}"
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{float(mantissa):g}e{int(power) + int(carry)}"


def count_text(count: int) -> str:
    return f"{count:,}" if count < 10**12 else log_text(math.log(count))
