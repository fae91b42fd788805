"""Passes through sampled worlds, shared out among threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from threading import Event
from typing import Any

import numpy as np
from scipy import special

from incentive_env.audit.bounds import outlook
from incentive_env.audit.estimation import least_margins, make_estimator
from incentive_env.audit.violations import FALSE_ALARM_RATE, find_violation, make_audit
from incentive_env.evaluation.evidence import Evidence, Views
from incentive_env.evaluation.outcome import Outcome
from incentive_env.evaluation.recorder import Recorder
from incentive_env.evaluation.rollout import Rollout, rollout_spans
from incentive_env.evaluation.trial import Trial
from incentive_env.results.report import Violation
from incentive_env.simulation.worlds import bytes_per_world
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import require_memory
from incentive_env.support.progress import progress

# Given the rounds played and that round's tallies (by view), the responses [M, K] and the payments [K].
ResponseRule = Callable[[int, Floats], tuple[Ints, Floats]]
# The purpose that names a list of worlds, and a span of that list.
_Part = tuple[str, tuple[int, int]]

_LARGE_ROLLOUT = 20_000


class Simulator:
    """Plays a `trial` in sampled worlds. Parts are always added up in order, so that workers cannot change a sum."""

    def __init__(self, trial: Trial, worlds: int, seed: int, workers: int, thorough: bool) -> None:
        #: Whether close calls get further worlds.
        self.thorough = thorough
        self.trial, self.worlds, self._seed, self._workers = trial, worlds, seed, workers
        self.views, self.payments = Views(trial), trial.fixed_payments()
        #: The responses [M, K] of the audit's pass.
        self.obeying = np.tile(np.arange(trial.instance.num_arms), (len(trial.agents), 1))
        # The next three are by Bayesian type.
        self.outlooks = {place: outlook(trial.met, one, self.payments) for place, one in trial.bayesians.items()}
        self.estimators = {place: make_estimator(one) for place, one in self.outlooks.items()}
        rate = FALSE_ALARM_RATE / max(len(self.outlooks), 1)
        self.audits = {place: make_audit(one, rate) for place, one in self.outlooks.items()}
        self._pool, self._stopped, self._replays = ThreadPoolExecutor(workers), Event(), count(1)

    def __enter__(self) -> "Simulator":
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._pool.shutdown(cancel_futures=True)

    def play_obeyed(self, rounds: int, worlds: int, purpose: str = "score") -> Evidence:
        """The audit's pass over the first `rounds`. Each `purpose` names other worlds."""
        # Far more worlds than the run's own are played a part at a time, even by a policy that needs them together.
        most = max(self.worlds, _LARGE_ROLLOUT)
        parts = [
            (f"{purpose}+{first}" if first else purpose, span)
            for first in range(0, worlds, most)
            for span in rollout_spans(self.trial.policy, self.trial.instance, min(most, worlds - first))
        ]
        return self._play_apart([self.obeying] * rounds, parts, audited=True, replay=0)

    def play_table(self, responses: Ints) -> Evidence:
        """Agents follow the table `responses` [M, T, K]."""
        parts = [("score", span) for span in rollout_spans(self.trial.policy, self.trial.instance, self.worlds)]
        rows = list(np.ascontiguousarray(responses.swapaxes(0, 1)))
        return self._play_apart(rows, parts, audited=False, replay=next(self._replays))

    def _play_apart(self, responses: Sequence[Ints], parts: Sequence[_Part], audited: bool, replay: int) -> Evidence:
        """With the responses known, worlds do not affect each other, and each part runs to the end alone."""
        rounds = len(responses)

        def play(part: _Part) -> Evidence:
            evidence, recorder = Evidence(self.trial, self.views, rounds), self._recorder(*part, audited, replay)
            for played in range(rounds):
                if self._stopped.is_set():
                    break
                recorder.recommend(evidence, played, played + 1 == rounds)
                recorder.pull(evidence, played, responses[played], self.payments[played])
                task.advance()
            recorder.finish(evidence)
            return evidence

        with progress("Auditing" if audited else "Replaying", len(parts) * rounds) as task:
            pieces = self._map(play, parts)
            total: Evidence = next(pieces)
            for evidence in pieces:
                total.add(evidence)
        return total

    def play_together(
        self, rule: ResponseRule, rounds: int, worlds: int, audited: bool = False, shuffled: bool = True
    ) -> tuple[Evidence, Ints, Floats]:
        """All worlds in lockstep, since each round's agents judge by all of them.

        Returns the evidence, the responses [M, rounds, K] and the payments [rounds, K].
        """
        trial, replay = self.trial, next(self._replays) if shuffled else 0
        size = worlds * len(self.views.truths) * bytes_per_world(trial.instance.num_arms)
        require_memory(size, f"replaying {worlds:,} worlds together")
        spans = rollout_spans(trial.policy, trial.instance, worlds)
        parts = [(self._recorder("score", span, audited, replay), Evidence(trial, self.views, 2)) for span in spans]
        total, decided = Evidence(trial, self.views, rounds), list[tuple[Ints, Floats]]()

        def finish_and_begin(part: tuple[Recorder, Evidence]) -> Floats:
            """One task a round: the last round's pulls in row 0, then this round's recommendations in row 1."""
            recorder, evidence = part
            evidence.flat[:] = 0
            if played:
                recorder.pull(evidence, 0, *decided[-1])
            if played < rounds:
                recorder.recommend(evidence, 1, played + 1 == rounds)
            return evidence.flat

        with progress("Replaying", rounds) as task:
            for played in range(rounds + 1):
                first, stop = max(played - 1, 0), min(played + 1, rounds)
                for rows in self._map(finish_and_begin, parts):
                    total.flat[first:stop] += rows[first - played + 1 : stop - played + 1]
                if played < rounds:
                    decided.append(rule(played, total.tallies[played]))
                    task.advance()
        for recorder, _ in parts:
            recorder.finish(total)
        responses, payments = zip(*decided, strict=True)
        return total, np.stack(responses, axis=1), np.array(payments)

    def _recorder(self, purpose: str, span: tuple[int, int], audited: bool, replay: int) -> Recorder:
        trial = self.trial
        rollout = Rollout(trial.policy, trial.instance, self._seed, purpose, *span, replay, self.views.truths)
        favourites = {self.views.of[place]: estimator.favourite for place, estimator in self.estimators.items()}
        return Recorder(trial, self.views, rollout, self.audits if audited else None, favourites)

    def _map(self, function: Callable[[Any], Any], parts: Sequence[Any]) -> Any:
        in_threads = self.trial.policy.parallel and min(self._workers, len(parts)) > 1
        return self._pool.map(function, parts) if in_threads else map(function, parts)

    def first_violation(self, evidence: Evidence, cleared: int = 0) -> Violation | None:
        """The first that the audit's `evidence` proves. One within the first `cleared` rounds is a false alarm."""
        found = []
        for place, audit in self.audits.items():
            view = self.views.of[place]
            squares = np.add.reduceat(evidence.window_squares[:, place], audit.window_edges[:-1])
            one = find_violation(audit, evidence.tallies_of(view), squares, evidence.possible[:, view] > 0)
            if one is not None and one.last_round > cleared:
                found.append(replace(one, round=max(one.round, cleared + 1), agent_type=place))
        return min(found, key=lambda one: one.round, default=None)

    def outcome(self, evidence: Evidence, responses: Ints, payments: Floats | None = None) -> Outcome:
        """Of the `evidence` of every round, in which the types had these `responses` [M, T, K]."""
        worlds, told, payments = evidence.worlds[0], evidence.told(), self.payments if payments is None else payments
        regret = evidence.regrets[:, 0] / worlds
        error = np.sqrt(np.maximum(evidence.regrets[:, 1] / worlds - regret**2, 0) / (worlds - 1))
        followed, responses = told * (responses == np.arange(told.shape[1])), responses.copy()
        least = np.full(told.shape, np.inf)
        for place, agent in enumerate(self.trial.agents):
            if agent.informed:
                followed[place], responses[place] = told - evidence.refused[:, place] / worlds, -1
            elif agent.bayesian:
                margins = least_margins(self.estimators[place], evidence.tallies_of(self.views.of[place]))
                least = np.minimum(least, margins + agent.tolerance + payments)
        gain, gain_error = evidence.gain()
        return Outcome(
            regret=regret,
            half_width=special.stdtrit(worlds - 1, 0.975) * error,
            explored=evidence.first_pulls.cumsum(axis=0) / worlds,
            told=told,
            gain=gain,
            gain_error=gain_error,
            responses=responses,
            followed=followed,
            least_margin=least,
            payments=payments,
            world_regret=np.concatenate(evidence.world_regret),
        )
