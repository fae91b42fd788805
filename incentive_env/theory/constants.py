"""The paper's two constants. Over explorable arms j, and mixtures q of the arms before them,

    lambda = min E[(mu_j - mu_q)+],    L = max E[mu_q - mu_j] / E[(mu_j - mu_q)+]

Both are the minimax problem of one arm against its rivals: at prices of 1 for lambda, and at prices gap_i for 1 / L.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from incentive_env.beliefs.priors import Discrete, Prior
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import TooLargeError
from incentive_env.theory.fine import coarse_law, fine_law
from incentive_env.theory.lineup import Lineup
from incentive_env.theory.magnitude import in_range
from incentive_env.theory.minimax import Minimax, minimax
from incentive_env.theory.threshold import Contest, threshold, tilts

# Arms whose coarse values are this close in log to the least are all worked out finely.
_CLOSE = 0.01
_MOST_REFINED = 4


@dataclass(frozen=True)
class Constant:
    """A constant, the `arm` that decides it, and the worst `mixture` of that arm's rivals, a weight for each arm."""

    log: float
    arm: int
    mixture: tuple[float, ...]

    @property
    def value(self) -> float:
        if (value := in_range(self.log)) is None:
            raise TooLargeError(f"this constant is exp({self.log:.6g}), which no float can hold: use its `log`")
        return value

    def __float__(self) -> float:
        return self.value


def padding(instance: Scenario = DEFAULT_SCENARIO) -> Constant | None:
    """lambda, or None if no explorable arm has a rival."""
    instance = load_scenario(instance)
    return _constant(Lineup.of(instance), instance.num_arms, by_gaps=False)


def lower_bound(instance: Scenario = DEFAULT_SCENARIO) -> Constant | None:
    """L: no BIC policy surely samples every explorable arm in fewer rounds. None if their prior means are equal."""
    instance = load_scenario(instance)
    return _constant(Lineup.of(instance), instance.num_arms, by_gaps=True)


@lru_cache(maxsize=128)
def _constant(lineup: Lineup, arms: int, by_gaps: bool) -> Constant | None:
    # More rivals can only lower the value, so of the arms that share a prior the last decides.
    places = sorted({prior: place for place, prior in enumerate(lineup.priors)}.values(), reverse=True)
    problems = [problem for place in places if (problem := _Problem(lineup, place, by_gaps)).rivals]
    if not problems:
        return None
    least, guess = math.inf, dict[Prior, float]()
    for problem in problems:
        problem.solve_coarsely(guess, log_enough=least + _CLOSE)
        least = min(least, problem.found.log_high)
        guess = dict(zip(problem.rivals, problem.found.worst.weights, strict=True))
    close = sorted((p for p in problems if p.found.log_high < least + _CLOSE), key=lambda p: p.found.log_high)
    log, worst = min(((p.solve_finely(), p) for p in close[:_MOST_REFINED]), key=lambda pair: pair[0])
    mixture = np.zeros(arms)
    mixture[list(lineup.arms[: worst.place])] = lineup.spread(worst.place, worst.rivals, worst.found.worst.weights)
    return Constant(-log if by_gaps else log, lineup.arms[worst.place], tuple(mixture.tolist()))


class _Problem:
    """One arm against its rivals. A rival with the same prior mean never helps L, and is left out of it."""

    found: Minimax

    def __init__(self, lineup: Lineup, place: int, by_gaps: bool) -> None:
        counts = lineup.rivals(place)
        self.place, self._own = place, lineup.priors[place]
        self.rivals = [
            prior for prior, gap in zip(counts, lineup.gaps(place, list(counts)), strict=True) if gap or not by_gaps
        ]
        self._counts = np.array([counts[prior] for prior in self.rivals])
        self._prices = lineup.gaps(place, self.rivals) if by_gaps else np.ones(len(self.rivals))

    def solve_coarsely(self, known: dict[Prior, float], log_enough: float) -> None:
        self._coarse = Contest(coarse_law(self._own), list(map(coarse_law, self.rivals)), self._counts, 0.0, 4096)
        guess = np.array([known.get(prior, 0) for prior in self.rivals]) + 0.01 * self._counts / self._counts.sum()
        self._solve(self._coarse, guess, 0.003, 4, log_enough)

    def solve_finely(self) -> float:
        """The log of the value. Discrete priors give F corners, which cuts find and descent does not."""
        priors, guess = [self._own, *self.rivals], self.found.worst.weights
        own, *rivals = map(fine_law, priors, tilts(self._coarse, guess))
        corners = any(isinstance(prior, Discrete) for prior in priors)
        self._solve(Contest(own, rivals, self._counts, 0.0, 2**15), guess, 1e-9, cuts=40 if corners else 3)
        weights = self.found.worst.weights
        if self._counts @ (weights > 0) <= 2:
            return float(self.found.log_high)
        # Rounding errors add up over many terms, so the mixture is valued once more on a finer lattice.
        cells = min(2 ** (22 - math.ceil(math.log2(np.count_nonzero(weights)))), 2**19)
        return float(threshold(Contest(own, rivals, self._counts, 0.0, cells), weights).log_value(self._prices))

    def _solve(
        self, contest: Contest, guess: Floats, precision: float, cuts: int, log_enough: float = math.inf
    ) -> None:
        self.found = minimax(contest, self._prices, guess, precision, log_enough, cuts)
        if self.found.log_high == math.inf:
            raise TooLargeError(f"the chance that {self._own.text} beats the arms before it is too small to resolve")
