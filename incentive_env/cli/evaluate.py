"""Score one policy."""

import argparse

from incentive_env.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help=options.POLICY_HELP)
    options.add_shared(parser)
    options.add_actual(parser)
    options.add_out(parser)


def run(args: argparse.Namespace) -> int:
    from incentive_env.evaluation.harness import evaluate
    from incentive_env.reporting.folder import check_folder
    from incentive_env.reporting.saving import FILES
    from incentive_env.support.progress import progress

    instance = options.instance_of(args)
    if args.out:
        check_folder(args.out, FILES)
    with progress("Scoring"):
        report = evaluate(args.policy, instance, **options.scoring_options(args), **options.actual_options(args))
    try:
        if args.json:
            options.print_json(args, report.summary())
        else:
            options.console(args).print(report)
    finally:
        # A pipe that closes early must not cost the files.
        if args.out:
            report.save(args.out)
    return 0
