"""How one type of agent sees the histories of an instance.

Beliefs of an agent's own change only a history's probability and its posterior means. With Z the marginal likelihood
of (pulls, totals) and v = m' + taste the agent's values, the agent obeys recommendation a when, for every arm b,

    E[(Z_own / Z_instance) (v_a - v_b + tolerance) 1{A = a}] >= 0,

where the expectation is under the instance's priors.
"""

import numpy as np

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.interface import Beliefs
from incentive_env.population.types import AgentType, Bayesian, Informed, Reasoning
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.errors import InputError


class Perspective:
    """An agent `type`, with the defaults that it takes from the instance's beliefs filled in.

    A trusting agent is one of infinite tolerance.
    """

    def __init__(self, type: AgentType, common: Beliefs) -> None:
        self.type, self.share, self._common = type, type.share, common
        self.bayesian, self.informed = isinstance(type, Bayesian), isinstance(type, Informed)
        self.beliefs, self.tolerance, self.taste = common, np.inf, np.zeros(common.num_arms)
        if isinstance(type, Reasoning):
            self.tolerance = type.tolerance
            if type.taste is not None:
                self.taste = np.array(type.taste)
                if self.taste.size != common.num_arms:
                    raise InputError(f"{type} needs a taste for each of {common.num_arms} arms, not {self.taste.size}")
            if type.beliefs is not None:
                self.beliefs = _own_beliefs(type, common)
        self.has_own_beliefs = self.beliefs != common
        #: [K]: what each arm is worth to the agent before any evidence.
        self.prior_values: Floats = self.beliefs.prior_means + self.taste

    def values(self, pulls: Ints, totals: Floats, mean: Floats) -> Floats:
        """v = m' + taste, [N, K], given the histories and the instance's posterior means there, each [N, K]."""
        own = self.beliefs.mean(pulls, totals) if self.has_own_beliefs else mean
        return own + self.taste if self.taste.any() else own

    def likelihood_ratio(self, pulls: Ints, totals: Floats) -> Floats:
        """Z_own / Z_instance, [N]: how much likelier each history is to the agent. It has no upper bound."""
        return likelihood_ratio(self.beliefs, self._common, pulls, totals)


def likelihood_ratio(beliefs: Beliefs, common: Beliefs, pulls: Ints, totals: Floats) -> Floats:
    """[N]: the probability of each history (`pulls` and `totals` [N, K]) under `beliefs`, over that under `common`."""
    if beliefs == common:
        return np.ones(len(pulls))
    return np.exp(beliefs.log_evidence(pulls, totals) - common.log_evidence(pulls, totals))


def require_possible(truth: Beliefs, beliefs: Beliefs, problem: str) -> None:
    """Refuse `beliefs` that rule out rewards which `truth` can produce: no posterior follows from those."""
    if (arms := np.flatnonzero(_rules_out(beliefs, truth))).size:
        arm = int(arms[0])
        raise InputError(f"{problem}: for arm {arm}, {beliefs.texts[arm]} against {truth.texts[arm]}")


def _own_beliefs(type: Reasoning, common: Beliefs) -> Beliefs:
    try:
        own = make_beliefs(type.beliefs, common.most_pulls, like=common)
    except InputError as error:
        raise InputError(f"the beliefs of {type}: {error}") from None
    require_possible(common, own, f"the beliefs of {type} rule out rewards that can happen")
    require_possible(own, common, f"the beliefs of {type} expect rewards that the policy's priors rule out")
    return own


def _rules_out(beliefs: Beliefs, truth: Beliefs) -> Flags:
    """[K]: whether `truth` can give the arm a history to which `beliefs` give no probability."""
    ruled_out = np.zeros(truth.num_arms, bool)
    for arm, (noise, held, true) in enumerate(zip(truth.noise, beliefs.marginals, truth.marginals, strict=True)):
        if noise is None:
            # Only means of exactly 0 and 1 rule anything out, and that shows within two pulls.
            pulls, totals = np.zeros((3, truth.num_arms), np.int64), np.zeros((3, truth.num_arms))
            pulls[:, arm], totals[:, arm] = (1, 1, 2), (0, 1, 1)
            happens, expected = (np.isfinite(one.log_evidence(pulls, totals)) for one in (truth, beliefs))
            ruled_out[arm] = (happens & ~expected).any()
        elif noise == 0:
            outside = true.support[0] < held.support[0] or true.support[1] > held.support[1]
            ruled_out[arm] = outside or (held.atoms.size and not (true.atoms.size and {*true.atoms} <= {*held.atoms}))
    return ruled_out
