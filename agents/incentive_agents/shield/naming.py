"""The inner policy's name in a saved shield. Only installed policies have one, so loading runs no other code."""

from incentive_env.adapters.registry import registered_policy
from incentive_env.adapters.storable import Storable
from incentive_env.policy.interface import Policy
from incentive_env.support.errors import InputError
from incentive_env.support.text import parse_call


def name_of(form: object, policy: Policy) -> str | None:
    """The text `form` that `policy` was made from, if `policy_named` can rebuild the policy from it.

    A name does not bring back a trained policy, since training again gives another.
    """
    return form.strip() if isinstance(form, str) and _names_only(form) and not isinstance(policy, Storable) else None


def policy_named(name: str | None) -> Policy:
    if name is None or not _names_only(name) or isinstance(policy := registered_policy(name), Storable):
        raise InputError(
            "its inner policy was not given by a registered name, so hand it back: "
            "incentive_agents.shield:load_shield(path, policy=...). "
            "If it is one that saves itself, its file is beside the shield"
        )
    return policy


def _names_only(value: object) -> bool:
    """Whether `value` is free of paths and `module:name` forms, in the arguments of nested policies too."""
    if not isinstance(value, str):
        return value is None or isinstance(value, int | float)
    try:
        call = parse_call(value)
    except InputError:
        return False
    return "." not in call.name and all(map(_names_only, (*call.args, *call.kwargs.values())))
