"""What incentives cost the best policy, in regret and in rounds, and what payments buy back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.optimum.regret import QUICK_WORK, is_quick, sufficient_budget
from incentive_env.optimum.regret import bayes_optimal_regret as bayes_optimal_regret
from incentive_env.optimum.regret import optimal_bic as optimal_bic
from incentive_env.optimum.sampling import least_sample_complexity as least_sample_complexity
from incentive_env.optimum.scope import bayes_lattice
from incentive_env.support.errors import TooLargeError, one_of
from incentive_env.support.progress import track
from incentive_env.theory.numerics.sample_means import extreme_means
from incentive_env.theory.planning import sampling_schedule
from incentive_env.theory.ranking import Ranking

EFFORTS = ("auto", "always", "never")
# By the number of explorable arms: if initial sampling needs no more rounds, the least is found in about a second.
_QUICK_ROUNDS = {2: 150, 3: 60, 4: 30}
_SLOW = "it may take long: try --optimum always"
# The default budgets, as shares of one that buys the Bayes-optimal policy. The first payments buy the most.
_BUDGET_SHARES = (0, 0.03, 0.1, 0.3, 1)


@dataclass(frozen=True)
class Price:
    """The price of incentives, in regret at the instance's horizon.

    Attributes:
        bayes_optimal_regret: The least regret of any policy, if agents obey.
        bic_regret: The regret of the best BIC policy that was found.
        bic_lower_bound: No BIC policy has a lower regret.
    """

    bayes_optimal_regret: float
    bic_regret: float
    bic_lower_bound: float

    @property
    def price(self) -> float:
        """How much more regret the best BIC policy has."""
        return max(self.bic_regret - self.bayes_optimal_regret, 0.0)


class BudgetPoint(NamedTuple):
    """The `regret` of the best policy found for a `budget`, and a `lower_bound` on that of any other."""

    budget: float
    regret: float
    lower_bound: float


def price_of_incentives(instance: Scenario = DEFAULT_SCENARIO, effort: str = "always") -> Price:
    """The best BIC policy's regret, beside that of the best policy for agents who always obey.

    Args:
        instance: A small instance with Bernoulli rewards, a scenario's name or a scenario file.
        effort: With "auto", an instance that may take long raises `TooLargeError`.
    """
    instance = load_scenario(instance)
    _require_solvable(instance, effort)
    work = bayes_lattice(instance).work(instance.horizon)
    if effort == "auto" and (work > QUICK_WORK or not is_quick(instance)):
        raise TooLargeError(_SLOW)
    best = optimal_bic(instance)
    return Price(bayes_optimal_regret(instance), best.regret, best.lower_bound)


def regret_by_budget(
    instance: Scenario = DEFAULT_SCENARIO, budgets: Iterable[float] | None = None
) -> tuple[BudgetPoint, ...]:
    """What money buys: the least regret of a policy that may pay agents to follow it, to within 1e-4.

    Args:
        instance: A small instance with Bernoulli rewards, a scenario's name or a scenario file.
        budgets: Expected outlays over all rounds. By default, five from 0 to what the Bayes-optimal policy takes.
    """
    instance = load_scenario(instance)
    if budgets is None:
        enough = sufficient_budget(instance)
        budgets = dict.fromkeys(share * enough for share in _BUDGET_SHARES)
    points = []
    for budget in track(list(budgets), "Solving for each budget"):
        best = optimal_bic(instance, budget, precision=1e-4) if budget else optimal_bic(instance)
        points.append(BudgetPoint(float(budget), best.regret, best.lower_bound))
    return tuple(points)


def fewest_rounds(instance: Instance, effort: str) -> int:
    """The least sample complexity, wherever it is worth the `effort`."""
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
    if one_of("effort", effort, EFFORTS) == "never":
        raise TooLargeError("not asked for")
    if not instance.bernoulli:
        raise TooLargeError("Gaussian rewards have infinitely many states")
