"""The exact price of incentives, in regret and in rounds, wherever it is worth the wait."""

from dataclasses import dataclass

from incentive_env.model.instance import Instance
from incentive_env.optimum import bayes_optimal_regret, is_quick, least_sample_complexity, optimal_bic
from incentive_env.optimum.regret import bayes_lattice
from incentive_env.support.errors import TooLargeError
from incentive_env.theory.numerics.sample_means import extreme_means
from incentive_env.theory.planning import sampling_schedule
from incentive_env.theory.ranking import Ranking

__all__ = [
    "EFFORTS",
    "Price",
    "bayes_optimal_regret",
    "fewest_rounds",
    "least_sample_complexity",
    "optimal_bic",
    "price_of_incentives",
]

EFFORTS = ("auto", "always", "never")
_QUICK_WORK = 25_000_000
# By the number of explorable arms: if initial sampling needs no more rounds, the least is found in about a second.
_QUICK_ROUNDS = {2: 150, 3: 60, 4: 30}
_SLOW = "it may take long: try --optimum always"


@dataclass(frozen=True)
class Price:
    """Regret at the instance's horizon. The best BIC policy's lies between `bic_lower_bound` and `bic_regret`."""

    bayes_optimal_regret: float
    bic_regret: float
    bic_lower_bound: float

    @property
    def price(self) -> float:
        return max(self.bic_regret - self.bayes_optimal_regret, 0.0)


def price_of_incentives(instance: Instance, effort: str = "always") -> Price:
    """The best BIC policy's regret, beside that of the best policy for agents who always obey."""
    _require_solvable(instance, effort)
    work = bayes_lattice(instance).work(instance.horizon)
    if effort == "auto" and (work > _QUICK_WORK or not is_quick(instance)):
        raise TooLargeError(_SLOW)
    best = optimal_bic(instance)
    return Price(bayes_optimal_regret(instance), best.regret, best.lower_bound)


def fewest_rounds(instance: Instance, effort: str) -> int:
    ranking = Ranking.of(instance)
    if ranking.equal_means:
        return len(ranking)
    _require_solvable(instance, effort)
    if effort == "auto" and not _samples_within(instance, ranking, _QUICK_ROUNDS.get(len(ranking), 0)):
        raise TooLargeError(_SLOW)
    return least_sample_complexity(instance)


def _samples_within(instance: Instance, ranking: Ranking, rounds: int) -> bool:
    # The first test spares planning a deep schedule.
    can_start = extreme_means(ranking.priors[0], rounds)[0] < ranking.priors[-1].mean
    return can_start and sampling_schedule(instance, samples=1, slack=0).all_explored_by <= rounds


def _require_solvable(instance: Instance, effort: str) -> None:
    if effort == "never":
        raise TooLargeError("not asked for")
    if not instance.bernoulli:
        raise TooLargeError("Gaussian rewards have infinitely many states")
