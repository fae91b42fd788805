"""The second-order model of the smoothed dual, and its minimum over non-negative multipliers."""

import numpy as np

from incentive_env.numerics.newton import QuadraticModel
from incentive_env.optimum.dual import Dual, Flow, Point
from incentive_env.support.arrays import Floats

TINY = 1e-300


class Quadratic:
    """F's second-order model at a point, over the multipliers that are positive or want to be, in natural units."""

    def __init__(self, dual: Dual, point: Point, flow: Flow) -> None:
        self.free, temperatures = (point.multipliers > 0) | (flow.gain < 0), point.smoothing.temperatures
        self._multipliers, self._unit = point.multipliers[self.free], _units(dual, point, flow)[self.free]
        hessian = dual.hessian(point, flow, self.free, 1e-10 * temperatures.min() / (1 + self._multipliers.max()))
        self._curvature = hessian * self._unit * self._unit[:, None]
        self._curvature += np.diag(1e-13 * self._curvature.diagonal())

    def model(self, gain: Floats) -> QuadraticModel:
        """In natural units, where F's gradient is `gain` [W, K, C]."""
        return QuadraticModel(gain[self.free] * self._unit, self._curvature, -self._multipliers / self._unit)

    def after(self, step: Floats) -> Floats:
        """The multipliers [W, K, C] that a step in natural units leads to."""
        multipliers, moved = np.zeros(self.free.shape), np.maximum(self._multipliers + step * self._unit, 0)
        multipliers[self.free] = np.where(step > -self._multipliers / self._unit, moved, 0)
        return multipliers


def _units(dual: Dual, point: Point, flow: Flow) -> Floats:
    """[W, K, C]: one over the root of the curvature that F would have if every such recommendation were close."""
    temperatures = point.smoothing.temperatures[..., None]
    curvature = (flow.win + flow.loss) ** 2 / (flow.chance + TINY) / temperatures
    # Where the recommendations are all near ties, that would allow any step at all.
    longest = temperatures / np.maximum(abs(dual.prior_leads), 0.01) + point.multipliers / 100
    # An outlay pulls a multiplier down even where the arm is never recommended, and that step must be limited too.
    least = flow.chance * temperatures / longest**2 + point.outlay[..., None] / longest
    return np.asarray(1 / np.sqrt(np.maximum(curvature, least) + 1e-200))
