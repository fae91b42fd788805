"""Fitting a rule to every round: on the exact distribution while that is small, and then on simulated worlds."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from incentive_agents.shield.play import shielded_probabilities
from incentive_agents.shield.prices import Cases
from incentive_agents.shield.proposal import cases
from incentive_agents.shield.rounds import RuleFinder
from incentive_agents.shield.rule import Rule
from incentive_agents.shield.sample import Sample, fewest_worlds, world_schedule
from incentive_agents.shield.slack import Slack, too_rare_to_see
from incentive_env.audit.bounds import reach
from incentive_env.evaluation.exact import QUICK, state_probabilities
from incentive_env.evaluation.states import States
from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy
from incentive_env.population.thinning import Moments, split_moments
from incentive_env.support.arrays import Flags, Floats
from incentive_env.support.errors import require_memory

# States x arms over the rounds: enough for whatever the harness scores exactly by default.
_EXACT_CELLS = 1.2 * QUICK
# Once the solver has gone through this many cases x arms, it gets fewer and fewer worlds.
_SOLVER_CELLS = 2e8
# For this share of the horizon an arm waits until its start is common enough to show in a track record.
_PATIENCE = 0.05
# An arm counts as withheld when it is closed although the policy wants it this often.
_WANTED = 0.01
# After so many rounds in a row with three times the slack that they need, half of the worlds are dropped.
_COMFORTABLE_ROUNDS = 10


class Fit(NamedTuple):
    """A fitted shield without its policy. `rules[t - 1]` is for round t."""

    instance: Instance
    rules: list[Rule | None]
    exact_rounds: int  # these first rounds were fitted on the exact distribution
    worlds: int  # and the rest on at most this many worlds
    notes: tuple[str, ...]


def fit_shield(policy: Policy, instance: Instance, seed: int, worlds: int | None) -> Fit:
    """The `policy` must be prepared."""
    require_memory(instance.horizon * instance.num_arms * 100, f"a shield for {instance.horizon:,} rounds")
    fitter = _Fitter(policy, instance)
    if policy.exact and instance.bernoulli:
        fitter.fit_exactly()
    exact_rounds = len(fitter.rules)
    used = fitter.fit_on_worlds(seed, worlds) if exact_rounds < instance.horizon else 0
    return Fit(instance, fitter.rules, exact_rounds, used, tuple(fitter.notes()))


class _Fitter:
    def __init__(self, policy: Policy, instance: Instance) -> None:
        self._policy, self._instance, arms = policy, instance, instance.num_arms
        self._allowed = reach(instance)[2] & instance.explorable
        self._finder = RuleFinder(arms)
        self._rounds_withheld, self._rare_start = np.zeros(arms, np.int64), np.zeros(arms, bool)
        self.rules: list[Rule | None] = []

    def fit_exactly(self) -> None:
        """A round in which the policy is BIC as it stands is left alone, even with no slack."""
        policy, instance = self._policy, self._instance
        states, cells_left = States(policy, instance), _EXACT_CELLS
        while True:
            history, rule = states.history, None
            own = state_probabilities(policy, history)
            lead, trail = split_moments(states.weights, own, history.mean, instance.tie_tolerance)
            urgent = self._rounds_withheld > _PATIENCE * instance.horizon
            slack = Slack(instance.tie_tolerance, urgent=urgent)
            if slack.times(0).missed_by(lead.plus(trail)).any():
                rule = self._finder.find(lead, trail, partial(_exact_cases, policy, states, own), slack)
                self._rare_start |= urgent & ~_closed(rule) & too_rare_to_see(lead.chance) & (trail.chance > _WANTED)
            self._append(rule, trail)
            if len(self.rules) == instance.horizon:
                return
            probabilities, cells_left = shielded_probabilities(policy, rule, history, own), cells_left - own.size
            if (
                np.count_nonzero(probabilities) * instance.num_arms > cells_left
                or self._finder.work > _SOLVER_CELLS / 2
            ):
                return
            states.advance(probabilities, np.arange(instance.num_arms))

    def fit_on_worlds(self, seed: int, worlds: int | None) -> int:
        """Fit the remaining rounds, on a fixed number of `worlds` if given. Returns how many it began with."""
        policy, instance = self._policy, self._instance
        schedule = (world_schedule(policy, instance) if worlds is None else np.full(instance.horizon, worlds)).tolist()
        most, comfortable = int(schedule[len(self.rules)]), 0
        sample = Sample(policy, instance, seed, most)
        for rule in self.rules:
            sample.begin_round()
            sample.end_round(rule)
        for scheduled in schedule[len(self.rules) :]:
            affordable = int(most * _SOLVER_CELLS / max(self._finder.work, 1))
            sample.shrink(worlds or min(scheduled, max(affordable, fewest_worlds(instance))))
            sample.begin_round()
            (lead, trail), slack = sample.moments(), sample.slack()
            self._append(self._finder.find(lead, trail, sample.cases, slack), trail)
            sample.end_round(self.rules[-1])
            comfortable = 0 if trail.chance[slack.times(3).missed_by(lead.plus(trail))].any() else comfortable + 1
            if worlds is None and comfortable == _COMFORTABLE_ROUNDS:
                sample.shrink(max(sample.worlds // 2, 2 * fewest_worlds(instance)))
                comfortable = 0
        return most

    def _append(self, rule: Rule | None, trail: Moments) -> None:
        self._rounds_withheld += _closed(rule) & self._allowed[len(self.rules)] & (trail.chance > _WANTED)
        self.rules.append(rule)

    def notes(self) -> Iterator[str]:
        names = np.array(self._instance.names)
        if (stuck := self._rounds_withheld > self._instance.horizon / 4).any():
            yield (
                f"For up to {self._rounds_withheld.max():,} rounds the shield allowed {', '.join(names[stuck])} only "
                "where its posterior mean was the best: the events that could pay for exploring are too rare for the "
                "fit to rely on. Initial sampling (bic-thompson) can start from rarer ones, given enough rounds."
            )
        if self._rare_start.any():
            yield (
                f"Exploration of {', '.join(names[self._rare_start])} starts from very rare events. Agents who know "
                "the policy obey it, but a short track record may not convince them: in the environment, announce it."
            )


def _exact_cases(policy: Policy, states: States, own: Floats) -> Cases:
    rows, chances, scores = cases(policy, states.history, own)
    weights = states.weights[rows] * chances
    return Cases(weights, weights, states.history.mean[rows], scores)


def _closed(rule: Rule | None) -> Flags:
    """[K], or one flag for all: the arms that are recommended only where they lead."""
    if rule is None:
        return np.zeros(1, bool)
    return np.asarray((rule.keep == 0) | (rule.pricing is not None and rule.pricing.closed))
