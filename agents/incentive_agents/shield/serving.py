"""Recommendations for one world, as a real platform makes them."""

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ask, draw_arms, refresh_memory
from incentive_env.support.errors import InputError, finite_number, whole_number


class Server:
    """One world. For each agent, call `recommend()`, and then `record(arm, reward)` with what the agent did."""

    def __init__(self, policy: Policy, instance: Instance, rng: np.random.Generator) -> None:
        self._policy, self._instance, self._rng = policy, instance, rng
        self.pulls, self.totals = np.zeros(instance.num_arms, np.int64), np.zeros(instance.num_arms)
        self._memory, self._last = policy.start(1), (np.array([-1]), np.array([-1]), np.zeros(1))
        self._pending: int | None = None

    def recommend(self) -> int:
        """The arm for the next agent. Asking again gives the same one: drawing until one suits would not be BIC."""
        if self._pending is None:
            round = _next_round(self._instance, int(self.pulls.sum()))
            counts = self.pulls[None].copy(), self.totals[None].copy()
            history = History.from_counts(self._instance, round, *counts, self._memory, self._last, self._rng)
            refresh_memory(self._policy, history)
            self._memory, self._pending = history.memory, int(draw_arms(ask(self._policy, history), self._rng)[0])
        return self._pending

    def record(self, arm: int, reward: float) -> None:
        """The arm that the agent pulled, recommended or not, and its reward."""
        if self._pending is None:
            raise InputError("there is no recommendation to record: call recommend() once for each agent")
        if whole_number("arm", arm, 0) >= self._instance.num_arms:
            raise InputError(f"the arms are 0 to {self._instance.num_arms - 1}, not {arm}")
        reward = finite_number("reward", int(reward) if isinstance(reward, bool | np.bool_) else reward)
        if self._instance.arms[arm].bernoulli and reward not in (0, 1):
            raise InputError(f"the rewards of arm {arm} are 0 or 1, not {reward!r}")
        self.pulls[arm] += 1
        self.totals[arm] += reward
        self._last, self._pending = (np.array([self._pending]), np.array([arm]), np.array([reward])), None


def recommend_from_counts(
    policy: Policy, instance: Instance, pulls: ArrayLike, totals: ArrayLike, rng: np.random.Generator
) -> int:
    if policy.start(1) is not None:
        raise InputError("this policy keeps memory, which counts cannot tell it: use serve()")
    try:
        counts, sums = np.array([pulls, totals], float).reshape(2, instance.num_arms)
    except (TypeError, ValueError):
        raise InputError(f"pulls and totals must each be {instance.num_arms} numbers, one for each arm") from None
    if not (np.isfinite([counts, sums]).all() and (counts >= 0).all() and (counts % 1 == 0).all()):
        raise InputError(f"pulls must be whole numbers from 0, and totals finite, not {pulls!r} and {totals!r}")
    bernoulli = np.array([prior.bernoulli for prior in instance.arms])
    if np.where(bernoulli, (sums < 0) | (sums > counts) | (sums % 1 != 0), (counts == 0) & (sums != 0)).any():
        raise InputError(f"total rewards of {sums.tolist()} cannot come from {counts.tolist()} pulls")
    history = History.from_counts(instance, _next_round(instance, int(counts.sum())), [counts], [sums], rng=rng)
    return int(draw_arms(ask(policy, history), rng)[0])


def _next_round(instance: Instance, played: int) -> int:
    if played >= instance.horizon:
        raise InputError(f"all {instance.horizon:,} rounds have been played: fit a shield with a longer horizon")
    return played + 1
