"""Fit a prior to each group of items in a log, and save a scenario."""

import argparse
import os
import shlex
import sys
import warnings

from incentive_env.cli import options
from incentive_env.support.errors import InputError, whole_number
from incentive_env.support.printable import printable

# The options that are passed on to `fit_priors` under their own names.
_COLUMN_OPTIONS = ("group", "successes", "trials", "item", "outcome", "threshold", "family")
_FILE_OPTIONS = ("format", "columns", "sheet", "quotes", "decimal", "encoding")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, Parquet, Excel, JSON Lines or JSON; may be compressed")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--group", default="group", metavar="COLUMN", help="each group gets a prior (default: group)")
    group.add_argument("--no-group", dest="group", action="store_const", const=None, help="all items are of one kind")
    options.add_json(parser)

    items = parser.add_argument_group("with one row per item (the default)")
    items.add_argument("--successes", metavar="COLUMN", help="default: successes")
    items.add_argument("--trials", metavar="COLUMN", help="default: trials")

    events = parser.add_argument_group("with one row per event")
    events.add_argument("--item", metavar="COLUMN", help="default: item")
    events.add_argument("--outcome", metavar="COLUMN", help="0/1, yes/no, true/false or a rating (default: outcome)")
    events.add_argument("--threshold", type=float, metavar="X", help="a rating of X or more is a success")
    events.add_argument("--family", choices=("beta", "normal"), help="default: beta for successes, normal for ratings")

    file = parser.add_argument_group("reading the file")
    file.add_argument("--format", help="csv, parquet, excel, jsonl or json (default: by the suffix)")
    file.add_argument("--columns", metavar="A,B,...", help="a name for every column, if the file has no header")
    file.add_argument("--sheet", metavar="NAME", help="of a workbook, if several have the columns")
    file.add_argument("--quotes", action=argparse.BooleanOptionalAction, help="whether quotation marks enclose cells")
    file.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="point or comma, if that is ambiguous")
    file.add_argument("--encoding", default="utf-8", help="default: utf-8")

    scenario = parser.add_argument_group("the scenario")
    scenario.add_argument("--out", metavar="FILE.toml", help="save it, for --scenario")
    scenario.add_argument("--force", action="store_true", help="replace FILE.toml if it exists")
    scenario.add_argument("--horizon", type=int, metavar="T", help="its rounds (default: 1000)")
    scenario.add_argument(
        "--existing", action="append", default=[], metavar="ITEM", help="an arm for this item of the log; repeat it"
    )
    scenario.add_argument("--best", type=int, default=0, metavar="N", help="arms for the log's N best items")
    new = scenario.add_mutually_exclusive_group()
    new.add_argument(
        "--new", action="append", metavar="GROUP", help="an arm for a new item; repeat it (default: one in each group)"
    )
    new.add_argument("--no-new", dest="new", action="store_const", const=[], help="no arms for new items")


def run(args: argparse.Namespace) -> int:
    from incentive_env.fitting.fit import FitWarning, fit_priors
    from incentive_env.fitting.fitted import HORIZON, scenario_path

    horizon = HORIZON if args.horizon is None else whole_number("horizon", args.horizon)
    out = None if args.out is None else scenario_path(args.out)
    if out is not None and out.exists() and not args.force:
        raise InputError(f"{out} exists: give another --out, or --force to replace it")
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        fitted = fit_priors(args.file, **{name: getattr(args, name) for name in _COLUMN_OPTIONS + _FILE_OPTIONS})

    choice = {"existing": args.existing, "best": args.best, "new": args.new}
    is_chosen = args.existing or args.best or args.new is not None
    arms = {name: prior.text for name, prior in fitted.arms(**choice).items()} if is_chosen else {}
    messages = fitted.messages()
    if fitted.scale is not None:
        messages.append("the outcomes are ratings from {:g} to {:g}, so the priors are normal".format(*fitted.scale))
    if out is not None:
        fitted.save(out, horizon, **choice)
        quoted = f'"{out}"' if os.name == "nt" else shlex.quote(str(out))
        messages.append(f"saved the scenario; next: incentive-env bench --scenario {quoted}")

    if args.json:
        options.print_json(args, fitted.summary() | ({"arms": arms} if arms else {}))
    else:
        options.console(args).print(fitted)
        for name, prior in arms.items():
            options.console(args).print(f"arm {printable(name)}: {prior}")
    for message in messages:
        print(f"incentive-env: {printable(message)}", file=sys.stderr)
    return 0
