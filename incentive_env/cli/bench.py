"""Print a leaderboard, for each scenario and seed."""

import argparse
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incentive_env.cli import options
from incentive_env.support.errors import InputError
from incentive_env.support.printable import printable

if TYPE_CHECKING:
    from incentive_env.model.instance import Instance
    from incentive_env.reporting.report import Leaderboard, StressTest

    Results = dict[tuple[str, int], Leaderboard | StressTest]

# The slowest come first, so that the cores finish together.
STANDARD = (
    "shielded-index",
    "bic-thompson",
    "hidden-exploration",
    "thompson",
    "epsilon-greedy",
    "bayes-ucb",
    "uniform",
    "ucb",
    "greedy",
)
FOR_BATCHES = "shielded-batch"
LEARNERS = {
    **{algorithm: f"{algorithm}(cache=True)" for algorithm in ("recurrent-ppo", "dqn", "a2c", "ppo")},
    **{f"ppo(recipe={recipe})": f"ppo(recipe={recipe},cache=True)" for recipe in ("plain", "shaped", "shielded")},
}
SOME_FAILED = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policies", nargs="*", metavar="POLICY", help=f"{options.POLICY_HELP} (default: the standard set)"
    )
    parser.add_argument("--add", action="append", default=[], metavar="POLICY", help="add a row; may be repeated")
    parser.add_argument(
        "--rl", action="store_true", help="add RL baselines, training and keeping those that are missing"
    )
    parser.add_argument(
        "--stress", action="store_true", help="also score each policy against agents and arms that it did not plan for"
    )
    options.add_shared(parser, repeatable=True)
    options.add_actual(parser)
    options.add_out(parser, "; a run that was interrupted resumes from there")


def run(args: argparse.Namespace) -> int:
    from incentive_env.comparison.leaderboards import FailedPolicyWarning
    from incentive_env.model.scenarios import DEFAULT_SCENARIO
    from incentive_env.reporting import saving
    from incentive_env.reporting.folder import check_folder

    if args.stress and options.actual_options(args):
        raise InputError(
            "--stress chooses the actual agents and arms itself: leave out --actual-agent and --actual-arm"
        )
    instances = {
        scenario or ("custom" if args.arm else DEFAULT_SCENARIO): options.instance_of(args, scenario)
        for scenario in args.scenario or [None]
    }
    seeds = args.seed or [0]
    folders = _folders(args.out, list(instances), seeds) if args.out else {}
    for folder in folders.values():
        check_folder(folder, saving.STRESS_FILES if args.stress else saving.FILES)
    with warnings.catch_warnings(action="ignore", category=FailedPolicyWarning):
        results = (_stress if args.stress else _sweep)(args, instances, seeds)
    try:
        _show(args, results, several_seeds=len(seeds) > 1)
    finally:
        # A pipe that closes early must not cost the files.
        for key, folder in folders.items():
            results[key].save(folder)
    return SOME_FAILED if any(result.failures for result in results.values()) else 0


def _sweep(args: argparse.Namespace, instances: dict[str, "Instance"], seeds: list[int]) -> "Results":
    from incentive_env.comparison.sweeps import sweep

    # Scenarios that have the same rows are scored together, which keeps the cores busy.
    groups: dict[tuple[tuple[str, str], ...], dict[str, Instance]] = {}
    for name, instance in instances.items():
        groups.setdefault(tuple(_policies(args, instance).items()), {})[name] = instance
    boards: Results = {}
    for rows, group in groups.items():
        boards.update(sweep(dict(rows), group, seeds, **_scoring(args), **options.actual_options(args)))
    return {(name, seed): boards[name, seed] for name in instances for seed in seeds}


def _stress(args: argparse.Namespace, instances: dict[str, "Instance"], seeds: list[int]) -> "Results":
    from incentive_env.comparison.sweeps import stress

    rows = {name: _policies(args, instance) for name, instance in instances.items()}
    return {
        (name, seed): stress(rows[name], instance, seed=seed, **_scoring(args))
        for name, instance in instances.items()
        for seed in seeds
    }


def _scoring(args: argparse.Namespace) -> dict[str, Any]:
    store = args.out and args.out / "cells"
    return {"worlds": args.worlds, "method": args.method, "workers": args.workers, "store": store}


def _policies(args: argparse.Namespace, instance: "Instance") -> dict[str, str]:
    """Each row's name and text form. Rows that the user did not name are left out where they do not apply."""
    from incentive_env.comparison.leaderboards import OPTIMAL
    from incentive_env.envs.sb3_factory import require_rl
    from incentive_env.optimum import is_quick

    rows: dict[str, str] = {}
    if args.rl:
        require_rl()
        rows |= LEARNERS
    if not args.policies:
        extra = [OPTIMAL] * is_quick(instance) + [FOR_BATCHES] * (instance.batch > 1)
        rows |= {text: text for text in (*extra, *STANDARD)}
    rows = {name: text for name, text in rows.items() if _applies(text, instance)}
    return rows | {text: text for text in (*args.policies, *args.add)}


def _applies(policy: str, instance: "Instance") -> bool:
    from incentive_env.adapters.registry import make_policy

    try:
        make_policy(policy).check(instance)
    except InputError as error:
        print(f"Leaving out {policy}: {printable(str(error))}", file=sys.stderr)
        return False
    return True


def _show(args: argparse.Namespace, results: "Results", several_seeds: bool) -> None:
    if args.json:
        summaries = [{"scenario": name, **one.summary(), "seed": seed} for (name, seed), one in results.items()]
        options.print_json(args, summaries[0] if len(summaries) == 1 else {"leaderboards": summaries})
        return
    console = options.console(args)
    for place, ((name, seed), result) in enumerate(results.items()):
        console.print("\n" * bool(place) + printable(f"{name}, seed {seed}" if several_seeds else name), style="bold")
        console.print(result)


def _folders(out: Path, scenarios: list[str], seeds: list[int]) -> dict[tuple[str, int], Path]:
    if len(scenarios) * len(seeds) == 1:
        return {(scenarios[0], seeds[0]): out}
    # Two files may share a stem, so their place in the list comes first.
    stems = [re.sub(r"[^\w-]", "_", f"{place}-{Path(name).stem}") for place, name in enumerate(scenarios, 1)]
    return {
        (name, seed): out / f"{stem}-seed{seed}" for name, stem in zip(scenarios, stems, strict=True) for seed in seeds
    }
