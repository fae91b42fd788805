"""Policies whose preparation is worth keeping in a file. These are what `incentive-env train` takes."""

from abc import abstractmethod
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy, prepared
from incentive_env.support.errors import InputError
from incentive_env.support.progress import progress


class TrainingRequest(NamedTuple):
    """What `incentive-env train` was asked for."""

    out: Path
    seed: int  # 0 if none was given
    resume: bool
    options: Mapping[str, Any]  # those of --steps, --seconds and --tensorboard that were given


class Storable(Policy):
    """A policy that can be saved once it has been prepared."""

    #: The seed of its preparation. The command's seed replaces a seed of 0.
    seed: int | None = None

    @property
    @abstractmethod
    def suffix(self) -> str:
        """That of the one file which holds the whole policy, such as ".json"."""

    @abstractmethod
    def save(self, path: str | PathLike[str]) -> None: ...

    def train(self, instance: Instance, request: TrainingRequest) -> Policy:
        """Prepare for `instance`, and save to `request.out`. Returns the policy that was saved."""
        for name in [*request.options, *["resume"] * request.resume]:
            raise InputError(f"--{name} is for the RL baselines, and {self.label} is not one")
        if self.seed == 0:
            self.seed = request.seed
        with progress("Fitting"):
            prepared(self, instance)
        self.save(request.out)
        return self


class StorableModel(Storable):
    """A trained network. Its file has room for a shield around it, so that one path names the whole policy."""

    @property
    def suffix(self) -> str:
        return ".zip"

    @abstractmethod
    def save(self, path: str | PathLike[str], shield: Mapping[str, Any] | None = None) -> None:
        """Write one file with all that the policy's score depends on.

        Args:
            path: The file, which must end in .zip.
            shield: The `to_dict()` of a shield that was fitted around this policy.
        """
