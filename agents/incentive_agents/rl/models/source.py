"""What playing needs from a Stable-Baselines3 model, whether it is in memory or in a file."""

import inspect
import io
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import json_to_data

from incentive_agents.rl.models.archive import model_bytes, unzipped
from incentive_agents.rl.models.inputs import Traces
from incentive_agents.rl.models.running import borrowed_generators, one_thread
from incentive_env.support.errors import InputError

# The rest of a file is for training. It includes schedules, whose pickles often suit only one version of Python.
_NEEDED = (
    "policy_class",
    "policy_kwargs",
    "observation_space",
    "action_space",
    "num_timesteps",
    "buffer_size",
    "_last_obs",
    "_last_original_obs",
)


class Source(NamedTuple):
    network: Any
    name: str
    traces: Traces
    whole: BaseAlgorithm | bytes | None  # the model or its saved form, unless the network came alone

    @property
    def actor(self) -> Any:
        """Whose `predict` is the model's."""
        return self.whole if isinstance(self.whole, BaseAlgorithm) else self.network

    @property
    def own_normalizer(self) -> Any:
        """The `VecNormalize` of a model in memory, if it has one."""
        return self.whole.get_vec_normalize_env() if isinstance(self.whole, BaseAlgorithm) else None

    def to_bytes(self) -> bytes:
        if self.whole is None:
            raise InputError("this policy holds only a network: save the one that was made from the whole model")
        return self.whole if isinstance(self.whole, bytes) else model_bytes(self.whole)


def source_in_memory(model: object) -> Source:
    if isinstance(model, BasePolicy):
        return Source(model, type(model).__name__, Traces([model.observation_space], None, None, True), None)
    if not isinstance(model, BaseAlgorithm):
        raise InputError(f"{model!r:.60} is not a Stable-Baselines3 model")
    # A model that has moved to another env belongs to it once it has been trained there.
    spaces = [model.env.observation_space] if model.env is not None and model._last_obs is not None else []
    traces = _traces(vars(model), [*spaces, model.observation_space])
    return Source(model.policy, type(model).__name__, traces, model)


def source_in_file(saved: bytes, name: str) -> Source:
    """A file does not say which algorithm trained it. It does name the network, which is all that playing needs."""
    members = unzipped(saved)
    stored = json.loads(members["data"])
    data = json_to_data(json.dumps({key: stored[key] for key in _NEEDED if key in stored}))
    kind, arguments = data["policy_class"], dict(data["policy_kwargs"])
    if any("lr_schedule" in inspect.signature(parent).parameters for parent in kind.__mro__[:-1]):
        arguments["lr_schedule"] = lambda _: 0.0
    with one_thread(), borrowed_generators(0):
        network = kind(data["observation_space"], data["action_space"], **arguments)
    network.load_state_dict(torch.load(io.BytesIO(members["policy.pth"]), map_location="cpu", weights_only=True))
    return Source(network, name, _traces(data, [data["observation_space"]]), saved)


def _traces(attributes: Mapping[str, Any], spaces: list[Any]) -> Traces:
    last, original = attributes.get("_last_obs"), attributes.get("_last_original_obs")
    # Giving a model an env erases its last observations. An algorithm with no replay buffer keeps an original only
    # under `VecNormalize`, so its having none still shows that there was none.
    erased = last is None and attributes["num_timesteps"] > 0 and (original is not None or "buffer_size" in attributes)
    return Traces(spaces, last, original, erased)
