"""The baselines, as policies that train when they are prepared for an instance."""

import json
import multiprocessing
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from incentive_agents.rl.checkpoints import cache_file, is_finished, mismatch
from incentive_agents.rl.models import unpack
from incentive_agents.rl.settings import ALGORITHMS, LONGEST_HORIZON, RECIPES, Settings, tuning_of
from incentive_env.adapters.sb3_files import Archive, read_archive, require_zip, write_archive
from incentive_env.envs.sb3_factory import require_rl
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, prepared
from incentive_env.reporting.progress import progress_bar
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import InputError, TooLargeError, one_of, positive_number, whole_number


@dataclass(eq=False)
class Learner(Policy):
    """An algorithm with a recipe. It trains on first use, and then plays the best model that it met.

    - `recipe`: "plain" learns from the agent's reward, and "shaped" from the shaped one. "shielded" learns on
      obedient agents, and is then shielded.
    - `steps`, `seconds`: the budget in all, whichever ends first. Without `seconds`, `seed` decides the model.
    - `checkpoint`: a file that is rewritten after each score. A run that it holds is continued, if `resume` is set,
      and supplies `steps` and `seed` unless they are given. `cache` keeps such a file in the user's cache instead.
    - `tensorboard`: a folder for logs. `progress`: whether to show a bar; by default, on a terminal.
    - `options`: arguments for Stable-Baselines3, which replace the tuned ones.
    """

    algorithm: str
    recipe: str = "shaped"
    _: KW_ONLY
    steps: int | None = None
    seconds: float | None = None
    seed: int | None = None
    checkpoint: str | PathLike[str] | None = None
    resume: bool = True
    cache: bool = False
    tensorboard: str | PathLike[str] | None = None
    progress: bool | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    suffix = ".zip"

    def __post_init__(self) -> None:
        require_rl(ALGORITHMS[one_of("algorithm", self.algorithm, ALGORITHMS)].path.partition(".")[0])
        one_of("recipe", self.recipe, RECIPES)
        steps: object = self.steps
        if steps is not None:
            self.steps = whole_number("steps", int(steps) if isinstance(steps, float) and steps.is_integer() else steps)
        self.seconds = None if self.seconds is None else positive_number("seconds", self.seconds)
        self.seed = None if self.seed is None else whole_number("seed", self.seed, 0)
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

    def fit(self, instance: Scenario = DEFAULT_SCENARIO) -> "Learner":
        """Train, unless that is done. After Ctrl-C, `save` keeps the work so far, and `fit` takes it up again."""
        prepared(self, load_scenario(instance))
        return self

    def prepare(self, instance: Instance) -> None:
        if instance.horizon > LONGEST_HORIZON:
            raise TooLargeError(f"the RL baselines take at most {LONGEST_HORIZON:,} rounds, not {instance.horizon:,}")
        self._policy = None
        settings, file = self._take_up(instance)

        def keep(archive: Archive) -> None:
            self._archive = archive
            if file is not None:
                write_archive(archive, file)

        if self._archive is None or not is_finished(self._archive, settings, self.seconds):
            from incentive_agents.rl.training import train

            bar, logs = progress_bar(), Path(self.tensorboard) if self.tensorboard else None
            # Workers' bars would scribble over each other.
            on_terminal = sys.stderr.isatty() and multiprocessing.parent_process() is None
            bar.disable = not (on_terminal if self.progress is None else self.progress)
            with bar:
                train(settings, instance, self._archive, keep, bar, self.seconds, logs)
        assert self._archive is not None
        policy: Any = prepared(unpack(self._archive), instance)
        if settings.obedient and not self._archive.about.get("shield"):
            keep(self._archive.adding(shield=policy.to_dict()))
        self._policy = policy

    def _take_up(self, instance: Instance) -> tuple[Settings, Path | None]:
        """Find the work that is already done, in a file or in memory. Returns the run's settings and its file."""
        file, saved = Path(self.checkpoint) if self.checkpoint else None, None
        if file and self.resume and file.exists():
            saved = read_archive(file)
        defaults = {"steps": tuning_of(self.algorithm, self.recipe).steps, "seed": 0}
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

    @property
    def policy(self) -> Policy:
        """The trained model as a policy, inside its `Shield` if it has one."""
        if self._policy is None:
            raise InputError("this policy is not trained yet: call `fit(instance)` first")
        return self._policy

    @property
    def curve(self) -> list[dict[str, float]]:
        """The learning curve: the fields of each `Score`, on the validation worlds."""
        return list(self._archive.about["training"]["scores"]) if self._archive else []

    def save(self, path: str | PathLike[str], shield: Mapping[str, Any] | None = None) -> None:
        """One file, which `load_model` opens and `checkpoint` continues. `shield` is as in `ModelPolicy.save`."""
        if self._archive is None:
            raise InputError("this policy is not trained yet: call `fit(instance)` first")
        if shield is not None and self.recipe == "shielded":
            raise InputError("the shielded recipe has its own shield, and a file holds only one")
        write_archive(self._archive if shield is None else self._archive.adding(shield=shield), path)

    def __call__(self, history: History) -> ArrayLike:
        return self.policy(history)

    def probabilities(self, history: History) -> ArrayLike:
        return self.policy.probabilities(history)

    def start(self, worlds: int) -> Any:
        return self.policy.start(worlds)

    def remember(self, history: History, outcome: Ints | None) -> Any:
        return self.policy.remember(history, outcome)

    @property
    def label(self) -> str:
        given = {"recipe": self.recipe, "steps": self.steps, "seconds": self.seconds, "seed": self.seed, **self.options}
        return f"{self.algorithm}({', '.join(f'{name}={value}' for name, value in given.items() if value is not None)})"

    def notes(self) -> list[str]:
        return self.policy.notes()
