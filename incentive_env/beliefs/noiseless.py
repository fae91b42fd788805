"""Continuous priors for an arm that one pull reveals. `Discrete` takes `noise=0` itself."""

import math

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.beliefs.priors import Beta, Discrete, Normal, Prior
from incentive_env.support.arrays import Floats

# A noiseless reward is taken to be measured to within e to this power. That makes an atom's probability comparable
# with a density, and so much the larger that any prior with an atom there outweighs any without.
_LOG_RESOLUTION = -100.0


class Noiseless(Prior):
    """An arm whose reward is its mean, which is `offset + scale * x` for an x with the distribution of `shape`."""

    noise = 0.0

    def __init__(self, shape: Beta | Normal, text: str, offset: float = 0.0, scale: float = 1.0) -> None:
        self.shape, self.text, self._offset, self._scale = shape, text, offset, scale
        self.mean, self.std = offset + scale * shape.mean, scale * shape.std
        self.support = (offset + scale * shape.support[0], offset + scale * shape.support[1])

    def cdf(self, x: ArrayLike) -> Floats:
        return self.shape.cdf((np.asarray(x, float) - self._offset) / self._scale)

    def quantile(self, q: ArrayLike) -> Floats:
        return self._offset + self._scale * self.shape.quantile(q)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self._offset + self._scale * self.shape.draw(rng, size)

    def _updated(self, pulls: int, total: float) -> Discrete:
        return Discrete({total / pulls: 1}, noise=0)

    def excess(self, x: float) -> float:
        """E[(mu - x)+]."""
        point = (x - self._offset) / self._scale
        return self._scale * (self.shape.mean_above(point) - point * (1 - float(self.shape.cdf(point))))

    def log_chance_of(self, x: Floats) -> Floats:
        log_density = self.shape.log_density((x - self._offset) / self._scale) - math.log(self._scale)
        return np.minimum(log_density + _LOG_RESOLUTION, 0)
