"""Fit a Beta prior to each group of items in a CSV file, and save them as a scenario."""

import argparse
import shlex
import sys
import warnings

from incentive_env.cli import options
from incentive_env.support.errors import whole_number
from incentive_env.support.printable import printable

_KEYWORDS = ("group", "successes", "trials", "item", "outcome", "threshold", "decimal", "encoding")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a table separated by commas, semicolons or tabs; may be .gz")
    parser.add_argument("--group", default="group", metavar="COLUMN", help="each group becomes an arm (default: group)")
    items = parser.add_argument_group("with one row per item (the default)")
    items.add_argument("--successes", metavar="COLUMN", help="default: successes")
    items.add_argument("--trials", metavar="COLUMN", help="default: trials")
    events = parser.add_argument_group("with one row per event")
    events.add_argument("--item", metavar="COLUMN", help="default: item")
    events.add_argument("--outcome", metavar="COLUMN", help="0/1, yes/no, true/false or a rating (default: outcome)")
    events.add_argument("--threshold", type=float, metavar="X", help="a rating of X or more is a success")
    parser.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',', if the file leaves it open")
    parser.add_argument("--encoding", default="utf-8", help="default: utf-8")
    parser.add_argument("--out", metavar="FILE.toml", help="save the scenario, for --scenario")
    parser.add_argument("--horizon", type=int, metavar="T", help="the scenario's rounds (default: 1000)")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from incentive_env.fitting.fit import FitWarning, fit_priors
    from incentive_env.fitting.fitted import HORIZON, scenario_path

    horizon = HORIZON if args.horizon is None else whole_number("horizon", args.horizon)
    out = None if args.out is None else scenario_path(args.out)
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        fitted = fit_priors(args.file, **{name: getattr(args, name) for name in _KEYWORDS})
    messages = fitted.messages()
    if out is not None:
        fitted.save(out, horizon)
        messages.append(f"saved the scenario; next: incentive-env bench --scenario {shlex.quote(str(out))}")
    if args.json:
        options.print_json(args, fitted.summary())
    else:
        options.console(args).print(fitted)
    for message in messages:
        print(f"incentive-env: {printable(message)}", file=sys.stderr)
    return 0
