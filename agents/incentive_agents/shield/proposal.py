"""What the inner policy wants in one round, whatever kind of policy it is."""

import numpy as np

from incentive_env.policy.answers import best_arms
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ScorePolicy, ask, draw_arms
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import PolicyError


def has_scores(policy: Policy) -> bool:
    return type(policy).__call__ is ScorePolicy.__call__


def checked_scores(policy: Policy, history: History) -> Floats:
    assert isinstance(policy, ScorePolicy)
    scores = np.ascontiguousarray(policy.scores(history), float)
    if scores.shape != history.mean.shape:
        raise PolicyError(f"in round {history.round} the policy's scores have shape {scores.shape}, not [N, K]")
    if np.isnan(scores).any():
        raise PolicyError(f"in round {history.round} the policy's scores contain NaN")
    return scores


def propose(policy: Policy, history: History) -> tuple[Ints, Floats | None]:
    """The policy's arms [N], and its scores [N, K] if it has any. It is asked once, since it may keep state."""
    if has_scores(policy):
        scores = checked_scores(policy, history)
        return best_arms(scores, history.rng), scores
    return draw_arms(ask(policy, history), history.rng), None


def as_scores(arms: Ints, num_arms: int) -> Floats:
    """Scores [N, K] that say nothing but which arm was proposed."""
    return np.where(np.eye(num_arms, dtype=bool), 0.0, -np.inf).take(arms, axis=0)


def cases(policy: Policy, history: History, probabilities: Floats) -> tuple[Ints, Floats, Floats]:
    """Everything that `propose` can return in these states: each case's state [R], chance [R] and scores [R, K]."""
    if has_scores(policy):
        return np.arange(len(history)), np.ones(len(history)), checked_scores(policy, history)
    states, arms = np.nonzero(probabilities)
    return states, probabilities[states, arms], as_scores(arms, probabilities.shape[1])
