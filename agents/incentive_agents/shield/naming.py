"""The inner policy's name in a saved shield. Only installed policies have one, so loading runs no other code."""

import inspect
from importlib.metadata import entry_points

from incentive_agents.shield.explorer import Explorer
from incentive_env.adapters.registry import registered_policy
from incentive_env.policy.interface import Policy
from incentive_env.support.errors import InputError
from incentive_env.support.text import parse_call

_EXPLORER = "explorer"
_GROUP = "incentive_env.policies"


def text_form(given: object, policy: Policy) -> str | None:
    """Text from which `policy_named` rebuilds `policy`, which was made from `given`, if there is any."""
    if type(policy) is Explorer:
        return _EXPLORER
    text = given.strip() if isinstance(given, str) else _from_attributes(policy)
    return text if text is not None and _names_only(text) and not _is_trained(policy) else None


def policy_named(text: str | None) -> Policy:
    if text == _EXPLORER:
        return Explorer()
    if text is None or not _names_only(text) or _is_trained(policy := registered_policy(text)):
        raise InputError(
            "its inner policy has no registered name, so hand it back: "
            "incentive_agents.shield:load_shield(path, policy=...). "
            "If it is one that saves itself, its file is beside the shield"
        )
    return policy


def _is_trained(policy: Policy) -> bool:
    """Training again from its name would give another policy."""
    return hasattr(policy, "save")


def _names_only(value: object) -> bool:
    """Whether `value` is free of paths and `module:name` forms, in the arguments of nested policies too."""
    if not isinstance(value, str):
        return value is None or isinstance(value, int | float)
    try:
        call = parse_call(value)
    except InputError:
        return False
    return "." not in call.name and all(map(_names_only, (*call.args, *call.kwargs.values())))


def _from_attributes(policy: Policy) -> str | None:
    """For one of this package's own classes, which keep each argument as an attribute of the same name."""
    kind = type(policy)
    names = [
        point.name
        for point in entry_points(group=_GROUP)
        if point.attr == kind.__name__ and point.module.startswith("incentive_agents.") and point.load() is kind
    ]
    parameters = inspect.signature(kind).parameters
    if not names or not all(hasattr(policy, name) for name in parameters):
        return None
    values = {name: getattr(policy, name) for name in parameters}
    changed = [f"{name}={value!r}" for name, value in values.items() if value != parameters[name].default]
    return f"{names[0]}({', '.join(changed)})" if changed else names[0]
