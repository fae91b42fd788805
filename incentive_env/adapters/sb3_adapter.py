"""Stable-Baselines3 models as policies. Importing this imports torch.

The harness takes the network's probabilities and draws from them itself, so a seed decides the score. A feed-forward
network is a function of the state alone, and so is fit for the exact engine.
"""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from incentive_env.adapters import sb3_inputs
from incentive_env.adapters.sb3_files import Archive, model_bytes, write_archive
from incentive_env.adapters.sb3_inputs import Statistics, instance_text, same_instance
from incentive_env.adapters.sb3_torch import borrowed_generators, one_thread, run_network, state_size, view_of
from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ScorePolicy
from incentive_env.support.arrays import Floats, Ints, Singles
from incentive_env.support.errors import InputError


def is_model(thing: object) -> bool:
    return isinstance(thing, BaseAlgorithm | BasePolicy)


def _is_stock(method: object) -> bool:
    return getattr(method, "__module__", "").startswith(("stable_baselines3.", "sb3_contrib."))


def model_policy(
    model: Any, normalize: Any = None, deterministic: bool | None = None, transfer: bool = False
) -> "ModelPolicy":
    """`normalize` is a `VecNormalize` or its `Statistics`, None for the model's own if any, or False for none.

    By default a model that has probabilities is sampled, and one that has Q-values takes the highest.
    """
    if not is_model(model):
        raise InputError(f"{model!r:.60} is not a Stable-Baselines3 model")
    if deterministic not in (None, True, False) or transfer not in (True, False):
        raise InputError(f"deterministic and transfer must be True or False, not {deterministic!r} and {transfer!r}")
    network = getattr(model, "policy", model)
    if not all(map(_is_stock, (model.predict, network.predict, network._predict))):
        return OwnPredictModel(model, normalize, transfer, bool(deterministic))
    if hasattr(network, "get_distribution"):
        return (ModeModel if deterministic else SampledModel)(model, normalize, transfer)
    if deterministic is False:
        raise InputError(f"a {type(model).__name__} model has no probabilities to sample: leave out `deterministic`")
    return ModeModel(model, normalize, transfer)


class ModelPolicy(Policy):
    """What all ways of playing a model share. It follows the model's weights and statistics as training goes on."""

    deterministic, suffix = False, ".zip"

    def __init__(self, model: Any, normalize: Any, transfer: bool) -> None:
        self.model, self.network = model, getattr(model, "policy", model)
        self.name, self.made_for, self.remarks = type(model).__name__, sb3_inputs.made_for(model), list[str]()
        self._normalize = getattr(model, "_vec_normalize_env", None) if normalize is None else normalize
        self._transfer, self._state_size = transfer, state_size(self.network)
        self.exact, self.parallel = not self._state_size, True
        self._lacks_statistics = self._normalize is None and sb3_inputs.saw_altered_observations(model)

    def __getstate__(self) -> dict[str, Any]:
        """Other processes get the network alone: a model also holds its env, its buffers and open log files."""
        return vars(self) | {"model": None, "network": view_of(self.network), "_normalize": self.statistics}

    @property
    def statistics(self) -> Statistics | None:
        if isinstance(self._normalize, Statistics):
            return self._normalize
        return None if self._normalize is False else Statistics.of(self._normalize)

    @property
    def label(self) -> str:
        return self.name

    def prepare(self, instance: Instance) -> None:
        sb3_inputs.check_spaces(self.network, instance, self.made_for)
        if (origin := self._other_instance(instance)) is not None and not self._transfer:
            raise InputError(
                f"this model was made for another instance, {instance_text(origin)}, and not for "
                f"{instance_text(instance.to_dict())}. Score it on its own, or, to try it here on purpose, pass "
                "transfer=True to incentive_agents.rl.load_model or from_model"
            )
        if self._lacks_statistics:
            raise InputError(
                "this model was trained on altered observations, as by VecNormalize, and would be misled by raw ones. "
                "Pass its statistics to incentive_agents.rl.load_model or from_model, as "
                "normalize='vecnormalize.pkl', or "
                "normalize=False if it needs none"
            )
        if (statistics := self.statistics) is not None and statistics.mean.shape != (3 * instance.num_arms + 1,):
            raise InputError(f"VecNormalize statistics of shape {statistics.mean.shape} are not this model's")

    def _other_instance(self, instance: Instance | None) -> Mapping[str, Any] | None:
        if self.made_for is None or instance is None or same_instance(self.made_for, instance):
            return None
        return self.made_for

    def observe(self, history: History) -> Singles:
        statistics = self.statistics
        return history.observation() if statistics is None else statistics.apply(history.observation())

    def start(self, worlds: int) -> Any:
        """A recurrent network's memory is [N, S + K]: its states, and then the scores that came with them."""
        width = self._state_size + int(self.network.action_space.n)
        return np.zeros((worlds, width), np.float32) if self._state_size else None

    def remember(self, history: History, outcome: Ints | None) -> Any:
        memory, size = history.memory, self._state_size
        memory[:, size:] = run_network(self.network, self.observe(history), memory[:, :size])
        return memory

    def scores(self, history: History) -> Floats:
        """Log-probabilities or Q-values, [N, K]."""
        size = self._state_size
        scores: Singles = history.memory[:, size:] if size else run_network(self.network, self.observe(history))
        return scores.astype(float)

    def archive(self) -> Archive:
        """The model as it is now."""
        if not isinstance(self.model, BaseAlgorithm):
            raise InputError("this policy holds only a network: save the one that was made from the whole model")
        statistics = self.statistics
        normalize = statistics.to_dict() if statistics else None if self._lacks_statistics else False
        about = {"instance": self.made_for, "deterministic": self.deterministic, "normalize": normalize}
        return Archive(model_bytes(self.model), about)

    def save(self, path: str | PathLike[str], shield: Mapping[str, Any] | None = None) -> None:
        """One file with all that its score depends on. `shield` is the `to_dict()` of one that was fitted around it."""
        write_archive(self.archive().adding(shield=shield), path)

    def notes(self) -> list[str]:
        how = "taken at its mode (deterministic=True)" if self.deterministic else "sampled (deterministic=False)"
        notes = [f"The model was {how}.", *self.remarks]
        if self.statistics is not None:
            notes.append("Its observations were normalised with fixed VecNormalize statistics.")
        if self.made_for is None:
            notes.append("The model does not say which instance it was made for.")
        if (origin := self._other_instance(self.instance)) is not None:
            notes.append(f"It was made for another instance, {instance_text(origin)}.")
        return notes


class SampledModel(ModelPolicy):
    def __call__(self, history: History) -> Floats:
        return np.exp(self.scores(history))


class ModeModel(ModelPolicy, ScorePolicy):
    """A shield can see from its scores how much it minds being overruled."""

    deterministic = True


class OwnPredictModel(ModelPolicy):
    """A subclass with its own way of acting. It is asked through `predict`, under a seed from the harness."""

    def __init__(self, model: Any, normalize: Any, transfer: bool, deterministic: bool) -> None:
        super().__init__(model, normalize, transfer)
        self.deterministic, self.exact, self.parallel = deterministic, False, False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def archive(self) -> Archive:
        """A file keeps the network's class, but not the algorithm's."""
        return super().archive().adding(own_class=None if _is_stock(self.model.predict) else self.name)

    def start(self, worlds: int) -> dict[str, Any]:
        return {"state": None}

    def remember(self, history: History, outcome: Ints | None) -> Any:
        return history.memory

    def __call__(self, history: History) -> Any:
        starts = np.full(len(history), history.round == 1)
        with one_thread(), borrowed_generators(int(history.rng.integers(2**32))):
            arms, history.memory["state"] = self.model.predict(
                self.observe(history), history.memory["state"], starts, self.deterministic
            )
        return arms
