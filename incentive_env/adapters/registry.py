"""Policies from text: a registered name with arguments, `module:name`, `file.py:name`, or a saved file."""

import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from incentive_env.adapters.objects import adapt, registered, required_arguments
from incentive_env.policy.interface import Policy
from incentive_env.support.errors import InputError, one_of
from incentive_env.support.text import parse_call

_IN_CODE = re.compile(r"(?P<source>.+?\.py|[\w.]+):(?P<name>[A-Za-z_]\w*)(?P<arguments>\(.*\))?")


def make_policy(form: object) -> Policy:
    """A `Policy` from its text form, from a file's path, or from any object that the harness accepts.

    Args:
        form: A registered name with literal arguments, such as "epsilon-greedy(epsilon=0.05)"; "module:name" or
            "file.py:name"; a saved model or shield; a function of the `History`; a `Policy` or its class; a
            Stable-Baselines3 model; or an object with `select_arm` and `update`.
    """
    if not isinstance(form, str | os.PathLike):
        return adapt(form)
    text = os.fspath(form).strip()
    if (loader := registered("incentive_env.policy_files").get(Path(text).suffix[1:].lower())) is not None:
        if not Path(text).is_file():
            raise InputError(f"there is no saved policy at {text}")
        return adapt(loader.load()(Path(text)))
    if (found := _IN_CODE.fullmatch(text)) is not None:
        return _from_code(found["source"], found["name"], found["arguments"])
    if text.endswith(".py"):
        raise InputError(f"name the policy in that file too, as in {text}:my_policy")
    return registered_policy(text)


def registered_policy(text: str) -> Policy:
    """A policy by its registered name alone. This runs no code but that of installed packages."""
    call, policies = parse_call(text), registered("incentive_env.policies")
    factory = policies[one_of("policy", call.name, sorted(policies))].load()
    return adapt(call.apply(factory) if call.args or call.kwargs or not _takes_history(factory) else factory)


def _takes_history(thing: object) -> bool:
    """Whether `thing` is a policy as it stands, rather than a function that makes one."""
    return not inspect.isroutine(thing) or required_arguments(thing) == 1


def _from_code(source: str, name: str, arguments: str | None) -> Policy:
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise InputError(f"there is no file {source}")
        names = _run_file(Path(source))
    else:
        try:
            module = importlib.import_module(source)
        except ModuleNotFoundError as error:
            raise InputError(f"cannot import {source}: {error}") from None
        names = {name: getattr(module, name)} if hasattr(module, name) else {}
    if name not in names:
        raise InputError(f"{source} has no {name!r}")
    if arguments is None and _takes_history(names[name]):
        return adapt(names[name])
    return adapt(parse_call(f"policy{arguments or ''}")._replace(name=name).apply(names[name]))


def _run_file(path: Path) -> dict[str, Any]:
    """The file's names. It can import its neighbours, as a script can. It runs afresh, so edits are never missed."""
    module = ModuleType(f"_policy_file_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
        del sys.modules[module.__name__]
    return vars(module)
