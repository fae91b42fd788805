"""Opening what Stable-Baselines3 saves: a model, whose file does not name its algorithm, and its statistics."""

import importlib
import io
import json
import pickle
import re
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize

from incentive_env.adapters.sb3_inputs import Statistics, saw_altered_observations
from incentive_env.adapters.sb3_torch import borrowed_generators, one_thread
from incentive_env.envs.sb3_factory import require_rl
from incentive_env.support.errors import InputError

# The first of these attributes that a saved model has gives its algorithm away.
_SIGNS = {
    "cg_max_steps": "sb3_contrib.TRPO",
    "n_delta": "sb3_contrib.ARS",
    "n_quantiles": "sb3_contrib.QRDQN",
    "exploration_fraction": "stable_baselines3.DQN",
    "clip_range": "stable_baselines3.PPO",
    "gae_lambda": "stable_baselines3.A2C",
}
_KINDS_OF_PPO = {"recurrent": "sb3_contrib.RecurrentPPO", "maskable": "sb3_contrib.MaskablePPO"}
# Playing needs no seed, buffer or schedule. Schedules are often lambdas, whose pickles suit one Python version.
_UNUSED = {"seed": None, "verbose": 0, "buffer_size": 1, "learning_rate": 0.0, "lr_schedule": None, "clip_range": 0.2}


def algorithm_class(name: str) -> Any:
    module, _, algorithm = name.partition(".")
    require_rl(module)
    return getattr(importlib.import_module(module), algorithm)


def load_algorithm(saved: bytes, kind: Any = None) -> Any:
    """`kind` is the model's class, where that is known."""
    kind = kind or _class_of(saved)
    with one_thread(), borrowed_generators(0):
        return kind.load(io.BytesIO(saved), device="cpu", custom_objects=_UNUSED)


def _class_of(saved: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(saved)) as source:
        data = json.loads(source.read("data"))
    name = next((name for sign, name in _SIGNS.items() if sign in data), None)
    if name is None:
        raise InputError("this model's algorithm is not for discrete actions, so it was made for another environment")
    network = data["policy_class"].get("__module__", "")
    name = next((kind for word, kind in _KINDS_OF_PPO.items() if f"sb3_contrib.common.{word}" in network), name)
    return algorithm_class(name)


def as_statistics(normalize: Any) -> Any:
    """What `model_policy` takes, from that or from a saved `VecNormalize`."""
    if isinstance(normalize, str | PathLike):
        return _read_wrapper(Path(normalize))
    if normalize is None or normalize is False or isinstance(normalize, VecNormalize | Statistics):
        return normalize
    raise InputError(f"normalize must be a VecNormalize, its saved file or False, not {normalize!r:.60}")


def _read_wrapper(path: Path) -> VecNormalize:
    try:
        wrapper = pickle.loads(path.read_bytes())
    except Exception as error:
        raise InputError(f"cannot read VecNormalize statistics from {path}: {error}") from None
    if not isinstance(wrapper, VecNormalize):
        raise InputError(f"{path} holds a {type(wrapper).__name__}, not a saved VecNormalize")
    return wrapper


def statistics_beside(path: Path, model: Any) -> Path | None:
    """The saved `VecNormalize` of a model that needs one. Another run's would give a wrong score, so none is guessed.

    It is the one that `CheckpointCallback` saved with this checkpoint, or one that last saw what the model last saw.
    """
    if not saw_altered_observations(model):
        return None
    twin = path.with_name(re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", path.stem) + ".pkl")
    if twin.stem != path.stem and twin.is_file():
        return twin
    # RL Zoo keeps it in a folder that is named after the model.
    for candidate in sorted([*path.parent.glob("*.pkl"), *path.with_suffix("").glob("*.pkl")]):
        named = candidate.stem == path.stem or "norm" in candidate.stem.lower()
        try:
            if named and np.array_equal(_last_seen(_read_wrapper(candidate)), model._last_obs):
                return candidate
        except InputError:
            continue
    return None


def _last_seen(wrapper: VecNormalize) -> Any:
    return wrapper.normalize_obs(wrapper.old_obs) if len(wrapper.old_obs) else None
