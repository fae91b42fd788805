"""The second-order model of the smoothed dual, and its minimum over non-negative prices."""

import numpy as np

from incentive_env.optimum.dual import Dual, Flow, Point
from incentive_env.support.arrays import Floats

TINY = 1e-300


class Quadratic:
    """F's second-order model at a point, over the prices that are positive or want to be, in natural units."""

    def __init__(self, dual: Dual, point: Point, flow: Flow) -> None:
        self.free, temperatures = (point.prices > 0) | (flow.gain < 0), point.smoothing.temperatures
        self._prices, self._unit = point.prices[self.free], _units(dual, point, flow)[self.free]
        self.hessian = dual.hessian(point, flow, self.free, 1e-10 * temperatures.min() / (1 + self._prices.max()))

    def cancel(self, gain: Floats, damping: float) -> Floats:
        """The prices [W, K, K] at which a gradient of `gain` would be cancelled, or as near as y >= 0 allows."""
        scaled, lowest = self.hessian * self._unit * self._unit[:, None], -self._prices / self._unit
        scaled += np.diag(damping + 1e-13 * scaled.diagonal())
        move, prices = _bounded_step(scaled, gain[self.free] * self._unit, lowest), np.zeros(gain.shape)
        prices[self.free] = np.where(move > lowest, np.maximum(self._prices + move * self._unit, 0), 0)
        return prices


def _units(dual: Dual, point: Point, flow: Flow) -> Floats:
    """[W, K, K]: one over the root of the curvature that F would have if every such recommendation were close."""
    temperatures, means = point.smoothing.temperatures[..., None], dual.prior_means
    curvature = (flow.win + flow.loss) ** 2 / (flow.chance + TINY) / temperatures
    # Where the recommendations are all near ties, that would allow any step at all.
    longest = temperatures / np.maximum(abs(means[:, None] - means), 0.01) + point.prices / 100
    return 1 / np.sqrt(np.maximum(curvature, flow.chance * temperatures / longest**2) + 1e-200)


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
