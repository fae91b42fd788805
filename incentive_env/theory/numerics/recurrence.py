"""The recurrence p -> p + x, where x is the least of a few straight lines in p, solved in closed form.

While one line is the least, x grows geometrically. So a course of any length is a few such legs, and the phases in
each are counted with a logarithm.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from incentive_env.theory.numerics.magnitude import ONE, ROUNDING, ZERO, ceiling, wide_decimals

# Below this, exp(x) - 1 and log(1 + x) are x to all the digits that matter.
_TINY = Decimal("1e-20")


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
        return max(ceiling(_log1p(max(self.rate * flat, _TINY - 1)) / _log1p(self.rate) if self.rate else flat), 1)


@dataclass(frozen=True)
class Growth:
    """The course of p up to `end`, over `phases` phases, numbered from 0."""

    phases: int
    _legs: tuple[_Leg, ...]
    end: Decimal = ONE

    @wide_decimals
    def at(self, phase: int) -> tuple[Decimal, Decimal]:
        """p before the phase, and x."""
        leg = self._legs[bisect_right([leg.first for leg in self._legs], phase) - 1]
        explored, step = leg.after(phase - leg.first) if phase > leg.first else (leg.explored, leg.step)
        return explored, self.end - explored if phase == self.phases - 1 else step

    @wide_decimals
    def coin(self, phase: int) -> float:
        """The probability that a world which has not yet explored does so in this phase."""
        explored, step = self.at(phase)
        return min(float(step / (1 - explored)), 1.0)


@wide_decimals
def evenly(phases: int, end: Decimal = ONE) -> Growth:
    return Growth(phases, (_Leg(0, ZERO, end / phases, ZERO),), end)


@wide_decimals
def grow(first_step: Decimal, lines: Iterable[Line], already: Decimal = ZERO) -> Growth:
    """From p = `already`, the first phase takes `first_step`, and each later one the least of the `lines`."""
    legs, phase, explored, lines = [_Leg(0, already, first_step, ZERO)], 1, already + first_step, list(lines)
    while explored < 1 - ROUNDING:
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
