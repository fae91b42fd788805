"""The paper's two constants. Over explorable arms j, and mixtures q of the arms before them,

    lambda = min E[(mu_j - mu_q)+],    L = max E[mu_q - mu_j] / E[(mu_j - mu_q)+]

Both come from `numerics.minimax`, which finds the mixture of its rivals that is the worst for one arm. A unit of
weight on rival i costs 1 for lambda, and E[mu_i] - E[mu_j] for 1 / L. Every arm is solved coarsely, and the few that
may decide the constant are then solved finely.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from incentive_env.beliefs.priors import Discrete, Prior
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import TooLargeError
from incentive_env.theory.numerics.discretisation import coarse_distribution, fine_distribution
from incentive_env.theory.numerics.magnitude import in_range
from incentive_env.theory.numerics.minimax import Minimax, minimax
from incentive_env.theory.numerics.threshold import ArmAndRivals, threshold, tilts
from incentive_env.theory.ranking import Ranking

# Arms whose coarse values are this close in log to the least are all worked out finely.
_CLOSE = 0.01
_MOST_REFINED = 4


@dataclass(frozen=True)
class Constant:
    """lambda or L.

    Attributes:
        log: Its natural logarithm, which holds it even beyond the range of floats.
        arm: The arm that decides it.
        mixture: The worst mixture of that arm's rivals, as a weight for each arm of the instance.
    """

    log: float
    arm: int
    mixture: tuple[float, ...]

    @property
    def value(self) -> float:
        """The constant itself. It raises `TooLargeError` if no float can hold it."""
        if (value := in_range(self.log)) is None:
            raise TooLargeError(f"this constant is exp({self.log:.6g}), which no float can hold: use its `log`")
        return value

    def __float__(self) -> float:
        return self.value


def padding(instance: Scenario = DEFAULT_SCENARIO) -> Constant | None:
    """lambda: the gain that exploiting an explored arm can earn against all of its rivals at once.

    Args:
        instance: An instance, a scenario's name or a scenario file.

    Returns:
        The constant, or None if no explorable arm has a rival.
    """
    instance = load_scenario(instance)
    return _constant(Ranking.of(instance), instance.num_arms, by_gaps=False)


def lower_bound(instance: Scenario = DEFAULT_SCENARIO) -> Constant | None:
    """L: no BIC policy surely samples every explorable arm in fewer rounds.

    Args:
        instance: An instance, a scenario's name or a scenario file.

    Returns:
        The constant, or None if the explorable arms' prior means are equal.
    """
    instance = load_scenario(instance)
    return _constant(Ranking.of(instance), instance.num_arms, by_gaps=True)


@lru_cache(maxsize=128)
def _constant(ranking: Ranking, arms: int, by_gaps: bool) -> Constant | None:
    # More rivals can only lower the value, so of the arms that share a prior the last decides.
    ranks = sorted(ranking.last_ranks.values(), reverse=True)
    problems = [problem for rank in ranks if (problem := _Problem(ranking, rank, by_gaps)).rivals]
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
    weights = ranking.share_among_arms(worst.rank, worst.rivals, worst.found.worst.weights)
    mixture[list(ranking.arms[: worst.rank])] = weights
    return Constant(-log if by_gaps else log, ranking.arms[worst.rank], tuple(mixture.tolist()))


class _Problem:
    """One arm against its rivals. A rival with the same prior mean never helps L, and is left out of it."""

    found: Minimax

    def __init__(self, ranking: Ranking, rank: int, by_gaps: bool) -> None:
        counts = ranking.rivals(rank)
        self.rank, self._own = rank, ranking.priors[rank]
        self.rivals = [
            prior for prior, gap in zip(counts, ranking.gaps(rank, list(counts)), strict=True) if gap or not by_gaps
        ]
        self._counts = np.array([counts[prior] for prior in self.rivals])
        self._costs = ranking.gaps(rank, self.rivals) if by_gaps else np.ones(len(self.rivals))

    def solve_coarsely(self, known: dict[Prior, float], log_enough: float) -> None:
        self._coarse = ArmAndRivals(
            coarse_distribution(self._own), list(map(coarse_distribution, self.rivals)), self._counts, 0.0, 4096
        )
        guess = np.array([known.get(prior, 0) for prior in self.rivals]) + 0.01 * self._counts / self._counts.sum()
        self._solve(self._coarse, guess, 0.003, 4, log_enough)

    def solve_finely(self) -> float:
        """The log of the value. Discrete priors give the objective corners, which cuts find and descent does not."""
        priors, guess = [self._own, *self.rivals], self.found.worst.weights
        own, *rivals = map(fine_distribution, priors, tilts(self._coarse, guess))
        corners = any(isinstance(prior, Discrete) for prior in priors)
        self._solve(ArmAndRivals(own, rivals, self._counts, 0.0, 2**15), guess, 1e-9, cuts=40 if corners else 3)
        weights = self.found.worst.weights
        if self._counts @ (weights > 0) <= 2:
            return float(self.found.log_high)
        # Rounding errors add up over many terms, so the mixture is valued once more on a finer lattice.
        bins = min(2 ** (22 - math.ceil(math.log2(np.count_nonzero(weights)))), 2**19)
        return float(threshold(ArmAndRivals(own, rivals, self._counts, 0.0, bins), weights).log_value(self._costs))

    def _solve(
        self, arms: ArmAndRivals, guess: Floats, precision: float, cuts: int, log_enough: float = math.inf
    ) -> None:
        self.found = minimax(arms, self._costs, guess, precision, log_enough, cuts)
        if self.found.log_high == math.inf:
            raise TooLargeError(f"the chance that {self._own.text} beats the arms before it is too small to resolve")
