"""The native `gymnasium.vector.VectorEnv` face."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from incentive_env.envs.core import METADATA, make_core
from incentive_env.support.arrays import Flags, Floats, Singles
from incentive_env.support.errors import InputError, one_of

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower().replace("_", "-"))}


class IncentivizedBanditVector(VectorEnv[Any, Any, Any]):
    """`num_envs` worlds in lockstep, with one track record. The options are those of `IncentivizedBandit`.

    `autoreset_mode` is an `AutoresetMode`, or "next-step" (default), "same-step" or "disabled".
    """

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = "next-step",
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[one_of("autoreset_mode", autoreset_mode, _MODES)]
        self.core = core = make_core(num_envs, render_mode, options)
        self.instance, self.num_envs, self.render_mode = core.instance, core.size, render_mode
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self._autoreset = autoreset_mode
        self.single_observation_space, self.single_action_space = core.observation_space, core.action_space
        self.observation_space = batch_space(core.observation_space, core.size)
        self.action_space = batch_space(core.action_space, core.size)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        if not np.all((options or {}).get("reset_mask", True)):
            raise InputError("these worlds share their agents and run in lockstep, so they can only be reset together")
        if isinstance(seed, list | tuple):
            seed = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
        super().reset(seed=seed)
        return self.core.reset(self.np_random, seed is not None, options), {}

    def step(self, actions: Any) -> tuple[Singles, Floats, Flags, Flags, dict[str, Any]]:
        core, size = self.core, self.num_envs
        if core.played == core.horizon and core.episodes and self._autoreset is AutoresetMode.NEXT_STEP:
            return core.reset(self.np_random), np.zeros(size), np.zeros(size, bool), np.zeros(size, bool), {}
        observations, rewards = core.step(actions)
        ended, info = core.played == core.horizon, self._masked(core.info())
        if ended and self._autoreset is AutoresetMode.SAME_STEP:
            info = self._masked({"final_obs": np.fromiter(observations, object, size), "final_info": info})
            observations = core.reset(self.np_random)
        return observations, rewards, (np.ones if ended else np.zeros)(size, bool), np.zeros(size, bool), info

    def _masked(self, info: dict[str, Any]) -> dict[str, NDArray[Any]]:
        """Gymnasium pairs each key with a mask of the copies that have it."""
        present = np.ones(self.num_envs, bool)
        return info | {f"_{name}": present.copy() for name in info}

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self.core.render(self.render_mode, world) for world in range(self.num_envs))
