"""What a model expects to see: the instance that it was made for, and its observations, raw or transformed."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env import VecNormalize

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.simulation.observation import observation_space
from incentive_env.support.arrays import Floats, Singles
from incentive_env.support.errors import InputError

# How many of a model's last observations are examined, and the most pulls of an arm for which all totals are tried.
_EXAMINED, _MOST_PULLS = 8, 10_000
_ADVICE = (
    "Tell incentive_agents.rl.from_model or load_model what it should see: normalize=env or "
    "normalize='vecnormalize.pkl' for a VecNormalize, normalize=FUNCTION for any other change of the observations, "
    "or normalize=False if it was trained on raw ones"
)


class Statistics(NamedTuple):
    """What `VecNormalize` does to observations: clip((x - mean) / std, -clip, clip)."""

    mean: Floats  # [3 K + 1]
    std: Floats
    clip: float

    @classmethod
    def of(cls, wrapper: Any) -> "Statistics":
        return cls(wrapper.obs_rms.mean, np.sqrt(wrapper.obs_rms.var + wrapper.epsilon), float(wrapper.clip_obs))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Statistics":
        return cls(np.array(data["mean"], float), np.array(data["std"], float), float(data["clip"]))

    def to_dict(self) -> dict[str, Any]:
        # JSON has no infinity.
        return {"mean": self.mean.tolist(), "std": self.std.tolist(), "clip": min(self.clip, 1e300)}

    def __call__(self, observations: Singles) -> Singles:
        return np.clip((observations - self.mean) / self.std, -self.clip, self.clip).astype(np.float32)


#: How observations reach a network. False means unchanged, and None that nobody has said.
Normalizer = VecNormalize | Callable[[Singles], Any] | bool | None


def as_normalizer(normalize: object) -> Normalizer:
    """The `normalize` argument, checked, and read if it names a file."""
    if isinstance(normalize, str | PathLike):
        normalize = _read_wrapper(Path(normalize))
    if isinstance(normalize, VecNormalize):
        return normalize if normalize.norm_obs else None
    if normalize is None or normalize is False or callable(normalize):
        return normalize
    raise InputError(f"normalize must be a VecNormalize, its saved file, a function or False, not {normalize!r:.60}")


def _read_wrapper(path: Path) -> VecNormalize:
    try:
        wrapper = pickle.loads(path.read_bytes())
    except Exception as error:
        raise InputError(f"cannot read VecNormalize statistics from {path}: {error}") from None
    if not isinstance(wrapper, VecNormalize):
        raise InputError(f"{path} holds a {type(wrapper).__name__}, not a saved VecNormalize")
    return wrapper


class Traces(NamedTuple):
    """What a model keeps of the env that it was trained in."""

    spaces: Sequence[Any]  # of observations, the latest first
    last: Any  # the last observations that it saw, if any
    last_original: Any  # the same before any `VecNormalize`, if it kept them
    erased: bool  # whether it has been trained, but shows nothing of how

    @property
    def made_for(self) -> Instance | None:
        """The instance that the env wrote on its observation space."""
        stamps = (vars(space).get("made_for") for space in self.spaces)
        return next((Instance(**stamp) for stamp in stamps if stamp), None)


def check_arms(network: Any, instance: Instance, made_for: Instance | None) -> None:
    """Refuse a network that has other actions than `instance` has arms."""
    if network.action_space != Discrete(instance.num_arms):
        raise InputError(
            f"this model was made for {made_for or 'another instance or environment'}: its actions are "
            f"{network.action_space}, but {instance} has {instance.num_arms} arms"
        )


def check_observations(traces: Traces, normalizer: Any, instance: Instance) -> None:
    """Refuse a model unless `normalizer` accounts for all that is known of how it saw `instance` in training."""
    theirs, raw = traces.spaces[0], observation_space(instance)
    if callable(normalizer) and not isinstance(normalizer, Statistics):
        shape = np.shape(normalizer(_first_observation(instance)))
        if shape != (1, *theirs.shape):
            raise InputError(f"for one world, normalize gives shape {shape}, but the model takes {(1, *theirs.shape)}")
        return
    if theirs.shape != raw.shape:
        raise InputError(
            f"this model takes observations of shape {theirs.shape}, but those of {instance} have shape {raw.shape}: "
            "it was made for another environment, or behind a wrapper that reshapes them"
        )
    if isinstance(normalizer, Statistics) and normalizer.mean.shape != raw.shape:
        raise InputError(f"VecNormalize statistics of shape {normalizer.mean.shape} are not this model's")
    if not (np.array_equal(theirs.low, raw.low) and np.array_equal(theirs.high, raw.high)):
        raise InputError(
            "this model was trained behind a wrapper that changes the range of observations, such as "
            "RescaleObservation, and would be misled by raw ones. Give incentive_agents.rl.from_model or load_model "
            "the same change, as normalize=FUNCTION"
        )
    if normalizer is None and traces.erased:
        raise InputError(
            "a bare `.policy`, or a model that was given a new env, does not show whether it was trained under "
            f"VecNormalize. {_ADVICE}"
        )
    before_normalizer = traces.last if normalizer is None else traces.last_original
    if normalizer is not False and before_normalizer is not None and not _are_raw(before_normalizer, instance):
        raise InputError(
            "this model was trained on altered observations, as by VecNormalize or TransformObservation, and would be "
            f"misled by others. {_ADVICE}"
        )


def _first_observation(instance: Instance) -> Singles:
    nothing = np.zeros((1, instance.num_arms))
    return History.from_counts(instance, 1, nothing, nothing).observation()


def _are_raw(observations: Singles, instance: Instance) -> bool:
    """Whether the env could have shown these observations, [N, 3 K + 1]."""
    return all(_is_raw(observation, instance) for observation in observations[:_EXAMINED])


def _is_raw(observation: Singles, instance: Instance) -> bool:
    arms, left = instance.num_arms, float(observation[-1])
    played = round((1 - left) * instance.horizon)
    if played == 0:
        return np.allclose(observation, _first_observation(instance)[0], atol=1e-4)
    shares = observation[2 * arms : 3 * arms]
    if not (0 <= left < 1 and (observation[arms:] >= 0).all() and abs(shares.sum() - 1) < 1e-3):
        return False
    pulls = np.rint(shares * played * instance.batch)
    if not (instance.bernoulli and instance.beliefs.independent and pulls.max() <= _MOST_PULLS):
        return True
    # Each arm's mean and spread must be those of some number of successes in its pulls.
    totals = np.minimum(np.arange(pulls.max() + 1)[:, None], pulls)
    possible = History.from_counts(instance, played + 1, np.broadcast_to(pulls, totals.shape), totals).observation()
    matches = np.isclose(possible, observation, atol=1e-4)[:, : 3 * arms].reshape(-1, 3, arms).all(axis=1)
    return bool(matches.any(axis=0).all())
