"""Put each of the paper's eleven claims, and two results beyond it, to the test."""

import argparse
from pathlib import Path

from incentive_env.cli import options

_CLAIMS = range(1, 14)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--claim",
        type=int,
        action="append",
        choices=_CLAIMS,
        metavar="N",
        help="1 to 11, or 12 and 13 beyond the paper; may be repeated (default: all)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="save a Markdown page, its figures and JSON here")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from incentive_env.claims import RECIPES, pages
    from incentive_env.reporting.folder import check_folder
    from incentive_env.support.progress import track

    numbers = sorted(set(args.claim or _CLAIMS))
    if args.out:
        check_folder(args.out, (pages.PAGE, pages.DATA, *map(pages.figure_name, numbers)))
    findings = {number: RECIPES[number]() for number in track(numbers, "Claims")}
    if args.json:
        options.print_json(args, pages.summary(findings))
    else:
        for number, finding in findings.items():
            options.console(args).print(pages.view(number, finding))
        options.console(args).print(
            f"The figures are in {args.out}." if args.out else "For the figures, add --out DIR."
        )
    if args.out:
        pages.save(findings, args.out)
    return 0
