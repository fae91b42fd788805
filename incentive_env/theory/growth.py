"""How p, the probability of having explored an arm, grows from 0 to 1.

Each phase adds x = min_i (p padding_i + (1 - p) start_i) / (gap_i + start_i), the most that BIC allows. That is
the least of a few straight lines in p, and along one line x grows geometrically, so phases are counted in closed
form. Decimals carry the numbers, since with many arms they fall far below the smallest float.
"""

import decimal
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

from incentive_env.support.errors import TooLargeError

_WIDE = decimal.Context(prec=40, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_TINY, _ROUNDING = Decimal("1e-20"), Decimal("1e-12")
# Python prints whole numbers of up to 4,300 digits.
_MOST_DIGITS = 4000
ZERO, ONE = Decimal(0), Decimal(1)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def wide(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Run with decimals that neither overflow nor underflow, whatever the caller's own context."""

    @wraps(function)
    def wrapped(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with decimal.localcontext(_WIDE):
            return function(*args, **kwargs)

    return wrapped


@wide
def from_log(log: float) -> Decimal:
    return Decimal(float(log)).exp()


@wide
def whole(number: Decimal) -> int:
    """The ceiling, forgiving rounding error."""
    if number.adjusted() >= _MOST_DIGITS:
        raise TooLargeError(f"sampling these arms would take more than 1e{_MOST_DIGITS} rounds, which is the limit")
    return int((number - _ROUNDING).to_integral_value(decimal.ROUND_CEILING))


class Line(NamedTuple):
    """x = base + rate p."""

    base: Decimal
    rate: Decimal


class _Leg(NamedTuple):
    """From phase `first`, with p = `explored`, x starts at `step` and is multiplied by 1 + rate in each phase."""

    first: int
    explored: Decimal
    step: Decimal
    rate: Decimal

    def after(self, phases: int) -> tuple[Decimal, Decimal]:
        exponent = phases * _log1p(self.rate)
        grown = exponent if abs(exponent) < _TINY else exponent.exp() - 1
        return self.explored + self.step * (grown / self.rate if self.rate else phases), self.step * (1 + grown)

    def phases_to(self, target: Decimal) -> int:
        flat = (target - self.explored) / self.step
        if self.rate <= _TINY - 1:
            return 1
        return max(whole(_log1p(max(self.rate * flat, _TINY - 1)) / _log1p(self.rate) if self.rate else flat), 1)


@dataclass(frozen=True)
class Growth:
    """The course of p up to `end`, over `phases` phases, numbered from 0."""

    phases: int
    _legs: tuple[_Leg, ...]
    end: Decimal = ONE

    @wide
    def at(self, phase: int) -> tuple[Decimal, Decimal]:
        """p before the phase, and x."""
        leg = self._legs[bisect_right([leg.first for leg in self._legs], phase) - 1]
        explored, step = leg.after(phase - leg.first) if phase > leg.first else (leg.explored, leg.step)
        return explored, self.end - explored if phase == self.phases - 1 else step

    @wide
    def coin(self, phase: int) -> float:
        """The probability that a world which has not yet explored does so in this phase."""
        explored, step = self.at(phase)
        return min(float(step / (1 - explored)), 1.0)


@wide
def evenly(phases: int, end: Decimal = ONE) -> Growth:
    return Growth(phases, (_Leg(0, ZERO, end / phases, ZERO),), end)


@wide
def grow(first_step: Decimal, lines: Iterable[Line], already: Decimal = ZERO) -> Growth:
    """From p = `already`, the first phase takes `first_step`, and each later one the least of the `lines`."""
    legs, phase, explored, lines = [_Leg(0, already, first_step, ZERO)], 1, already + first_step, list(lines)
    while explored < 1 - _ROUNDING:
        step, rate, base = min((line.base + line.rate * explored, line.rate, line.base) for line in lines)
        lines = [line for line in lines if line.rate < rate]
        target = min([ONE, *((line.base - base) / (rate - line.rate) for line in lines)])
        legs.append(leg := _Leg(phase, explored, step, rate))
        phases = leg.phases_to(target)
        phase, explored = phase + phases, leg.after(phases)[0]
        if target == 1:
            break
    return Growth(phase, tuple(legs))


def _log1p(x: Decimal) -> Decimal:
    return x if abs(x) < _TINY else (1 + x).ln()
