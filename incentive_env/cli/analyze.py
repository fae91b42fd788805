"""Work out the paper's quantities for some priors."""

import argparse

from incentive_env.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_shared(parser)
    schedule = parser.add_argument_group("initial sampling")
    schedule.add_argument("--growth", choices=("tight", "paper", "hidden"), default="tight", help="default: tight")
    schedule.add_argument("--order", choices=("sorted", "random"), default="sorted", help="default: sorted")
    schedule.add_argument("--slack", type=float, default=0.1, help="share of each margin left unspent (default: 0.1)")
    schedule.add_argument("--depth", type=int, help="samples of each arm (default: what finishes soonest)")
    parser.add_argument(
        "--optimum",
        choices=("auto", "always", "never"),
        default="auto",
        help="solve for the price of incentives and the least sample complexity (default: auto, when that is quick)",
    )
    parser.add_argument(
        "--budget",
        type=float,
        action="append",
        metavar="B",
        help="an expected outlay on payments, for which to find the least regret; may be repeated (default: a range)",
    )
    parser.epilog = "Nothing is sampled, so --worlds, --seed, --method and --workers change nothing."


def run(args: argparse.Namespace) -> int:
    from incentive_env.theory.analysis import analyze

    instance = options.instance_of(args)
    schedule = {name: getattr(args, name) for name in ("growth", "order", "slack", "depth")}
    analysis = analyze(instance, **schedule, optimum=args.optimum, budgets=args.budget)
    if args.json:
        options.print_json(args, analysis.summary())
    else:
        options.console(args).print(analysis)
    return 0
