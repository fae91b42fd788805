"""What the inner policy wants in one round, whatever kind of policy it is."""

from typing import NamedTuple

import numpy as np

from incentive_agents.shield.softmax import SHARPNESS
from incentive_env.policy.answers import as_probabilities, best_arms, best_shares, checked
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ScorePolicy, ask, draw_arms
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import PolicyError


class Proposal(NamedTuple):
    """The inner policy's `probabilities` [N, K], and its `scores` [N, K] if it has any."""

    probabilities: Floats
    scores: Floats | None


class Options(NamedTuple):
    """Everything that the inner policy may propose in N histories, as R rows of scores."""

    rows: Ints | None  # [R] the history of each, or None if there is just one for each history
    chances: Floats  # [R]
    scores: Floats  # [R, K]
    score_unit: float | None  # None for a policy's own scores, whose unit has to be measured


def drawn_proposal(policy: Policy, history: History) -> tuple[Ints, Floats | None]:
    """The policy's arms [N], and its scores [N, K] if it has any. It is asked once, since it may keep state."""
    if (scores := _scores(policy, history)) is not None:
        return best_arms(scores, history.rng), scores
    return draw_arms(ask(policy, history), history.rng), None


def averaged_proposal(policy: Policy, history: History) -> Proposal:
    """As `drawn_proposal`, with the draws averaged out as far as the policy can say."""
    if (scores := _scores(policy, history)) is not None:
        return Proposal(best_shares(scores), scores)
    worlds, arms = history.mean.shape
    return Proposal(as_probabilities(checked(policy.probabilities(history), worlds, arms, history.round), arms), None)


def options(proposal: Proposal, batch: int) -> Options:
    """A proposal as scores, for the multipliers to shift.

    With one agent a round, a policy without scores draws an arm and prefers that one alone. In a batch its
    probabilities are shares of the agents, and small shares should stay small. Their logs then serve as the scores.
    """
    probabilities, everywhere = proposal.probabilities, np.ones(len(proposal.probabilities))
    if proposal.scores is not None:
        return Options(None, everywhere, proposal.scores, None)
    if batch > 1:
        with np.errstate(divide="ignore"):
            return Options(None, everywhere, np.log(probabilities), SHARPNESS)
    rows, arms = np.nonzero(probabilities)
    scores = only(arms, probabilities.shape[1])
    return Options(None if rows.size == everywhere.size else rows, probabilities[rows, arms], scores, 1.0)


def only(arms: Ints, num_arms: int) -> Floats:
    """Scores [N, K] that say nothing but which arm was proposed."""
    return np.where(np.eye(num_arms, dtype=bool), 0.0, -np.inf).take(arms, axis=0)


def _scores(policy: Policy, history: History) -> Floats | None:
    """None unless the policy chooses by scores. A subclass of `ScorePolicy` with its own `__call__` does not."""
    if not isinstance(policy, ScorePolicy) or type(policy).__call__ is not ScorePolicy.__call__:
        return None
    scores = np.ascontiguousarray(policy.scores(history), float)
    if scores.shape != history.mean.shape:
        raise PolicyError(f"in round {history.round} the policy's scores have shape {scores.shape}, not [N, K]")
    return scores
