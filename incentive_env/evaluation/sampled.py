"""The sampled engine: N worlds, audited with obedient agents, and played again if a violation shows."""

from dataclasses import replace

import numpy as np

from incentive_env.audit.estimation import response_table
from incentive_env.audit.violations import resolution
from incentive_env.evaluation.close_calls import Inquiry
from incentive_env.evaluation.equilibrium import differs, find_equilibrium, given
from incentive_env.evaluation.evidence import Evidence, Views
from incentive_env.evaluation.exact import exact_report
from incentive_env.evaluation.exact_start import ExactStart
from incentive_env.evaluation.outcome import Outcome, make_report
from incentive_env.evaluation.simulator import Simulator
from incentive_env.evaluation.subsidy import estimate_subsidy, needed_payments
from incentive_env.evaluation.trial import Trial
from incentive_env.reporting.report import Report
from incentive_env.results.report import Interval, Violation
from incentive_env.simulation.worlds import bytes_per_world
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import require_memory

_TOO_CLOSE = "Some margins were too close to zero to call, and the regret's interval covers both outcomes."


def check_size(trial: Trial, worlds: int, workers: int) -> None:
    arms, horizon, views = trial.instance.num_arms, trial.instance.horizon, Views(trial)
    in_play = len(views.truths) * (min(worlds, 16_384 * workers) if trial.policy.parallel else worlds)
    tallies = len(views.listed) * horizon * arms * (arms + 1) * 24
    size = 2 * in_play * bytes_per_world(arms) + 48 * worlds + tallies * (workers + 4)
    require_memory(size, f"{worlds:,} worlds of {arms:,} arms and {horizon:,} rounds")


def evaluate_sampled(
    trial: Trial, label: str, worlds: int, seed: int, workers: int, prefer_exact: bool, thorough: bool = True
) -> Report:
    """With `prefer_exact`, a regret that the exact engine finds along the way is reported in place of a sampled one."""
    start, horizon = ExactStart(trial, worlds, thorough), trial.instance.horizon
    if prefer_exact and start.equilibrium is not None and start.rounds == horizon and start.violation is None:
        return exact_report(trial, label, start.equilibrium)

    with Simulator(trial, worlds, seed, workers, thorough) as simulator:
        evidence, obeyed = _audit_pass(simulator)
        least_proved = max(
            (
                resolution(audit, evidence.tallies_of(simulator.views.of[one]), worlds)
                for one, audit in simulator.audits.items()
            ),
            default=0.0,
        )
        violation: Violation | None = None
        outcomes = [obeyed]
        if not trial.pays_as_needed:
            inquiry = Inquiry(simulator, start, evidence, obeyed)
            violation = inquiry.violation
            if prefer_exact and start.equilibrium is not None and start.rounds == horizon:
                if violation is None:
                    return exact_report(trial, label, start.equilibrium)
                outcomes = [start.equilibrium.outcome()]
            elif inquiry.other_outcome is not None:
                outcomes.append(inquiry.other_outcome)
            elif violation is not None:
                outcomes = find_equilibrium(simulator, inquiry.known_responses(), violation, start.rounds)
        # Exact rounds before the first violation need no payment, unless fixed payments are what made them BIC.
        unpaid_rounds = 0 if trial.policy.pays else min(start.rounds, violation.round - 1 if violation else horizon)
        obeyed.subsidy = estimate_subsidy(simulator, evidence, unpaid_rounds + 1, trial.policy.pays or bool(violation))

    scored, *others = outcomes
    is_open = any(differs(other, scored) for other in others)
    return make_report(
        trial,
        label,
        obeyed,
        _with_exact_start(scored, start),
        violation,
        others,
        method="sampled",
        worlds=worlds,
        seed=seed,
        exact_through=start.rounds,
        verdict="no-violation-found" if violation is None else "not-bic",
        resolution=least_proved,
        notes=(*trial.policy.notes(), *([_TOO_CLOSE] if is_open else [])),
    )


def _audit_pass(simulator: Simulator) -> tuple[Evidence, Outcome]:
    """Every Bayesian type obeys, and the others do as they will."""
    trial, horizon = simulator.trial, simulator.trial.instance.horizon
    if trial.pays_as_needed and any(agent.informed for agent in trial.agents):
        # Informed agents respond to the payments, which follow from all the worlds' margins.
        def obey_and_pay(played: int, tallies: Floats) -> tuple[Ints, Floats]:
            return simulator.obeying, needed_payments(simulator, tallies[None])[0]

        evidence = simulator.play_together(obey_and_pay, horizon, simulator.worlds, audited=True, shuffled=False)[0]
    else:
        evidence = simulator.play_obeyed(horizon, simulator.worlds)

    responses, heard = np.repeat(simulator.obeying[:, None], horizon, axis=1), given(simulator, evidence)
    outcome = simulator.outcome(
        evidence, responses, needed_payments(simulator, evidence.tallies) if trial.pays_as_needed else None
    )
    for place, estimator in simulator.estimators.items():
        # A recommendation that was never given teaches nothing, so the table shows what the priors would decide.
        by_the_prior = response_table(estimator, evidence.tallies_of(simulator.views.of[place]), False)
        np.copyto(outcome.responses[place], by_the_prior, where=~heard[place] & (outcome.told == 0))
    compensation = Interval.of(np.concatenate(evidence.world_compensation))
    outcome.compensation = replace(compensation, low=max(compensation.low, 0.0))
    return evidence, outcome


def _with_exact_start(outcome: Outcome, start: ExactStart) -> Outcome:
    """The `outcome`, with the exact engine's decisions in the rounds that it has played."""
    if start.equilibrium is not None and start.rounds:
        exact = start.equilibrium.outcome()
        outcome.responses[:, : start.rounds] = exact.responses
        outcome.least_margin[: start.rounds] = exact.least_margin
        outcome.all_explored_by = exact.all_explored_by
    return outcome
