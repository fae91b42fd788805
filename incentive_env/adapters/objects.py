"""Users' policies in other shapes, as `Policy` objects."""

import inspect
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.adapters.one_world import ADVICE, Copied, can_call
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.errors import InputError, PolicyError

_SB3_ARGUMENTS = ("observation", "state", "episode_start", "deterministic")


def adapt(thing: Any) -> Policy:
    """`thing` as a policy. What could be read in more than one way is refused."""
    if isinstance(thing, Policy):
        return thing
    if isinstance(thing, type):
        if Copied.fits(thing) and not issubclass(thing, Policy):
            return Copied(thing)
        if required_arguments(thing):
            raise InputError(f"{thing.__name__} needs arguments: give an object of it, or put them in brackets")
        return adapt(thing())
    # A library's adapter comes first, unless the object merely builds on that library, and is a textbook one itself.
    if not Copied.fits(thing):
        adapters = registered("incentive_env.policy_adapters")
        for kind in type(thing).__mro__:
            if (adapter := adapters.get(kind.__module__.partition(".")[0])) is not None:
                return adapt(adapter.load()(thing))
    if PredictPolicy.fits(thing) and Copied.fits(thing):
        raise InputError(
            f"{type(thing).__name__} has both `predict` and `update`, so it may or may not learn as it plays. If it "
            f"does not, pass lambda history: model.predict(history.observation())[0]. If it does: {ADVICE}"
        )
    if PredictPolicy.fits(thing):
        return PredictPolicy(thing)
    if Copied.fits(thing):
        return Copied(thing)
    if hasattr(thing, "predict"):
        raise InputError(_not_sb3s_predict(thing))
    if callable(thing):
        return FunctionPolicy(thing)
    raise InputError(
        f"{thing!r:.60} is not a policy: give a name, a function of the history, an ie.Policy, a Stable-Baselines3 "
        "model, an object with `select_arm` and `update`, or an ie.OneWorld around any other object"
    )


@cache
def registered(group: str) -> dict[str, EntryPoint]:
    """The entry points that installed packages have in `group`, by name."""
    return {point.name.lower(): point for point in entry_points(group=group)}


def required_arguments(factory: Callable[..., Any]) -> int:
    return sum(
        parameter.default is parameter.empty and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        for parameter in inspect.signature(factory).parameters.values()
    )


class FunctionPolicy(Policy):
    """Any callable. It may hide state or draw random numbers, so it gets all worlds in one batch."""

    def __init__(self, function: Callable[[History], ArrayLike]) -> None:
        self.function = function

    @property
    def label(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def __call__(self, history: History) -> ArrayLike:
        return self.function(history)


class PredictPolicy(Policy):
    """Any other object with Stable-Baselines3's `predict`. It sees the environment's observations."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    def fits(thing: Any) -> bool:
        """Many libraries have a `predict`. That of Stable-Baselines3 takes `deterministic`, and returns a pair."""
        if not callable(predict := getattr(thing, "predict", None)):
            return False
        return can_call(predict, "observation", deterministic=False) or can_call(
            predict, **dict.fromkeys(_SB3_ARGUMENTS)
        )

    @property
    def label(self) -> str:
        return type(self.model).__name__

    def start(self, worlds: int) -> dict[str, Any]:
        return {"state": None}

    def __call__(self, history: History) -> Any:
        offered = {**history.memory, "episode_start": np.full(len(history), history.round == 1), "deterministic": False}
        takes = inspect.signature(self.model.predict).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values())
        taken = {name: value for name, value in offered.items() if takes_any or name in takes}
        answer = self.model.predict(history.observation(), **taken)
        if not (isinstance(answer, tuple) and len(answer) == 2):
            raise PolicyError(_not_sb3s_predict(self.model))
        arms, history.memory["state"] = answer
        return arms

    def notes(self) -> list[str]:
        return ["The model was sampled (deterministic=False)."]


def _not_sb3s_predict(model: object) -> str:
    return (
        f"{type(model).__name__}.predict is not Stable-Baselines3's, which takes (observation, state, episode_start, "
        "deterministic) and returns (actions, state). If it is trained and reads the env's observations, pass "
        f"lambda history: model.predict(history.observation()). If it learns as it plays: {ADVICE}"
    )
