"""Bandit objects that play one world at a time, as in textbooks and in most other libraries."""

import copy
import gc
import inspect
import pickle
import random
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import InputError, PolicyError

SELECT_METHODS = ("select_arm", "select", "select_action", "choose_arm", "choose")
ADVICE = (
    "Say how to use it, with ie.OneWorld(make=lambda arms, rng: ..., choose=lambda player, rng: ..., "
    "learn=lambda player, arm, reward: ...)"
)

Make = Callable[[int, np.random.Generator], Any]
Choose = Callable[[Any, np.random.Generator], Any]
Learn = Callable[[Any, int, float], object]


class OneWorld(Policy):
    """Any object that chooses an arm and learns from a reward. Each world gets a player of its own.

    Args:
        make: `make(arms, rng)` returns a new player for that number of arms. A player with a generator of its own
            must take its seed from `rng`, or all worlds would get the same draws.
        choose: `choose(player, rng)` returns an arm, from 0. The default calls `player.select_arm()`.
        learn: `learn(player, arm, reward)` tells it of a pull. The arm is the one that the agent pulled, which may
            not be the one that was recommended. The default calls `player.update(arm, reward)`.
        label: Its name in reports.
    """

    def __init__(
        self, make: Make, choose: Choose | None = None, learn: Learn | None = None, label: str = "OneWorld"
    ) -> None:
        self._make, self._choose, self._learn, self.label = make, choose or _select_arm, learn or _update, label
        for name, function, arguments in (
            ("make", self._make, ("arms", "rng")),
            ("choose", self._choose, ("player", "rng")),
            ("learn", self._learn, ("player", "arm", "reward")),
        ):
            if not can_call(function, *arguments):
                raise InputError(f"{name} must be a function of ({', '.join(arguments)}), not {function!r:.60}")

    def check(self, instance: Instance) -> None:
        if instance.batch > 1:
            raise InputError(
                f"{self.label} learns from one reward at a time, and a batch shows only counts: "
                "write it as a function of history.pulls and history.totals"
            )

    def remember(self, history: History, outcome: Ints | None) -> list[Any]:
        if history.round == 1:
            return self._new_players(history)
        players: list[Any] = history.memory
        for player, arm, reward in zip(players, history.last_pull.tolist(), history.last_reward.tolist(), strict=True):
            self._learn(player, arm, reward)
        return players

    def __call__(self, history: History) -> ArrayLike:
        return [self._choose(player, history.rng) for player in history.memory]

    def _new_players(self, history: History) -> list[Any]:
        players = [self._make(history.instance.num_arms, history.rng) for _ in range(len(history))]
        if len(players) > 1:
            _require_independent(players[0], players[1])
        return players


class Copied(OneWorld):
    """The textbook object, with `select_arm()` and `update(arm, reward)`. Each world gets a copy of it.

    Given the class instead, it makes the object, passing the number of arms if the constructor needs an argument.
    """

    def __init__(self, template: Any) -> None:
        self.template, is_class = template, isinstance(template, type)
        self._select = next(name for name in SELECT_METHODS if hasattr(template, name))
        super().__init__(self._original, self._ask, label=(template if is_class else type(template)).__name__)
        if is_class and not (can_call(template) or can_call(template, "arms")):
            raise InputError(f"{self.label} needs more than the number of arms. {ADVICE}")

    @staticmethod
    def fits(thing: object) -> bool:
        return hasattr(thing, "update") and any(hasattr(thing, name) for name in SELECT_METHODS)

    def _original(self, arms: int, rng: np.random.Generator) -> Any:
        player = self.template
        if isinstance(player, type):
            player = player() if can_call(player) else player(arms)
        if not can_call(getattr(player, self._select)):
            raise InputError(f"{self.label}.{self._select} needs arguments that the harness does not know. {ADVICE}")
        if not can_call(player.update, "arm", "reward") or _parameters(player.update)[:1] == ["reward"]:
            raise InputError(f"{self.label}.update does not take (arm, reward). {ADVICE}")
        return player

    def _ask(self, player: Any, rng: np.random.Generator) -> Any:
        return getattr(player, self._select)()

    def _new_players(self, history: History) -> list[Any]:
        original = self._original(history.instance.num_arms, history.rng)
        # A copied generator would give every world the same draws, so the copies share one that the seed decides.
        seed = int(history.rng.integers(2**32))
        fresh = {
            np.random.Generator: history.rng,
            np.random.RandomState: np.random.RandomState(seed),
            random.Random: random.Random(seed),
        }
        shared = {id(part): fresh[type(part)] for part in _generators_in(original) if type(part) in fresh}
        try:
            players = [copy.deepcopy(original, dict(shared)) for _ in range(len(history))]
        except (TypeError, copy.Error, pickle.PicklingError) as error:
            raise InputError(f"{self.label} cannot be copied for each world ({error}). {ADVICE}") from None
        if len(players) > 1:
            _require_independent(players[0], players[1])
        return players


def _select_arm(player: Any, rng: np.random.Generator) -> Any:
    return player.select_arm()


def _update(player: Any, arm: int, reward: float) -> None:
    player.update(arm, reward)


def can_call(function: Any, *arguments: object, **named: object) -> bool:
    """Whether `function` takes these arguments. A compiled one may not say, and is then taken at its word."""
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    except ValueError:
        pass
    return True


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters) if inspect.ismethod(function) else []


def _require_independent(one: object, other: object) -> None:
    """Refuse players that would draw alike: a coin that all worlds share is judged as if agents had seen it."""
    if one is other:
        raise PolicyError("`make` must return a new player each time, since each world needs its own")
    theirs = _generators_in(other)
    for generator in _generators_in(one):
        if any(twin is not generator and _state(twin) == _state(generator) for twin in theirs):
            raise PolicyError(
                "the players of two worlds hold random generators in the same state, and so would get the same draws. "
                "Seed each from `rng`, as in ie.OneWorld(make=lambda arms, rng: Player(seed=int(rng.integers(2**31))))"
            )


def _generators_in(player: object) -> list[Any]:
    """The random generators among the player's attributes, however deep."""
    kinds: tuple[type, ...] = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
    if (torch := sys.modules.get("torch")) is not None:
        kinds += (torch.Generator,)
    found, met, waiting = [], set(), [player]
    while waiting:
        part = waiting.pop()
        if id(part) in met or isinstance(part, type | ModuleType | FunctionType | random.SystemRandom):
            continue
        met.add(id(part))
        if isinstance(part, kinds):
            found.append(part)
        else:
            waiting += gc.get_referents(part)
    return found


def _state(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.Generator | np.random.BitGenerator):
        return pickle.dumps(np.random.default_rng(generator).bit_generator.state)
    return [np.asarray(part).tobytes() for part in generator.get_state()]
