"""An untrained model on its training env."""

import importlib
import inspect
import math
import warnings
from typing import Any

import torch
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from incentive_agents.rl.features import Features
from incentive_agents.rl.schedule import Decay
from incentive_agents.rl.settings import ALGORITHMS, HOLD, RECIPES, Settings
from incentive_env.envs.sb3 import IncentivizedBanditVecEnv
from incentive_env.model.instance import Instance
from incentive_env.simulation.observation import observation_scale
from incentive_env.support.errors import InputError, one_of, positive_number, require_memory

_SMALLEST_MINIBATCH = 512
_NOT_OPTIONS = ("policy", "env", "seed", "tensorboard_log", "_init_setup_model")


class _TrainingEnv(VecEnvWrapper):
    """Rewards in units that make a return about 1 on any instance. A fixed horizon lets the origin move freely.

    Infos are passed on only when an episode ends. Until then they are empty, and Stable-Baselines3 would spend a
    tenth of the run looking through them.
    """

    def __init__(self, env: IncentivizedBanditVecEnv) -> None:
        super().__init__(env)
        self._core, scale = env.core, observation_scale(env.instance)
        self._origin = scale.origin if env.core.reward == "agent" else 0.0
        self._factor = 3 / (scale.unit * math.sqrt(env.instance.horizon))

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        before = self._core.played
        observations, rewards, ended, infos = self.venv.step_wait()
        rounds = (self._core.horizon if ended[0] else self._core.played) - before
        return observations, (rewards - rounds * self._origin) * self._factor, ended, infos if ended[0] else []


def build_model(settings: Settings, instance: Instance, seed: int) -> Any:
    """It seeds the global generators, as Stable-Baselines3 does."""
    package, name = ALGORITHMS[settings.algorithm].path.split(".")
    algorithm = getattr(importlib.import_module(package), name)
    for option in settings.options:
        one_of("option", option, [name for name in inspect.signature(algorithm).parameters if name not in _NOT_OPTIONS])
    worlds, steps = settings.shape(instance.horizon)
    # A buffer, its shuffled copy, the features and their gradients.
    require_memory(32 * worlds * steps * (3 * instance.num_arms + 1), f"training on {instance.num_arms:,} arms")
    env = IncentivizedBanditVecEnv(worlds, scenario=instance, hold=HOLD, **RECIPES[settings.recipe])
    if env.core.priced:
        env.core.priced.price_step, env.core.priced.target = settings.tuning.price_step, settings.tuning.target
    arguments = _tuned_arguments(settings, instance.horizon) | dict(settings.options)
    arguments["learning_rate"] = Decay(positive_number("learning_rate", arguments["learning_rate"]))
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
            return algorithm(kind, _TrainingEnv(env), seed=seed, **arguments)
    except (AssertionError, TypeError, ValueError) as error:
        raise InputError(f"{algorithm.__name__} refuses the options {dict(settings.options)}: {error}") from None


def _tuned_arguments(settings: Settings, horizon: int) -> dict[str, Any]:
    worlds, steps = settings.shape(horizon)
    arguments: dict[str, Any] = {"gamma": 1.0, "device": "cpu"} | settings.tuning.options
    if "batch_size" in arguments:
        arguments["batch_size"] = max(round(arguments["batch_size"] * settings.shrinkage(horizon)), _SMALLEST_MINIBATCH)
    if settings.algorithm != "dqn":
        return arguments | {"n_steps": steps}
    return arguments | {
        # With less than a whole episode, it would forget the first rounds while it plays the last.
        "buffer_size": max(arguments["buffer_size"], worlds * steps),
        "learning_starts": worlds * steps,
        "target_update_interval": 10 * worlds,
        # No episode is ever cut short, and looking for that would need the infos.
        "replay_buffer_kwargs": {"handle_timeout_termination": False},
    }
