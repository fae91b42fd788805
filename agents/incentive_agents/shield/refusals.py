"""Noticing refusals that a shield did not plan for, and remembering them beside the inner policy's own memory.

After such a refusal the world turns greedy. If it went on asking, its unheeded requests to explore would make the same
recommendation less credible in the worlds where it is honest, and agents would refuse there too.
"""

from typing import Any, NamedTuple

import numpy as np

from incentive_agents.shield.plan import Plan, Unpersuaded
from incentive_env.policy.history import History
from incentive_env.support.arrays import Flags


class Memory(NamedTuple):
    refused: Flags  # [N] the worlds that have turned greedy
    inner: Any

    def packed(self, exact: bool) -> Any:
        """For the exact engine, one float array: the flag, and then any inner memory behind a column of zeros."""
        if not exact:
            return self
        flag = self.refused[:, None].astype(float)
        return flag if self.inner is None else np.hstack([flag, np.zeros(flag.shape), self.inner])

    @classmethod
    def unpacked(cls, memory: Any) -> "Memory":
        if isinstance(memory, cls):
            return memory
        return cls(memory[:, 0] > 0, None if memory.shape[1] == 1 else memory[:, 2:].copy())


def watches_for_refusals(plan: Plan) -> bool:
    """Informed agents are expected to refuse whatever explores, and nothing sets their refusals apart from others'."""
    return plan.falls_back and not any(agent.informed for agent in plan.instance.perspectives)


def unplanned_refusals(plan: Plan, history: History) -> Flags:
    """[N]: the worlds in which most of the last round's agents refused. In a batch, a few always may."""
    if history.round == 1 or isinstance(plan.rounds[history.round - 2], Unpersuaded):
        return np.zeros(len(history), bool)
    return np.asarray(2 * history.last_refusals > history.instance.batch)
