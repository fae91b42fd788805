"""The index policy."""

import math

import numpy as np

from incentive_agents.index.formula import ClosedForm, noiseless_bonus
from incentive_agents.index.table import bonus_table, states_within
from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.noiseless import Noiseless
from incentive_env.beliefs.priors import Discrete
from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import ScorePolicy
from incentive_env.support.arrays import Floats, Ints, Singles
from incentive_env.support.errors import finite_number
from incentive_env.support.kernels import lean_kernel

# With a deadline, what is learnt early is used for longer, so the best policy explores sooner than an index that
# counts each remaining round once. Regret is flat between about 1.2 and 1.5.
_EAGERNESS = 1.3
_LIFETIME_RATIO = 1.35
_DEEPEST = 96
_MOST_ENTRIES = 8_000_000


class Index(ScorePolicy):
    """The highest Gittins index, at the discount 1 - 1 / (1 + 1.3 n) when n more rounds will follow.

    It comes close to the least possible regret if it is obeyed, but it ignores incentives. `scores` are in the units
    of the means, and equal the posterior means in the last round.

    An untried noiseless arm teaches everything at once, so its index is exact: the sure reward that is worth as much
    as trying it with n rounds to follow. A correlated arm is judged by its own marginal posterior. In a batch, all of
    a round's agents are told the same arm, and the index allows for how much they will teach together.

    Args:
        discount: A fixed discount between 0 and 1, which gives Gittins's own index.
    """

    exact = parallel = True

    def __init__(self, discount: float | None = None) -> None:
        self.discount = None if discount is None else finite_number("discount", discount, 0, 1 - 1e-9)

    def prepare(self, instance: Instance) -> None:
        shortest, longest = self._lifetime(0), self._lifetime(instance.horizon - 1)
        self._lifetimes = np.geomspace(shortest, longest, 1 + math.ceil(math.log(longest / shortest, _LIFETIME_RATIO)))
        beliefs, arms = instance.beliefs, instance.beliefs.marginals
        # Tables follow an arm one pull at a time, with nothing else moving its mean.
        tabulated = arms if beliefs.independent and instance.batch == 1 else ()
        priors = [prior for prior in dict.fromkeys(tabulated) if prior.bernoulli and prior.std > 0]
        # Many different priors share a fixed amount of memory.
        room = math.isqrt(2 * _MOST_ENTRIES // (max(len(priors), 1) * self._lifetimes.size))
        depth = min(_DEEPEST, instance.horizon, room)
        tables = [bonus_table(prior, depth, self._lifetimes) for prior in priors]
        self._table = np.hstack([*tables, np.zeros((self._lifetimes.size, 1), np.float32)])
        starts = {prior: place * states_within(depth) for place, prior in enumerate(priors)}
        self._starts = np.array([starts.get(prior, 0) for prior in arms])
        self._depths = np.array([depth * (prior in starts) for prior in arms])
        self._closed_form = ClosedForm(beliefs, instance.batch)
        self._noiseless = {
            arm: prior
            for arm, prior in enumerate(arms)
            if beliefs.independent and isinstance(prior, Noiseless | Discrete) and prior.noise == 0
        }

    def scores(self, history: History) -> Floats:
        to_follow = max(history.horizon - history.round, 0)
        lifetime = self._lifetime(to_follow)
        place = float(np.interp(math.log(lifetime), np.log(self._lifetimes), np.arange(self._lifetimes.size)))
        below, above = self._table[math.floor(place)], self._table[math.ceil(place)]
        pulls, totals = uniform_types(history.pulls, history.totals)
        bonus = np.empty(pulls.shape)
        _look_up(below, above, place % 1, self._starts, self._depths, pulls, totals, bonus)
        untried = {
            prior: noiseless_bonus(prior, self._lifetime(to_follow, 1.0)) for prior in set(self._noiseless.values())
        }
        for arm, prior in self._noiseless.items():
            bonus[:, arm] = untried[prior] * (pulls[:, arm] == 0)
        self._closed_form.fill(bonus, pulls, totals, history.mean, lifetime)
        return np.add(history.mean, bonus, out=bonus)

    def _lifetime(self, rounds_to_follow: int, eagerness: float = _EAGERNESS) -> float:
        return 1 + eagerness * rounds_to_follow if self.discount is None else 1 / (1 - self.discount)


@lean_kernel
def _look_up(
    below: Singles, above: Singles, share: float, starts: Ints, depths: Ints, pulls: Ints, totals: Floats, bonus: Floats
) -> None:
    """Interpolate between two rows of the table. States that it does not hold get NaN."""
    for world in range(pulls.shape[0]):
        counts, sums, out = pulls[world], totals[world], bonus[world]
        for arm in range(counts.size):
            held = counts[arm] < depths[arm]
            # Reading some entry either way spares a branch that the processor could not predict.
            state = np.uint64((starts[arm] + (counts[arm] * (counts[arm] + 1) >> 1) + int(sums[arm])) * held)
            out[arm] = below[state] + share * (above[state] - below[state]) + (0.0 if held else math.nan)
