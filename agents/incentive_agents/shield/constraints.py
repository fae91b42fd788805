"""The obedience constraints that a shield must meet: one for each Bayesian type j, arm told a and rival arm b.

    E[X] >= 0,    X = ratio_j (v_ja - v_jb + tolerance_j - margin[a, b]) 1{A = a}

Here v_j is what the arms are worth to type j after a history, and ratio_j is how much likelier that history is under
the type's beliefs than under the instance's. The margin applies where b starts ahead of a.
"""

from typing import NamedTuple

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.population.thinning import leading_arms
from incentive_env.support.arrays import Flags, Floats, Ints, read_only
from incentive_env.support.kernels import lean_kernel

# A history that the instance all but rules out must not overflow the sums that it enters.
_LARGEST_RATIO = 1e30


class View(NamedTuple):
    """N histories, as the policy and each of the J Bayesian types see them."""

    mean: Floats  # [N, K] the policy's posterior means
    values: Floats  # [J, N, K]
    ratio: Floats  # [J, N]

    def take(self, rows: Ints) -> "View":
        return View(self.mean.take(rows, axis=0), self.values.take(rows, axis=1), self.ratio.take(rows, axis=1))


def default_margin(instance: Instance) -> float:
    """A twentieth of the widest prior's standard deviation."""
    return float(instance.beliefs.prior_stds.max()) / 20


class Constraints:
    """Those of an `instance`, with room for a `margin`.

    Arms are ranked by how much the least willing type likes them before any evidence. For agents who share the
    instance's priors and have no tastes, that is the order of the prior means.
    """

    def __init__(self, instance: Instance, margin: float) -> None:
        self.margin, self.tie_tolerance, arms = margin, instance.tie_tolerance, instance.num_arms
        self.batch, self._default = instance.batch, instance.has_default_population and len(instance.population) == 1
        self.types = [agent for agent in instance.perspectives if agent.bayesian]
        self.tolerances = np.array([agent.tolerance for agent in self.types])
        self.prior_values = np.array([agent.prior_values for agent in self.types]).reshape(-1, arms)
        willingness = self.prior_values + (self.tolerances - self.prior_values.max(axis=1))[:, None]
        #: [K]: negative for an arm that some type would refuse in the first round.
        self.standing: Floats = willingness.min(axis=0, initial=np.inf)
        #: The arm that stands best. It is recommended where the types agree on none.
        self.anchor = int(self.standing.argmax())
        #: [K, K]: whether the second arm starts ahead of the first.
        self.behind: Flags = self.standing > self.standing[:, None] + self.tie_tolerance
        #: [J, K, K]: what X adds to v_a - v_b, without and with the margin.
        self.bare_allowance: Floats = self.tolerances[:, None, None] * ~np.eye(arms, dtype=bool)
        self.allowance: Floats = self.bare_allowance - margin * self.behind

    @property
    def anchor_is_accepted(self) -> bool:
        """Whether every type obeys a policy that always recommends the anchor. If not, no policy is BIC."""
        return bool(self.standing[self.anchor] >= -self.tie_tolerance / 2)

    def view(self, history: History) -> View:
        pulls, totals, mean = history.pulls, history.totals, history.mean
        if self._default:
            return View(mean, mean[None], np.ones((1, len(mean))))
        values, ratio = np.empty((len(self.types), *mean.shape)), np.empty((len(self.types), len(mean)))
        for place, agent in enumerate(self.types):
            values[place] = agent.values(pulls, totals, mean)
            with np.errstate(over="ignore"):
                ratio[place] = np.minimum(agent.likelihood_ratio(pulls, totals), _LARGEST_RATIO)
        return View(mean, values, ratio)

    def leading(self, view: View) -> Flags:
        """[N, K]: the arms that every type would accept on seeing the history, or else the anchor."""
        return leading_arms(view.values, self.tolerances, self.tie_tolerance, self.anchor)

    def with_margin(self, leading: Flags, view: View, closed: Flags) -> Flags:
        """`leading`, except that a `closed` arm gives way to an open one that it does not lead by the margin.

        A closed arm has no gains from other histories to make up for such a narrow lead, and an open arm has.
        """
        if self.margin == 0 or closed.all() or not closed.any():
            return leading
        result, open_arms = leading.copy(), np.flatnonzero(~closed)
        _give_way(read_only(view.values), self.allowance, read_only(closed), open_arms, self.tie_tolerance / 4, result)
        return result


@lean_kernel
def _give_way(
    values: Floats, allowance: Floats, closed: Flags, open_arms: Ints, rounding: float, leading: Flags
) -> None:
    types, states, arms = values.shape
    for state in range(states):
        leaders, heir, least = 0, -1, -rounding
        for arm in range(arms):
            if leading[state, arm] and closed[arm]:
                for type in range(types):
                    for rival in open_arms:
                        lead = values[type, state, arm] - values[type, state, rival] + allowance[type, arm, rival]
                        if lead < -rounding and allowance[type, arm, rival] < allowance[type, rival, arm]:
                            leading[state, arm] = False
                            if lead < least:
                                heir, least = rival, lead
            leaders += leading[state, arm]
        if leaders == 0:
            leading[state, heir] = True
