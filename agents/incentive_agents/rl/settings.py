"""What decides a training run, and the tuned choices for each algorithm.

Nothing here is particular to a scenario: sizes follow from the horizon, and rewards and inputs come in its units.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

RECIPES = ("plain", "shaped", "shielded")
# Past this, the budget holds too few episodes to learn from.
LONGEST_HORIZON = 25_000
_FEWEST_WORLDS, _FEWEST_ROLLOUTS = 16, 30


class Tuning(NamedTuple):
    steps: int  # about a minute of one core, with two arms
    rollout: int  # steps in one episode of all worlds
    options: dict[str, Any]


class Algorithm(NamedTuple):
    path: str
    network: dict[str, Any]
    # Agents judge a policy by its worlds, so with few of them they are noisy, and teach it the wrong limits.
    with_agents: Tuning
    obedient: Tuning


_PPO = {"learning_rate": 3e-3, "n_epochs": 1}
_A2C = {"normalize_advantage": True, "use_rms_prop": False}
_DQN = {"learning_rate": 3e-3, "buffer_size": 300_000, "train_freq": 1, "exploration_fraction": 0.3}
_LSTM = {"learning_rate": 1e-2, "n_epochs": 1}

ALGORITHMS = {
    "ppo": Algorithm(
        "stable_baselines3.PPO",
        {"net_arch": [32, 32]},
        Tuning(14_000_000, 409_600, _PPO | {"batch_size": 4096, "gae_lambda": 0.8}),
        Tuning(11_000_000, 102_400, _PPO | {"batch_size": 2048, "gae_lambda": 0.65}),
    ),
    "a2c": Algorithm(
        "stable_baselines3.A2C",
        {"net_arch": [32, 32]},
        Tuning(12_000_000, 102_400, _A2C | {"learning_rate": 5e-3, "gae_lambda": 0.8, "ent_coef": 0.01}),
        Tuning(10_000_000, 25_600, _A2C | {"learning_rate": 1e-2, "gae_lambda": 0.5}),
    ),
    "dqn": Algorithm(
        "stable_baselines3.DQN",
        {"net_arch": [32, 32]},
        Tuning(8_000_000, 102_400, _DQN | {"batch_size": 1024}),
        Tuning(6_000_000, 51_200, _DQN | {"batch_size": 512}),
    ),
    "recurrent-ppo": Algorithm(
        "sb3_contrib.RecurrentPPO",
        {"net_arch": [32], "lstm_hidden_size": 16, "enable_critic_lstm": False},
        Tuning(4_500_000, 102_400, _LSTM | {"batch_size": 12_800, "gae_lambda": 0.8}),
        Tuning(4_000_000, 51_200, _LSTM | {"batch_size": 6400, "gae_lambda": 0.5}),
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
        return tuning_of(self.algorithm, self.recipe)

    @property
    def shrinkage(self) -> float:
        """The factor by which a small budget shrinks rollouts and batches, to leave enough updates."""
        return min(1, math.sqrt(self.steps / self.tuning.steps), self.steps / _FEWEST_ROLLOUTS / self.tuning.rollout)

    def shape(self, horizon: int) -> tuple[int, int]:
        """The number of worlds, and their rounds in one rollout.

        Worlds move in lockstep, so a rollout is a whole episode, budget allowing: otherwise an update sees only some
        rounds.
        """
        worlds = max(round(self.tuning.rollout * self.shrinkage) // horizon, _FEWEST_WORLDS)
        return worlds, min(horizon, max(self.steps // worlds, 1))


def tuning_of(algorithm: str, recipe: str) -> Tuning:
    return ALGORITHMS[algorithm].obedient if recipe == "shielded" else ALGORITHMS[algorithm].with_agents
