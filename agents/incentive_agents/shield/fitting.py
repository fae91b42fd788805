"""Fitting a shield: planning the rounds in turn, each on the histories that the earlier rounds' plans lead to."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from incentive_agents.shield.constraints import Constraints
from incentive_agents.shield.plan import Correction, Plan, RoundPlan, Unpersuaded
from incentive_agents.shield.play import planned_probabilities
from incentive_agents.shield.rounds import SOLVER_CELLS, FittedRound, RoundPlanner
from incentive_agents.shield.worlds import ExactStates, SimulatedWorlds, fewest_worlds, world_schedule
from incentive_env.evaluation import exact
from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import TooLargeError
from incentive_env.support.progress import Task, progress

MOST_ARMS, MOST_ARM_ROUNDS = 1000, 5_000_000
# States x arms over the rounds: enough for whatever the harness scores exactly by default.
_EXACT_CELLS = 1.2 * exact.QUICK
# States x arms in one round of a larger instance, and the chance below which an arm counts as rare.
_ROUND_CELLS, _RARE = 1e6, 0.02
# An arm counts as withheld when it is closed although the inner policy wants it this often.
_WANTED = 0.01
# The fit waits this many rounds for the next arm to open, within a total of this many worlds x arms.
_OPENING_ROUNDS, _OPENING_CELLS = 25, 1.5e8
# After so many comfortable rounds in a row, half of the worlds are dropped.
_COMFORTABLE_ROUNDS = 10


def check_size(instance: Instance) -> None:
    arms, rounds = instance.num_arms, instance.horizon
    if arms > MOST_ARMS or arms * rounds > MOST_ARM_ROUNDS:
        raise TooLargeError(
            f"a shield takes at most {MOST_ARMS:,} arms, and at most {MOST_ARM_ROUNDS:,} arms x rounds, not {arms:,} "
            f"arms and {rounds:,} rounds. With `batch`, fewer rounds serve as many agents"
        )


def fit_shield(policy: Policy, instance: Instance, margin: float, seed: int, worlds: int | None) -> Plan:
    """The plan for a prepared `policy`. The other arguments are those of `Shield`."""
    with progress("Fitting the shield", instance.horizon) as task:
        fitter = _Fitter(policy, instance, Constraints(instance, margin), task)
        if exact.applies(policy, instance):
            # A batch may turn out to have more ways of ending than were expected.
            with suppress(TooLargeError):
                fitter.fit_exactly()
        exact_rounds = len(fitter.rounds)
        used = fitter.fit_on_worlds(seed, worlds) if exact_rounds < instance.horizon else 0
    return Plan(instance, margin, fitter.rounds, exact_rounds, used, tuple(fitter.notes()))


class _Fitter:
    def __init__(self, policy: Policy, instance: Instance, constraints: Constraints, task: Task) -> None:
        self._policy, self._instance, self._constraints, self._task = policy, instance, constraints, task
        self._planner = RoundPlanner(constraints)
        self._rounds_withheld = np.zeros(instance.num_arms, np.int64)
        self._most_open = self._last_opening = 0
        self.rounds: list[RoundPlan] = []

    def fit_exactly(self) -> None:
        """Plan the first rounds, for as long as their states are few enough."""
        instance, cells_left = self._instance, _EXACT_CELLS
        states = ExactStates(self._policy, instance, self._constraints)
        is_small = exact.work(self._policy, instance) <= exact.QUICK
        while True:
            cases, proposal = states.begin_round()
            fitted = self._append(self._planner.fit(cases, proposal))
            cost = states.cost_of_advancing(fitted.probabilities)
            # With one agent a round most of the work is on the states, and in a batch on the ways to reach them.
            cells_left -= fitted.probabilities.size if instance.batch == 1 else 2 * cost
            # Unless all rounds can be exact, many states are worth it only while an arm is too rare for a sample.
            is_rare = (cases.weights @ fitted.probabilities < _RARE)[instance.explorable].any()
            most = cells_left if is_small else min(cells_left, _ROUND_CELLS if is_rare else _ROUND_CELLS / 10)
            if cost > most or self._planner.work > SOLVER_CELLS / 2 or len(self.rounds) == instance.horizon:
                return
            states.end_round(fitted.probabilities, self._responses(fitted.plan))

    def fit_on_worlds(self, seed: int, worlds: int | None) -> int:
        """Plan the remaining rounds, on a fixed number of `worlds` if given. Returns how many it began with."""
        instance, fewest = self._instance, fewest_worlds(self._instance)
        schedule = world_schedule(self._policy, instance) if worlds is None else np.full(instance.horizon, worlds)
        most, comfortable = int(schedule[len(self.rounds)]), 0
        simulated = SimulatedWorlds(self._policy, instance, self._constraints, seed, most)
        for plan in self.rounds:
            cases, proposal = simulated.begin_round()
            probabilities = planned_probabilities(plan, proposal, cases.view, self._constraints)
            simulated.end_round(probabilities, self._responses(plan))
        for scheduled in schedule[len(self.rounds) :].tolist():
            # A solver that has overspent gets fewer and fewer worlds.
            affordable = int(most * SOLVER_CELLS / max(self._planner.work, 1))
            if worlds is None and not self._is_opening_arms(len(simulated)):
                simulated.shrink(min(scheduled, max(affordable, fewest)))
            fitted = self._append(self._planner.fit(*simulated.begin_round()))
            simulated.end_round(fitted.probabilities, self._responses(fitted.plan))
            comfortable = comfortable + 1 if fitted.comfortable else 0
            if worlds is None and comfortable == _COMFORTABLE_ROUNDS:
                simulated.shrink(max(len(simulated) // 2, 2 * fewest))
                comfortable = 0
        return most

    def _append(self, fitted: FittedRound) -> FittedRound:
        closed = fitted.plan.closed if isinstance(fitted.plan, Correction) else np.zeros(fitted.wanted.size, bool)
        self.rounds.append(fitted.plan)
        self._rounds_withheld += closed & (fitted.wanted > _WANTED) & self._instance.explorable
        if (open_arms := int((~closed & (fitted.wanted > 0)).sum())) > self._most_open:
            self._most_open, self._last_opening = open_arms, len(self.rounds)
        self._task.advance()
        return fitted

    def _is_opening_arms(self, worlds: int) -> bool:
        """Whether arms are still opening one after another. Each needs many worlds, so none are dropped meanwhile."""
        played = len(self.rounds)
        is_affordable = played * worlds * self._instance.num_arms < _OPENING_CELLS
        are_left = self._most_open < int(self._instance.explorable.sum())
        return are_left and played - self._last_opening < _OPENING_ROUNDS and is_affordable

    def _responses(self, plan: RoundPlan) -> Ints:
        """[types, K]: what each type of the population is expected to pull. Only Bayesian types go by this table."""
        agents = self._instance.perspectives
        responses = np.tile(np.arange(self._instance.num_arms), (len(agents), 1))
        if isinstance(plan, Unpersuaded):
            responses[[agent.bayesian for agent in agents]] = plan.responses
        return responses

    def notes(self) -> Iterator[str]:
        instance = self._instance
        if (stuck := self._rounds_withheld > instance.horizon / 4).any():
            yield (
                f"For up to {self._rounds_withheld[stuck].max():,} rounds the shield allowed "
                f"{', '.join(np.array(instance.names)[stuck])} only where its posterior mean was the best: the events "
                "that could pay for exploring are too rare for the fit to rely on."
            )
        if failed := [round for round, plan in enumerate(self.rounds, 1) if isinstance(plan, Unpersuaded)]:
            when = f"{len(failed):,} of the rounds from {failed[0]:,} to" if len(failed) > 1 else "round"
            yield (
                f"The shield found nothing that every Bayesian type would obey in {when} {failed[-1]:,}. "
                "There it is greedy, and plans for the refusals."
            )
