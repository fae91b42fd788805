"""N worlds and their agents. The three faces only translate to and from this."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from incentive_env.audit.estimation import make_agents
from incentive_env.audit.track_record import Decisions, TrackRecord
from incentive_env.beliefs.best_arm import best_arm
from incentive_env.envs import kernels
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, choose_instance
from incentive_env.policy.history import History
from incentive_env.simulation.observation import observation_scale, observation_space
from incentive_env.simulation.worlds import Seen, bytes_per_world, empty_worlds, redraw
from incentive_env.support.arrays import Floats, Singles, read_only
from incentive_env.support.errors import InputError, one_of, require_memory, whole_number

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}
_ANNOUNCEMENT_WORLDS = 50_000


def make_core(size: int, render_mode: str | None, options: Mapping[str, Any]) -> "Core":
    if render_mode is not None:
        one_of("render_mode", render_mode, METADATA["render_modes"])
    for name in options:
        one_of("option", name, list(inspect.signature(Core).parameters)[1:])
    return Core(whole_number("num_envs", size), **options)


class Core:
    def __init__(
        self,
        size: int,
        scenario: Scenario | None = None,
        arms: Iterable[object] | None = None,
        horizon: int | None = None,
        announce: object = None,
        obedient: bool = False,
        memory: int = 500,
        reward: str = "agent",
    ) -> None:
        self.instance = instance = choose_instance(scenario, arms, horizon)
        self.size, self.horizon, self.num_arms = size, instance.horizon, instance.num_arms
        self.shaped = one_of("reward", reward, ("agent", "shaped")) == "shaped"
        if obedient not in (True, False):
            raise InputError(f"obedient must be True or False, not {obedient!r}")
        if obedient and announce is not None:
            raise InputError("obedient agents follow anything, so there is nothing to announce: give one or the other")
        self._tracked, self._memory = not obedient and announce is None, whole_number("memory", memory, 0)
        table_bytes = self.horizon * self.num_arms * 24 * (1 + 3 * self._tracked * (self.num_arms + 1))
        require_memory(
            2 * size * bytes_per_world(self.num_arms) + table_bytes,
            f"{size:,} worlds of {instance.num_arms:,} arms and {self.horizon:,} rounds",
        )

        self.observation_space, self.action_space = observation_space(instance), Discrete(self.num_arms)
        self._record = TrackRecord(instance, self._memory, self.horizon if self._tracked else 0)
        self.state = kernels.State(
            worlds=empty_worlds(instance, size),
            families=instance.beliefs.families,
            scale=observation_scale(instance),
            agents=make_agents(instance),
            evidence=self._record.evidence,
            decisions=_obeying(instance) if announce is None else _following(announce, instance),
            std=np.empty((size, self.num_arms)),
            obeyed=np.zeros(size, np.int64),
            first_pulls=np.zeros(self.num_arms),
            action=np.zeros(1, np.int64),
        )
        self.handle = kernels.make_handle(self.state)
        #: Rounds played in this episode. Until the first reset there are none left to play.
        self.played = self.horizon
        self.episodes = self._wipes_in_a_row = 0
        #: The latest observations.
        self.shown: Singles = np.empty(0, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "handle"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.handle = kernels.make_handle(self.state)

    def reset(
        self, rng: np.random.Generator, seeded: bool = False, options: Mapping[str, Any] | None = None
    ) -> Singles:
        """Draw new worlds, and return their observations. A seed wipes the track record, unless it is to be kept."""
        wipe = seeded and not (options or {}).get("keep_record")
        if self._tracked:
            self._warn_if_always_wiped(wipe)
            if wipe or not self.episodes:
                self._record.wipe(self.state.decisions)
            self._record.begin_episode(self.size)
        redraw(self.state.worlds, self.instance, rng)
        self.played, self.episodes = 0, self.episodes + 1
        self.shown = observations = np.empty((self.size, 3 * self.num_arms + 1), np.float32)
        kernels.begin(self.handle, observations.ravel())
        return observations

    def _warn_if_always_wiped(self, wipe: bool) -> None:
        if self._wipes_in_a_row < 2 and self.episodes and self.size < self._memory:
            self._wipes_in_a_row = self._wipes_in_a_row + 1 if wipe and self.played == self.horizon else 0
            if self._wipes_in_a_row == 2:
                warnings.warn(
                    "reset(seed=...) wipes the agents' track record, so reseeding after every episode means that they "
                    "never learn your policy. Seed only the first reset, or pass options={'keep_record': True}. "
                    "(With announce=policy, agents need no record.)",
                    stacklevel=4,
                )

    def step(self, actions: Any) -> tuple[Singles, Floats]:
        """Returns the observations [N, 3 K + 1] and the rewards [N], both new arrays."""
        self.require_episode()
        arms, seen = np.asarray(actions), self.state.worlds.seen
        if arms.shape != (self.size,):
            raise InputError(f"expected one action for each of {self.size} worlds, not shape {arms.shape}")
        if arms.dtype.kind not in "iu":
            raise self.bad_action(arms.flat[0])
        arms = np.array(arms, np.int64) if not arms.flags.carray or arms.dtype != np.int64 else arms
        shaped = self.shaped_rewards() if self.shaped else None
        self.shown = observations = np.empty((self.size, 3 * self.num_arms + 1), np.float32)
        if not kernels.step(self.handle, self.played, arms, observations.ravel()):
            raise self.bad_action(arms[(arms < 0) | (arms >= self.num_arms)][0])
        self.played += 1
        return observations, seen.reward.copy() if shaped is None else shaped[np.arange(self.size), arms]

    def shaped_rewards(self) -> Floats:
        """[N, K]: m_a - E[max mu | history], for recommending a now. No policy can move the second term's average."""
        seen = self.state.worlds.seen
        return seen.mean - best_arm(self.instance, seen.pulls, seen.totals)[1][:, None]

    def require_episode(self) -> None:
        if self.played == self.horizon:
            raise ResetNeeded("call reset() before step(), and again when an episode has ended")

    def bad_action(self, action: object) -> InputError:
        shown = action.item() if isinstance(action, np.generic) else action
        return InputError(f"an action must be an integer from 0 to {self.num_arms - 1}, not {shown!r}")

    def info(self) -> dict[str, NDArray[Any]]:
        """The last step's `info`, each [N]. Regret would reveal the true means, so it waits for the end."""
        obeyed, margin, evidence = np.empty(self.size, bool), np.empty(self.size), np.empty(self.size, np.int64)
        kernels.describe(self.handle, self.played - 1, obeyed, margin, evidence)
        info = {
            "pulled": self.state.worlds.seen.pulled.copy(),
            "obeyed": obeyed,
            "margin": margin,
            "evidence": evidence,
        }
        return info | self.episode_info() if self.played == self.horizon else info

    def episode_info(self) -> dict[str, NDArray[Any]]:
        return {"regret": self.state.worlds.regret.copy(), "obedience": self.state.obeyed / self.horizon}

    def history(self, memory: Any = None, rng: np.random.Generator | None = None) -> History:
        """A copy of what a policy would see now."""
        if not self.episodes:
            raise ResetNeeded("call reset() first")
        seen = Seen(*(read_only(array.copy()) for array in self.state.worlds.seen))
        return History.of(self.instance, self.played + 1, seen, memory, rng)

    def render(self, mode: str | None, world: int) -> str | NDArray[np.uint8] | None:
        from incentive_env.envs import rendering

        if mode is None:
            return None
        return (rendering.as_text if mode == "ansi" else rendering.as_image)(self.history(), world)


def _obeying(instance: Instance) -> Decisions:
    shape = (instance.horizon, instance.num_arms)
    return Decisions(
        np.tile(np.arange(instance.num_arms), (instance.horizon, 1)), np.zeros(shape), np.zeros(shape, np.int64)
    )


def _following(policy: object, instance: Instance) -> Decisions:
    """The decisions of agents who know `policy`. The exact engine uses no worlds, so its evidence is 0."""
    from incentive_env.evaluation.harness import evaluate

    report = evaluate(policy, instance, worlds=_ANNOUNCEMENT_WORLDS)
    evidence = np.rint(report.rounds.told * (report.worlds or 0)).astype(np.int64)
    return Decisions(report.response, report.rounds.least_margin, evidence)
