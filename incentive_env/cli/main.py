"""The entry point. A subcommand's module has `add_arguments(parser)` and `run(args)`, which returns the exit status.

Those modules import the library inside `run`, so that `--help` stays quick.
"""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from incentive_env.cli.options import USAGE_ERROR
from incentive_env.support.errors import describe
from incentive_env.support.printable import printable

COMMANDS = ("bench", "evaluate", "analyze", "train", "fit", "reproduce")
_INTERRUPTED = 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="incentive-env", description="Score recommenders whose Bayesian users are free to ignore them."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"incentive_env.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a code page, which may lack a letter of somebody's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = make_parser().parse_args(argv)
    # As with `python -m`, a policy given as `module:name` may live in the current folder. Installed modules come first.
    sys.path.append(str(Path.cwd()))
    args.stdout = sys.stdout
    try:
        # Results go to `args.stdout`. Whatever a policy prints must not end up among them.
        with redirect_stdout(sys.stderr):
            return int(args.run(args))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        print(f"incentive-env: error: {printable(describe(error))}", file=sys.stderr)
        return USAGE_ERROR
