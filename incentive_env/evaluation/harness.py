"""`evaluate`: one way to score every policy."""

import math
from contextlib import suppress
from dataclasses import replace
from os import PathLike, fspath

import joblib

from incentive_env.adapters.registry import make_policy
from incentive_env.evaluation import exact, sampled
from incentive_env.evaluation.exact_pass import ExactPass
from incentive_env.evaluation.simulator import Simulator
from incentive_env.evaluation.trial import Trial
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.policy.interface import Policy, prepared
from incentive_env.population.types import PopulationForm
from incentive_env.reporting.report import Report
from incentive_env.results.report import Violation
from incentive_env.support.errors import TooLargeError, one_of, whole_number

DEFAULT_WORLDS = 20_000
METHODS = ("auto", "exact", "sampled")


def evaluate(
    policy: object,
    instance: Scenario = DEFAULT_SCENARIO,
    *,
    horizon: int | None = None,
    actual_population: PopulationForm | None = None,
    actual_arms: object = None,
    worlds: int = DEFAULT_WORLDS,
    seed: int = 0,
    method: str = "auto",
    workers: int | None = None,
) -> Report:
    """Score a policy with agents who act in their own interest.

    Args:
        policy: Anything that `make_policy` takes: a name, a function of the history, a `Policy`, a saved file.
        instance: An `Instance`, a scenario's name or its file. The policy prepares on it, and sees its posteriors.
        horizon: A number of rounds in place of the instance's.
        actual_population: The agent types that really arrive, if they are not the instance's.
        actual_arms: What the true means are really drawn from: priors, or numbers for fixed means. Agents still hold
            the instance's priors, unless they have beliefs of their own.
        worlds: How many worlds the sampled engine plays.
        seed: Decides those worlds, their rewards and their agents, for all policies alike.
        method: "exact", "sampled", or "auto" for an exact answer wherever one is within easy reach.
        workers: The number of threads, by default one for each core. It never changes the result.

    Returns:
        The policy's regret, the verdict on whether it is BIC, and the rest of its report.
    """
    instance, method = load_scenario(instance, horizon), one_of("method", method, METHODS)
    worlds, seed, workers = check_settings(worlds, seed, workers)
    trial, label = Trial.of(make_policy(policy), instance, actual_population, actual_arms), label_of(policy)
    trial.policy.check(instance)
    if trial.policy.pays and trial.met != instance:
        # Payments are part of the plan, so they are those that the instance's own agents need.
        planned = _score(Trial.of(trial.policy, instance), label, worlds, seed, method, workers)
        trial = replace(trial, payments=planned.rounds.payment)
    return _score(trial, label, worlds, seed, method, workers)


def _score(trial: Trial, label: str, worlds: int, seed: int, method: str, workers: int) -> Report:
    policy, instance = trial.policy, trial.instance
    # Sizes are checked before a policy prepares itself, which may take minutes.
    if method == "exact":
        exact.check_applies(policy, instance)
        prepared(policy, instance)
        return exact.evaluate_exact(trial, label)
    if method == "auto" and exact.applies(policy, instance) and exact.work(policy, instance) <= exact.QUICK:
        prepared(policy, instance)
        # A policy's memory can multiply the states beyond its own estimate.
        with suppress(TooLargeError):
            return exact.evaluate_exact(trial, label, budget=3 * exact.QUICK)
    sampled.check_size(trial, worlds, workers)
    prepared(policy, instance)
    return sampled.evaluate_sampled(trial, label, worlds, seed, workers, prefer_exact=method == "auto")


def quick_score(policy: Policy, instance: Instance, worlds: int, seed: int, workers: int) -> Report:
    """A sampled score with no exact start and no further worlds: for watching a learner, and not for publishing."""
    trial = Trial.of(policy, instance)
    sampled.check_size(trial, worlds, workers)
    prepared(policy, instance)
    return sampled.evaluate_sampled(trial, policy.label, worlds, seed, workers, prefer_exact=False, thorough=False)


def audit_only(policy: Policy, instance: Instance, worlds: int | None, seed: int) -> Violation | None:
    """The first violation of a prepared `policy`, in `worlds` sampled worlds or else exactly. Nothing is scored."""
    trial = Trial.of(policy, instance)
    if worlds is None:
        exact_pass = ExactPass(trial)
        while exact_pass.violation is None and not exact_pass.finished:
            exact_pass.play(math.inf, exact_pass.played + 1)
        return exact_pass.violation
    with Simulator(trial, worlds, seed, joblib.cpu_count(), thorough=False) as simulator:
        return simulator.first_violation(simulator.play_obeyed(instance.horizon, worlds, "check"))


def check_settings(worlds: int, seed: int, workers: int | None) -> tuple[int, int, int]:
    cores = joblib.cpu_count() if workers is None else whole_number("workers", workers)
    return whole_number("worlds", worlds, 2), whole_number("seed", seed, 0), cores


def label_of(policy: object) -> str:
    return str(fspath(policy)) if isinstance(policy, str | PathLike) else make_policy(policy).label
