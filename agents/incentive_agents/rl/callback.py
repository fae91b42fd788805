"""Scoring through the harness during training, and keeping the best model."""

import time
from os import PathLike
from typing import NamedTuple

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from incentive_agents.rl.models import unpack
from incentive_env.adapters.sb3_adapter import ModelPolicy, model_policy
from incentive_env.adapters.sb3_files import Archive, require_zip, write_archive
from incentive_env.evaluation.harness import METHODS, evaluate
from incentive_env.evaluation.rollout import Rollout
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, load_scenario
from incentive_env.policy.interface import Policy, ask, draw_arms, prepared
from incentive_env.results.report import Interval
from incentive_env.support.errors import InputError, one_of, whole_number
from incentive_env.support.streams import generator

_SCORES = 20


class Score(NamedTuple):
    steps: int
    seconds: float  # since training began
    regret: float
    regret_high: float  # the top of its interval, which covers close calls
    regret_if_obeyed: float
    obedience: float


class HarnessCallback(BaseCallback):
    """Scores the model about `every` steps (by default, 20 times a run) and at the end, always on the same worlds.

    The best model is the one with the lowest `regret_high`, so that one which was obeyed by luck does not win. It is
    `best`, and is written to `save_to`. `scenario` defaults to the training env's. With `obedient`, agents follow
    anything, which suits a model that will be shielded. The worlds are not those of `evaluate` under any small seed.
    """

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        every: int | None = None,
        worlds: int = 5000,
        seed: int = 0,
        method: str = "sampled",
        deterministic: bool | None = None,
        obedient: bool = False,
        save_to: str | PathLike[str] | None = None,
    ) -> None:
        super().__init__()
        self._instance = None if scenario is None else load_scenario(scenario)
        self._every = None if every is None else whole_number("every", every)
        self._worlds, self._method = whole_number("worlds", worlds, 2), one_of("method", method, METHODS)
        self._seed = int(generator(whole_number("seed", seed, 0), "validation").integers(2**62))
        self._deterministic, self._obedient = deterministic, obedient
        self._save_to = None if save_to is None else require_zip(save_to)
        self.scores: list[Score] = []
        self.best_archive: Archive | None = None

    @property
    def best_score(self) -> Score:
        if not self.scores:
            raise InputError("no model has been scored yet")
        return min(self.scores, key=lambda score: score.regret_high)

    @property
    def best(self) -> Policy:
        """The best model so far, as it was then."""
        if self.best_archive is None:
            raise InputError("no model has been scored yet")
        return unpack(self.best_archive, kind=type(self.model))

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def _on_training_start(self) -> None:
        if self._instance is None:
            if not self.training_env.has_attr("instance"):
                raise InputError("the training env is not an IncentivizedBandit: give HarnessCallback a scenario")
            self._instance = self.training_env.get_attr("instance", 0)[0]
        self._policy: ModelPolicy = model_policy(self.model, deterministic=self._deterministic)
        prepared(self._policy, self._instance)
        self._began = time.monotonic() - (self.scores[-1].seconds if self.scores else 0)
        self._interval = self._every or max((self.model._total_timesteps - self.model.num_timesteps) // _SCORES, 1)
        self._due = self.model.num_timesteps + self._interval

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        """The weights have just been updated."""
        if self.model.num_timesteps >= self._due:
            self._due += self._interval * (1 + (self.model.num_timesteps - self._due) // self._interval)
            self.score()

    def _on_training_end(self) -> None:
        self.score()

    def score(self) -> Score:
        """Score the model now, log that under `harness/`, and keep the model if it is the best."""
        assert self._instance is not None
        if self._obedient:
            regret = if_obeyed = _regret_if_obeyed(self._policy, self._instance, self._worlds, self._seed)
            obedience = 1.0
        else:
            report = evaluate(self._policy, self._instance, worlds=self._worlds, seed=self._seed, method=self._method)
            regret, if_obeyed, obedience = report.regret, report.regret_if_obeyed, report.obedience
        score = Score(self.model.num_timesteps, self.seconds, regret.mean, regret.high, if_obeyed.mean, obedience)
        if not self.scores or score.regret_high < self.best_score.regret_high:
            self.best_archive = self._policy.archive()
            if self._save_to is not None:
                write_archive(self.best_archive, self._save_to)
        self.scores.append(score)
        for name in ("regret", "regret_if_obeyed", "obedience"):
            self.logger.record(f"harness/{name}", getattr(score, name))
        self.logger.dump(score.steps)
        return score


def _regret_if_obeyed(policy: Policy, instance: Instance, worlds: int, seed: int) -> Interval:
    """The harness's first pass alone: a policy that is not BIC would otherwise be replayed up to three times."""
    batch, obey = Rollout(policy, instance, seed, "validation", 0, worlds), np.arange(instance.num_arms)
    for _ in range(instance.horizon):
        batch.end_round(draw_arms(ask(policy, batch.begin_round()), batch.rng), obey, np.zeros(obey.size))
    return Interval.of(batch.regret())
