"""Fitting one round's rule to a distribution of histories, exact or sampled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.shield.prices import Problem, solve
from agents.shield.rule import Pricing, Rule, penalties
from agents.shield.slack import Slack
from incentive_env.evaluation.choosing import best_shares
from incentive_env.model.arrays import Flags, Floats
from incentive_env.model.thinning import Moments, shares_to_keep, split_moments

# Prices are not worth their time for failing recommendations that are rarer than this, in a sample.
_NEGLIGIBLE = 5e-4
# As a share of greedy's gain.
_URGENT_SLACK = 0.2


class Cases(NamedTuple):
    """R histories, each with what the inner policy proposes there."""

    weights: Floats  # [R]
    mean: Floats  # [R, K]
    scores: Floats  # [R, K]


def fit_rule(
    lead: Moments, trail: Moments, cases: Callable[[], Cases], slack: Slack, last: Rule | None, urgent: Flags
) -> Rule | None:
    """A rule that gives every gain its slack. `lead` and `trail` are the inner policy's own moments.

    Arms that are `urgent` [K] get less slack where they would otherwise stay closed for being rare.
    """
    failing = slack.missed_by(lead.plus(trail))
    if not failing.any():
        return None
    if slack.unseen and trail.chance[failing].sum() < _NEGLIGIBLE:
        return Rule(None, _keep(lead, trail, slack))
    weights, mean, scores = cases()
    greedy = split_moments(weights, best_shares(mean), mean, slack.tolerance)[0]
    slack = slack._replace(ceiling=np.where(urgent[:, None], _URGENT_SLACK * np.maximum(greedy.gain, 0), np.inf))
    closed = slack.missed_by(greedy) | (greedy.gain.max(axis=1) <= slack.tolerance * greedy.chance)
    unit = _typical_shortfall(weights, mean, scores)
    penalty = penalties(scores, mean, unit, closed, slack.tolerance)
    start = np.zeros(lead.gain.shape) if last is None or last.pricing is None else last.pricing.prices
    point = solve(Problem(weights, mean, penalty, closed, np.maximum(greedy.gain, 0), slack), start)
    return Rule(Pricing(unit, closed, point.prices), np.where(closed, 1.0, _keep(point.lead, point.trail, slack)))


def _keep(lead: Moments, trail: Moments, slack: Slack) -> Floats:
    """[K]. An arm that no share can certify keeps nothing, so that it is safe in histories that were never seen."""
    whole = lead.plus(trail)
    keep = np.where(slack.missed_by(whole), shares_to_keep(lead, trail, slack.tolerance, slack.of(whole) * 1.001), 1)
    return np.where(slack.missed_by(lead.plus(trail, keep)), 0.0, keep)


def _typical_shortfall(weights: Floats, mean: Floats, scores: Floats) -> float:
    """How much score the policy gives up, on average, when it is made to play greedy. That frees it of its units."""
    rows = np.arange(0, len(mean), 1 + len(mean) // 20_000)
    with np.errstate(invalid="ignore"):
        shortfall = scores[rows].max(axis=1) - scores[rows, mean[rows].argmax(axis=1)]
    counted = np.isfinite(shortfall) & (shortfall > 0)
    return float(np.average(shortfall[counted], weights=weights[rows][counted])) if counted.any() else 1.0
