"""The options and the output that the commands share."""

import argparse
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

    from incentive_env.model.instance import Instance

USAGE_ERROR = 2
POLICY_HELP = 'a name such as "epsilon-greedy(epsilon=0.1)", module:name, file.py:name, or a saved model or shield'


def add_shared(parser: argparse.ArgumentParser, repeatable: bool = False) -> None:
    """With `repeatable`, --scenario and --seed may be given several times, and arrive as lists."""
    action, again = ("append", "; may be repeated") if repeatable else ("store", "")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scenario", action=action, metavar="NAME|FILE.toml", help=f"default: newcomer{again}")
    where.add_argument(
        "--arm", action="append", metavar="PRIOR", help='the prior of one arm, such as "beta(6,4)"; repeat it'
    )
    parser.add_argument("--horizon", type=int, metavar="T", help="rounds (default: the scenario's, or 100)")
    parser.add_argument(
        "--agent",
        action="append",
        metavar="TYPE",
        help='a type of agent, such as "bayesian(share=0.9)" or "trusting(share=0.1)"; repeat it (default: bayesian)',
    )
    parser.add_argument("--batch", type=int, metavar="B", help="agents in each round (default: the scenario's, or 1)")
    parser.add_argument(
        "--worlds", type=int, default=20_000, metavar="N", help="worlds to sample (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, action=action, default=None if repeatable else 0, help=f"default: 0{again}")
    parser.add_argument("--method", choices=("auto", "exact", "sampled"), default="auto", help="default: auto")
    parser.add_argument("--workers", type=int, help="cores to use, which never changes a result (default: all)")
    add_json(parser)


def add_actual(parser: argparse.ArgumentParser) -> None:
    actual = parser.add_argument_group("what the policy meets without having planned for it")
    actual.add_argument("--actual-agent", action="append", metavar="TYPE", help="as --agent; repeat it")
    actual.add_argument(
        "--actual-arm",
        action="append",
        metavar="PRIOR|NUMBER",
        help="what one arm's true mean is drawn from, or that mean; repeat it for each arm",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def add_out(parser: argparse.ArgumentParser, more: str = "") -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"save tables, figures and an HTML page here{more}")


def instance_of(args: argparse.Namespace, scenario: str | None = None) -> "Instance":
    """Where --scenario is repeatable, `scenario` says which."""
    from incentive_env.model.scenarios import choose_instance

    return choose_instance(scenario or args.scenario, args.arm, args.horizon, args.agent, args.batch)


def actual_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those of `add_actual` that were given, as keyword arguments of `evaluate`."""
    given = {"actual_population": args.actual_agent, "actual_arms": args.actual_arm}
    return {name: value for name, value in given.items() if value}


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `evaluate`."""
    return {"worlds": args.worlds, "seed": args.seed, "method": args.method, "workers": args.workers}


def print_json(args: argparse.Namespace, data: Mapping[str, Any]) -> None:
    print(json.dumps(data, indent=2, allow_nan=False), file=args.stdout)


def console(args: argparse.Namespace) -> "Console":
    """Where results go. Markup is off, so that users' text stays text."""
    from rich.console import Console

    from incentive_env.reporting.terminal import PAGE_WIDTH

    width = None if args.stdout.isatty() or "COLUMNS" in os.environ else PAGE_WIDTH
    return Console(file=args.stdout, width=width, markup=False, emoji=False, highlight=False)
