"""Scoring through the harness during training, and keeping the best model."""

import time
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from incentive_agents.rl.models.archive import Archive, require_zip, write_archive
from incentive_agents.rl.models.loading import from_model, unpack
from incentive_agents.rl.models.policies import ModelPolicy
from incentive_env.evaluation.harness import METHODS, evaluate, quick_score
from incentive_env.evaluation.rollout import Rollout
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, load_scenario
from incentive_env.policy.interface import Policy, ask, prepared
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
    """Scores a model through the harness as it trains, and keeps the best.

    It always uses the same worlds, which are not those of `evaluate` under any small seed. The best model is the one
    with the lowest `regret_high`, so that one which was obeyed by luck does not win. A sampled score first leaves out
    the harness's extra care for close calls, and is made again with it if the model might be the best.

    Args:
        scenario: An `Instance`, a scenario's name or its file. The default is the training env's.
        every: Steps between scores. The default is a twentieth of the run. It also scores at the end.
        worlds: How many worlds a sampled score plays.
        seed: Decides those worlds.
        method: As in `evaluate`.
        deterministic: As in `from_model`.
        normalize: As in `from_model`.
        obedient: Score as if all Bayesian agents obeyed, which suits a model that will be shielded.
        save_to: A file for the best model.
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
        normalize: Any = None,
        obedient: bool = False,
        save_to: str | PathLike[str] | None = None,
    ) -> None:
        super().__init__()
        self._instance = None if scenario is None else load_scenario(scenario)
        self._every = None if every is None else whole_number("every", every)
        self._worlds, self._method = whole_number("worlds", worlds, 2), one_of("method", method, METHODS)
        self._seed = int(generator(whole_number("seed", seed, 0), "validation").integers(2**62))
        self._deterministic, self._normalize, self._obedient = deterministic, normalize, obedient
        self._screens = method == "sampled" and not obedient
        self._save_to = None if save_to is None else require_zip(save_to)
        #: The learning curve.
        self.scores: list[Score] = []
        self.best_archive: Archive | None = None

    @property
    def best_score(self) -> Score:
        """The score of the best model so far."""
        if not self.scores:
            raise InputError("no model has been scored yet")
        return min(self.scores, key=lambda score: score.regret_high)

    @property
    def best(self) -> Policy:
        """The best model so far, as it was then."""
        if self.best_archive is None:
            raise InputError("no model has been scored yet")
        function = self._normalize if callable(self._normalize) else None
        return unpack(self.best_archive, type(self.model).__name__, function, algorithm=type(self.model))

    @property
    def seconds(self) -> float:
        """The time since training began."""
        return time.monotonic() - self._began

    def _on_training_start(self) -> None:
        self._policy: ModelPolicy = from_model(self.model, self._normalize, self._deterministic)
        if self._instance is None:
            if not self.training_env.has_attr("instance"):
                raise InputError("the training env is not an IncentivizedBandit: give HarnessCallback a scenario")
            self._instance = self.training_env.get_attr("instance", 0)[0]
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
        to_beat = self.best_score.regret_high if self.scores else np.inf
        score = self._score(quick=self._screens)
        if self._screens and score.regret < to_beat:
            score = self._score(quick=False)
        if score.regret_high < to_beat:
            self.best_archive = self._policy.archive()
            if self._save_to is not None:
                write_archive(self.best_archive, self._save_to)
        self.scores.append(score)
        for name in ("regret", "regret_if_obeyed", "obedience"):
            self.logger.record(f"harness/{name}", getattr(score, name))
        self.logger.dump(score.steps)
        return score

    def _score(self, quick: bool) -> Score:
        regret, if_obeyed, obedience = self._measure(quick)
        return Score(self.model.num_timesteps, self.seconds, regret.mean, regret.high, if_obeyed.mean, obedience)

    def _measure(self, quick: bool) -> tuple[Interval, Interval, float]:
        """The regret, the regret if obeyed, and the obedience."""
        assert self._instance is not None
        policy, instance, worlds, seed = self._policy, self._instance, self._worlds, self._seed
        if self._obedient:
            regret = _regret_if_obeyed(policy, instance, worlds, seed)
            return regret, regret, 1.0
        if quick:
            report = quick_score(policy, instance, worlds, seed, workers=1)
        else:
            report = evaluate(policy, instance, worlds=worlds, seed=seed, method=self._method, workers=1)
        return report.regret, report.regret_if_obeyed, report.obedience


def _regret_if_obeyed(policy: Policy, instance: Instance, worlds: int, seed: int) -> Interval:
    """The harness's first pass alone: a policy that is not BIC would otherwise be replayed up to three times."""
    rollout, obey = Rollout(policy, instance, seed, "validation", 0, worlds), np.arange(instance.num_arms)
    for _ in range(instance.horizon):
        rollout.end_round(rollout.recommendations(ask(policy, rollout.begin_round())), obey, np.zeros(obey.size))
    return Interval.of(rollout.regret())
