"""Planning one round, for a distribution of histories that is either exact or sampled."""

from typing import NamedTuple

import numpy as np

from incentive_agents.shield.buffer import Buffer
from incentive_agents.shield.cases import Cases
from incentive_agents.shield.constraints import Constraints
from incentive_agents.shield.plan import Correction, Exclusion, OneArm, RoundPlan, Unpersuaded
from incentive_agents.shield.play import planned_probabilities
from incentive_agents.shield.proposal import Proposal, options
from incentive_agents.shield.solver import Solver
from incentive_env.policy.answers import best_shares
from incentive_env.population.best_response import best_responses, margins_of
from incentive_env.population.thinning import Moments, affordable_shares, leading_arms
from incentive_env.support.arrays import Flags, Floats, Ints

# Once the solver has gone through this many histories x arms, it gets fewer passes in each round. What it leaves
# undone is thinned, and the next round carries on from there.
SOLVER_CELLS = 2e8
_MOST_PASSES, _FEW_PASSES = 100, 12
# Once the solver has only closed the same arms for n rounds, it is asked again after n / _BACKOFF more.
_BACKOFF = 8


class FittedRound(NamedTuple):
    plan: RoundPlan
    probabilities: Floats  # [N, K] of each recommendation under the plan
    wanted: Floats  # [K] how often the inner policy wanted each arm where it trails
    comfortable: bool  # whether the inner policy's own gains were three times their buffers

    @property
    def closed(self) -> Flags:
        """[K]."""
        return self.plan.closed if isinstance(self.plan, Correction | Exclusion) else np.zeros(self.wanted.size, bool)


class RoundPlanner:
    """Plans the rounds in turn, each starting from the last one's multipliers."""

    def __init__(self, constraints: Constraints) -> None:
        self._constraints = constraints
        self._guess = np.zeros(constraints.allowance.shape)
        # The arms that the solver last closed, if it did nothing else; the first such round; and when to ask it again.
        self._exclusion: Exclusion | None = None
        self._round = self._excluded_since = self._retry_at = 0
        #: Histories x arms that the solver has gone through so far.
        self.work = 0

    def fit(self, cases: Cases, proposal: Proposal) -> FittedRound:
        """The plan that changes the inner policy's `proposal` least, among those that every type obeys."""
        self._round += 1
        lead, trail = cases.moments(proposal.probabilities, cases.leading)
        wanted = trail.chance.max(axis=0, initial=0)
        comfortable = not wanted[cases.buffer.times(3).missed_by(lead.plus(trail))].any()
        return FittedRound(*self._plan(cases, proposal, lead, trail), wanted, comfortable)

    def _plan(self, cases: Cases, proposal: Proposal, lead: Moments, trail: Moments) -> tuple[RoundPlan, Floats]:
        """A plan and its probabilities, given the moments of the inner policy's own recommendations."""
        buffer, own = cases.buffer, lead.plus(trail)
        # An exact round that meets its constraints is left alone, even if it has no buffer.
        if not (buffer.times(0) if buffer.exact else buffer).missed_by(own).any():
            return None, proposal.probabilities
        if self._exclusion is not None and self._round < self._retry_at:
            probabilities = planned_probabilities(self._exclusion, proposal, cases.view, self._constraints)
            missed = buffer.missed_by(Moments.plus(*cases.moments(probabilities, cases.leading)))
            if not (missed & ~self._exclusion.closed).any():
                return self._exclusion, probabilities
        failing = buffer.missed_by(own)
        if (trail.chance[:, failing] > buffer.negligible).any():
            correction, certified = self._with_multipliers(cases, proposal, failing)
            if certified is not None:
                return correction, certified
        else:
            keep, unsafe = _shares_to_keep(lead, trail, buffer)
            correction = Correction(unsafe, np.where(unsafe, 0.0, keep), None)
        # Ever more cautious plans. Later ones are needed only where the types disagree, or arms all but tie.
        leaders_only = Correction(np.ones(correction.keep.size, bool), np.zeros(correction.keep.size), None)
        for plan in (correction, leaders_only):
            probabilities = planned_probabilities(plan, proposal, cases.view, self._constraints)
            if _is_obeyed(cases, probabilities):
                return plan, probabilities
        last_resort: RoundPlan = OneArm(self._constraints.anchor)
        if not self._constraints.anchor_is_accepted:
            last_resort = Unpersuaded(_responses(cases, best_shares(cases.view.mean)))
        return last_resort, planned_probabilities(last_resort, proposal, cases.view, self._constraints)

    def _with_multipliers(self, cases: Cases, proposal: Proposal, failing: Flags) -> tuple[Correction, Floats | None]:
        """The correction, and its probabilities if the solver has them and has shown that they are obeyed."""
        rows, chances, scores, score_unit = options(proposal, self._constraints.batch)
        scored = cases if rows is None else cases.split(rows, chances)
        solver = Solver(scored, scores, score_unit, self._guess, failing)
        solver.solve(_MOST_PASSES if self.work < SOLVER_CELLS else _FEW_PASSES)
        while True:
            keep, unsafe = _shares_to_keep(solver.point.lead, solver.point.trail, cases.buffer)
            if not (unsafe & ~solver.closed).any():
                break
            solver.close(unsafe)
        self.work += solver.passes * scores.size
        closed = solver.closed
        is_certified = (keep[~closed] == 1).all() and not closed[self._constraints.anchor]
        self._note_exclusion(closed if is_certified and not solver.multipliers.values.size else None, cases.buffer)
        correction = Correction(closed, np.where(closed, 0.0, keep), solver.multipliers)
        return correction, solver.point.probabilities if is_certified and rows is None else None

    def _note_exclusion(self, closed: Flags | None, buffer: Buffer) -> None:
        """Remember the `closed` arms of a round that needed nothing else. Exact rounds and batches always solve."""
        if closed is None or buffer.exact or self._constraints.batch > 1:
            self._exclusion = None
            return
        if self._exclusion is None or (self._exclusion.closed != closed).any():
            self._exclusion, self._excluded_since = Exclusion(closed), self._round
        self._retry_at = self._round + 1 + (self._round - self._excluded_since) // _BACKOFF


def _shares_to_keep(lead: Moments, trail: Moments, buffer: Buffer) -> tuple[Floats, Flags]:
    """The shares [K] at which gains reach their buffers, and the arms [K] for which no share does.

    Those must be closed, which makes them safe even in histories that a sample has never shown.
    """
    whole = lead.plus(trail)
    affordable = affordable_shares(lead, trail, buffer.tie_tolerance, buffer.of(whole) * 1.001)
    keep = np.where(buffer.missed_by(whole), affordable, 1)
    return keep, buffer.missed_by(lead.plus(trail, keep))


def _is_obeyed(cases: Cases, probabilities: Floats) -> bool:
    """Whether every type obeys, margins aside.

    Thinning sees to that, unless it has handed recommendations to an arm that some type would not accept there.
    """
    constraints, buffer = cases.constraints, cases.buffer
    if len(constraints.types) == 1 and constraints.margin == 0:
        return True
    accepted = cases.leading
    if len(constraints.types) > 1:
        accepted = leading_arms(cases.view.values, constraints.tolerances, constraints.tie_tolerance)
    safe, risky = cases.moments(probabilities, accepted, constraints.bare_allowance)
    short = buffer.times(0 if buffer.exact else 0.5).missed_by(safe.plus(risky))
    return not risky.chance[:, short].any()


def _responses(cases: Cases, probabilities: Floats) -> Ints:
    """[J, K]: what each type pulls on being told each arm."""
    constraints = cases.constraints
    chance, gain, _ = Moments.plus(*cases.moments(probabilities, cases.leading, np.zeros(constraints.allowance.shape)))
    responses = []
    for type, agent in enumerate(constraints.types):
        values = -margins_of(chance[type], gain[type], agent.prior_values)
        tolerance = np.full(len(values), agent.tolerance)
        responses.append(best_responses(values[None], tolerance, constraints.tie_tolerance)[0])
    return np.array(responses)
