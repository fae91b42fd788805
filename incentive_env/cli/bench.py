"""Print a leaderboard, for each scenario and seed."""

import argparse
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from incentive_env.cli import options

if TYPE_CHECKING:
    from incentive_env.comparison.sweeps import Sweep
    from incentive_env.model.instance import Instance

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
LEARNERS = {
    f"{algorithm}(recipe={recipe})": f"{algorithm}(recipe={recipe},cache=True)"
    for algorithm in ("recurrent-ppo", "dqn", "a2c", "ppo")
    for recipe in (("plain", "shaped", "shielded") if algorithm == "ppo" else ("shielded",))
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
    options.add_shared(parser, repeatable=True)
    options.add_out(parser, "; a run that was interrupted resumes from there")


def run(args: argparse.Namespace) -> int:
    from incentive_env.comparison.sweeps import FailedPolicyWarning, Sweep, sweep
    from incentive_env.model.scenarios import DEFAULT_SCENARIO, choose_instance
    from incentive_env.reporting.progress import progress_bar
    from incentive_env.support.printable import printable

    instances = {
        scenario or ("custom" if args.arm else DEFAULT_SCENARIO): choose_instance(scenario, args.arm, args.horizon)
        for scenario in args.scenario or [None]
    }
    options.check_out(args)
    groups: dict[tuple[tuple[str, str], ...], dict[str, Instance]] = {}
    for name, instance in instances.items():
        groups.setdefault(tuple(_policies(args, instance).items()), {})[name] = instance
    seeds, boards = args.seed or [0], Sweep()
    with progress_bar() as bar, warnings.catch_warnings(action="ignore", category=FailedPolicyWarning):
        task = bar.add_task("Scoring", total=sum(len(rows) * len(group) for rows, group in groups.items()) * len(seeds))
        for rows, group in groups.items():
            boards |= sweep(
                dict(rows),
                group,
                seeds,
                worlds=args.worlds,
                method=args.method,
                workers=args.workers,
                store=args.out and args.out / "cells",
                progress=lambda done, _: bar.advance(task, bool(done)),
            )
    boards = Sweep({(name, seed): boards[name, seed] for name in instances for seed in seeds})

    if not args.json:
        for (name, seed), board in boards.items():
            options.console(args).print(printable(name if len(seeds) == 1 else f"{name}, seed {seed}"), style="bold")
            options.console(args).print(board)
    else:
        summaries = [{"scenario": name, **board.summary(), "seed": seed} for (name, seed), board in boards.items()]
        options.print_json(args, summaries[0] if len(summaries) == 1 else {"leaderboards": summaries})
    if args.out:
        _save(boards, args.out)
    return SOME_FAILED if boards.failures else 0


def _policies(args: argparse.Namespace, instance: "Instance") -> dict[str, str]:
    from incentive_env.comparison.sweeps import OPTIMAL
    from incentive_env.envs.sb3_factory import require_rl
    from incentive_env.optimum import is_quick

    if args.rl:
        require_rl()
    chosen = args.policies or [*[OPTIMAL] * is_quick(instance), *STANDARD]
    return (LEARNERS if args.rl else {}) | {text: text for text in (*chosen, *args.add)}


def _save(boards: "Sweep", folder: Path) -> None:
    if len(boards) == 1:
        next(iter(boards.values())).save(folder)
        return
    scenarios = list(dict.fromkeys(name for name, _ in boards))
    for (name, seed), board in boards.items():
        # Two files may share a stem, so their place in the list comes first.
        stem = re.sub(r"[^\w-]", "_", Path(name).stem)
        board.save(folder / f"{scenarios.index(name) + 1}-{stem}-seed{seed}")
