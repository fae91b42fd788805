"""The Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from incentive_env.envs.core import METADATA, Core
from incentive_env.support.arrays import Singles
from incentive_env.support.errors import InputError


class IncentivizedBanditVecEnv(VecEnv):
    """`num_envs` worlds in lockstep, with one track record. `make_sb3_env` describes the arguments."""

    def __init__(
        self,
        num_envs: int,
        render_mode: str | None = None,
        full_info: bool = False,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        self.core = core = Core(num_envs, render_mode, **options)
        self.instance, self.render_mode, self._full_info = core.instance, render_mode, full_info
        super().__init__(core.size, core.observation_space, core.action_space)
        self.metadata = dict(METADATA)
        self._rng, self._returns, self._began = np.random.default_rng(), np.zeros(core.size), time.time()
        self._actions: NDArray[Any] = np.empty(0)
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Singles:
        seed, options = self._seeds[0], self._options[0]
        self._reset_seeds()
        self._reset_options()
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._returns[:] = 0
        return self.core.reset(self._rng, seed is not None, options)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        core = self.core
        observations, rewards = core.step(self._actions)
        self._returns += rewards
        ended = core.played == core.horizon
        if ended or self._full_info:
            columns = {name: values.tolist() for name, values in core.info().items()}
            infos = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        else:
            infos = [{} for _ in range(core.size)]
        if ended:
            elapsed, steps = round(time.time() - self._began, 6), core.steps
            for info, observation, total in zip(infos, observations, self._returns.tolist(), strict=True):
                info["terminal_observation"], info["TimeLimit.truncated"] = observation, False
                info["episode"] = {"r": total, "l": steps, "t": elapsed}
            self._returns[:] = 0
            observations = core.reset(self._rng)
        return observations, rewards.astype(np.float32), np.full(core.size, ended), infos

    def get_images(self) -> Sequence[Any]:
        return [self.core.render("rgb_array", world) for world in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        if (mode or self.render_mode) == "ansi":
            return "\n\n".join(str(self.core.render("ansi", world)) for world in range(self.num_envs))
        return super().render(mode)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(indices)
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        self._require_all(indices)
        return [getattr(self, method_name)(*method_args, **method_kwargs)] * self.num_envs

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """It reports episode statistics as `Monitor` does, which is what `evaluate_policy` asks about."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _require_all(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError("these worlds share one object, so they cannot be changed one at a time")
