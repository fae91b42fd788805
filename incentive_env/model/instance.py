"""An instance: the arms' priors and the horizon."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from incentive_env.beliefs.posteriors import Posteriors
from incentive_env.beliefs.prior_forms import as_prior
from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Flags, Floats, read_only
from incentive_env.support.errors import InputError, TooLargeError, whole_number

LONGEST_HORIZON = 10**9


class Instance:
    """K arms with independent priors, and T rounds.

    `arms` lists the priors, or maps each arm's name to its prior. Every output keeps their order.
    """

    def __init__(
        self, arms: Iterable[object] | Mapping[str, object], horizon: int, names: Iterable[str] | None = None
    ) -> None:
        if isinstance(arms, str) or not isinstance(arms, Iterable):
            raise InputError(f"arms must be a list of priors, such as ['beta(6,4)', 'beta(1,1)'], not {arms!r}")
        if isinstance(arms, Mapping):
            names, arms = names or arms.keys(), arms.values()
        self._arms = tuple(as_prior(arm) for arm in arms)
        if len(self._arms) < 2:
            raise InputError(f"an instance needs at least two arms, not {len(self._arms)}")
        self._horizon = whole_number("horizon", horizon)
        if self._horizon > LONGEST_HORIZON:
            raise TooLargeError(f"the horizon may be at most {LONGEST_HORIZON:,}, not {self._horizon:,}")
        self._names = tuple(map(str, names or (f"arm {arm}" for arm in range(len(self._arms)))))
        if len(self._names) != len(self._arms) or len(set(self._names)) != len(self._arms):
            raise InputError(f"{len(self._arms)} arms need {len(self._arms)} different names, not {list(self._names)}")

    @property
    def arms(self) -> tuple[Prior, ...]:
        return self._arms

    @property
    def horizon(self) -> int:
        return self._horizon

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def num_arms(self) -> int:
        return len(self._arms)

    @property
    def bernoulli(self) -> bool:
        return all(prior.bernoulli for prior in self._arms)

    @cached_property
    def prior_means(self) -> Floats:
        return read_only(np.array([prior.mean for prior in self._arms]))

    @cached_property
    def tie_tolerance(self) -> float:
        """Means or margins that differ by less than this are tied: it stands well above rounding error."""
        return 1e-11 * max(abs(prior.mean) + prior.std for prior in self._arms)

    @cached_property
    def explorable(self) -> Flags:
        """[K]. False for an arm j if some arm that starts ahead of it is sure to be worth E[mu_j] or more."""
        means, lowest = self.prior_means[:, None], np.array([prior.support[0] for prior in self._arms])
        blocks = (self.prior_means > means + self.tie_tolerance) & (lowest >= means - self.tie_tolerance)
        return read_only(blocks.sum(axis=1) == 0)

    @cached_property
    def beliefs(self) -> Posteriors:
        return Posteriors(self._arms, self._horizon)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, from which `Instance(**data)` rebuilds it."""
        return {"arms": [prior.text for prior in self._arms], "horizon": self._horizon, "names": list(self._names)}

    def __repr__(self) -> str:
        return f"Instance(arms={[prior.text for prior in self._arms]}, horizon={self._horizon})"

    def __eq__(self, other: object) -> bool:
        """Names are labels only, and do not count."""
        if other is self:
            return True
        return isinstance(other, Instance) and (self._arms, self._horizon) == (other.arms, other.horizon)

    def __hash__(self) -> int:
        return hash((self._arms, self._horizon))

    def __reduce__(self) -> tuple[type["Instance"], tuple[object, ...]]:
        return Instance, (self._arms, self._horizon, self._names)
