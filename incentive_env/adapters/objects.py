"""Users' policies in other shapes, as `Policy` objects."""

import copy
import inspect
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import InputError

SELECT_METHODS = ("select_arm", "select", "select_action", "choose_arm", "choose")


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
    """Anything else with a `predict` like Stable-Baselines3's. It sees the environment's observations."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def label(self) -> str:
        return type(self.model).__name__

    def start(self, worlds: int) -> dict[str, Any]:
        return {"state": None}

    def __call__(self, history: History) -> Any:
        offered = {**history.memory, "episode_start": np.full(len(history), history.round == 1), "deterministic": False}
        taken = {name: value for name, value in offered.items() if self._takes(name)}
        answer = self.model.predict(history.observation(), **taken)
        if isinstance(answer, tuple):
            answer, history.memory["state"] = answer
        return answer

    def notes(self) -> list[str]:
        return ["The model was sampled (deterministic=False)."] if self._takes("deterministic") else []

    def _takes(self, name: str) -> bool:
        takes = inspect.signature(self.model.predict).parameters
        return name in takes or any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values())


class OneWorldPolicy(Policy):
    """The textbook object, with `select_arm()` and `update(arm, reward)`. Each world gets a copy of it.

    Given the class instead, it makes the object, passing the number of arms if the constructor needs an argument.
    """

    def __init__(self, template: Any) -> None:
        self.template = template
        self._select = next(name for name in SELECT_METHODS if hasattr(template, name))

    @staticmethod
    def fits(thing: object) -> bool:
        return hasattr(thing, "update") and any(hasattr(thing, name) for name in SELECT_METHODS)

    @property
    def label(self) -> str:
        return (self.template if isinstance(self.template, type) else type(self.template)).__name__

    def remember(self, history: History, outcome: Ints | None) -> list[Any]:
        if history.round == 1:
            return self._copies(history)
        players: list[Any] = history.memory
        for player, arm, reward in zip(players, history.last_pull.tolist(), history.last_reward.tolist(), strict=True):
            player.update(arm, reward)
        return players

    def __call__(self, history: History) -> ArrayLike:
        return [getattr(player, self._select)() for player in history.memory]

    def _copies(self, history: History) -> list[Any]:
        template = self.template
        if isinstance(template, type):
            template = template(*[history.instance.num_arms][: required_arguments(template)])
        # A copied generator would give every world the same draws, so the copies share one that the seed decides.
        copied: dict[int, Any] = {}
        copy.deepcopy(template, copied)
        seed = int(history.rng.integers(2**32))
        fresh = {
            np.random.Generator: history.rng,
            np.random.RandomState: np.random.RandomState(seed),
            random.Random: random.Random(seed),
        }
        shared = {id(part): fresh[type(part)] for part in copied.get(id(copied), ()) if type(part) in fresh}
        return [copy.deepcopy(template, dict(shared)) for _ in range(len(history))]


def required_arguments(factory: Callable[..., Any]) -> int:
    return sum(
        parameter.default is parameter.empty and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        for parameter in inspect.signature(factory).parameters.values()
    )


def adapt(thing: Any) -> Policy:
    if isinstance(thing, Policy):
        return thing
    if isinstance(thing, type) and not issubclass(thing, Policy) and OneWorldPolicy.fits(thing):
        return OneWorldPolicy(thing)
    if isinstance(thing, type):
        if required_arguments(thing):
            raise InputError(f"{thing.__name__} needs arguments: give an object of it, or put them in brackets")
        return adapt(thing())
    # Whoever holds a real model has imported Stable-Baselines3 already. Nobody else must wait for torch.
    if hasattr(thing, "predict") and sys.modules.get("stable_baselines3") is not None:
        from incentive_env.adapters import sb3_adapter

        if sb3_adapter.is_model(thing):
            return sb3_adapter.model_policy(thing)
    if hasattr(thing, "predict"):
        return PredictPolicy(thing)
    if OneWorldPolicy.fits(thing):
        return OneWorldPolicy(thing)
    if callable(thing):
        return FunctionPolicy(thing)
    raise InputError(
        f"{thing!r:.60} is not a policy: give a name, a function of the history, an ie.Policy, a model with "
        "`predict`, or an object with `select_arm` and `update`"
    )
