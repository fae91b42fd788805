"""What either engine makes of one pass through the rounds, and the report that such passes add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from incentive_env.evaluation.trial import Trial
from incentive_env.reporting.report import Report
from incentive_env.results.report import Interval, Rounds, Violation
from incentive_env.support.arrays import Floats, Ints


@dataclass
class Outcome:
    """One pass of T rounds with M agent types. Probabilities are those of the worlds as they really are."""

    regret: Floats  # [T] so far
    half_width: Floats  # [T] of its 95% band
    explored: Floats  # [T, K] the chance that the arm has a sample after the round
    told: Floats  # [T, K] P(A_t = a)
    gain: Floats  # [T, K, K] in the policy's posterior means
    gain_error: Floats  # [T, K, K]
    responses: Ints  # [M, T, K]; an informed type has no table, and its rows hold -1
    followed: Floats  # [M, T, K] the chance that an agent of the type is told the arm and pulls it
    least_margin: Floats  # [T, K] over the Bayesian types and the other arms, with tolerance and payments added
    payments: Floats  # [T, K] those on offer
    subsidy: Interval | None = None  # a sampled pass has these two only if it is the audit's
    compensation: Interval | None = None
    all_explored_by: int | None = None  # only an exact pass can know
    world_regret: Floats | None = None  # [N], if it was sampled


def make_report(
    trial: Trial,
    label: str,
    obeyed: Outcome,
    scored: Outcome,
    violation: Violation | None,
    others: Sequence[Outcome] = (),
    **fields: Any,
) -> Report:
    """The report of a `trial`.

    Args:
        trial: What was played.
        label: The policy's name.
        obeyed: The audit's pass, in which every Bayesian type obeys.
        scored: The pass in which they are free to refuse.
        violation: The first one that was found.
        others: Passes in which close calls went differently. The regret's interval covers them too.
        **fields: The fields of `Report` that depend on the engine.
    """
    shares = np.array([agent.share for agent in trial.agents])
    by_type = np.clip(1 - (scored.told - scored.followed).sum(axis=2), 0, 1)
    bands = [_band(outcome) for outcome in (scored, *others)]
    rounds = Rounds(
        regret=scored.regret,
        regret_low=np.min([low for low, _ in bands], axis=0),
        regret_high=np.max([high for _, high in bands], axis=0),
        regret_if_obeyed=obeyed.regret,
        obedience=1 - shares @ (1 - by_type),
        explored=scored.explored,
        told=scored.told,
        least_margin=scored.least_margin,
        recommended=obeyed.told,
        gain=obeyed.gain,
        gain_error=obeyed.gain_error,
        payment=scored.payments if trial.policy.pays else None,
    )
    low, high = _band(obeyed)
    return Report(
        policy=label,
        setting=trial.setting,
        regret=Interval(float(scored.regret[-1]), float(rounds.regret_low[-1]), float(rounds.regret_high[-1])),
        regret_if_obeyed=Interval(float(obeyed.regret[-1]), float(low[-1]), float(high[-1])),
        subsidy=obeyed.subsidy,
        compensation=obeyed.compensation,
        paid=_outlay(trial, scored, shares) if trial.policy.pays else None,
        obedience=float(rounds.obedience.mean()),
        obedience_by_type=tuple(by_type.mean(axis=1).tolist()),
        violation=violation,
        all_explored_by=scored.all_explored_by,
        rounds=rounds,
        response=scored.responses[next(iter(trial.bayesians), 0)],
        responses=scored.responses,
        world_regret=scored.world_regret,
        **fields,
    )


def _band(outcome: Outcome) -> tuple[Floats, Floats]:
    return np.maximum(outcome.regret - outcome.half_width, 0), outcome.regret + outcome.half_width


def _outlay(trial: Trial, outcome: Outcome, shares: Floats) -> Interval:
    """The expected total of the payments to agents who follow."""
    subsidy, batch = outcome.subsidy, trial.instance.batch
    if trial.pays_as_needed and subsidy is not None:
        # The subsidy, less what is offered to informed agents who refuse it. So it is as uncertain as the subsidy.
        declined = batch * float((np.tensordot(shares, outcome.told - outcome.followed, 1) * outcome.payments).sum())
        return Interval(*(max(end - declined, 0.0) for end in (subsidy.mean, subsidy.low, subsidy.high)))
    followed = np.tensordot(shares, outcome.followed, 1)
    total, half_width = batch * float((followed * outcome.payments).sum()), 0.0
    if outcome.world_regret is not None:
        # Rounds are not independent, so their standard errors are added as they are.
        spread = np.sqrt((followed * outcome.payments**2).sum(axis=1)).sum()
        half_width = 1.96 * batch * float(spread) / outcome.world_regret.size**0.5
    return Interval(total, max(total - half_width, 0.0), total + half_width)
