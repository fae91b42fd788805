"""Playing a rollout, and adding what happens in it to the evidence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from incentive_env.audit.tally import add_probabilities_to_tally, add_to_tally
from incentive_env.audit.violations import Audit, add_probabilities_to_window, add_to_window, close_window
from incentive_env.evaluation.evidence import Evidence, Views
from incentive_env.evaluation.rollout import Rollout
from incentive_env.evaluation.trial import Trial
from incentive_env.policy.answers import as_probabilities
from incentive_env.policy.interface import ask
from incentive_env.population.gains import shortfalls
from incentive_env.population.reactions import Reactions, react
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel


class Recorder:
    """Plays a `rollout`, and adds what happens to an `Evidence`.

    With `audits` (by type) it records what they need, and otherwise what wary agents need, who compare every arm with
    their `favourites` (by view).
    """

    def __init__(
        self, trial: Trial, views: Views, rollout: Rollout, audits: dict[int, Audit] | None, favourites: dict[int, int]
    ) -> None:
        self._trial, self._views, self._rollout = trial, views, rollout
        self._audits, self._favourites = audits, favourites
        size = rollout.groups[0].stop
        self._windows = {
            place: np.zeros((size, *one.rivals.shape), np.float32) for place, one in (audits or {}).items()
        }
        self._window_ends = {end for audit in (audits or {}).values() for end in audit.window_edges.tolist()}
        self._shortfalls = np.zeros((len(views.listed), size))
        self._any_informed = any(agent.informed for agent in trial.agents)
        self._told: NDArray[Any] = np.empty(0)
        self._last: tuple[Ints, Reactions] | None = None

    def recommend(self, evidence: Evidence, row: int, is_last: bool) -> None:
        """Begin a round: ask the policy, and tally its recommendations in this `row` of the `evidence`."""
        trial, rollout = self._trial, self._rollout
        answer = ask(trial.policy, rollout.begin_round())
        self._told = rollout.recommendations(answer)
        evidence.worlds[row] += rollout.groups[0].stop
        for view, (group, place) in enumerate(self._views.listed):
            rows = rollout.groups[group]
            told = self._told[rows]
            values = rollout.worlds.mean[rows] if place is None else trial.agents[place].values(*rollout.counts(rows))
            add = add_to_tally if told.ndim == 1 else add_probabilities_to_tally
            add(evidence.tallies[row, view], values, told, None if self._audits else self._favourites.get(view))
            if self._audits is not None:
                if answer.ndim == 2:
                    evidence.possible[row, view] += np.einsum("nk->k", answer[rows])
                self._add_audit_terms(evidence, row, view, values, told)
        if is_last or rollout.round in self._window_ends:
            for place, window in self._windows.items():
                evidence.window_squares[row, place] += close_window(window)

    def _add_audit_terms(self, evidence: Evidence, row: int, view: int, values: Floats, told: NDArray[Any]) -> None:
        add_shortfalls = _add_shortfalls if told.ndim == 1 else _add_expected_shortfalls
        tie_tolerance = self._trial.instance.tie_tolerance
        add_shortfalls(values, told, tie_tolerance, evidence.shortfalls[row, view], self._shortfalls[view])
        add = add_to_window if told.ndim == 1 else add_probabilities_to_window
        for place, audit in (self._audits or {}).items():
            if self._views.of[place] == view:
                add(audit, self._windows[place], self._rollout.round - 1, values, told)

    def pull(self, evidence: Evidence, row: int, responses: Ints, payments: Floats) -> None:
        """End the round. Bayesian types go by `responses` [M, K], and `payments` [K] are on offer."""
        trial, rollout = self._trial, self._rollout
        if self._any_informed or self._last is None or self._last[0] is not responses:
            counts = rollout.counts(slice(None if self._any_informed else 1))
            self._last = responses, react(trial.agents, responses, counts, trial.instance.tie_tolerance, payments)
        reactions = self._last[1]
        if self._any_informed:
            real, arms = rollout.groups[0], trial.instance.num_arms
            refuses = reactions.pulled[:, real] != np.arange(arms)
            evidence.refused[row] += np.einsum("mnk,nk->mk", refuses, as_probabilities(self._told[real], arms))
        evidence.regrets[row] += rollout.end_round(self._told, reactions, evidence.first_pulls[row])

    def finish(self, evidence: Evidence) -> None:
        evidence.world_regret.append(self._rollout.regret())
        evidence.world_compensation.append(self._trial.instance.batch * self._shortfalls[0])


@lean_kernel
def _add_shortfalls(values: Floats, told: Ints, tie_tolerance: float, by_arm: Floats, by_world: Floats) -> None:
    """Add max_b v_b - v_a, for each world's recommendation a, to `by_arm` [K] and to `by_world` [N]."""
    # With the number of arms as a constant, the compiler unrolls the inner loop.
    if values.shape[1] == 2:
        _add_flat_shortfalls(values.reshape(-1), told, tie_tolerance, by_arm, by_world, np.uint64(2))
    else:
        _add_flat_shortfalls(values.reshape(-1), told, tie_tolerance, by_arm, by_world, np.uint64(values.shape[1]))


@lean_kernel
def _add_flat_shortfalls(
    flat: Floats, told: Ints, tie_tolerance: float, by_arm: Floats, by_world: Floats, arms: np.uint64
) -> None:
    for world in range(np.uint64(told.size)):
        row, arm = world * arms, np.uint64(told[world])
        best = flat[row]
        for other in range(np.uint64(1), arms):
            best = max(best, flat[row + other])
        loss = best - flat[row + arm]
        loss *= loss > tie_tolerance
        by_world[world] += loss
        by_arm[arm] += loss


def _add_expected_shortfalls(
    values: Floats, probabilities: Floats, tie_tolerance: float, by_arm: Floats, by_world: Floats
) -> None:
    """The same, where each world's recommendation is a row of `probabilities` [N, K]."""
    losses = shortfalls(values, probabilities, tie_tolerance)
    by_arm += np.einsum("nk->k", losses)
    by_world += np.einsum("nk->n", losses)
