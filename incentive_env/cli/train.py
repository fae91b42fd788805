"""Train an RL baseline or fit a shield, save it, and score it on fresh worlds."""

import argparse
import dataclasses
import re
import sys
import tempfile
from pathlib import Path

from incentive_env.cli import options
from incentive_env.support.errors import InputError
from incentive_env.support.printable import printable

_SUFFIXES = (".zip", ".json")
_RL_OPTIONS = ("steps", "seconds", "tensorboard")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policy", metavar="POLICY", help='one that learns, such as ppo, "dqn(recipe=shielded)" or shielded-index'
    )
    options.add_shared(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: named after the policy and the scenario")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="continue the training that FILE holds")
    existing.add_argument("--force", action="store_true", help="replace FILE if it exists")
    parser.add_argument(
        "--steps", type=float, metavar="N", help="training steps in all (default: tuned for the algorithm)"
    )
    parser.add_argument("--seconds", type=float, metavar="S", help="stop early, after this much training in all")
    parser.add_argument("--tensorboard", type=Path, metavar="DIR", help="write TensorBoard logs here")


def run(args: argparse.Namespace) -> int:
    from incentive_env.adapters.registry import make_policy
    from incentive_env.adapters.storable import Storable, TrainingRequest
    from incentive_env.evaluation.harness import check_settings, evaluate

    instance = options.instance_of(args)
    check_settings(args.worlds, args.seed, args.workers)
    if Path(args.policy).suffix.lower() in _SUFFIXES:
        raise InputError(f"{args.policy} is already trained: to go on, give its policy's name with --out and --resume")
    policy = make_policy(args.policy)
    if not isinstance(policy, Storable):
        raise InputError(f"{args.policy} has nothing to learn and save: score it with `incentive-env evaluate`")
    out = _checked_out(args, policy.suffix)
    given = {name: value for name in _RL_OPTIONS if (value := getattr(args, name)) is not None}
    trained = policy.train(instance, TrainingRequest(out, args.seed, args.resume, given))
    print(f"Saved {printable(str(out))}", file=sys.stderr)

    report = dataclasses.replace(evaluate(trained, instance, **options.scoring_options(args)), policy=args.policy)
    if args.json:
        options.print_json(args, {"path": str(out), **report.summary()})
    else:
        options.console(args).print(report)
    return 0


def _checked_out(args: argparse.Namespace, suffix: str) -> Path:
    """Find out now, not after the work, if it could not be saved."""
    scenario = "custom" if args.arm else Path(args.scenario or "newcomer").stem
    name = re.sub(r"\W+", "-", f"{args.policy.replace('recipe=', '')[:80]} {scenario}").strip("-")
    out: Path = args.out or Path(name)
    if out.is_dir():
        out /= name
    if out.suffix.lower() != suffix:
        if out.suffix.lower() in _SUFFIXES:
            raise InputError(f"{args.policy} is saved as a {suffix} file, not as {out}")
        out = out.with_name(out.name + suffix)
    if args.resume and not out.is_file():
        raise InputError(f"there is no {out} to resume from")
    if out.exists() and not (args.resume or args.force):
        raise InputError(f"{out} exists: give another --out, or --resume to continue it, or --force to replace it")
    try:
        tempfile.TemporaryFile(dir=next(folder for folder in out.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    return out
