"""The baselines, as policies that train when they are prepared for an instance."""

import json
import sys
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from incentive_agents.rl.checkpoints import cache_file, is_finished, mismatch
from incentive_agents.rl.models.archive import Archive, read_archive, require_zip, write_archive
from incentive_agents.rl.models.loading import WEIGHTS, unpack
from incentive_agents.rl.settings import ALGORITHMS, DEFAULT_RECIPE, LONGEST_HORIZON, RECIPES, Settings, default_steps
from incentive_env.adapters.storable import StorableModel, TrainingRequest
from incentive_env.envs.sb3_factory import require_rl
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.policy.interface import Policy, prepared
from incentive_env.policy.wrapper import Wrapper
from incentive_env.support.errors import InputError, TooLargeError, one_of, positive_number, whole_number
from incentive_env.support.printable import printable
from incentive_env.support.progress import Task, progress


@dataclass(eq=False)
class Learner(Wrapper, StorableModel):
    """An algorithm with a recipe. It trains on first use, or in `fit`.

    Args:
        algorithm: "ppo", "a2c", "dqn" or "recurrent-ppo".
        recipe: What it learns from. "priced" pays it for keeping the margins positive, before agents whose obedience
            falls gradually. "plain" is the agent's reward, and "shaped" the shaped one. "shielded" learns on obedient
            agents, and is then shielded.
        steps: The budget in all, in decisions of the network. The default depends on the algorithm and the horizon.
        seconds: Stop earlier, after this much training in all. Without it, `seed` decides the model.
        seed: Of the network and of the training worlds. The default is 0.
        weights: Play the run's "final" weights, or the "best" that it met on the validation worlds. The default is
            "final" for a priced run that used all its steps, and otherwise "best".
        checkpoint: A file that is rewritten after each score. A run that it holds is continued, and supplies `steps`
            and `seed` unless they are given.
        resume: False starts afresh, whatever the checkpoint or the cache holds.
        cache: Keep the checkpoint in the user's cache folder.
        tensorboard: A folder for logs.
        progress: False shows no progress.
        options: Arguments for Stable-Baselines3, which replace the tuned ones. They must be plain data.
    """

    algorithm: str
    recipe: str = DEFAULT_RECIPE
    _: KW_ONLY
    steps: int | None = None
    seconds: float | None = None
    seed: int | None = None
    weights: str | None = None
    checkpoint: str | PathLike[str] | None = None
    resume: bool = True
    cache: bool = False
    tensorboard: str | PathLike[str] | None = None
    progress: bool | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_rl(ALGORITHMS[one_of("algorithm", self.algorithm, ALGORITHMS)].path.partition(".")[0])
        one_of("recipe", self.recipe, RECIPES)
        steps: object = self.steps
        if steps is not None:
            self.steps = whole_number("steps", int(steps) if isinstance(steps, float) and steps.is_integer() else steps)
        self.seconds = None if self.seconds is None else positive_number("seconds", self.seconds)
        self.seed = None if self.seed is None else whole_number("seed", self.seed, 0)
        self.weights = None if self.weights is None else one_of("weights", self.weights, WEIGHTS)
        for name in ("resume", "cache"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.checkpoint is not None and require_zip(self.checkpoint) and self.cache:
            raise InputError("give a checkpoint or cache=True, not both")
        try:
            self.options = json.loads(json.dumps(self.options, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise InputError(f"options are stored with the model, so they must be plain data: {error}") from None
        self.exact, self.parallel = self.algorithm != "recurrent-ppo", True
        self._archive: Archive | None = None
        self._policy: Policy | None = None
        self._fitted_to: Instance | None = None

    def fit(self, instance: Scenario = DEFAULT_SCENARIO) -> "Learner":
        """Train, unless that is done. From then on the harness refuses it on any other instance.

        After Ctrl-C, `save` keeps the work so far, and `fit` takes it up again.

        Args:
            instance: An `Instance`, a scenario's name or its file.
        """
        instance = load_scenario(instance)
        _check_horizon(instance)
        self._fitted_to = instance
        prepared(self, instance)
        return self

    def check(self, instance: Instance) -> None:
        _check_horizon(instance)
        if self._fitted_to not in (None, instance):
            raise InputError(
                f"{self.label} was fitted to {self._fitted_to}, and not to {instance}. Score it on its own instance, "
                "with actual_population or actual_arms for what it did not plan for; or call `fit` again"
            )

    def prepare(self, instance: Instance) -> None:
        self._policy = None
        settings, file = self._take_up(instance)

        def keep(archive: Archive) -> None:
            self._archive = self._with_weights(archive)
            if file is not None:
                write_archive(self._archive, file)

        if self._archive is None or not is_finished(self._archive, settings, self.seconds):
            from incentive_agents.rl.training import train

            work = f"Training {self.algorithm}", settings.steps
            with nullcontext(Task(*work)) if self.progress is False else progress(*work) as task:
                train(settings, instance, self._archive, keep, task, self.seconds, self.tensorboard)
        assert self._archive is not None
        self._archive = self._with_weights(self._archive)
        policy: Any = prepared(unpack(self._archive, self.algorithm), instance)
        if settings.obedient and not self._archive.about.get("shield"):
            keep(self._archive.adding(shield=policy.to_dict()))
        self._policy = policy

    def _with_weights(self, archive: Archive) -> Archive:
        """The final weights of a run that was cut short have not settled, so they are not the default."""
        training = archive.about["training"]
        settled = self.recipe == "priced" and training["steps"] >= training["settings"]["steps"]
        return archive.playing(self.weights or ("final" if settled else "best"))

    def _take_up(self, instance: Instance) -> tuple[Settings, Path | None]:
        """Find the work that is already done, in a file or in memory. Returns the run's settings and its file."""
        file, saved = Path(self.checkpoint) if self.checkpoint else None, None
        if file and self.resume and file.exists():
            saved = read_archive(file)
        defaults = {"steps": default_steps(self.algorithm, self.recipe, instance.horizon), "seed": 0}
        defaults |= saved.about.get("training", {}).get("settings", {}) if saved else {}
        seed = defaults["seed"] if self.seed is None else self.seed
        settings = Settings(self.algorithm, self.recipe, self.steps or defaults["steps"], seed, self.options)
        if saved and (why := mismatch(saved, settings, instance)):
            raise InputError(f"cannot resume from {file}: {why}")
        if self.cache:
            file = cache_file(settings, instance, self.seconds)
            # Whatever is missing or damaged there is made again.
            with suppress(InputError):
                saved = read_archive(file) if self.resume else None
        found = (one for one in (saved, self._archive) if one and not mismatch(one, settings, instance))
        self._archive = next(found, None)
        return settings, file

    def train(self, instance: Instance, request: TrainingRequest) -> "Learner":
        """The output file is also the checkpoint, so whatever stops the run, the work so far is there."""
        for name in request.options:
            if getattr(self, name) is not None:
                raise InputError(f"{name} is given twice: in the policy, and as --{name}")
        if self.checkpoint is not None or self.cache:
            raise InputError("train keeps its work in --out, so leave `checkpoint` and `cache` out of the policy")
        seed = (request.seed or None) if self.seed is None else self.seed
        learner = replace(self, **request.options, seed=seed, checkpoint=request.out, resume=request.resume)
        try:
            return learner.fit(instance)
        except KeyboardInterrupt:
            if learner.curve:
                kept = f"The run's first {learner.curve[-1]['steps']:,} steps are in {printable(str(request.out))}"
                print(f"Stopped. {kept}. To continue, run the same command with --resume.", file=sys.stderr)
            raise

    @property
    def inner(self) -> Policy:
        if self._policy is None:
            raise InputError("this policy is not trained yet: call `fit(instance)` first")
        return self._policy

    @property
    def policy(self) -> Policy:
        """The trained model as a policy, inside its `Shield` if it has one."""
        return self.inner

    @property
    def curve(self) -> list[dict[str, float]]:
        """The learning curve: the fields of each `Score`, on the validation worlds."""
        return list(self._archive.about["training"]["scores"]) if self._archive else []

    def most_states(self, instance: Instance, round: int) -> int:
        """The harness asks before any training."""
        return Policy.most_states(self, instance, round)

    def save(self, path: str | PathLike[str], shield: Mapping[str, Any] | None = None) -> None:
        """Write one file, which `load_model` opens and `checkpoint` continues.

        Args:
            path: The file, which must end in .zip.
            shield: The `to_dict()` of a shield that was fitted around this policy.
        """
        if self._archive is None:
            raise InputError("this policy is not trained yet: call `fit(instance)` first")
        if shield is not None and self.recipe == "shielded":
            raise InputError("the shielded recipe has its own shield, and a file holds only one")
        write_archive(self._archive if shield is None else self._archive.adding(shield=shield), path)

    @property
    def label(self) -> str:
        given = {name: getattr(self, name) for name in ("recipe", "steps", "seconds", "seed", "weights")} | dict(
            self.options
        )
        return f"{self.algorithm}({', '.join(f'{name}={value}' for name, value in given.items() if value is not None)})"


def _check_horizon(instance: Instance) -> None:
    if instance.horizon > LONGEST_HORIZON:
        raise TooLargeError(f"the RL baselines take at most {LONGEST_HORIZON:,} rounds, not {instance.horizon:,}")
