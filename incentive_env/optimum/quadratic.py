"""The second-order model of the smoothed dual, and its minimum over non-negative prices."""

import numpy as np

from incentive_env.numerics.newton import QuadraticModel
from incentive_env.optimum.dual import Dual, Flow, Point
from incentive_env.support.arrays import Floats

TINY = 1e-300


class Quadratic:
    """F's second-order model at a point, over the prices that are positive or want to be, in natural units."""

    def __init__(self, dual: Dual, point: Point, flow: Flow) -> None:
        self.free, temperatures = (point.prices > 0) | (flow.gain < 0), point.smoothing.temperatures
        self._prices, self._unit = point.prices[self.free], _units(dual, point, flow)[self.free]
        hessian = dual.hessian(point, flow, self.free, 1e-10 * temperatures.min() / (1 + self._prices.max()))
        self._curvature = hessian * self._unit * self._unit[:, None]
        self._curvature += np.diag(1e-13 * self._curvature.diagonal())

    def model(self, gain: Floats) -> QuadraticModel:
        """In natural units, where F's gradient is `gain` [W, K, K]."""
        return QuadraticModel(gain[self.free] * self._unit, self._curvature, -self._prices / self._unit)

    def after(self, step: Floats) -> Floats:
        """The prices [W, K, K] that a step in natural units leads to."""
        prices, moved = np.zeros(self.free.shape), np.maximum(self._prices + step * self._unit, 0)
        prices[self.free] = np.where(step > -self._prices / self._unit, moved, 0)
        return prices


def _units(dual: Dual, point: Point, flow: Flow) -> Floats:
    """[W, K, K]: one over the root of the curvature that F would have if every such recommendation were close."""
    temperatures, means = point.smoothing.temperatures[..., None], dual.prior_means
    curvature = (flow.win + flow.loss) ** 2 / (flow.chance + TINY) / temperatures
    # Where the recommendations are all near ties, that would allow any step at all.
    longest = temperatures / np.maximum(abs(means[:, None] - means), 0.01) + point.prices / 100
    return 1 / np.sqrt(np.maximum(curvature, flow.chance * temperatures / longest**2) + 1e-200)
