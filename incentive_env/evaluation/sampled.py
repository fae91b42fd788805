"""The sampled engine: N worlds, audited with obedient agents, and played again if a violation shows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count
from threading import Event
from typing import Any

import numpy as np
from scipy import special

from incentive_env.audit.audit import add_to_window, audit, rivals_of, window_ends
from incentive_env.audit.estimation import UNDECIDED, Agents, choices, end_trust, make_agents, respond, trusting_mood
from incentive_env.audit.tally import SUM, add_to_tally, tally_shape
from incentive_env.evaluation.outcome import Outcome, rounds_of
from incentive_env.evaluation.rollout import Rollout, rollout_spans
from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy, ask, draw_arms
from incentive_env.reporting.report import Report
from incentive_env.results.report import Interval, Setting
from incentive_env.simulation.worlds import bytes_per_world
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.errors import require_memory

# Fills in one round's response [K], given the rounds played and that round's tally.
Rule = Callable[[int, Floats, Ints], None]


@dataclass
class _Sums:
    """Sums over worlds, by round."""

    tallies: Floats  # [T, 3, K, K + 1]
    regrets: Floats  # [T, 2] of regret so far and of its square
    first_pulls: Floats  # [T, K]

    @classmethod
    def zeros(cls, instance: Instance) -> "_Sums":
        rounds, arms = instance.horizon, instance.num_arms
        return cls(np.zeros((rounds, *tally_shape(arms))), np.zeros((rounds, 2)), np.zeros((rounds, arms)))


@dataclass
class _Audited:
    sums: _Sums
    window_squares: Floats
    possible: Flags
    world_regret: list[Floats]

    def absorb(self, other: "_Audited") -> None:
        for name, array in vars(self.sums).items():
            array += getattr(other.sums, name)
        self.window_squares += other.window_squares
        self.possible |= other.possible
        self.world_regret += other.world_regret


def check_size(policy: Policy, instance: Instance, worlds: int, workers: int) -> None:
    arms = instance.num_arms
    in_play = worlds if not policy.parallel else min(worlds, 16_384 * workers)
    size = 2 * in_play * bytes_per_world(arms) + 32 * worlds + instance.horizon * arms * (arms + 1) * 24 * (workers + 3)
    require_memory(size, f"{worlds:,} worlds of {arms:,} arms and {instance.horizon:,} rounds")


def evaluate_sampled(policy: Policy, instance: Instance, label: str, worlds: int, seed: int, workers: int) -> Report:
    with _Run(policy, instance, worlds, seed, workers) as run:
        audited = run.obeyed()
        violation, resolution = audit(instance, worlds, audited.sums.tallies, audited.window_squares, audited.possible)
        obeyed = scored = run.outcome(audited.sums)
        world_regret = np.concatenate(audited.world_regret)
        if_obeyed = Interval.of(world_regret)
        others: list[Outcome] = []
        del audited
        if violation is not None:
            scored, world_regret, others = run.equilibrium(violation.round)
    rounds = rounds_of(scored, obeyed, tuple(others))
    regret = Interval(float(world_regret.mean()), float(rounds.regret_low[-1]), float(rounds.regret_high[-1]))
    notes = policy.notes()
    if regret.high - regret.low > 4 * scored.half_width[-1] + 1e-9 * regret.mean:
        notes = [*notes, "Some margins were too close to zero to call, and the regret's interval covers both outcomes."]
    return Report(
        policy=label,
        setting=Setting.of(instance),
        method="sampled",
        worlds=worlds,
        seed=seed,
        regret=Interval(regret.mean, min(regret.low, regret.mean), max(regret.high, regret.mean)),
        regret_if_obeyed=Interval(if_obeyed.mean, max(if_obeyed.low, 0.0), if_obeyed.high),
        obedience=float(rounds.obedience.mean()),
        verdict="no-violation-found" if violation is None else "not-bic",
        violation=violation,
        resolution=resolution,
        all_explored_by=scored.all_explored_by,
        notes=tuple(notes),
        rounds=rounds,
        response=scored.response,
        world_regret=world_regret,
    )


class _Run:
    """Passes through one set of worlds. Batches are always added up in order, so workers cannot change a sum."""

    def __init__(self, policy: Policy, instance: Instance, worlds: int, seed: int, workers: int) -> None:
        self._policy, self._instance, self._worlds, self._seed = policy, instance, worlds, seed
        self._spans = rollout_spans(policy, instance, worlds)
        self._agents = make_agents(instance)
        self._pool, self._stopped, self._replays = ThreadPoolExecutor(workers), Event(), count(1)
        self._map: Callable[..., Any] = self._pool.map if min(workers, len(self._spans)) > 1 else map

    def __enter__(self) -> "_Run":
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._pool.shutdown(cancel_futures=True)

    def obeyed(self) -> _Audited:
        """Obedient worlds do not affect each other, so each batch runs to the end alone."""
        batches = self._map(self._obeyed_batch, self._spans)
        total: _Audited = next(batches)
        for batch in batches:
            total.absorb(batch)
        return total

    def _obeyed_batch(self, span: tuple[int, int]) -> _Audited:
        instance, policy = self._instance, self._policy
        batch, sums = Rollout(policy, instance, self._seed, "score", *span), _Sums.zeros(instance)
        obey, rivals, mean = np.arange(instance.num_arms), rivals_of(instance), batch.worlds.mean
        window, window_squares = np.zeros((len(mean), *rivals.shape), np.float32), []
        possible, ends = np.zeros(sums.first_pulls.shape, bool), set(window_ends(instance.horizon))
        ones = np.ones(len(mean))
        for played in range(instance.horizon):
            if self._stopped.is_set():
                break
            answer = ask(policy, batch.begin_round())
            if answer.ndim == 2:
                possible[played] = np.einsum("n,nk->k", ones, answer) > 0
            told = draw_arms(answer, batch.rng)
            add_to_tally(sums.tallies[played], mean, told, None)
            add_to_window(window, mean, told, rivals)
            sums.regrets[played] = batch.end_round(told, obey, sums.first_pulls[played])
            if played + 1 in ends:
                window_squares.append(np.einsum("nkr,nkr->kr", window, window, dtype=float))
                window[:] = 0
        return _Audited(sums, np.array(window_squares), possible, [batch.regret()])

    def equilibrium(self, wary_from: int) -> tuple[Outcome, Floats, list[Outcome]]:
        """Play with agents who may refuse, and again for each way in which their close calls could have gone."""
        arms = self._instance.num_arms
        mood, no_last_time = trusting_mood(arms), np.full(arms, UNDECIDED)

        def by_the_rule(played: int, tally: Floats, response: Ints) -> None:
            # The audit has shown that trust is not deserved from here on.
            if played + 1 == wary_from:
                end_trust(self._agents, mood)
            respond(self._agents, tally, float(self._worlds), mood, no_last_time, response)

        sums, response, world_regret = self._replay(by_the_rule)
        given, others = sums.tallies[:, SUM, :, -1] > 0, []
        for agents, wary in ((self._agents, False), (make_agents(self._instance, sceptical=True), True)):
            if (choices(agents, sums.tallies, wary)[0] != response)[given].any():
                others.append(self.outcome(*self._replay(partial(_in_one_mood, agents, wary))[:2]))
        return self.outcome(sums, response), world_regret, others

    def _replay(self, rule: Rule) -> tuple[_Sums, Ints, Floats]:
        """All worlds in lockstep, since the agents of each round judge by all of them."""
        instance, policy, replay = self._instance, self._policy, next(self._replays)
        require_memory(self._worlds * bytes_per_world(instance.num_arms), f"replaying {self._worlds:,} worlds together")
        batches = [Rollout(policy, instance, self._seed, "score", *span, replay) for span in self._spans]
        sums, response = _Sums.zeros(instance), np.empty((instance.horizon, instance.num_arms), np.int64)
        told: list[Ints] = [np.empty(0, np.int64)] * len(batches)

        def finish_and_begin(place: int) -> tuple[tuple[float, float], Floats, Floats]:
            """One task a round: the last round's pulls, then this round's recommendations."""
            batch, first_pulls, regrets = batches[place], np.zeros(instance.num_arms), (0.0, 0.0)
            tally = np.zeros(tally_shape(instance.num_arms))
            if played:
                regrets = batch.end_round(told[place], response[played - 1], first_pulls)
            if played < instance.horizon:
                told[place] = draw_arms(ask(policy, batch.begin_round()), batch.rng)
                add_to_tally(tally, batch.worlds.mean, told[place], self._agents.favourite)
            return regrets, first_pulls, tally

        for played in range(instance.horizon + 1):
            for regrets, first_pulls, tally in self._map(finish_and_begin, range(len(batches))):
                sums.regrets[played - 1] += regrets
                sums.first_pulls[played - 1] += first_pulls
                sums.tallies[played % instance.horizon] += tally
            if played < instance.horizon:
                rule(played, sums.tallies[played], response[played])
        return sums, response, np.concatenate([batch.regret() for batch in batches])

    def outcome(self, sums: _Sums, response: Ints | None = None) -> Outcome:
        """With no `response`, every recommendation that was given was obeyed."""
        worlds, counts = self._worlds, sums.tallies[:, SUM, :, -1]
        by_evidence, least_margin = choices(self._agents, sums.tallies, False)
        if response is None:
            response = np.where(counts > 0, np.arange(counts.shape[1]), by_evidence)
        mean = sums.regrets[:, 0] / worlds
        error = np.sqrt(np.maximum(sums.regrets[:, 1] / worlds - mean**2, 0) / (worlds - 1))
        explored = sums.first_pulls.cumsum(axis=0) / worlds
        complete = (explored[:, self._instance.explorable] == 1).all(axis=1)
        return Outcome(
            regret=mean,
            half_width=special.stdtrit(worlds - 1, 0.975) * error,
            explored=explored,
            told=counts / worlds,
            gain=sums.tallies[:, SUM, :, :-1] / worlds,
            response=response,
            least_margin=least_margin,
            all_explored_by=int(complete.argmax()) + 1 if complete.any() else None,
        )


def _in_one_mood(agents: Agents, wary: bool, played: int, tally: Floats, response: Ints) -> None:
    response[:] = choices(agents, tally[None], wary)[0]
