"""Carrying out one round's plan."""

import numpy as np

from incentive_agents.shield.constraints import Constraints, View
from incentive_agents.shield.plan import Correction, Exclusion, Multipliers, OneArm, RoundPlan, Unpersuaded
from incentive_agents.shield.proposal import Proposal, only, options
from incentive_agents.shield.softmax import penalties, softmax
from incentive_env.policy.answers import as_probabilities, best_arms, best_shares, draw_rows
from incentive_env.policy.history import History
from incentive_env.population.thinning import thin
from incentive_env.support.arrays import Flags, Floats, Ints

# In this unit, any shortfall in score gets the largest penalty.
_FINEST_UNIT = 1e-100


def planned_probabilities(plan: RoundPlan, proposal: Proposal, view: View, constraints: Constraints) -> Floats:
    """The probability [N, K] of each recommendation, given the inner policy's `proposal`."""
    worlds, arms = view.mean.shape
    if plan is None:
        return proposal.probabilities
    if isinstance(plan, OneArm):
        return as_probabilities(np.full(worlds, plan.arm), arms)
    if isinstance(plan, Unpersuaded):
        return best_shares(view.mean)
    if isinstance(plan, Exclusion):
        return _excluding(plan.closed, proposal, view, constraints)
    if plan.multipliers is None:
        return _thinned(plan, proposal.probabilities, view, constraints)
    rows, chances, scores, _ = options(proposal, constraints.batch)
    if rows is None:
        return _shifted(plan, plan.multipliers, scores, view, constraints)
    shifted = _shifted(plan, plan.multipliers, scores, view.take(rows), constraints)
    return np.stack([np.bincount(rows, chances * column, worlds) for column in shifted.T], axis=1)


def planned_arms(
    plan: RoundPlan, arms: Ints, scores: Floats | None, history: History, constraints: Constraints
) -> Ints:
    """A draw [N] from `planned_probabilities` for one agent a round, given the inner policy's `arms` and `scores`."""
    if plan is None:
        return arms
    view, count = constraints.view(history), history.mean.shape[1]
    if isinstance(plan, Exclusion):
        rows, arms = np.flatnonzero(plan.closed[arms]), arms.copy()
        wishes = only(arms[rows], count) if scores is None else scores.take(rows, axis=0)
        arms[rows] = best_arms(_allowed_scores(plan.closed, wishes, view.take(rows), constraints), history.rng)
        return arms
    if not isinstance(plan, Correction):
        proposal = Proposal(as_probabilities(arms, count), scores)
        return draw_rows(planned_probabilities(plan, proposal, view, constraints), history.rng)
    if plan.multipliers is not None:
        scores = only(arms, count) if scores is None else scores
        return draw_rows(_shifted(plan, plan.multipliers, scores, view, constraints), history.rng)
    # Thinning alone touches few worlds, so look at no others.
    rows, arms = np.flatnonzero((plan.keep < 1)[arms]), arms.copy()
    kept = _thinned(plan, as_probabilities(arms[rows], count), view.take(rows), constraints)
    arms[rows] = draw_rows(kept, history.rng)
    return arms


def _excluding(closed: Flags, proposal: Proposal, view: View, constraints: Constraints) -> Floats:
    result, place = proposal.probabilities.copy(), np.flatnonzero(closed)
    rows, arms = np.nonzero(result[:, place])
    arms = place[arms]
    chances, result[rows, arms] = result[rows, arms], 0
    wishes = only(arms, closed.size) if proposal.scores is None else proposal.scores.take(rows, axis=0)
    instead = best_shares(_allowed_scores(closed, wishes, view.take(rows), constraints))
    taken, arms = np.nonzero(instead)
    np.add.at(result, (rows[taken], arms), chances[taken] * instead[taken, arms])
    return result


def _allowed_scores(closed: Flags, scores: Floats, view: View, constraints: Constraints) -> Floats:
    """Scores [N, K] whose best is the best of the arms that are open or lead. Only their order counts."""
    return -penalties(scores, _FINEST_UNIT, constraints.with_margin(constraints.leading(view), view, closed), closed)


def _thinned(plan: Correction, probabilities: Floats, view: View, constraints: Constraints) -> Floats:
    leading = constraints.with_margin(constraints.leading(view), view, plan.closed)
    return thin(probabilities, leading, view.mean, plan.keep, constraints.tie_tolerance)


def _shifted(
    plan: Correction, multipliers: Multipliers, scores: Floats, view: View, constraints: Constraints
) -> Floats:
    leading = constraints.with_margin(constraints.leading(view), view, plan.closed)
    penalty = penalties(scores, multipliers.score_unit, leading, plan.closed)
    probabilities = softmax(penalty, view, constraints.allowance, multipliers.constraints, multipliers.values)[0]
    # The softmax has dealt with the closed arms already.
    if plan.keep[~plan.closed].min(initial=1) == 1:
        return probabilities
    return thin(probabilities, leading, view.mean, plan.keep, constraints.tie_tolerance)
