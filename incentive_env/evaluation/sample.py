"""What a pass through sampled worlds records: sums over the worlds, round by round."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from incentive_env.audit.tally import COUNT, SQUARES, SUM, add_probabilities_to_tally, add_to_tally, tally_shape
from incentive_env.audit.violations import Audit, add_probabilities_to_window, add_to_window, close_window
from incentive_env.beliefs.interface import Beliefs
from incentive_env.evaluation.rollout import Rollout
from incentive_env.evaluation.trial import Trial
from incentive_env.policy.answers import as_probabilities
from incentive_env.policy.interface import ask
from incentive_env.population.reactions import Reactions, react
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel


class Views:
    """The ways in which a trial's worlds are seen.

    A Bayesian type judges by worlds that are drawn from its own beliefs, and by its own values of the arms there. That
    keeps what each world adds to a gain bounded, as the audit's bets need, which weighting the real worlds would not.
    View 0 is of the real worlds and the policy's posterior means. The paper's agents share it.
    """

    def __init__(self, trial: Trial) -> None:
        #: What each group of worlds is drawn from. The first group is the real one.
        self.truths: list[Beliefs] = list(dict.fromkeys([trial.truth, *(a.beliefs for a in trial.bayesians.values())]))
        #: Each view's group, and the place in the population of a type that holds its values (None for view 0).
        self.listed: list[tuple[int, int | None]] = [(0, None)]
        #: Each Bayesian type's view, by its place in the population.
        self.of: dict[int, int] = {}
        for place, agent in trial.bayesians.items():
            group = self.truths.index(agent.beliefs)
            is_plain = group == 0 and not agent.has_own_beliefs and not agent.taste.any()
            self.of[place] = 0 if is_plain else len(self.listed)
            if not is_plain:
                self.listed.append((group, place))


class Sample:
    """Sums over worlds for R rounds, V views, M types and K arms. Samples of separate worlds can be added."""

    def __init__(self, trial: Trial, views: Views, rounds: int) -> None:
        arms, types = trial.instance.num_arms, len(trial.agents)
        shapes = {
            "worlds": (),
            "tallies": (len(views.listed), *tally_shape(arms)),
            "shortfalls": (len(views.listed), arms),
            "possible": (len(views.listed), arms),
            "window_squares": (types, arms, min(arms - 1, 2)),
            "refused": (types, arms),
            "regrets": (2,),
            "first_pulls": (arms,),
        }
        rows = np.zeros(rounds, [(name, float, shape) for name, shape in shapes.items()])
        #: Everything below, with one row for each round.
        self.flat: Floats = rows.view(float).reshape(rounds, -1)
        self.worlds: Floats = rows["worlds"]  # [R] in each group
        self.tallies: Floats = rows["tallies"]  # [R, V, 3, K, K + 1]
        self.shortfalls: Floats = rows["shortfalls"]  # [R, V, K] max_b v_b - v_a, in the worlds told a
        self.possible: Floats = rows["possible"]  # [R, V, K] the probability that the policy gave, drawn or not
        self.window_squares: Floats = rows["window_squares"]  # [R, M, K, rivals], in the round that closes a window
        self.refused: Floats = rows["refused"]  # [R, M, K] the worlds told an arm that an informed type refuses
        self.regrets: Floats = rows["regrets"]  # [R, 2] the regret so far, and its square
        self.first_pulls: Floats = rows["first_pulls"]  # [R, K]
        #: By real world, in parts.
        self.world_regret: list[Floats] = []
        self.world_compensation: list[Floats] = []

    def add(self, other: "Sample") -> None:
        """The `other` may cover only the first rounds."""
        self.flat[: len(other.flat)] += other.flat
        self.world_regret += other.world_regret
        self.world_compensation += other.world_compensation

    def tallies_of(self, view: int) -> Floats:
        """[R, 3, K, K + 1]."""
        return np.ascontiguousarray(self.tallies[:, view])

    def told(self, view: int = 0) -> Floats:
        """[R, K]: the share of worlds told each arm."""
        return np.asarray(self.tallies[:, view, SUM, :, COUNT] / self.worlds[:, None])

    def gain(self) -> tuple[Floats, Floats]:
        """The gains in the real worlds, and their standard errors, each [R, K, K]."""
        worlds = self.worlds[:, None, None]
        gain = self.tallies[:, 0, SUM, :, :COUNT] / worlds
        return gain, np.sqrt(np.maximum(self.tallies[:, 0, SQUARES, :, :COUNT] / worlds - gain**2, 0) / (worlds - 1))


class Recorder:
    """Plays a `rollout`, and adds what happens to a `Sample`.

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

    def recommend(self, sample: Sample, row: int, is_last: bool) -> None:
        """Begin a round: ask the policy, and tally its recommendations in this `row` of the `sample`."""
        trial, rollout = self._trial, self._rollout
        answer = ask(trial.policy, rollout.begin_round())
        self._told = rollout.recommendations(answer)
        sample.worlds[row] += rollout.groups[0].stop
        for view, (group, place) in enumerate(self._views.listed):
            rows = rollout.groups[group]
            told = self._told[rows]
            values = rollout.worlds.mean[rows] if place is None else trial.agents[place].values(*rollout.counts(rows))
            add = add_to_tally if told.ndim == 1 else add_probabilities_to_tally
            add(sample.tallies[row, view], values, told, None if self._audits else self._favourites.get(view))
            if self._audits is not None:
                if answer.ndim == 2:
                    sample.possible[row, view] += np.einsum("nk->k", answer[rows])
                self._add_audit_terms(sample, row, view, values, told)
        if is_last or rollout.round in self._window_ends:
            for place, window in self._windows.items():
                sample.window_squares[row, place] += close_window(window)

    def _add_audit_terms(self, sample: Sample, row: int, view: int, values: Floats, told: NDArray[Any]) -> None:
        by_arm, by_world, tie = sample.shortfalls[row, view], self._shortfalls[view], self._trial.instance.tie_tolerance
        (_add_shortfalls if told.ndim == 1 else _add_expected_shortfalls)(values, told, tie, by_arm, by_world)
        add = add_to_window if told.ndim == 1 else add_probabilities_to_window
        for place, audit in (self._audits or {}).items():
            if self._views.of[place] == view:
                add(audit, self._windows[place], self._rollout.round - 1, values, told)

    def pull(self, sample: Sample, row: int, responses: Ints, payments: Floats) -> None:
        """End the round. Bayesian types go by `responses` [M, K], and `payments` [K] are on offer."""
        trial, rollout = self._trial, self._rollout
        if self._any_informed or self._last is None or self._last[0] is not responses:
            counts = rollout.counts(slice(None if self._any_informed else 1))
            self._last = responses, react(trial.agents, responses, counts, trial.instance.tie_tolerance, payments)
        reactions = self._last[1]
        if self._any_informed:
            real, arms = rollout.groups[0], trial.instance.num_arms
            refuses = reactions.pulled[:, real] != np.arange(arms)
            sample.refused[row] += np.einsum("mnk,nk->mk", refuses, as_probabilities(self._told[real], arms))
        sample.regrets[row] += rollout.end_round(self._told, reactions, sample.first_pulls[row])

    def finish(self, sample: Sample) -> None:
        sample.world_regret.append(self._rollout.regret())
        sample.world_compensation.append(self._trial.instance.batch * self._shortfalls[0])


@lean_kernel
def _add_shortfalls(values: Floats, told: Ints, tie_tolerance: float, by_arm: Floats, by_world: Floats) -> None:
    """Add max_b v_b - v_a, for each world's recommendation a, to `by_arm` [K] and to `by_world` [N]."""
    arms, flat = np.uint64(values.shape[1]), values.reshape(-1)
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
    losses = values.max(axis=1, keepdims=True) - values
    losses *= (losses > tie_tolerance) * probabilities
    by_arm += np.einsum("nk->k", losses)
    by_world += np.einsum("nk->n", losses)
