"""Any policy with a Stable-Baselines3 `predict`, for playing it in the environment."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from incentive_env.adapters.registry import make_policy
from incentive_env.envs.core import Core
from incentive_env.policy.interface import Policy, ask, draw_arms, prepared, refresh_memory
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import InputError
from incentive_env.support.streams import generator


def as_predictor(policy: object, env: Any, seed: int | None = None) -> "Predictor":
    """Give a policy Stable-Baselines3's `predict`, for playing it in an environment.

    Args:
        policy: Anything that `evaluate` takes.
        env: The environment to play in. It may be single or vectorised, and wrapped.
        seed: Varies the policy's own draws. They also follow the env's, so `env.reset(seed=...)` repeats an episode.
    """
    return Predictor(make_policy(policy), env, seed)


class Predictor:
    """Observations are rounded and scaled, so it reads the exact history from the env that it was made for."""

    def __init__(self, policy: Policy, env: Any, seed: int | None) -> None:
        self.policy, self._env, self._seed = policy, env, seed
        cores = _cores(env)
        prepared(policy, cores[0].instance)
        self._players = [_Player(policy) for _ in cores]
        space = getattr(env, "single_observation_space", env.observation_space)
        self._sees_raw = space == cores[0].observation_space and not hasattr(env, "normalize_obs")

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[NDArray[np.int64], Any]:
        """The arms to recommend, and `state` unchanged. `deterministic` is ignored: a mode is another policy."""
        cores = _cores(self._env)
        if self._sees_raw and not _is_latest(observation, cores):
            raise InputError("this is not the latest observation of the env that was given to as_predictor")
        arms = [player.recommend(core, self._seed) for player, core in zip(self._players, cores, strict=True)]
        if not isinstance(self._env, gymnasium.Env):
            return np.concatenate(arms), state
        # Stable-Baselines3 puts a single env into a vector of one, and then wants a vector of actions.
        shape = self._env.observation_space.shape
        return arms[0].reshape(1 if shape is not None and np.shape(observation) == (1, *shape) else ()), state


class _Player:
    """The policy's memory and generator in the worlds of one core."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._memory, self._last_asked = policy, None, (0, 0)
        self._rng = np.random.default_rng(0)

    def recommend(self, core: Core, seed: int | None) -> Ints:
        policy, (episode, round) = self._policy, self._last_asked
        if policy.instance != core.instance:
            prepared(policy, core.instance)
        if core.episodes and core.played == core.horizon:
            # A vector env that is about to reset itself ignores these.
            return np.zeros(core.size, np.int64)
        if episode != core.episodes:
            self._rng = generator(seed or 0, f"predictor/{core.worlds.keys[0]}")
            self._memory, round = policy.start(core.size), 0
        history = core.history(self._memory, self._rng)
        if self._memory is not None and history.round > round + 1:
            raise InputError("this policy keeps memory, so it must be asked in every round of an episode")
        if history.round > round:
            refresh_memory(policy, history)
        self._memory, self._last_asked = history.memory, (core.episodes, history.round)
        return draw_arms(ask(policy, history), self._rng)


def _is_latest(observation: Any, cores: list[Core]) -> bool:
    if len(cores) == 1 and observation is cores[0].shown:
        return True
    return np.asarray(observation, np.float32).tobytes() == b"".join(core.shown.tobytes() for core in cores)


def _cores(env: Any) -> list[Core]:
    """The core of one of our envs, or one for each copy in Gymnasium's or SB3's own vector envs."""
    inner = getattr(env, "unwrapped", env)
    if hasattr(inner, "core"):
        return [inner.core]
    if hasattr(inner, "get_attr"):
        return list(inner.get_attr("core"))
    raise InputError(f"as_predictor needs an IncentivizedBandit env, not {env!r:.60}")
