"""The inner policy under one round's rule."""

import numpy as np

from incentive_agents.shield.proposal import as_scores, cases, propose
from incentive_agents.shield.rule import Rule
from incentive_env.policy.answers import as_probabilities, draw_rows
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.population.thinning import thinned
from incentive_env.support.arrays import Floats, Ints


def shielded_arms(policy: Policy, rule: Rule | None, history: History) -> Ints:
    """[N], drawn with the history's generator."""
    return overrule(rule, history, *propose(policy, history))


def overrule(rule: Rule | None, history: History, arms: Ints, scores: Floats | None) -> Ints:
    """The arms [N] to recommend in place of those proposed."""
    if rule is None:
        return arms
    count, tolerance = rule.keep.size, history.instance.tie_tolerance
    if rule.pricing is not None:
        scores = as_scores(arms, count) if scores is None else scores
        return draw_rows(rule.priced(scores, history.mean, tolerance), history.rng)
    rows, arms = np.flatnonzero((rule.keep < 1)[arms]), arms.copy()
    kept = thinned(as_probabilities(arms[rows], count), history.mean[rows], rule.keep, tolerance)
    arms[rows] = draw_rows(kept, history.rng)
    return arms


def shielded_probabilities(policy: Policy, rule: Rule | None, history: History, own: Floats) -> Floats:
    """[N, K]: `shielded_arms` with its draws averaged out, given the policy's `own` probabilities."""
    if rule is None:
        return own
    if rule.pricing is None:
        return thinned(own, history.mean, rule.keep, history.instance.tie_tolerance)
    states, chances, scores = cases(policy, history, own)
    priced = rule.priced(scores, history.mean[states], history.instance.tie_tolerance)
    if states.size == len(history):
        return priced
    return np.stack([np.bincount(states, chances * column, len(history)) for column in priced.T], axis=1)
