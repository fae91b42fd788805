"""The `gymnasium.Env` face."""

import operator
from typing import Any, SupportsIndex

import gymnasium
import numpy as np

from incentive_env.envs import kernels
from incentive_env.envs.core import METADATA, make_core
from incentive_env.support.arrays import Singles


class IncentivizedBandit(gymnasium.Env[Any, Any]):
    """Recommend an arm to each of T Bayesian agents, who follow it only if that is in their own interest.

    An episode is one world: one draw of the arms' means. Agents never see its history. They judge a recommendation
    by what it has meant in that round across worlds, which they learn from the track record or from an announcement.
    Both can be gamed, so the numbers to publish are those of `incentive_env.evaluate`.

    Options
        scenario: a name, a TOML file or an `Instance` (default "newcomer"). Or `arms`, a list of priors.
        horizon: the number of rounds (default: the scenario's, or 100).
        announce: a policy, or its text form. Agents respond as if it were being played, from the first step.
        obedient: if True, agents follow everything, as in an ordinary bandit.
        memory: about how many past worlds the track record holds (default 500). `reset(seed=...)` wipes the
            record, unless `options={"keep_record": True}`.
        reward: "agent" (default) is what the agent received. "shaped" is the recommended arm's posterior mean,
            less the posterior expectation of the best mean.
        render_mode: "ansi" or "rgb_array".

    Action: the arm to recommend, `Discrete(K)`.

    Observation: each arm's posterior mean, then each one's spread, then each one's share of the pulls, and the share
    of time left.

    Info: `pulled`, `obeyed`, `margin` (the least over the other arms) and `evidence` (the worlds behind the
    decision). Round T, which terminates the episode, also has its `regret` and `obedience`.
    """

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self.core = core = make_core(1, render_mode, options)
        self.instance, self.render_mode = core.instance, render_mode
        self.observation_space, self.action_space = core.observation_space, core.action_space
        self._width = 3 * core.num_arms + 1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        return self.core.reset(self.np_random, seed is not None, options)[0], {}

    def step(self, action: SupportsIndex) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        core = self.core
        try:
            arm = operator.index(action)
        except TypeError:
            raise core.bad_action(action) from None
        if not 0 <= arm < core.num_arms:
            raise core.bad_action(action)
        core.require_episode()
        shaped = float(core.shaped_rewards()[0, arm]) if core.shaped else None
        core.shown = observation = np.empty(self._width, np.float32)
        reward, pulled, margin, evidence = kernels.step_one(core.handle, core.played, arm, observation)
        core.played += 1
        info = {"pulled": pulled, "obeyed": pulled == arm, "margin": margin, "evidence": evidence}
        if ended := core.played == core.horizon:
            info |= {name: values.item() for name, values in core.episode_info().items()}
        return observation, reward if shaped is None else shaped, ended, False, info

    def render(self) -> Any:
        return self.core.render(self.render_mode, 0)
