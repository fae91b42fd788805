"""What `analyze` finds, as plain data."""

from dataclasses import dataclass

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.theory.constants import Constant
from incentive_env.theory.optima import BudgetPoint, Price
from incentive_env.theory.schedule import Schedule
from incentive_env.theory.scope import with_default_agents
from incentive_env.theory.thompson import TheoremForm


@dataclass(frozen=True, eq=False)
class Quantities:
    """A quantity is None if it does not exist for these priors, or if `missing` says why it was not computed.

    Attributes:
        instance: What was analysed. Whatever its agents, every quantity is the default agent's.
        padding: lambda, the gain that exploiting an explored arm can earn against all of its rivals at once.
        lower_bound: L. No BIC policy surely samples every explorable arm in fewer rounds.
        warm_start: The fewest samples of each arm after which Thompson sampling is BIC.
        theorem_form: The theorem's expression for the warm start.
        schedule: The plan of initial sampling.
        price: What incentives cost the best policy, in regret.
        regret_by_budget: The least regret of a policy that may pay agents, for a few budgets.
        least_sample_complexity: The fewest rounds in which a BIC policy can sample every explorable arm.
        missing: Why each quantity that was not computed was not, by its key in `summary`.
    """

    instance: Instance
    padding: Constant | None
    lower_bound: Constant | None
    warm_start: int | None
    theorem_form: TheoremForm | None
    schedule: Schedule | None
    price: Price | None
    regret_by_budget: tuple[BudgetPoint, ...] | None
    least_sample_complexity: int | None
    missing: dict[str, str]

    @property
    def explorable(self) -> tuple[bool, ...]:
        """For each arm, whether some BIC policy can recommend it."""
        return tuple(with_default_agents(self.instance).explorable.tolist())

    @property
    def blocked_by(self) -> tuple[int | None, ...]:
        """For an unexplorable arm, an arm with a higher prior mean that can never fall below the first's."""
        floors, means = np.array([prior.support[0] for prior in self.instance.arms]), self.instance.prior_means
        better = means > means[:, None] + self.instance.tie_tolerance
        blockers = np.where(better, floors, -np.inf).argmax(axis=1).tolist()
        return tuple(None if free else blocker for free, blocker in zip(self.explorable, blockers, strict=True))
