"""The exact engine: no sampling, for Bernoulli rewards and policies that declare `exact = True`."""

from incentive_env.evaluation.exact_pass import ExactPass
from incentive_env.evaluation.outcome import make_report
from incentive_env.evaluation.states import ROUND_COST
from incentive_env.evaluation.trial import Trial
from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy
from incentive_env.reporting.report import Report
from incentive_env.support.errors import InputError, TooLargeError

# Limits on states x arms, summed over the rounds.
QUICK = 10_000_000
LARGEST = 2_000_000_000


def applies(policy: Policy, instance: Instance) -> bool:
    return policy.exact and instance.bernoulli


def work(policy: Policy, instance: Instance) -> int:
    """States x arms over all rounds, counted only until it passes `LARGEST`.

    In a batch, a state counts once for every few ways in which the batch can end.
    """
    total, endings = 0, max(Policy.most_states(policy, instance, 2) // (2 * instance.num_arms), 1)
    for round in range(instance.horizon, 0, -1):
        states = policy.most_states(instance, round) * (endings if round < instance.horizon else 1)
        total += (states + ROUND_COST) * instance.num_arms
        if total > LARGEST:
            break
    return total


def check_applies(policy: Policy, instance: Instance) -> None:
    if not instance.bernoulli:
        raise InputError(
            "the exact engine needs Bernoulli rewards, which normal priors and noiseless arms do not have: "
            "use the sampled engine"
        )
    if not policy.exact:
        raise InputError(
            "the exact engine needs a policy that declares `exact = True`, or a function marked with ie.exact, since "
            "any other might hide state or draw random numbers: use the sampled engine"
        )
    if work(policy, instance) > LARGEST:
        digits = (states := policy.most_states(instance, instance.horizon)).bit_length()
        size = f"{states:,}" if digits < 50 else f"about 1e{round(digits * 0.30103)}"
        raise TooLargeError(
            f"too large for the exact engine: {size} states in the last round, and it takes at most "
            f"{LARGEST // instance.num_arms:,} over all rounds. Shorten the horizon"
            f"{' or the batch' if instance.batch > 1 else ''}, or use the sampled engine"
        )


def evaluate_exact(trial: Trial, label: str, budget: int = LARGEST) -> Report:
    """Raises `TooLargeError` if a pass would meet more than `budget` states x arms."""
    return exact_report(trial, label, _complete(ExactPass(trial), budget), budget)


def exact_report(trial: Trial, label: str, equilibrium: ExactPass, budget: int = LARGEST) -> Report:
    """The report of a finished pass. If nobody refused in it, it is the audit's pass too."""
    obeyed = scored = equilibrium.outcome()
    if equilibrium.violation is not None:
        obeyed = _complete(ExactPass(trial, obedient=True), budget).outcome()
    return make_report(
        trial,
        label,
        obeyed,
        scored,
        equilibrium.violation,
        method="exact",
        worlds=None,
        seed=None,
        exact_through=trial.instance.horizon,
        verdict="bic" if equilibrium.violation is None else "not-bic",
        resolution=0.0,
        notes=tuple(trial.policy.notes()),
    )


def _complete(exact_pass: ExactPass, budget: int) -> ExactPass:
    exact_pass.play(budget)
    if not exact_pass.finished:
        raise TooLargeError(
            f"too large for the exact engine: it takes {budget:,} states x arms, and round {exact_pass.played + 1} "
            "would pass that. Shorten the horizon, or use the sampled engine"
        )
    return exact_pass
