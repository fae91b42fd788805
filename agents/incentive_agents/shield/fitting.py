"""Fitting a shield: planning the rounds in turn, each on the histories that the earlier rounds' plans lead to."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from incentive_agents.shield.budget import ROUND_CELLS, WorldBudget
from incentive_agents.shield.constraints import Constraints
from incentive_agents.shield.plan import OneArm, Plan, RoundPlan, Unpersuaded
from incentive_agents.shield.play import planned_probabilities
from incentive_agents.shield.rounds import SOLVER_CELLS, FittedRound, RoundPlanner
from incentive_agents.shield.worlds import ExactStates, SimulatedWorlds
from incentive_env.audit.bounds import recommendable
from incentive_env.evaluation import exact
from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import TooLargeError
from incentive_env.support.progress import Task, progress

# States x arms over the rounds: enough for whatever the harness scores exactly by default.
_EXACT_CELLS = 1.2 * exact.QUICK
# An arm is rare if it is recommended less often than this.
_RARE = 0.02
# An arm counts as withheld when it is closed although the inner policy wants it this often.
_WANTED = 0.01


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
        self._planner, self._budget = RoundPlanner(constraints), WorldBudget(instance, policy.parallel)
        self._recommendable = recommendable(instance) & instance.explorable
        self._rounds_withheld = np.zeros(instance.num_arms, np.int64)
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
            most = cells_left if is_small else min(cells_left, ROUND_CELLS if is_rare else ROUND_CELLS / 10)
            if cost > most or self._planner.work > SOLVER_CELLS / 2 or len(self.rounds) == instance.horizon:
                return
            states.end_round(fitted.probabilities, self._responses(fitted.plan))

    def fit_on_worlds(self, seed: int, worlds: int | None) -> int:
        """Plan the remaining rounds, on a fixed number of `worlds` if given. Returns how many it began with."""
        first_worlds = worlds or self._budget.scheduled()
        simulated = SimulatedWorlds(self._policy, self._instance, self._constraints, seed, first_worlds)
        for plan in self.rounds:
            cases, proposal = simulated.begin_round()
            probabilities = planned_probabilities(plan, proposal, cases.view, self._constraints)
            simulated.end_round(probabilities, self._responses(plan))
        while len(self.rounds) < self._instance.horizon:
            fitted = self._append(self._planner.fit(*simulated.begin_round()))
            simulated.end_round(fitted.probabilities, self._responses(fitted.plan))
            if worlds is None:
                simulated.shrink(self._budget.to_keep(len(simulated), first_worlds, self._planner.work))
        return first_worlds

    def _append(self, fitted: FittedRound) -> FittedRound:
        self._rounds_withheld += fitted.closed & (fitted.wanted > _WANTED) & self._recommendable[len(self.rounds)]
        self.rounds.append(fitted.plan)
        self._budget.record(fitted)
        self._task.advance()
        return fitted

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
        if when := self._rounds_of(Unpersuaded):
            yield (
                f"The shield found nothing that every Bayesian type would obey in {when}. There it is greedy, and "
                "plans for the refusals."
            )
        if when := self._rounds_of(OneArm):
            yield (
                f"In {when} the shield recommends {instance.names[self._constraints.anchor]} whatever the history, "
                "since the fit could not show that every Bayesian type would obey anything else."
            )

    def _rounds_of(self, kind: type) -> str:
        """In words, the rounds that have this `kind` of plan, if any do."""
        rounds = [round for round, plan in enumerate(self.rounds, 1) if isinstance(plan, kind)]
        if len(rounds) > 1:
            return f"{len(rounds):,} of the rounds from {rounds[0]:,} to {rounds[-1]:,}"
        return f"round {rounds[0]:,}" if rounds else ""
