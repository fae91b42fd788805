"""`evaluate`: one way to score every policy."""

from contextlib import suppress
from os import PathLike, fspath

import joblib

from incentive_env.adapters.registry import make_policy
from incentive_env.evaluation import exact, sampled
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.policy.interface import prepared
from incentive_env.reporting.report import Report
from incentive_env.support.errors import TooLargeError, one_of, whole_number

DEFAULT_WORLDS = 20_000
METHODS = ("auto", "exact", "sampled")


def evaluate(
    policy: object,
    instance: Scenario = DEFAULT_SCENARIO,
    *,
    worlds: int = DEFAULT_WORLDS,
    seed: int = 0,
    method: str = "auto",
    workers: int | None = None,
) -> Report:
    """Score `policy` with agents who act in their own interest.

    `policy` is anything that `make_policy` takes, and `instance` an `Instance`, a scenario's name or its file.
    `method="auto"` samples `worlds` worlds, unless an exact answer is within easy reach.
    `workers` (default: every core) never changes the result.
    """
    instance, method = load_scenario(instance), one_of("method", method, METHODS)
    worlds, seed, workers = check_settings(worlds, seed, workers)
    player = make_policy(policy)
    label = label_of(policy)
    player.check(instance)
    # Sizes are checked before a policy prepares itself, which may take minutes.
    if method == "exact":
        exact.check_applies(player, instance)
        return exact.evaluate_exact(prepared(player, instance), instance, label)
    if method == "auto" and instance.bernoulli and player.exact and exact.work(player, instance) <= exact.QUICK:
        prepared(player, instance)
        # A policy's memory can multiply the states beyond its own estimate.
        with suppress(TooLargeError):
            return exact.evaluate_exact(player, instance, label, budget=3 * exact.QUICK)
    sampled.check_size(player, instance, worlds, workers)
    return sampled.evaluate_sampled(prepared(player, instance), instance, label, worlds, seed, workers)


def check_settings(worlds: int, seed: int, workers: int | None) -> tuple[int, int, int]:
    cores = joblib.cpu_count() if workers is None else whole_number("workers", workers)
    return whole_number("worlds", worlds, 2), whole_number("seed", seed, 0), cores


def label_of(policy: object) -> str:
    return str(fspath(policy)) if isinstance(policy, str | PathLike) else make_policy(policy).label
