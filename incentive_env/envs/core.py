"""N worlds and their agents. The single, vector and Stable-Baselines3 environments only translate to and from this."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from incentive_env.audit.track_record import record_bytes
from incentive_env.envs import kernels
from incentive_env.envs.agents import Agents, RecordAgents
from incentive_env.envs.announcement import announce as make_announcement
from incentive_env.envs.compiled import Compiled
from incentive_env.envs.priced.agents import PricedAgents
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, choose_instance
from incentive_env.policy.history import History
from incentive_env.population.types import PopulationForm, Trusting
from incentive_env.simulation.observation import observation_scale, observation_space
from incentive_env.simulation.worlds import (
    Seen,
    bytes_per_world,
    empty_worlds,
    redraw,
    refresh_means,
    split_agents,
)
from incentive_env.support.arrays import Floats, Ints, Singles, read_only
from incentive_env.support.errors import InputError, one_of, require_memory, whole_number
from incentive_env.support.streams import new_key

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}


class Core:
    """`size` worlds in lockstep. `IncentivizedBandit` describes the other arguments."""

    def __init__(
        self,
        size: int,
        render_mode: str | None = None,
        *,
        scenario: Scenario | Mapping[str, Any] | None = None,
        arms: object = None,
        horizon: int | None = None,
        population: PopulationForm | None = None,
        batch: int | None = None,
        announce: object = None,
        obedient: bool = False,
        memory: int = 500,
        reward: str = "agent",
        hold: int | None = None,
    ) -> None:
        if render_mode is not None:
            one_of("render_mode", render_mode, METADATA["render_modes"])
        if isinstance(scenario, Mapping):
            scenario = _instance_from(scenario)
        self.instance = instance = choose_instance(scenario, arms, horizon, population, batch)
        self.size, self.horizon, self.num_arms = whole_number("num_envs", size), instance.horizon, instance.num_arms
        self.reward = one_of("reward", reward, ("agent", "shaped", "priced"))
        self.hold = None if hold is None else whole_number("hold", hold)
        self._memory = whole_number("memory", memory, 0)
        if obedient not in (True, False):
            raise InputError(f"obedient must be True or False, not {obedient!r}")
        if obedient and announce is not None:
            raise InputError("obedient agents follow anything, so there is nothing to announce: give one or the other")
        if reward == "priced" and (obedient or announce is not None):
            raise InputError('reward="priced" brings its own agents, so leave out `obedient` and `announce`')

        met = instance.replace(population=Trusting()) if obedient else instance
        records = 0 if reward == "priced" else sum(agent.bayesian for agent in met.perspectives)
        bytes_of_records = records * record_bytes(self.horizon, self.num_arms, self._memory, size)
        require_memory(
            2 * size * bytes_per_world(self.num_arms) + bytes_of_records,
            f"an environment of {self.num_arms:,} arms and {self.horizon:,} rounds, with num_envs={size:,},",
        )
        announcement = None if announce is None else make_announcement(announce, instance)
        self.priced = PricedAgents(instance) if reward == "priced" else None
        self.agents: Agents = self.priced or RecordAgents(met, size, self._memory, announcement)
        self._needs_record = records > 0 and announce is None
        #: Whether one compiled call plays a whole round.
        self.fused = self.agents.fused and instance.batch == 1 and instance.beliefs.independent

        self.observation_space, self.action_space = observation_space(instance), Discrete(self.num_arms)
        self.worlds = empty_worlds(instance, size)
        self.compiled = Compiled(
            kernels.WorldsState(
                worlds=self.worlds,
                families=instance.beliefs.families,
                scale=observation_scale(instance),
                horizon=self.horizon,
                std=np.empty((size, self.num_arms)),
                obeyed=np.zeros(size, np.int64),
                decision=self.agents.decision,
                first_pulls=np.zeros(self.num_arms),
                action=np.zeros(1, np.int64),
            )
        )
        #: Rounds played in this episode. Until the first reset there are none left to play.
        self.played = self.horizon
        self.episodes = self._wipes_in_a_row = 0
        #: The latest observations.
        self.shown: Singles = np.empty(0, np.float32)
        self._rng = np.random.default_rng(0)
        self._refusals = np.zeros(size, np.int64)

    @property
    def steps(self) -> int:
        """The number of steps in an episode."""
        return steps_in_episode(self.horizon, self.hold)

    def reset(
        self, rng: np.random.Generator, seeded: bool = False, options: Mapping[str, Any] | None = None
    ) -> Singles:
        """Draw new worlds, and return their observations. A seed wipes the track record, unless it is to be kept."""
        wipe = seeded and not (options or {}).get("keep_record")
        self._warn_if_always_wiped(wipe)
        self.agents.begin_episode(wipe)
        redraw(self.worlds, self.instance, rng)
        self.compiled.state.obeyed[:] = self._refusals[:] = 0
        self.played, self.episodes, self._rng = 0, self.episodes + 1, rng
        self.shown = np.empty((self.size, 3 * self.num_arms + 1), np.float32)
        self._observe(self.shown)
        return self.shown

    def _warn_if_always_wiped(self, wipe: bool) -> None:
        if self._needs_record and self._wipes_in_a_row < 2 and self.episodes and self.size < self._memory:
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
        arms, seen = self._checked(actions), self.worlds.seen
        rounds = _rounds_in_step(self.played, self.horizon, self.hold)
        self.shown = observations = np.empty((self.size, 3 * self.num_arms + 1), np.float32)
        if self.reward == "agent":
            self._play(arms, observations)
            rewards = seen.reward.copy()
            for _ in range(rounds - 1):
                self._play(arms, observations)
                rewards += seen.reward
        else:
            # No policy can move the average of E[max mu | history], so subtracting it only takes away noise.
            rewards = -rounds * self.instance.beliefs.best_arm(seen.pulls, seen.totals)[1]
            recommended = np.arange(self.size) * self.num_arms + arms
            for _ in range(rounds):
                rewards += seen.mean.take(recommended)
                self._play(arms, observations)
                if self.priced:
                    rewards += self.priced.bonus
        if not self.fused:
            self._observe(observations)
        return observations, rewards

    def _checked(self, actions: Any) -> Ints:
        arms = np.asarray(actions)
        if arms.shape != (self.size,):
            raise InputError(f"expected one action for each of {self.size} worlds, not shape {arms.shape}")
        if arms.dtype.kind not in "iu":
            raise self.bad_action(arms.flat[0])
        if not arms.flags.carray or arms.dtype != np.int64:
            arms = np.array(arms, np.int64)
        if not kernels.are_arms(arms, self.num_arms):
            raise self.bad_action(arms[(arms < 0) | (arms >= self.num_arms)][0])
        return arms

    def _play(self, arms: Ints, observations: Singles) -> None:
        """Play one round. If it is `fused`, that also writes the `observations` after it."""
        if self.fused:
            kernels.step(self.compiled.handle, self.agents.handle, self.played, arms, observations.ravel())
            self.played += 1
            return
        worlds, batch = self.worlds, self.instance.batch
        chances = self.agents.respond(self.played, worlds.seen, arms)
        counts = np.zeros(chances.shape, np.int64)
        split_agents(np.full(self.size, batch), chances, new_key(self._rng), counts)
        kernels.pull_batch(self.compiled.handle, arms, counts, self._refusals)
        refresh_means(worlds, self.instance.beliefs)
        self.played += 1

    def _observe(self, observations: Singles) -> None:
        beliefs, seen = self.instance.beliefs, self.worlds.seen
        if not beliefs.independent:
            self.compiled.state.std[:] = beliefs.std(seen.pulls, seen.totals)
        kernels.observe_afresh(self.compiled.handle, self.played, beliefs.independent, observations.ravel())

    def require_episode(self) -> None:
        if self.played == self.horizon:
            raise ResetNeeded("call reset() before step(), and again when an episode has ended")

    def bad_action(self, action: object) -> InputError:
        shown = action.item() if isinstance(action, np.generic) else action
        return InputError(f"an action must be an integer from 0 to {self.num_arms - 1}, not {shown!r}")

    def info(self) -> dict[str, NDArray[Any]]:
        """The last step's `info`, each [N]. Regret would reveal the true means, so it waits for the end."""
        seen, batch, payments = self.worlds.seen, self.instance.batch, self.agents.payments
        obeyed, margin, evidence = np.empty(self.size, bool), np.empty(self.size), np.empty(self.size, np.int64)
        kernels.describe(self.compiled.handle, obeyed, margin, evidence)
        info = {"pulled": seen.pulled.copy(), "obeyed": obeyed, "margin": margin, "evidence": evidence}
        if batch > 1:
            info["obeyed"] = 1 - self._refusals / batch
        if payments is not None:
            info["paid"] = payments[self.played - 1, seen.recommended] * info["obeyed"] * batch
        return info | self.episode_info() if self.played == self.horizon else info

    def episode_info(self) -> dict[str, NDArray[Any]]:
        obedience = self.compiled.state.obeyed / (self.horizon * self.instance.batch)
        return {"regret": self.worlds.regret.copy(), "obedience": obedience}

    def blank_info(self) -> dict[str, NDArray[Any]]:
        """Every key that `info` can have, with its type, and with values that stand for nothing having happened."""
        blanks = {"pulled": -1, "obeyed": False if self.instance.batch == 1 else 0.0, "margin": 0.0, "evidence": 0}
        blanks |= {} if self.agents.payments is None else {"paid": 0.0}
        return {name: np.full(self.size, blank) for name, blank in (blanks | {"regret": 0.0, "obedience": 0.0}).items()}

    def history(self, memory: Any = None, rng: np.random.Generator | None = None) -> History:
        """A copy of what a policy would see now."""
        if not self.episodes:
            raise ResetNeeded("call reset() first")
        seen = Seen(*(read_only(array.copy()) for array in self.worlds.seen))
        return History.of(self.instance, self.played + 1, seen, memory, rng, self._refusals.copy())

    def render(self, mode: str | None, world: int) -> str | NDArray[np.uint8] | None:
        from incentive_env.envs import rendering

        if mode is None:
            return None
        return (rendering.as_text if mode == "ansi" else rendering.as_image)(self.history(), world)


def steps_in_episode(horizon: int, hold: int | None) -> int:
    steps = played = 0
    while hold and played < horizon:
        steps, played = steps + 1, played + _rounds_in_step(played, horizon, hold)
    return steps or horizon


def _rounds_in_step(played: int, horizon: int, hold: int | None) -> int:
    return min(1 + played // hold, horizon - played) if hold else 1


def _instance_from(data: Mapping[str, Any]) -> Instance:
    try:
        return Instance(**data)
    except TypeError:
        raise InputError(f"a scenario that is a dict must come from Instance.to_dict(), not {data!r:.80}") from None
