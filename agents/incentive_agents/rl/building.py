"""An untrained model on its training env."""

import inspect
import math
import warnings
from typing import Any

import torch
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from incentive_agents.rl.features import Features
from incentive_agents.rl.settings import ALGORITHMS, Settings
from incentive_agents.rl.unpickling import algorithm_class
from incentive_env.envs.sb3_factory import make_sb3_env
from incentive_env.model.instance import Instance
from incentive_env.simulation.observation import observation_scale
from incentive_env.support.errors import InputError, one_of, positive_number, require_memory

_SMALLEST_BATCH = 512
_NOT_OPTIONS = ("policy", "env", "seed", "tensorboard_log", "_init_setup_model")


class _ScaledRewards(VecEnvWrapper):
    """Rewards in units that make a return about 1 on any instance. A fixed horizon lets the origin move freely."""

    def __init__(self, env: VecEnv, instance: Instance, shaped: bool) -> None:
        super().__init__(env)
        origin, unit = observation_scale(instance)
        self._origin, self._scale = 0.0 if shaped else origin, 3 / (unit * math.sqrt(instance.horizon))

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = self.venv.step_wait()
        return observations, (rewards - self._origin) * self._scale, ended, infos


def build_model(settings: Settings, instance: Instance, seed: int) -> Any:
    """It seeds the global generators, as Stable-Baselines3 does."""
    algorithm = algorithm_class(ALGORITHMS[settings.algorithm].path)
    for name in settings.options:
        one_of("option", name, [name for name in inspect.signature(algorithm).parameters if name not in _NOT_OPTIONS])
    worlds, rounds = settings.shape(instance.horizon)
    # A buffer, its shuffled copy, the features and their gradients.
    require_memory(32 * worlds * rounds * (3 * instance.num_arms + 1), f"training on {instance.num_arms:,} arms")
    shaped = settings.recipe != "plain"
    # With no memory, agents judge the present policy, and not those of earlier updates.
    env = make_sb3_env(
        worlds, scenario=instance, reward="shaped" if shaped else "agent", obedient=settings.obedient, memory=0
    )
    arguments: dict[str, Any] = {"gamma": 1.0, "device": "cpu"} | settings.tuning.options
    if "batch_size" in arguments:
        arguments["batch_size"] = max(round(arguments["batch_size"] * settings.shrinkage), _SMALLEST_BATCH)
    if settings.algorithm == "dqn":
        arguments |= {"learning_starts": worlds * rounds, "target_update_interval": 10 * worlds}
    else:
        arguments["n_steps"] = rounds
    arguments |= settings.options
    arguments["learning_rate"] = LinearSchedule(positive_number("learning_rate", arguments["learning_rate"]), 0, 1)
    network = {
        "activation_fn": torch.nn.ReLU,
        "features_extractor_class": Features,
        "features_extractor_kwargs": {"horizon": instance.horizon},
        **ALGORITHMS[settings.algorithm].network,
    }
    kind = "MlpLstmPolicy" if "lstm_hidden_size" in network else "MlpPolicy"
    try:
        arguments["policy_kwargs"] = network | arguments.get("policy_kwargs", {})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            return algorithm(kind, _ScaledRewards(env, instance, shaped), seed=seed, **arguments)
    except (AssertionError, TypeError, ValueError) as error:
        raise InputError(f"{algorithm.__name__} refuses the options {dict(settings.options)}: {error}") from None
