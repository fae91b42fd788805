"""Minimising the smoothed dual at one temperature, by Newton's method with Levenberg-Marquardt damping.

Where exploration has to grow from a rare event, the multipliers span many powers of ten. So each round and arm has a
`scale`, the worth of having explored it by then, and its own temperature is in proportion.
"""

import numpy as np

from incentive_env.numerics.newton import DampedNewton
from incentive_env.optimum.dual import Dual, Flow, Point, Smoothing
from incentive_env.optimum.quadratic import TINY, Quadratic
from incentive_env.support.arrays import Floats

_STEPS = 300
_TRIALS = 12
_FIRST_DAMPING = 1e-2


class Minimiser:
    """It carries on from the `earlier` minimiser, which had fewer rounds, if there is one.

    It stops early once `dual` has done `most_work`, or shown that no BIC policy is worth `floor`.
    """

    def __init__(
        self, dual: Dual, earlier: "Minimiser | None", temperature: float, most_work: float, floor: float | None
    ) -> None:
        self.dual, self._most_work, self._floor = dual, most_work, floor
        self._newton = DampedNewton(_FIRST_DAMPING, least_damping=1e-14)
        multipliers = np.zeros((dual.rounds, *dual.prior_leads.shape))
        self.scale: Floats = np.ones(multipliers.shape[:2])
        if earlier is not None:
            multipliers[: earlier.dual.rounds] = earlier.point.multipliers
            self.scale[: earlier.dual.rounds] = earlier.scale
        self._move_to(dual.at(multipliers, _smoothing(temperature, self.scale)))

    def minimise(self, temperature: float) -> None:
        """Move `point` to the minimum at this `temperature`."""
        self._idle = 0
        for step in range(_STEPS):
            residual = ((self.point.multipliers + (self._flow.gain < 0)) * abs(self._flow.gain)).sum()
            # A scale that could both rise and fall, or move far from the minimum, would chase its own effects.
            wanted = np.clip(_scale(self.point, self._flow), self.scale if step else 0, 8 * self.scale)
            if step == 0 or (residual < 1 and (wanted > 2 * self.scale).any()):
                self.scale = wanted
                self._change_smoothing(_smoothing(temperature, wanted))
            # Cooling before the residual is small leaves the point far along a valley that is too narrow to follow.
            elif residual < 1e-3 * temperature or self._should_stop() or not self._step():
                break

    def _should_stop(self) -> bool:
        spent = self.dual.work > self._most_work
        return (
            spent
            or self._idle > 4
            or (self._floor is not None and self.dual.bound(self.point.multipliers) < self._floor)
        )

    def _move_to(self, point: Point) -> None:
        self.point, self._flow = point, self.dual.flow(point)

    def _change_smoothing(self, new: Smoothing) -> None:
        """Multipliers that keep the same gains are close to linear in the temperatures, so follow their tangent."""
        dual, point, old = self.dual, self.point, self.point.smoothing
        best = dual.at(point.multipliers, new)
        if point.multipliers.any():
            share = 1e-3 / max((new.temperatures / old.temperatures).max(), 1)
            nudged = Smoothing(
                old.temperatures + share * (new.temperatures - old.temperatures),
                old.caution + share * (new.caution - old.caution),
            )
            drift = (dual.flow(dual.at(point.multipliers, nudged)).gain - self._flow.gain) / share
            local = Quadratic(dual, point, self._flow)
            predicted = dual.at(local.after(local.model(drift).damped(1e-12).best_step()), new)
            best = min(best, predicted, key=lambda point: point.value)
        self._move_to(best)

    def _step(self) -> bool:
        """Returns whether it found a lower point."""
        point, local = self.point, Quadratic(self.dual, self.point, self._flow)

        def attempt(step: Floats) -> tuple[Point, float]:
            new = self.dual.at(local.after(step), point.smoothing)
            return new, new.value - point.value

        rounding = 1e-14 * abs(point.value)
        found = self._newton.descend(local.model(self._flow.gain), attempt, _TRIALS, rounding=rounding)
        if found is None:
            self._newton.damping = _FIRST_DAMPING
            return False
        # Steps whose gain is lost in rounding can still mend the gradient, but not for long.
        self._idle = self._idle + 1 if found[1] < rounding else 0
        self._move_to(found[0])
        return True


def _smoothing(temperature: float, scale: Floats) -> Smoothing:
    return Smoothing(temperature * scale, caution=temperature / 10)


def _scale(point: Point, flow: Flow) -> Floats:
    """[W, K]: what a world in which an arm is recommended earns from its multipliers in later rounds, on top of 1."""
    # An arm that cannot be recommended yet has a vanishing chance, so the next round's stands in.
    chance = np.maximum(flow.chance, np.concatenate([flow.chance[1:], flow.chance[-1:]]))
    income = (point.multipliers * flow.win / (chance + TINY)).sum(axis=2)
    later: Floats = np.zeros(income.shape)
    later[:-1] = income[:0:-1].cumsum(axis=0)[::-1]
    return 1 + 4 * later
