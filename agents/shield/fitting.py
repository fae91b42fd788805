"""Fitting a rule to every round: on the exact distribution while that is small, and then on simulated worlds."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from agents.shield.play import overrule, shielded_arms, shielded_probabilities
from agents.shield.proposal import as_scores, cases, propose
from agents.shield.rounds import Cases, fit_rule
from agents.shield.rule import Rule
from agents.shield.slack import Slack
from incentive_env.evaluation.batch import Batch
from incentive_env.evaluation.choosing import as_probabilities
from incentive_env.evaluation.exact import QUICK, state_probabilities
from incentive_env.evaluation.policy import Policy
from incentive_env.evaluation.states import States
from incentive_env.model.arrays import Floats, Ints
from incentive_env.model.errors import require_memory
from incentive_env.model.instance import Instance
from incentive_env.model.reach import reach
from incentive_env.model.thinning import Moments, split_moments
from incentive_env.model.worlds import bytes_per_world

# Standard errors of slack. Exact gains need it only for agents who estimate them from this many worlds.
_SAMPLE_ERRORS, _AUDIENCE_ERRORS, AUDIENCE = 4.5, 3.0, 200_000
# A sample could have missed this many worlds with the greatest possible loss.
_UNSEEN_WORLDS = 3.0
# For this share of the horizon an arm waits for its start to be common enough for that audience to see.
_PATIENCE = 0.05
# States or worlds, times arms, summed over the rounds.
_EXACT_CELLS, _SAMPLED_CELLS = 1.2 * QUICK, 1.5e8
_BATCH, _MOST_WORLDS, _MOST_IN_ONE_BATCH, _MOST_CELLS_AT_ONCE = 8192, 131_072, 32_768, 1_000_000
# An arm counts as withheld when it is closed although the policy wants it this often.
_WANTED = 0.01


class Fit(NamedTuple):
    """A fitted shield without its policy. `rules[t - 1]` is for round t."""

    instance: Instance
    rules: list[Rule | None]
    exact_rounds: int  # these first rounds were fitted on the exact distribution
    worlds: int  # and the rest on at most this many worlds
    notes: tuple[str, ...]


def fit_shield(policy: Policy, instance: Instance, seed: int, worlds: int | None) -> Fit:
    """The `policy` must be prepared."""
    return _Fitter(policy, instance, seed, worlds).run()


class _Fitter:
    def __init__(self, policy: Policy, instance: Instance, seed: int, worlds: int | None) -> None:
        self._policy, self._instance, self._seed = policy, instance, seed
        self._allowed = reach(instance)[2] & instance.explorable
        self._schedule = world_schedule(policy, instance, worlds)
        self.rules: list[Rule | None] = []
        self.exact_rounds = self.worlds = 0
        #: [K] rounds in which the policy wanted an arm, and only the rarity of its gains kept it closed.
        self.withheld = np.zeros(instance.num_arms, np.int64)
        #: [K] whether an arm was opened on gains too rare for a track record to show.
        self.rare_start = np.zeros(instance.num_arms, bool)

    def run(self) -> Fit:
        if self._policy.exact and self._instance.bernoulli:
            self._fit_exactly()
        self.exact_rounds = len(self.rules)
        if self.exact_rounds < self._instance.horizon:
            self._fit_on_worlds()
        return Fit(self._instance, self.rules, self.exact_rounds, self.worlds, tuple(self._notes()))

    def _notes(self) -> Iterator[str]:
        names = np.array(self._instance.names)
        if (stuck := self.withheld > self._instance.horizon / 4).any():
            yield (
                f"For up to {self.withheld.max():,} rounds the shield allowed {', '.join(names[stuck])} only where "
                "the posterior mean was best: the events that could pay for exploring are too rare for the fit to "
                "rely on. Initial sampling (bic-thompson) can start from rarer ones, given a long enough horizon."
            )
        if self.rare_start.any():
            yield (
                f"Exploration of {', '.join(names[self.rare_start])} starts from very rare events. Agents who know the "
                "policy obey it, but a track record is too short to convince them: in the environment, announce it."
            )

    def _fit_exactly(self) -> None:
        policy, instance = self._policy, self._instance
        states, left = States(policy, instance), _EXACT_CELLS
        slack = Slack(_AUDIENCE_ERRORS / math.sqrt(AUDIENCE), 0.0, instance.tolerance)
        while True:
            history = states.history
            own = state_probabilities(policy, history)
            lead, trail = split_moments(states.weights, own, history.mean, instance.tolerance)
            rule, urgent = None, self.withheld > _PATIENCE * instance.horizon
            if Slack(0.0, 0.0, instance.tolerance).missed_by(lead.plus(trail)).any():
                rule = fit_rule(lead, trail, partial(self._exact_cases, states, own), slack, self._last_rule(), urgent)
            self._append(rule, trail)
            if rule is not None and rule.pricing is not None:
                self.rare_start |= urgent & ~rule.pricing.closed & (lead.chance * AUDIENCE < 1)
            if len(self.rules) == instance.horizon:
                return
            probabilities, left = shielded_probabilities(policy, rule, history, own), left - own.size
            if np.count_nonzero(probabilities) * instance.num_arms > left:
                return
            states.advance(probabilities, np.arange(instance.num_arms))

    def _exact_cases(self, states: States, own: Floats) -> Cases:
        rows, chances, scores = cases(self._policy, states.history, own)
        return Cases(states.weights[rows] * chances, states.history.mean[rows], scores)

    def _fit_on_worlds(self) -> None:
        policy, instance = self._policy, self._instance
        self.worlds = worlds = int(self._schedule[self.exact_rounds])
        require_memory(worlds * 3 * bytes_per_world(instance.num_arms), f"fitting a shield on {worlds:,} worlds")
        size = _BATCH if policy.parallel else worlds
        batches = [
            Batch(policy, instance, self._seed, "shield", start, min(start + size, worlds))
            for start in range(0, worlds, size)
        ]
        for batch in batches:
            for rule in self.rules:
                _obey(batch, shielded_arms(policy, rule, batch.begin_round()))
        for worlds in self._schedule[self.exact_rounds :]:
            del batches[math.ceil(worlds / size) :]
            self._fit_round(batches)

    def _fit_round(self, batches: list[Batch]) -> None:
        arms, tolerance = self._instance.num_arms, self._instance.tolerance
        histories = [batch.begin_round() for batch in batches]
        proposals, worlds = [propose(self._policy, history) for history in histories], sum(map(len, histories))
        parts = [
            split_moments(np.full(told.size, 1 / worlds), as_probabilities(told, arms), history.mean, tolerance)
            for history, (told, _) in zip(histories, proposals, strict=True)
        ]
        lead, trail = (reduce(Moments.plus, column) for column in zip(*parts, strict=True))

        def all_cases() -> Cases:
            scores = [as_scores(told, arms) if scores is None else scores for told, scores in proposals]
            return Cases(np.full(worlds, 1 / worlds), np.vstack([one.mean for one in histories]), np.vstack(scores))

        greatest_loss = max(float(np.ptp(histories[0].mean)), tolerance / 100)
        slack = Slack(_SAMPLE_ERRORS / math.sqrt(worlds), _UNSEEN_WORLDS * greatest_loss / worlds, tolerance)
        rule = fit_rule(lead, trail, all_cases, slack, self._last_rule(), np.zeros(arms, bool))
        self._append(rule, trail)
        for batch, history, proposal in zip(batches, histories, proposals, strict=True):
            _obey(batch, overrule(rule, history, *proposal))

    def _last_rule(self) -> Rule | None:
        return self.rules[-1] if self.rules else None

    def _append(self, rule: Rule | None, trail: Moments) -> None:
        if rule is not None and rule.pricing is not None:
            closed = rule.pricing.closed | (rule.keep == 0)
            self.withheld += closed & self._allowed[len(self.rules)] & (trail.chance > _WANTED)
        self.rules.append(rule)


def _obey(batch: Batch, arms: Ints) -> None:
    count = batch.worlds.mean.shape[1]
    batch.end_round(arms, np.arange(count), np.zeros(count))


def world_schedule(policy: Policy, instance: Instance, worlds: int | None) -> Ints:
    """[T]: how many worlds each round is fitted on. Constraints bind early, so the number falls as 1 / t.

    A policy that is not `parallel` has one batch, which cannot shrink.
    """
    rounds, in_all = np.arange(1, instance.horizon + 1), _SAMPLED_CELLS / instance.num_arms
    if worlds is None and not policy.parallel:
        worlds = int(np.clip(in_all / instance.horizon, _BATCH, _MOST_IN_ONE_BATCH))
    if worlds is not None:
        return np.full(rounds.size, worlds)
    most = np.clip(_MOST_CELLS_AT_ONCE / instance.num_arms, _BATCH, _MOST_WORLDS)
    full_rounds = in_all / most / (1 + max(math.log(instance.horizon * most / in_all), 0) * 1.5)
    return np.asarray(_BATCH * np.maximum(most * np.minimum(full_rounds / rounds, 1) // _BATCH, 1), np.int64)
