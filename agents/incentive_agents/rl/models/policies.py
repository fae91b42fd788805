"""Stable-Baselines3 models as policies.

The harness takes the network's probabilities and draws from them itself, so a seed decides the score. A feed-forward
network is a function of the state alone, and so is fit for the exact engine.
"""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize

from incentive_agents.rl.models.archive import Archive, write_archive
from incentive_agents.rl.models.inputs import Statistics, as_normalizer, check_arms, check_observations
from incentive_agents.rl.models.running import borrowed_generators, one_thread, run_network, state_size, view_of
from incentive_agents.rl.models.sampling import Sampling
from incentive_agents.rl.models.source import Source
from incentive_env.adapters.storable import StorableModel
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import draw_rows
from incentive_env.policy.history import History
from incentive_env.policy.interface import ScorePolicy
from incentive_env.support.arrays import Floats, Ints, Singles
from incentive_env.support.errors import InputError


def model_policy(
    source: Source, normalize: object = None, deterministic: bool | None = None, transfer: bool = False
) -> "ModelPolicy":
    """The way of playing that suits the model. The options are those of `from_model`."""
    if deterministic not in (None, True, False) or transfer not in (True, False):
        raise InputError(f"deterministic and transfer must be True or False, not {deterministic!r} and {transfer!r}")
    network = source.network
    if not all(map(_is_stock, (source.actor.predict, network.predict, network._predict))):
        return OwnPredictModel(source, normalize, transfer, bool(deterministic))
    if hasattr(network, "get_distribution"):
        sampled = SampledRecurrentModel if state_size(network) else SampledModel
        return (ModeModel if deterministic else sampled)(source, normalize, transfer)
    if deterministic is False:
        raise InputError(f"{source.name} has no probabilities to sample: leave out `deterministic`")
    return ModeModel(source, normalize, transfer)


def _is_stock(method: object) -> bool:
    return getattr(method, "__module__", "").startswith(("stable_baselines3.", "sb3_contrib."))


class ModelPolicy(StorableModel):
    """What all ways of playing a model share. It follows the model's weights and statistics as training goes on."""

    deterministic = False

    def __init__(self, source: Source, normalize: object, transfer: bool) -> None:
        self._source, self._transfer, self._state_size = source, transfer, state_size(source.network)
        self._normalizer = as_normalizer(source.own_normalizer if normalize is None else normalize)
        self.made_for = source.traces.made_for
        #: The file that it was loaded from, whose training record and weights are kept when it is saved again.
        self.origin: Archive | None = None
        self.remarks: list[str] = []
        self.exact, self.parallel = not self._state_size, True

    def __getstate__(self) -> dict[str, Any]:
        """Other processes get the network alone: a model also holds its env, its buffers and open log files."""
        source = self._source._replace(network=view_of(self.network), whole=None)
        return vars(self) | {"_source": source, "_normalizer": self._transform, "origin": None}

    @property
    def network(self) -> Any:
        return self._source.network

    @property
    def _transform(self) -> Any:
        """The normaliser, with a `VecNormalize` as its present statistics."""
        return Statistics.of(self._normalizer) if isinstance(self._normalizer, VecNormalize) else self._normalizer

    @property
    def label(self) -> str:
        return self._source.name

    def check(self, instance: Instance) -> None:
        check_arms(self.network, instance, self.made_for)
        if self.made_for not in (None, instance) and not self._transfer:
            raise InputError(
                f"this model was made for another instance, {self.made_for}, and not for {instance}. Score it on its "
                "own, with actual_population or actual_arms for what it did not plan for; or, to try it here on "
                "purpose, pass transfer=True to incentive_agents.rl.load_model or from_model"
            )
        check_observations(self._source.traces, self._transform, self.made_for or instance)

    def observe(self, history: History) -> Singles:
        transform = self._transform
        return np.asarray(transform(history.observation()), np.float32) if transform else history.observation()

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
        transform = self._transform
        if isinstance(transform, Statistics):
            transform = transform.to_dict()
        about = {
            "instance": None if self.made_for is None else self.made_for.to_dict(),
            "deterministic": self.deterministic,
            # A function cannot be stored as data, so whoever loads the file is asked for it.
            "normalize": "function" if callable(transform) else transform,
        }
        return (self.origin or Archive(self._source.to_bytes(), {})).adding(**about, shield=None)

    def save(self, path: str | PathLike[str], shield: Mapping[str, Any] | None = None) -> None:
        write_archive(self.archive().adding(shield=shield), path)

    def notes(self) -> list[str]:
        how = "taken at its mode (deterministic=True)" if self.deterministic else "sampled (deterministic=False)"
        notes = [f"The model was {how}.", *self.remarks]
        if isinstance(self._transform, Statistics):
            notes.append("Its observations were normalised with fixed VecNormalize statistics.")
        elif self._transform:
            notes.append("Its observations went through the function that was given as `normalize`.")
        if self.made_for is None:
            notes.append("The model does not say which instance it was made for.")
        elif self.instance not in (None, self.made_for):
            notes.append(f"It was made for another instance, {self.made_for}.")
        return notes


class SampledModel(Sampling, ModelPolicy):
    """A feed-forward network, sampled."""

    def chances(self, history: History) -> Floats:
        return np.exp(self.scores(history))


class SampledRecurrentModel(ModelPolicy):
    """A recurrent network, sampled. As in the env, one draw goes to a whole batch of agents."""

    def __call__(self, history: History) -> Floats | Ints:
        chances = np.exp(self.scores(history))
        return chances if history.instance.batch == 1 else draw_rows(chances, history.rng)


class ModeModel(ModelPolicy, ScorePolicy):
    """Takes the highest score. A shield can see from the scores how much it minds being overruled."""

    deterministic = True


class OwnPredictModel(ModelPolicy):
    """A subclass with its own way of acting. It is asked through `predict`, under a seed from the harness."""

    def __init__(self, source: Source, normalize: object, transfer: bool, deterministic: bool) -> None:
        super().__init__(source, normalize, transfer)
        self.deterministic, self.exact, self.parallel = deterministic, False, False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def archive(self) -> Archive:
        """A file keeps the network's class, but not the algorithm's."""
        actor = self._source.actor
        return (
            super()
            .archive()
            .adding(own_class=None if actor is self.network or _is_stock(actor.predict) else self.label)
        )

    def start(self, worlds: int) -> dict[str, Any]:
        return {"state": None}

    def remember(self, history: History, outcome: Ints | None) -> Any:
        return history.memory

    def __call__(self, history: History) -> Any:
        starts = np.full(len(history), history.round == 1)
        with one_thread(), borrowed_generators(int(history.rng.integers(2**32))):
            arms, history.memory["state"] = self._source.actor.predict(
                self.observe(history), history.memory["state"], starts, self.deterministic
            )
        return arms
