"""What a Stable-Baselines3 model expects to see: the instance that it was made for, and its normalisation."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats, Singles
from incentive_env.support.errors import InputError


class Statistics(NamedTuple):
    """What `VecNormalize` does to observations: clip((x - mean) / std, -clip, clip)."""

    mean: Floats  # [3 K + 1]
    std: Floats
    clip: float

    @classmethod
    def of(cls, wrapper: Any) -> "Statistics | None":
        """Those of a `VecNormalize`, unless there is none or it leaves observations alone."""
        if wrapper is None or not wrapper.norm_obs:
            return None
        return cls(wrapper.obs_rms.mean, np.sqrt(wrapper.obs_rms.var + wrapper.epsilon), float(wrapper.clip_obs))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Statistics":
        return cls(np.array(data["mean"], float), np.array(data["std"], float), float(data["clip"]))

    def to_dict(self) -> dict[str, Any]:
        # JSON has no infinity.
        return {"mean": self.mean.tolist(), "std": self.std.tolist(), "clip": min(self.clip, 1e300)}

    def apply(self, observations: Singles) -> Singles:
        return np.clip((observations - self.mean) / self.std, -self.clip, self.clip).astype(np.float32)


def made_for(model: Any) -> dict[str, Any] | None:
    """The instance that the env wrote on its observation space, as `Instance.to_dict` gives it.

    The model's present env comes first, if it has been trained there.
    """
    trained_there = getattr(model, "env", None) is not None and model._last_obs is not None
    spaces = [one.observation_space for one in ((model.env, model) if trained_there else (model,))]
    return next((space.made_for for space in spaces if hasattr(space, "made_for")), None)


def same_instance(data: Mapping[str, Any], instance: Instance) -> bool:
    return (data["arms"], data["horizon"]) == ([prior.text for prior in instance.arms], instance.horizon)


def instance_text(data: Mapping[str, Any]) -> str:
    return f"{', '.join(data['arms'])} over {data['horizon']:,} rounds"


def check_spaces(network: Any, instance: Instance, origin: Mapping[str, Any] | None) -> None:
    """Refuse a network that cannot play `instance` at all. `origin` is the instance that it was made for."""
    arms, shape = instance.num_arms, network.observation_space.shape
    if network.action_space != Discrete(arms) or shape != (3 * arms + 1,):
        was = "another instance or environment" if origin is None else f"the instance {instance_text(origin)}"
        raise InputError(
            f"this model was made for {was}: it takes observations of shape {shape} and has actions "
            f"{network.action_space}, but {instance_text(instance.to_dict())} has {arms} arms and observations "
            f"of shape ({3 * arms + 1},)"
        )


def saw_altered_observations(model: Any) -> bool:
    """Whether what a model remembers of its training shows a wrapper that changed its observations."""
    last = getattr(model, "_last_obs", None)
    if last is None:
        # Loading with an env drops that. On-policy algorithms keep an original only under `VecNormalize`.
        return hasattr(model, "rollout_buffer") and model._last_original_obs is not None
    if not isinstance(last, np.ndarray) or last.ndim != 2 or last.shape[1] % 3 != 1:
        return False
    arms = last.shape[1] // 3
    all_shares, left = last[:, 2 * arms : 3 * arms].sum(axis=1), last[:, -1]
    return bool((last[:, arms:] < 0).any() or (left > 1).any() or (abs(all_shares - (left < 1)) > 1e-3).any())
