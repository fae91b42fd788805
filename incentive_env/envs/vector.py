"""The native `gymnasium.vector.VectorEnv`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from incentive_env.envs.core import METADATA, Core
from incentive_env.envs.spec import PlainSpec
from incentive_env.support.arrays import Flags, Floats, Singles
from incentive_env.support.errors import InputError, one_of, whole_number

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower().replace("_", "-"))}


class IncentivizedBanditVector(PlainSpec, VectorEnv[Any, Any, Any]):
    """`num_envs` worlds in lockstep, with one track record.

    Args:
        num_envs: The number of worlds.
        render_mode: "ansi" or "rgb_array".
        autoreset_mode: An `AutoresetMode`, or "next-step", "same-step" or "disabled".
        same_info_keys: Give every `info` all the keys, `reset`'s too, for tools that record it.
        **options: Those of `IncentivizedBandit`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = "next-step",
        same_info_keys: bool = False,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[one_of("autoreset_mode", autoreset_mode, _MODES)]
        self.core = core = Core(num_envs, render_mode, **options)
        self.instance, self.num_envs, self.render_mode = core.instance, core.size, render_mode
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self._autoreset, self._same_info_keys = autoreset_mode, same_info_keys
        self.single_observation_space, self.single_action_space = core.observation_space, core.action_space
        self.observation_space = batch_space(core.observation_space, core.size)
        self.action_space = batch_space(core.action_space, core.size)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        if not np.all((options or {}).get("reset_mask", True)):
            raise InputError("these worlds share their agents and run in lockstep, so they can only be reset together")
        if isinstance(seed, list | tuple):
            seed = self._one_seed(seed)
        super().reset(seed=seed)
        return self.core.reset(self.np_random, seed is not None, options), self._masked(self._blanks())

    def _one_seed(self, seeds: list[int | None]) -> int | None:
        """The worlds share one generator, so any seed in the list reseeds them all."""
        if len(seeds) != self.num_envs:
            raise InputError(f"a list of seeds needs one for each of {self.num_envs} worlds, not {len(seeds)}")
        given = [whole_number("a seed", seed, 0) for seed in seeds if seed is not None]
        return int(np.random.SeedSequence(given).generate_state(1, np.uint64)[0]) if given else None

    def step(self, actions: Any) -> tuple[Singles, Floats, Flags, Flags, dict[str, Any]]:
        core, size = self.core, self.num_envs
        if core.played == core.horizon and core.episodes and self._autoreset is AutoresetMode.NEXT_STEP:
            observations, info = core.reset(self.np_random), self._masked(self._blanks())
            return observations, np.zeros(size), np.zeros(size, bool), np.zeros(size, bool), info
        observations, rewards = core.step(actions)
        ended, info = core.played == core.horizon, self._masked(self._blanks() | core.info())
        if ended and self._autoreset is AutoresetMode.SAME_STEP:
            final = {"final_obs": np.fromiter(observations, object, size), "final_info": info}
            info = self._masked(self._blanks() | final)
            observations = core.reset(self.np_random)
        return observations, rewards, (np.ones if ended else np.zeros)(size, bool), np.zeros(size, bool), info

    def _blanks(self) -> dict[str, NDArray[Any]]:
        return self.core.blank_info() if self._same_info_keys else {}

    def _masked(self, info: dict[str, Any]) -> dict[str, NDArray[Any]]:
        """Gymnasium pairs each key with a mask of the copies that have it."""
        present = np.ones(self.num_envs, bool)
        return info | {f"_{name}": present.copy() for name in info}

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self.core.render(self.render_mode, world) for world in range(self.num_envs))
