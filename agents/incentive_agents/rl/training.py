"""One training run, which can be stopped and taken up again."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.progress import Progress
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from incentive_agents.rl.building import build_model
from incentive_agents.rl.callback import HarnessCallback, Score
from incentive_agents.rl.settings import Settings
from incentive_env.adapters.sb3_files import Archive, model_bytes
from incentive_env.adapters.sb3_torch import borrowed_generators, one_thread
from incentive_env.envs.sb3_factory import require_rl
from incentive_env.model.instance import Instance
from incentive_env.support.streams import generator

# Worlds x rounds in one score, and the most scores in a run. Together they cost about a fifth of it.
_SCORED_STEPS, _FEWEST_WORLDS, _MOST_WORLDS, _MOST_SCORES = 500_000, 500, 10_000, 20


class _Run(HarnessCallback):
    """It also hands each score's checkpoint to `keep`, moves the bar, and watches the clock."""

    def __init__(
        self,
        settings: Settings,
        instance: Instance,
        seconds: float | None,
        keep: Callable[[Archive], None],
        bar: Progress,
    ) -> None:
        # Agents need many worlds to judge a policy, where an average regret needs few.
        fewest = _FEWEST_WORLDS if settings.obedient else 4 * _FEWEST_WORLDS
        worlds = min(max(_SCORED_STEPS // instance.horizon, fewest), _MOST_WORLDS)
        super().__init__(
            instance,
            every=max(settings.steps // _MOST_SCORES, worlds * instance.horizon // 2),
            worlds=worlds,
            seed=settings.seed,
            deterministic=settings.obedient or None,
            obedient=settings.obedient,
        )
        self._settings, self._limit, self._keep, self._bar, self._resumed = settings, seconds, keep, bar, False
        self._task = bar.add_task(f"Training {settings.algorithm}", total=settings.steps)

    def resume(self, model: Any, saved: Archive) -> None:
        """The weights, the optimiser and the schedules carry on. DQN's replay buffer fills afresh."""
        training = saved.about["training"]
        model.set_parameters(io.BytesIO(saved.latest or saved.model), device=model.device)
        model.num_timesteps = training["steps"]
        self.scores = [Score(**score) for score in training["scores"]]
        self.best_archive = Archive(saved.model, {name: saved.about[name] for name in saved.about if name != "shield"})
        self._resumed = True

    def _on_step(self) -> bool:
        self._bar.update(self._task, completed=min(self.num_timesteps, self._settings.steps))
        return self._limit is None or self.seconds < self._limit

    def score(self) -> Score:
        score = super().score()
        assert self.best_archive is not None
        training = {
            "settings": self._settings._asdict(),
            "steps": score.steps,
            "resumed": self._resumed,
            "scores": [score._asdict() for score in self.scores],
        }
        self._keep(self.best_archive.adding(training=training)._replace(latest=model_bytes(self.model)))
        best = f"best regret{' if obeyed' * self._settings.obedient} {self.best_score.regret:.3g}"
        self._bar.update(self._task, description=f"Training {self._settings.algorithm}, {best}")
        return score


def train(
    settings: Settings,
    instance: Instance,
    saved: Archive | None,
    keep: Callable[[Archive], None],
    bar: Progress,
    seconds: float | None = None,
    tensorboard: Path | None = None,
) -> None:
    """Train from scratch or from `saved`, until `settings.steps` or `seconds` in all. Checkpoints go to `keep`."""
    done = saved.about["training"]["steps"] if saved else 0
    seed = int(generator(settings.seed, "training", done).integers(2**31))
    with one_thread(), borrowed_generators(seed):
        model, run = build_model(settings, instance, seed), _Run(settings, instance, seconds, keep, bar)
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


def _logger(settings: Settings, tensorboard: Path | None) -> Logger:
    if tensorboard is None:
        return Logger(None, [])
    require_rl("tensorboard")
    folder = str(tensorboard / f"{settings.algorithm}-{settings.recipe}-seed{settings.seed}")
    return Logger(folder, [TensorBoardOutputFormat(folder)])
