"""An announced policy: the responses of agents who know it, as the harness works them out."""

from typing import NamedTuple

import numpy as np

from incentive_env.adapters.registry import make_policy
from incentive_env.audit.track_record import Decision
from incentive_env.evaluation.harness import evaluate
from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ask, draw_arms
from incentive_env.policy.wrapper import Wrapper
from incentive_env.support.arrays import Floats, Ints

_WORLDS = 50_000


class Announcement(NamedTuple):
    """The lists have an entry for each type of the population."""

    decisions: list[Decision]  # each array [T, K]
    excuses: list[Floats]  # [T, K] extra tolerance, which hides from the audit the violations that were announced
    payments: Floats | None  # [T, K]


def announce(policy: object, instance: Instance) -> Announcement:
    """Score `policy`. The exact engine uses no worlds, so its decisions have an evidence of 0."""
    report = evaluate(policy if instance.batch == 1 else _OneArm(make_policy(policy)), instance, worlds=_WORLDS)
    rounds = report.rounds
    margin = np.array(rounds.least_margin, order="C")
    evidence = np.rint(rounds.told * (report.worlds or 0)).astype(np.int64)
    decisions, excuses = [], []
    for agent, response in zip(instance.perspectives, report.responses, strict=True):
        decisions.append(Decision(np.array(response, np.int64, order="C"), margin, evidence))
        # No two of the type's values differ by more than this, but for a negligible chance.
        low, high = agent.beliefs.mean_bounds(np.full(instance.num_arms, agent.beliefs.most_pulls), 1e-13)
        widest_gap = (high + agent.taste).max() - (low + agent.taste).min()
        excuses.append(widest_gap * ((response != np.arange(instance.num_arms)) & (rounds.told > 0)))
    return Announcement(decisions, excuses, rounds.payment)


class _OneArm(Wrapper):
    """A policy as the environment plays it in batches: one arm is drawn, and told to all agents of the round."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.parallel, self.pays = policy, policy.parallel, policy.pays

    @property
    def inner(self) -> Policy:
        return self._policy

    def __call__(self, history: History) -> Ints:
        return draw_arms(ask(self._policy, history), history.rng)
