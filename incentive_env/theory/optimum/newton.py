"""Minimising the smoothed dual at one temperature, by Newton's method with Levenberg-Marquardt damping.

Where exploration has to grow from a rare event, prices span many powers of ten. So each round and arm has a `scale`,
the worth of having explored it by then, and its own temperature is in proportion.
"""

import numpy as np

from incentive_env.model.arrays import Floats
from incentive_env.theory.optimum.dual import Dual, Flow, Point, Smoothing

_STEPS = 100
_TRIALS = 12
_TINY = 1e-300


class Newton:
    """It stops early once `dual` has spent its `budget`, or shown that no BIC policy is worth `floor`."""

    def __init__(self, dual: Dual, budget: float, floor: float | None) -> None:
        self.dual, self._budget, self._floor, self._damping = dual, budget, floor, 1e-2

    def minimise(self, prices: Floats, scale: Floats, temperature: float) -> tuple[Point, Floats]:
        """From `prices` [W, K, K] and `scale` [W, K] to better ones."""
        dual, caution = self.dual, temperature / 10
        point = dual.at(prices, Smoothing(temperature * scale, caution))
        for step in range(_STEPS):
            flow = dual.flow(point)
            # A scale that could both rise and fall would chase its own effects.
            wanted = np.maximum(_scale(point, flow), scale if step else 0)
            if abs(np.log2(wanted / scale)).max() > 1:
                scale, point = wanted, dual.at(point.prices, Smoothing(temperature * wanted, caution))
                flow = dual.flow(point)
            # Cooling before this is small leaves the prices far along a valley that is then too narrow to follow.
            residual = ((point.prices + (flow.gain < 0)) * abs(flow.gain)).sum()
            if residual < 1e-3 * temperature or self._should_stop(point.prices):
                break
            if (better := self._step(point, flow, 1e-10 * temperature / scale.max())) is None:
                break
            point = better
        return point, scale

    def _should_stop(self, prices: Floats) -> bool:
        return self.dual.spent > self._budget or (self._floor is not None and self.dual.bound(prices) < self._floor)

    def _step(self, point: Point, flow: Flow, least: float) -> Point | None:
        free = (point.prices > 0) | (flow.gain < 0)
        prices, gain, unit = point.prices[free], flow.gain[free], self._units(point, flow)[free]
        hessian, lowest = self.dual.hessian(point, flow, free, least), -prices / unit
        scaled, noise = hessian * unit * unit[:, None], 1e-14 * abs(point.value)
        for _ in range(_TRIALS):
            move = _bounded_step(scaled + np.diag(self._damping + 1e-13 * scaled.diagonal()), gain * unit, lowest)
            trial = np.zeros(free.shape)
            trial[free] = np.where(move > lowest, np.maximum(prices + move * unit, 0), 0)
            change, new = trial[free] - prices, self.dual.at(trial, point.smoothing)
            promised = abs(gain @ change + change @ hessian @ change / 2)
            kept = (point.value - new.value + noise) / (promised + noise + _TINY)
            factor = 0.1 if kept > 0.7 else 1 if kept > 0.25 else 4 if kept > -1 else 10
            self._damping = max(self._damping * factor, 1e-14)
            if kept > 0:
                return new
        self._damping = 1e-2
        return None

    def _units(self, point: Point, flow: Flow) -> Floats:
        """[W, K, K]: one over the root of the curvature that F would have if every such recommendation were close."""
        temperatures, means = point.smoothing.temperatures[..., None], self.dual.prior_means
        curvature = (flow.win + flow.loss) ** 2 / (flow.chance + _TINY) / temperatures
        # Where the recommendations are all near ties, that would allow any step at all.
        longest = temperatures / np.maximum(abs(means[:, None] - means), 0.01) + point.prices / 100
        return 1 / np.sqrt(np.maximum(curvature, flow.chance * temperatures / longest**2) + 1e-200)


def _scale(point: Point, flow: Flow) -> Floats:
    """[W, K]: what a world in which an arm is recommended earns from its prices in later rounds, on top of 1."""
    # An arm that cannot be recommended yet has a vanishing chance, so the next round's stands in.
    chance = np.maximum(flow.chance, np.concatenate([flow.chance[1:], flow.chance[-1:]]))
    income = (point.prices * flow.win / (chance + _TINY)).sum(axis=2)
    later = np.zeros(income.shape)
    later[:-1] = income[:0:-1].cumsum(axis=0)[::-1]
    return 1 + 4 * later


def _bounded_step(curvature: Floats, slope: Floats, lowest: Floats) -> Floats:
    """The x >= `lowest` that minimises slope' x + x' curvature x / 2, by an active-set method that starts at 0."""
    step, held = np.zeros(slope.size), np.zeros(slope.size, bool)
    for _ in range(4 * slope.size):
        loose, target = ~held, lowest.copy()
        pull = slope[loose] + curvature[np.ix_(loose, held)] @ lowest[held]
        target[loose] = -np.linalg.solve(curvature[np.ix_(loose, loose)], pull)
        if (past := target < lowest).any():
            room = (step - lowest)[past] / (step - target)[past]
            step = np.maximum(step + room.min() * (target - step), lowest)
            held[np.flatnonzero(past)[room <= room.min()]] = True
            continue
        step, push = target, np.where(held, slope + curvature @ target, 0)
        if push.min() >= 0:
            break
        held[push.argmin()] = False
    return step
