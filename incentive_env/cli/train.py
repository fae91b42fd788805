"""Train an RL baseline or fit a shield, save it, and score it on fresh worlds."""

import argparse
import dataclasses
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from incentive_env.cli import options
from incentive_env.support.errors import InputError
from incentive_env.support.printable import printable

_SUFFIXES = (".zip", ".json")
_RL_OPTIONS = ("steps", "seconds", "tensorboard")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policy", metavar="POLICY", help="one that learns, such as 'ppo(recipe=shielded)' or shielded-index"
    )
    options.add_shared(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: named after the policy and the scenario")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="continue the training that FILE holds")
    existing.add_argument("--force", action="store_true", help="replace FILE if it exists")
    parser.add_argument("--steps", type=float, metavar="N", help="training steps in all (default: a minute's worth)")
    parser.add_argument("--seconds", type=float, metavar="S", help="stop early, after this much training in all")
    parser.add_argument("--tensorboard", type=Path, metavar="DIR", help="write TensorBoard logs here")


def run(args: argparse.Namespace) -> int:
    from incentive_env.adapters.registry import make_policy
    from incentive_env.evaluation.harness import check_settings, evaluate
    from incentive_env.policy.interface import prepared
    from incentive_env.reporting.progress import spinner

    instance = options.instance_of(args)
    check_settings(args.worlds, args.seed, args.workers)
    policy: Any = make_policy(args.policy)
    if not hasattr(policy, "save"):
        raise InputError(f"{args.policy} has nothing to learn and save: score it with `incentive-env evaluate`")
    if Path(args.policy).suffix.lower() in _SUFFIXES:
        raise InputError(f"{args.policy} is already trained: to go on, give its policy's name with --out and --resume")
    # A shield around a model goes into the model's file, so that one path names the whole policy.
    in_one_zip = not _is_baseline(policy) and getattr(getattr(policy, "policy", None), "suffix", "") == ".zip"
    out = _checked_out(args, ".zip" if in_one_zip else getattr(policy, "suffix", ""))

    if _is_baseline(policy):
        policy = _configured(policy, args, out)
        _train(policy, instance, out)
    else:
        if given := [name for name in (*_RL_OPTIONS, "resume") if getattr(args, name) not in (None, False)]:
            raise InputError(f"--{given[0]} is for the RL baselines, and {args.policy} is not one")
        if args.seed and getattr(policy, "seed", None) == 0:
            policy.seed = args.seed
        with spinner("Fitting"):
            prepared(policy, instance)
        if in_one_zip:
            policy.policy.save(out, shield=policy.to_dict())
        else:
            policy.save(out)
    print(f"Saved {printable(str(out))}", file=sys.stderr)

    with spinner("Scoring"):
        report = dataclasses.replace(evaluate(policy, instance, **options.scoring_options(args)), policy=args.policy)
    if args.json:
        options.print_json(args, {"path": str(out), **report.summary()})
    else:
        options.console(args).print(report)
    return 0


def _is_baseline(policy: object) -> bool:
    return dataclasses.is_dataclass(policy) and hasattr(policy, "checkpoint")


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


def _configured(learner: Any, args: argparse.Namespace, out: Path) -> Any:
    """The output file is also the checkpoint, so whatever stops the run, the best model so far is there."""
    given = {name: value for name in _RL_OPTIONS if (value := getattr(args, name)) is not None}
    for name in given:
        if getattr(learner, name) is not None:
            raise InputError(f"{name} is given twice: in the policy, and as --{name}")
    if learner.checkpoint is not None or learner.cache:
        raise InputError("train keeps its work in --out, so leave `checkpoint` and `cache` out of the policy")
    if args.seed and learner.seed is None:
        given["seed"] = args.seed
    return dataclasses.replace(learner, **given, checkpoint=out, resume=args.resume, progress=True)


def _train(learner: Any, instance: Any, out: Path) -> None:
    try:
        learner.fit(instance)
    except KeyboardInterrupt:
        if learner.curve:
            kept = f"The best model of {learner.curve[-1]['steps']:,} steps is in {printable(str(out))}"
            print(f"Stopped. {kept}. To continue, run the same command with --resume.", file=sys.stderr)
        raise
