"""The `gymnasium.Env`: one world in each episode."""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from numpy.typing import NDArray

from incentive_env.envs import kernels
from incentive_env.envs.compiled import specialised
from incentive_env.envs.core import METADATA, Core
from incentive_env.envs.spec import PlainSpec
from incentive_env.support.arrays import Singles
from incentive_env.support.errors import InputError


class IncentivizedBandit(PlainSpec, gymnasium.Env[Any, Any]):
    """Recommend an arm to each of T agents, who follow it only if that is in their own interest.

    An episode is one world: one draw of the arms' means. Bayesian agents never see its history. They judge a
    recommendation by what it has meant in that round across worlds, which they learn from the track record or from an
    announcement. They can be fooled until they have proof, so the numbers to publish are those of `evaluate`.

    An action is the arm to recommend, `Discrete(K)`. The observation holds each arm's posterior mean, then each one's
    standard deviation, then each one's share of the pulls, and the share of time left. `info` has `pulled`, `obeyed`,
    `margin` and `evidence`, and on the last step the episode's `regret` and `obedience`.

    Args:
        render_mode: "ansi" or "rgb_array".
        same_info_keys: Give every `info` all the keys, `reset`'s too, as NumPy scalars, for tools that record it.
        **options: Any of the following.

    Keyword Args:
        scenario: A name, a TOML file, an `Instance` or its `to_dict()`. The default is "newcomer".
        arms: A list of priors or a joint prior, instead of a scenario.
        horizon: The number of rounds. The default is the scenario's, or 100.
        population: The agent types, or their text forms. The default is the scenario's.
        batch: The number of agents in a round, who are all told the same arm. The default is the scenario's.
        announce: A policy, or its text form. Agents respond as if it were being played, until they can prove otherwise.
        obedient: Agents follow everything, as in an ordinary bandit.
        memory: About how many past worlds the track record holds, 500 by default. `reset(seed=...)` wipes the
            record, unless `options={"keep_record": True}`.
        reward: "agent" (the default) is what the round's agents received on average. "shaped" is the recommended
            arm's posterior mean, less the posterior expectation of the best mean. The vector environments also take
            "priced", which is for training learners to be obeyed.
        hold: Repeat the action of a step that follows t rounds for 1 + t // hold rounds, and add up their rewards.
    """

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, same_info_keys: bool = False, **options: Any) -> None:
        self.core = core = Core(1, render_mode, **options)
        if core.reward == "priced":
            raise InputError('reward="priced" weighs many worlds against each other: use gym.make_vec or make_sb3_env')
        self.instance, self.render_mode = core.instance, render_mode
        self.observation_space, self.action_space = core.observation_space, core.action_space
        self._blanks = {name: blank[0] for name, blank in core.blank_info().items()} if same_info_keys else {}
        self._width = 3 * core.num_arms + 1
        self._quick = core.fused and core.reward == "agent" and not core.hold and core.agents.payments is None

    @cached_property
    def _step_one(self) -> Callable[..., tuple[float, int, float, int]]:
        handles = self.core.compiled.handle, self.core.agents.handle
        return specialised(kernels.step_one, *handles, 0, 0, np.empty(self._width, np.float32))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step_one"}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        return self.core.reset(self.np_random, seed is not None, options)[0], self._blanks.copy()

    def step(self, action: SupportsIndex) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        core = self.core
        try:
            arm = operator.index(action)
        except TypeError:
            raise core.bad_action(action) from None
        if not 0 <= arm < core.num_arms:
            raise core.bad_action(action)
        if self._quick:
            # The same as below, but without arrays of length 1, which would cost several times the step itself.
            core.require_episode()
            core.shown = observation = np.empty(self._width, np.float32)
            reward, pulled, margin, evidence = self._step_one(
                core.compiled.handle, core.agents.handle, core.played, arm, observation
            )
            core.played += 1
            info = {"pulled": pulled, "obeyed": pulled == arm, "margin": margin, "evidence": evidence}
            if core.played == core.horizon:
                info |= _scalars(core.episode_info())
        else:
            observations, rewards = core.step([arm])
            observation, reward, info = observations[0], rewards.item(), _scalars(core.info())
        if self._blanks:
            info = {name: type(blank)(info.get(name, blank)) for name, blank in self._blanks.items()}
        return observation, reward, core.played == core.horizon, False, info

    def render(self) -> Any:
        return self.core.render(self.render_mode, 0)


def _scalars(info: dict[str, NDArray[Any]]) -> dict[str, Any]:
    return {name: values.item() for name, values in info.items()}
