"""What a policy is handed each round."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.beliefs.best_arm import best_arm
from incentive_env.model.instance import Instance
from incentive_env.simulation.observation import observation_scale, observe
from incentive_env.simulation.worlds import Seen
from incentive_env.support.arrays import Floats, Ints, Singles, read_only
from incentive_env.support.errors import PolicyError

LastRound = tuple[Ints, Ints, Floats]


@dataclass(eq=False)
class History:
    """The histories of N worlds at the start of a round, numbered from 1.

    `pulls`, `totals` (of rewards), `mean` and `std` (of the posterior) are [N, K] and read-only. The harness reuses
    them, so copy what you keep. `memory` is the policy's own: see `Policy.start`.
    """

    instance: Instance
    round: int
    pulls: Ints
    totals: Floats
    mean: Floats
    memory: Any = None
    _last: LastRound | None = field(default=None, repr=False)
    _rng: np.random.Generator | None = field(default=None, repr=False)

    @classmethod
    def of(cls, instance: Instance, round: int, seen: Seen, memory: Any, rng: np.random.Generator | None) -> "History":
        """The history of simulated worlds."""
        return cls(instance, round, seen.pulls, seen.totals, seen.mean, memory, seen[3:], rng)

    @classmethod
    def from_counts(
        cls,
        instance: Instance,
        round: int,
        pulls: ArrayLike,
        totals: ArrayLike,
        memory: Any = None,
        last: LastRound | None = None,
        rng: np.random.Generator | None = None,
    ) -> "History":
        """The history with these pulls and total rewards, each [N, K]."""
        counts = read_only(np.ascontiguousarray(pulls, np.int64))
        sums = read_only(np.ascontiguousarray(totals, np.float64))
        return cls(instance, round, counts, sums, read_only(instance.beliefs.mean(counts, sums)), memory, last, rng)

    def __len__(self) -> int:
        return len(self.pulls)

    @property
    def horizon(self) -> int:
        return self.instance.horizon

    @property
    def rng(self) -> np.random.Generator:
        if self._rng is None:
            raise PolicyError("a policy with `exact = True` cannot draw random numbers: return probabilities instead")
        return self._rng

    @property
    def last_recommendation(self) -> Ints:
        """[N], or -1 in the first round."""
        return self._last_round[0]

    @property
    def last_pull(self) -> Ints:
        """[N], or -1 in the first round."""
        return self._last_round[1]

    @property
    def last_reward(self) -> Floats:
        """[N], or 0 in the first round."""
        return self._last_round[2]

    @property
    def _last_round(self) -> LastRound:
        if self._last is None:
            raise PolicyError("a policy with `exact = True` can read the last round only in `toss` and `remember`")
        return self._last

    @cached_property
    def std(self) -> Floats:
        return read_only(self.instance.beliefs.std(self.pulls, self.totals))

    def sample(self) -> Floats:
        """One draw from each posterior, [N, K]."""
        return self.instance.beliefs.sample(self.pulls, self.totals, self.rng)

    def quantile(self, q: ArrayLike) -> Floats:
        """Each posterior's `q` quantile, [N, K]."""
        return self.instance.beliefs.quantile(self.pulls, self.totals, q)

    def prob_best(self) -> Floats:
        """The posterior probability that each arm is the best, with ties split evenly, [N, K]."""
        return best_arm(self.instance, self.pulls, self.totals)[0]

    def observation(self) -> Singles:
        """What the environment would show in these worlds, [N, 3 K + 1]."""
        out = np.empty((len(self), 3 * self.instance.num_arms + 1), np.float32)
        observe(
            observation_scale(self.instance), self.pulls, self.mean, self.std, self.round - 1, self.horizon, out.ravel()
        )
        return out
