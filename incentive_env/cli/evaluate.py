"""Score one policy."""

import argparse

from incentive_env.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help=options.POLICY_HELP)
    options.add_shared(parser)
    options.add_out(parser)


def run(args: argparse.Namespace) -> int:
    from incentive_env.evaluation.harness import evaluate
    from incentive_env.reporting.progress import spinner

    instance = options.instance_of(args)
    options.check_out(args)
    with spinner("Scoring"):
        report = evaluate(args.policy, instance, **options.scoring_options(args))
    if args.json:
        options.print_json(args, report.summary())
    else:
        options.console(args).print(report)
    if args.out:
        report.save(args.out)
    return 0
