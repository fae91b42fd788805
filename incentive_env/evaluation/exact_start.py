"""The exact engine for a sampled run's first rounds, for as long as it is cheaper than the sampling."""

import numpy as np

from incentive_env.audit.estimation import UNDECIDED
from incentive_env.evaluation import exact
from incentive_env.evaluation.exact_pass import ExactPass
from incentive_env.evaluation.trial import Trial
from incentive_env.results.report import Violation
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import TooLargeError

# A state costs the exact engine about as much as this many worlds cost the sampled one in a round.
_WORLDS_PER_STATE = 25


class ExactStart:
    """The equilibrium's first rounds. There are none if the policy or the instance is not fit for the exact engine."""

    def __init__(self, trial: Trial, worlds: int, wanted: bool) -> None:
        instance = trial.instance
        is_fit = wanted and exact.applies(trial.policy, instance) and not trial.pays_as_needed
        self.equilibrium = ExactPass(trial) if is_fit else None
        self._shape, self._stuck = (len(trial.agents), instance.horizon, instance.num_arms), False
        # The cost of one sampled pass, in the exact engine's units.
        self._one_pass = worlds * instance.horizon * instance.num_arms / _WORLDS_PER_STATE
        self._play(max(self._one_pass / 32, 3000))

    def extend(self, rounds: int | None = None) -> None:
        """Go on to round `rounds`, by default the last, if that costs no more than the sampling that it saves."""
        self._play(min(max(self._one_pass, 2e6), exact.QUICK), rounds)

    def _play(self, budget: float, rounds: int | None = None) -> None:
        if self.equilibrium is not None and not self._stuck:
            try:
                self.equilibrium.play(budget, rounds)
            except TooLargeError:
                self._stuck = True

    @property
    def rounds(self) -> int:
        """How many rounds are decided."""
        return 0 if self.equilibrium is None else self.equilibrium.played

    @property
    def violation(self) -> Violation | None:
        return None if self.equilibrium is None else self.equilibrium.violation

    def responses(self) -> Ints:
        """[M, T, K], and `UNDECIDED` after the rounds played."""
        known = np.full(self._shape, UNDECIDED)
        if self.equilibrium is not None and self.rounds:
            known[:, : self.rounds] = self.equilibrium.outcome().responses
        return known
