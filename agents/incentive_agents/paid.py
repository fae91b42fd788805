"""Paying agents to follow a policy."""

from incentive_env.adapters.registry import make_policy
from incentive_env.policy.interface import Policy
from incentive_env.policy.wrapper import Wrapper


class Paid(Wrapper):
    """Any policy, with the least payments at which every Bayesian type follows it.

    A payment depends on the round and the recommendation alone, so it reveals nothing about the history. The report's
    `paid` is the expected outlay.

    Args:
        policy: Anything that `make_policy` takes.
    """

    pays = True

    def __init__(self, policy: object) -> None:
        self._inner = make_policy(policy)
        self.share_promises(self._inner)
        self.label = f"paid({policy if isinstance(policy, str) else self._inner.label})"

    @property
    def inner(self) -> Policy:
        return self._inner
