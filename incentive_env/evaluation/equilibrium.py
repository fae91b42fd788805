"""The equilibrium of a policy that is refused, from sampled worlds.

Agents estimate each round's margins from the worlds being played. The equilibrium can jump on a close call, so the
policy also meets agents who settle every close call its way, and agents who settle every one against it.
"""

from typing import Literal

import numpy as np

from incentive_env.audit.estimation import (
    UNDECIDED,
    become_wary,
    estimate_response,
    full_trust,
    make_estimator,
    needs_no_evidence,
    response_table,
)
from incentive_env.audit.tally import COUNT, SUM
from incentive_env.evaluation.evidence import Evidence
from incentive_env.evaluation.outcome import Outcome
from incentive_env.evaluation.simulator import Simulator
from incentive_env.results.report import Violation
from incentive_env.support.arrays import Flags, Floats, Ints

Attitude = Literal["measured", "trusting", "sceptical"]
_ATTITUDES: tuple[Attitude, ...] = ("measured", "trusting", "sceptical")

# An equilibrium is mostly settled in this many rounds from an arm's first recommendation, or from the first refusal.
EARLY_ROUNDS = 30
# The work that may go into early rounds, in rounds x arms for each of the run's worlds.
_EARLY_WORK = 6000
# Outcomes that differ by less than this share of the regret are not worth that work.
_WIDE = 0.08
# Nor is it worth playing early rounds again in less than this many times the worlds.
_FAR_MORE = 7.5


def early_worlds(simulator: Simulator, rounds: int) -> float:
    """How many worlds of `rounds` rounds that work pays for: a million of 30 rounds by default, up to four arms."""
    return _EARLY_WORK * simulator.worlds / (rounds * max(simulator.trial.instance.num_arms, 4))


class EstimatingAgents:
    """A `ResponseRule`: agents who follow `known` [M, T, K], and estimate wherever that is `UNDECIDED`.

    Measured agents trust until the `violation`, and are wary from there on.
    """

    def __init__(
        self, simulator: Simulator, known: Ints, attitude: Attitude = "measured", violation: Violation | None = None
    ) -> None:
        self._simulator, self._known, self._attitude, self._violation = simulator, known, attitude, violation
        self._estimators = {
            place: make_estimator(outlook, sceptical=True) if attitude == "sceptical" else simulator.estimators[place]
            for place, outlook in simulator.outlooks.items()
        }
        self._trust = {place: full_trust(known.shape[2]) for place in self._estimators}
        self._no_last_episode = np.full(known.shape[2], UNDECIDED)

    def __call__(self, played: int, tallies: Floats) -> tuple[Ints, Floats]:
        responses, violation = self._simulator.obeying.copy(), self._violation
        for place, estimator in self._estimators.items():
            tally, trust, response = tallies[self._simulator.views.of[place]], self._trust[place], responses[place]
            if self._attitude != "measured":
                response[:] = self.table(place, tally[None], played)[0]
                continue
            if violation is not None and (violation.agent_type, violation.round) == (place, played + 1):
                become_wary(estimator, trust, played)
            told = tally[SUM, :, COUNT]
            estimate_response(estimator, trust, played, tally, told.sum(), self._no_last_episode, response)
            for arm in np.flatnonzero(self._known[place, played] != UNDECIDED).tolist():
                response[arm] = self._known[place, played, arm]
                if told[arm]:
                    trust.trusted[arm] = response[arm] == arm or needs_no_evidence(estimator, played, arm)
        return responses, self._simulator.payments[played]

    def table(self, place: int, tallies: Floats, played: int = 0) -> Ints:
        """One type's responses [R, K] to R tallies, if its attitude is one that never changes."""
        known = self._known[place, played : played + len(tallies)]
        estimated = response_table(self._estimators[place], tallies, self._attitude == "sceptical", played)
        return np.where(known == UNDECIDED, estimated, known)


def find_equilibrium(simulator: Simulator, known: Ints, violation: Violation, settled: int) -> list[Outcome]:
    """The outcome with measured agents, and then any that close calls could lead to instead.

    Args:
        simulator: Plays the worlds.
        known: The responses [M, T, K] that are certain, and otherwise `UNDECIDED`.
        violation: The first one.
        settled: The rounds that the exact engine has decided.
    """
    horizon, worlds = simulator.trial.instance.horizon, simulator.worlds
    if settled == horizon:
        return [simulator.outcome(simulator.play_table(known), known)]
    tables = dict.fromkeys(_ATTITUDES, known)
    passes = _play_each_attitude(simulator, tables, violation, horizon, worlds)
    outcomes = [simulator.outcome(*played) for played in passes.values()]

    # Where close calls matter, far more worlds decide the early ones.
    rounds = min(max(violation.round, settled) + EARLY_ROUNDS, horizon)
    many = int(early_worlds(simulator, rounds) / 2)
    regrets = [outcome.regret[-1] for outcome in outcomes]
    is_wide = np.ptp(regrets) > max(_WIDE * regrets[0], 2 * outcomes[0].half_width[-1])
    if simulator.thorough and is_wide and many >= _FAR_MORE * worlds:
        early = _play_each_attitude(simulator, tables, violation, rounds, many)
        for attitude in _ATTITUDES:
            evidence, responses = early.get(attitude, early["measured"])
            tables[attitude] = known.copy()
            np.copyto(tables[attitude][:, :rounds], responses, where=given(simulator, evidence))
        passes = _play_each_attitude(simulator, tables, violation, horizon, worlds)
        outcomes = [simulator.outcome(*played) for played in passes.values()]
    return outcomes


def _play_each_attitude(
    simulator: Simulator, known: dict[Attitude, Ints], violation: Violation, rounds: int, worlds: int
) -> dict[Attitude, tuple[Evidence, Ints]]:
    """An attitude that would have decided everything as the measured agents did is left out."""
    passes: dict[Attitude, tuple[Evidence, Ints]] = {}
    for attitude in _ATTITUDES:
        agents = EstimatingAgents(simulator, known[attitude], attitude, violation)
        if not passes or _disagree(simulator, agents, *passes["measured"]):
            passes[attitude] = simulator.play_together(agents, rounds, worlds)[:2]
    return passes


def _disagree(simulator: Simulator, agents: EstimatingAgents, evidence: Evidence, responses: Ints) -> bool:
    was_given = given(simulator, evidence)
    return any(
        (agents.table(place, evidence.tallies_of(view)) != responses[place])[was_given[place]].any()
        for place, view in simulator.views.of.items()
    )


def given(simulator: Simulator, evidence: Evidence) -> Flags:
    """[M, R, K]: whether a Bayesian type has heard the recommendation in any of the worlds that it judges by."""
    heard = np.zeros((len(simulator.trial.agents), *evidence.first_pulls.shape), bool)
    for place, view in simulator.views.of.items():
        heard[place] = evidence.told(view) > 0
    return heard


def differs(outcome: Outcome, other: Outcome) -> bool:
    """Whether two passes through the same worlds have regrets further apart than sampling alone would put them."""
    assert outcome.world_regret is not None and other.world_regret is not None  # noqa: PT018
    gaps = outcome.world_regret - other.world_regret
    noise = 3 * gaps.std() / np.sqrt(gaps.size)
    return bool(abs(gaps.mean()) > max(noise, other.half_width[-1] / 2, 1e-9 * other.regret[-1]))
