"""Newton's method with Levenberg-Marquardt damping, for a convex function of variables with lower bounds.

Near the current point, a step x changes the function by about

    slope' x + x' curvature x / 2.

A damped step minimises that plus damping |x|^2 / 2, subject to the bounds. The damping falls when the function
follows the model, and rises when it does not. Callers scale their variables so that one damping suits them all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from incentive_env.support.arrays import Flags, Floats

Point = TypeVar("Point")


class QuadraticModel(NamedTuple):
    """A function's `slope` [M] and `curvature` [M, M] at a point, and the `lowest` [M] step that the bounds allow."""

    slope: Floats
    curvature: Floats
    lowest: Floats

    def change(self, step: Floats) -> float:
        """By how much the model expects the function to change."""
        return float(step @ (self.slope + self.curvature @ step / 2))

    def damped(self, damping: float) -> "QuadraticModel":
        return self._replace(curvature=self.curvature + damping * np.eye(self.slope.size))

    def quick_step(self) -> Floats:
        """A Newton step in which the variables that would pass their bounds are held there.

        It takes few linear solves, and is the model's minimum unless one of those variables should have been let go.
        """
        return self._hold_at_bounds()[0]

    def best_step(self) -> Floats:
        """The model's minimum over steps of at least `lowest`, by an active-set method that starts at `quick_step`."""
        step, held = self._hold_at_bounds()
        target = step
        for _ in range(4 * step.size):
            if (past := target < self.lowest).any():
                # Go as far towards the target as the bounds allow, and hold the variable that stops the move.
                room = (step - self.lowest)[past] / (step - target)[past]
                step = np.maximum(step + room.min() * (target - step), self.lowest)
                held[np.flatnonzero(past)[room <= room.min()]] = True
            else:
                step, push = target, np.where(held, self.slope + self.curvature @ target, 0)
                if push.min() >= 0:
                    break
                held[push.argmin()] = False
            target = self._minimum_holding(held)
        return step

    def _hold_at_bounds(self) -> tuple[Floats, Flags]:
        held = np.zeros(self.slope.size, bool)
        while (past := (step := self._minimum_holding(held)) < self.lowest).any():
            held |= past
        return step, held

    def _minimum_holding(self, held: Flags) -> Floats:
        """The minimum when the `held` variables are at their bounds, and the others have none."""
        step, free = self.lowest.copy(), ~held
        pull = self.slope[free] + self.curvature[np.ix_(free, held)] @ self.lowest[held]
        step[free] = -np.linalg.solve(self.curvature[np.ix_(free, free)], pull)
        return step


@dataclass
class DampedNewton:
    """Takes one step at a time, and carries the damping from each to the next.

    Args:
        damping: Its first value.
        least_damping: It never falls below this.
        factors: Pairs of (ratio, factor) in falling order of ratio. After each trial, the damping is multiplied by the
            first factor whose ratio is passed by the function's real fall over the fall that the model predicted.
        solve: `QuadraticModel.best_step`, or `QuadraticModel.quick_step` where a rough answer will do.
    """

    damping: float
    least_damping: float
    factors: tuple[tuple[float, float], ...] = ((0.7, 0.1), (0.25, 1.0), (-1.0, 4.0), (-math.inf, 10.0))
    solve: Callable[[QuadraticModel], Floats] = QuadraticModel.best_step

    def descend(
        self,
        model: QuadraticModel,
        attempt: Callable[[Floats], tuple[Point, float]],
        trials: int,
        longest: Floats | float = math.inf,
        rounding: float = 0.0,
    ) -> tuple[Point, float] | None:
        """Try ever more damped steps until one lowers the function.

        Args:
            model: The function near the current point.
            attempt: Given a step [M], returns the point that it leads to, and the function's change on the way there.
            trials: The most steps to try.
            longest: A step is shortened until no variable rises by more than this [M].
            rounding: A change in the function smaller than this cannot be told from none, and is accepted.

        Returns:
            The lower point and the fall that the model predicted, or None if every trial failed.
        """
        for _ in range(trials):
            step = self.solve(model.damped(self.damping))
            step /= max((step / longest).max(), 1)
            point, change = attempt(step)
            predicted = abs(model.change(step))
            ratio = (rounding - change) / (rounding + predicted + 1e-300)
            factor = next((factor for least, factor in self.factors if ratio > least), self.factors[-1][1])
            self.damping = max(self.damping * factor, self.least_damping)
            if ratio > 0:
                return point, predicted
        return None
