"""What decides a training run, and the tuned choices for each algorithm.

Nothing here is particular to a scenario: sizes follow from the horizon, and rewards and inputs come in its units.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from incentive_env.envs.core import steps_in_episode
from incentive_env.envs.priced.prices import PRICE_STEP
from incentive_env.envs.priced.slope import TARGET

#: The env's options for each recipe. With no memory, agents judge the present policy, and not those of earlier updates.
RECIPES: dict[str, dict[str, Any]] = {
    "priced": {"reward": "priced"},
    "plain": {"reward": "agent", "memory": 0},
    "shaped": {"reward": "shaped", "memory": 0},
    "shielded": {"reward": "shaped", "obedient": True},
}
DEFAULT_RECIPE = "priced"
# The env's `hold`. Late rounds differ little, so in training one decision serves for a tenth of the rounds played.
HOLD = 10
# Past this, the env alone takes many minutes.
LONGEST_HORIZON = 25_000
_FEWEST_WORLDS, _FEWEST_EPISODES = 16, 30


class Tuning(NamedTuple):
    episodes: int
    worlds: int
    options: dict[str, Any]
    price_step: float = PRICE_STEP
    target: float = TARGET
    # The share of a priced run in which agents obey. A learner that is refused from the start can give up on a late arm
    # before it has ever seen what that arm is worth.
    warm_up: float = 0.15


class Algorithm(NamedTuple):
    path: str
    network: dict[str, Any]
    priced: Tuning
    # Agents obey until they have proof. With few worlds they let small violations pass, and teach the wrong limits.
    with_agents: Tuning
    obedient: Tuning


_PPO = {"learning_rate": 4e-3, "n_epochs": 1, "batch_size": 2048, "gae_lambda": 0.65}
_A2C = {"learning_rate": 6e-3, "normalize_advantage": True, "use_rms_prop": False, "gae_lambda": 0.5}
_DQN = {"learning_rate": 4e-3, "batch_size": 512, "buffer_size": 100_000, "train_freq": 1, "exploration_fraction": 0.3}
_BRIEFLY_RANDOM = {"exploration_fraction": 0.02, "exploration_final_eps": 0.0}
_MANY_WORLDS = {"batch_size": 1024, "gradient_steps": 4, "exploration_fraction": 0.15}
_LSTM = {"learning_rate": 1e-2, "n_epochs": 1, "batch_size": 3072, "gae_lambda": 0.5}

ALGORITHMS = {
    "ppo": Algorithm(
        "stable_baselines3.PPO",
        {"net_arch": [32, 32]},
        Tuning(160, 1024, _PPO),
        Tuning(50, 8192, _PPO | {"batch_size": 4096}),
        Tuning(300, 1024, _PPO),
    ),
    "a2c": Algorithm(
        "stable_baselines3.A2C",
        {"net_arch": [32, 32]},
        # It makes one update an episode, so prices must wait for it, and could not undo a warm-up in time.
        # Clipping would let the critic's large errors shrink the actor's gradient until Adam ignores it.
        Tuning(500, 512, _A2C | {"ent_coef": 0.05, "max_grad_norm": 10_000}, price_step=0.05, warm_up=0.0),
        Tuning(150, 1024, _A2C | {"gae_lambda": 0.8, "ent_coef": 0.01}),
        Tuning(1000, 256, _A2C | {"learning_rate": 1e-2}),
    ),
    "dqn": Algorithm(
        "stable_baselines3.DQN",
        {"net_arch": [32, 32]},
        # Random actions spoil the margins, so they end early. From then on it has one action for each state, and its
        # margins move in jumps, which need twice the room.
        Tuning(200, 512, _DQN | _BRIEFLY_RANDOM, price_step=0.1, target=2 * TARGET, warm_up=0.0),
        Tuning(36, 16_384, _DQN | _MANY_WORLDS),
        Tuning(400, 512, _DQN),
    ),
    "recurrent-ppo": Algorithm(
        "sb3_contrib.RecurrentPPO",
        {"net_arch": [32], "lstm_hidden_size": 16, "enable_critic_lstm": False},
        Tuning(120, 512, _LSTM),
        Tuning(50, 1024, _LSTM | {"batch_size": 6144}),
        Tuning(200, 512, _LSTM),
    ),
}


class Settings(NamedTuple):
    algorithm: str
    recipe: str
    steps: int
    seed: int
    options: Mapping[str, Any]  # the user's own arguments for Stable-Baselines3

    @property
    def obedient(self) -> bool:
        return self.recipe == "shielded"

    @property
    def tuning(self) -> Tuning:
        return _tuning_of(self.algorithm, self.recipe)

    def shrinkage(self, horizon: int) -> float:
        """The factor by which a small budget shrinks rollouts and minibatches, to leave enough updates."""
        share = self.steps / default_steps(self.algorithm, self.recipe, horizon)
        return min(1, math.sqrt(share), share * self.tuning.episodes / _FEWEST_EPISODES)

    def shape(self, horizon: int) -> tuple[int, int]:
        """The number of worlds, and their steps in one rollout.

        Worlds move in lockstep, so a rollout is a whole episode, budget allowing: otherwise an update sees only some
        rounds.
        """
        worlds = max(round(self.tuning.worlds * self.shrinkage(horizon)), _FEWEST_WORLDS)
        return worlds, min(steps_in_episode(horizon, HOLD), max(self.steps // worlds, 1))


def default_steps(algorithm: str, recipe: str, horizon: int) -> int:
    tuning = _tuning_of(algorithm, recipe)
    return tuning.episodes * tuning.worlds * steps_in_episode(horizon, HOLD)


def _tuning_of(algorithm: str, recipe: str) -> Tuning:
    tuned = ALGORITHMS[algorithm]
    return {"priced": tuned.priced, "shielded": tuned.obedient}.get(recipe, tuned.with_agents)
