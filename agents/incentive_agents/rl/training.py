"""One training run, which can be stopped and taken up again."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from torch.distributions import Distribution

from incentive_agents.rl.building import build_model
from incentive_agents.rl.callback import HarnessCallback, Score
from incentive_agents.rl.models.archive import FINAL, PRICES, Archive, model_bytes
from incentive_agents.rl.models.running import borrowed_generators, one_thread
from incentive_agents.rl.settings import HOLD, Settings
from incentive_env.envs.core import steps_in_episode
from incentive_env.envs.priced.agents import PricedAgents
from incentive_env.envs.sb3_factory import require_rl
from incentive_env.model.instance import Instance
from incentive_env.support.progress import Task
from incentive_env.support.streams import generator

# Worlds x rounds in one score, and the bounds on its worlds.
_SCORED_STEPS, _FEWEST_WORLDS, _MOST_WORLDS = 400_000, 500, 10_000
# Scores in a run. A recipe whose obedience comes and goes needs many, to catch its best weights.
_STEADY_SCORES, _FEWEST_SCORES, _MOST_SCORES = 6, 20, 60


class _Run(HarnessCallback):
    """It also hands each score's checkpoint to `keep`, reports progress, and watches the clock."""

    def __init__(
        self, settings: Settings, instance: Instance, seconds: float | None, keep: Callable[[Archive], None], task: Task
    ) -> None:
        # Agents need many worlds to judge a policy, where an average regret needs few.
        fewest = _FEWEST_WORLDS if settings.obedient else 4 * _FEWEST_WORLDS
        worlds = min(max(_SCORED_STEPS // instance.horizon, fewest), _MOST_WORLDS)
        steady = settings.recipe in ("priced", "shielded")
        affordable = _MOST_SCORES * _SCORED_STEPS // (worlds * instance.horizon)
        scores = _STEADY_SCORES if steady else min(max(affordable, _FEWEST_SCORES), _MOST_SCORES)
        super().__init__(
            instance,
            every=max(settings.steps // scores, worlds * steps_in_episode(instance.horizon, HOLD) // 2),
            worlds=worlds,
            seed=settings.seed,
            deterministic=settings.obedient or None,
            normalize=False,
            obedient=settings.obedient,
        )
        # Where nearly every score leads, a quick one beforehand would only add to the cost.
        self._screens &= not steady
        self._settings, self._limit, self._keep, self._task, self._resumed = settings, seconds, keep, task, False
        self._saved_prices: bytes | None = None

    def resume(self, model: Any, saved: Archive) -> None:
        """The weights, the optimiser, the schedules and the prices carry on. DQN's replay buffer fills afresh."""
        training, best = saved.about["training"], saved.playing("best")
        model.set_parameters(io.BytesIO(saved.playing("final").model), device=model.device)
        model.num_timesteps = training["steps"]
        self.scores = [Score(**score) for score in training["scores"]]
        self.best_archive = Archive(best.model, best.about | {"shield": None})
        self._resumed, self._saved_prices = True, saved.members.get(PRICES)

    def _on_training_start(self) -> None:
        super()._on_training_start()
        self._priced: PricedAgents | None = self.training_env.get_attr("core", 0)[0].priced
        # Only now, since the first reset has a seed, and so wipes them.
        if self._priced and self._saved_prices:
            self._priced.prices[:] = np.load(io.BytesIO(self._saved_prices))
            episode = self.model.n_envs * steps_in_episode(self._priced.instance.horizon, HOLD)
            self._priced.episodes = self.model.num_timesteps // episode

    def _on_rollout_start(self) -> None:
        super()._on_rollout_start()
        if self._priced:
            self._priced.obedient = self.model.num_timesteps < self._settings.tuning.warm_up * self._settings.steps

    def _on_step(self) -> bool:
        self._task.done = min(self.num_timesteps, self._settings.steps)
        return self._limit is None or self.seconds < self._limit

    def score(self) -> Score:
        score = super().score()
        assert self.best_archive is not None
        training = {
            "settings": self._settings._asdict(),
            "weights": "best",
            "steps": score.steps,
            "resumed": self._resumed,
            "scores": [score._asdict() for score in self.scores],
        }
        members = {FINAL: model_bytes(self.model)}
        if self._priced:
            np.save(prices := io.BytesIO(), self._priced.prices)
            members[PRICES] = prices.getvalue()
        self._keep(self.best_archive.adding(training=training)._replace(members=members))
        regret = f"regret{' if obeyed' * self._settings.obedient} {score.regret:.3g}"
        self._task.description = f"Training {self._settings.algorithm}, {regret}"
        return score


def train(
    settings: Settings,
    instance: Instance,
    saved: Archive | None,
    keep: Callable[[Archive], None],
    task: Task,
    seconds: float | None = None,
    tensorboard: str | PathLike[str] | None = None,
) -> None:
    """Train from scratch or from `saved`, until `settings.steps` or `seconds` in all. Checkpoints go to `keep`."""
    done = saved.about["training"]["steps"] if saved else 0
    seed = int(generator(settings.seed, "training", done).integers(2**31))
    with one_thread(), borrowed_generators(seed), _unchecked_distributions():
        model, run = build_model(settings, instance, seed), _Run(settings, instance, seconds, keep, task)
        if saved:
            run.resume(model, saved)
        model.set_logger(_logger(settings, tensorboard))
        try:
            # DQN counts episodes between logs, and all worlds end theirs together.
            interval = model.n_envs if settings.algorithm == "dqn" else 1
            model.learn(settings.steps - done, run, log_interval=interval, reset_num_timesteps=False)
        except KeyboardInterrupt:
            if model.num_timesteps > done:
                run.score()
            raise
        finally:
            model.logger.close()


@contextmanager
def _unchecked_distributions() -> Iterator[None]:
    """Torch checks every distribution's arguments, which costs about as much as these small networks do."""
    checking = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(checking)


def _logger(settings: Settings, tensorboard: str | PathLike[str] | None) -> Logger:
    if not tensorboard:
        return Logger(None, [])
    require_rl("tensorboard")
    folder = str(Path(tensorboard) / f"{settings.algorithm}-{settings.recipe}-seed{settings.seed}")
    return Logger(folder, [TensorBoardOutputFormat(folder)])
