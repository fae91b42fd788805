"""The track record: what one type of agent remembers of past worlds, and how it responds in the light of them.

Agents obey until the audit proves a violation on their record. From the proven round on they are wary, and respond
by their estimates of the margins, for as long as the proof stays in the record.

The record has two halves. The audit reads only rounds that were played on trust, as it does in the harness: the
margins of a BIC policy may well turn negative once it is refused. Estimates come from rounds that were played warily.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from incentive_env.audit.estimation import (
    UNDECIDED,
    WELL_EVIDENCED,
    Estimator,
    Trust,
    become_wary,
    convincingly_beats,
    estimate_response,
    full_trust,
    least_margin,
)
from incentive_env.audit.tally import add_to_tally, sample_size, tally_shape
from incentive_env.audit.violations import Audit, add_to_window, close_window, find_violation, proves_violation
from incentive_env.support.arrays import Flags, Floats, Ints, Singles
from incentive_env.support.kernels import lean_kernel

# Old worlds are dropped outright, a quarter of the memory at a time: faded ones would never lose their sign.
_PARTS = 4
# Each step looks for proof in its own round. The whole audit runs whenever this share of the record is new.
_NEW_SHARE = 1 / 8
_TRUSTING, _WARY = range(2)
_WARY_FROM, _WORLDS, _VALID_ROUNDS = range(3)


class Decision(NamedTuple):
    """How agents take each recommendation. Each array is [K] for one round, or [T, K] for all."""

    response: Ints
    margin: Floats  # the least over the other arms, with the tolerance added
    evidence: Ints  # the worlds behind the decision


class RecordState(NamedTuple):
    """All that a compiled step reads and writes. Rounds are counted from 0."""

    audit: Audit
    estimator: Estimator
    trust: Trust
    older: Floats  # [2, T, 3, K, K + 1] the tallies of the closed parts, by half and round
    recent: Floats  # the same, for the part that is still open
    windows: Singles  # [W, N, K, R] the window sums of this episode's worlds
    marks: Ints  # the first wary round (T if none), the worlds on record, and the valid wary rounds of closed parts
    last_response: Ints  # [T, K] the latest wary response in each round, or UNDECIDED
    firmly_refused: Flags  # [T, K] convincingly refused, and not obeyed since
    tally: Floats  # working space for one round
    decision: Decision  # of the latest round


class _Part(NamedTuple):
    worlds: int
    tallies: Floats
    window_squares: Floats


def obeying(arms: int) -> Decision:
    """One round's decision of agents who follow anything."""
    return Decision(np.arange(arms), np.zeros(arms), np.zeros(arms, np.int64))


def record_bytes(horizon: int, arms: int, memory: int, worlds: int) -> int:
    """The closed parts, their sum, the open part and the audit's working space; and the window sums."""
    parts = min(_PARTS, math.ceil(memory / worlds))
    return (parts + 3) * 2 * horizon * 8 * math.prod(tally_shape(arms)) + 80 * worlds * arms


class TrackRecord:
    """The last `memory` or so worlds, in parts that are closed between episodes.

    Args:
        audit: What counts as proof for the type.
        estimator: How the type responds once it is wary.
        memory: How many past worlds to keep.
        worlds: How many worlds each episode has.
        trusting: If False, the agents are wary from the first round, with no need of proof.
    """

    def __init__(self, audit: Audit, estimator: Estimator, memory: int, worlds: int, trusting: bool = True) -> None:
        self._horizon, arms = audit.low.shape
        self._memory, self._worlds, self._without_proof = memory, worlds, self._horizon if trusting else 0
        shape, windows = (2, self._horizon, *tally_shape(arms)), audit.window_log_targets.size
        self.state = RecordState(
            audit=audit,
            estimator=estimator,
            trust=full_trust(arms),
            older=np.zeros(shape),
            recent=np.zeros(shape),
            windows=np.zeros((windows, worlds, *audit.rivals.shape), np.float32),
            marks=np.array([self._without_proof, 0, self._horizon]),
            last_response=np.full((self._horizon, arms), UNDECIDED),
            firmly_refused=np.zeros((self._horizon, arms), bool),
            tally=np.zeros(tally_shape(arms)),
            decision=obeying(arms),
        )
        self._parts: deque[_Part] = deque()
        self._recent_squares = np.zeros((windows, *audit.rivals.shape))
        self._recent_worlds = self._unaudited_worlds = 0

    def wipe(self) -> None:
        state = self.state
        if self._recent_worlds or self._parts:
            state.older[:] = state.recent[:] = state.windows[:] = self._recent_squares[:] = 0
            state.last_response[:], state.marks[_WARY_FROM] = UNDECIDED, self._without_proof
            self._parts.clear()
            self._recent_worlds = self._unaudited_worlds = 0

    def end_episode(self) -> bool:
        """Take in the worlds just played, and let go of the oldest. Returns whether the record has held any proof."""
        if not self._recent_worlds:
            return False
        wary_from = self.state.marks[_WARY_FROM]
        self._recent_squares += close_window(self.state.windows)
        self._unaudited_worlds += self._worlds
        if not self._memory:
            self.wipe()
        elif self._recent_worlds * _PARTS >= self._memory:
            self._close_part()
        elif self._unaudited_worlds >= _NEW_SHARE * self.state.marks[_WORLDS]:
            self._audit(may_lapse=False)
        return bool(min(wary_from, self.state.marks[_WARY_FROM]) < self._horizon)

    def begin_episode(self) -> None:
        self._recent_worlds += self._worlds
        self.state.marks[_WORLDS] = self._recent_worlds + sum(part.worlds for part in self._parts)

    def _close_part(self) -> None:
        state, parts = self.state, self._parts
        # An episode of more worlds than the memory holds counts as that many, once it has been audited in full.
        kept, dropped = min(self._recent_worlds, self._memory), False
        while parts and kept + sum(part.worlds for part in parts) - parts[0].worlds >= self._memory:
            parts.popleft()
            dropped = True
        state.older[:] = 0
        for part in parts:
            part.tallies[_WARY, state.marks[_VALID_ROUNDS] :] = 0
            state.older[:] += part.tallies
        state.marks[_VALID_ROUNDS] = self._horizon
        self._audit(may_lapse=dropped)
        weight = kept / self._recent_worlds
        parts.append(_Part(kept, weight * state.recent, weight * self._recent_squares))
        state.older[:] += parts[-1].tallies
        state.recent[:] = self._recent_squares[:] = self._recent_worlds = 0

    def _audit(self, may_lapse: bool) -> None:
        """A proof stands until some of the worlds behind it have been dropped."""
        state, self._unaudited_worlds = self.state, 0
        tallies = state.older[_TRUSTING] + state.recent[_TRUSTING]
        squares = sum((part.window_squares for part in self._parts), self._recent_squares)
        violation = find_violation(state.audit, tallies, squares)
        wary_from = self._without_proof if violation is None else violation.round - 1
        if may_lapse or wary_from < state.marks[_WARY_FROM]:
            state.marks[_WARY_FROM] = wary_from


@lean_kernel
def decide(state: RecordState, played: int, values: Floats, recommended: Ints, weights: Floats | None) -> bool:
    """Add one round of N worlds to the record, and fill in `state.decision`. Returns whether the agents still trust.

    `values` are [N, K]; `recommended`, and the `weights` of agents with their own beliefs, are [N].
    """
    marks, estimator, (response, margin, evidence) = state.marks, state.estimator, state.decision
    # A single world brings news of one recommendation only, and needs a decision on no other.
    first, stop = (recommended[0], recommended[0] + 1) if recommended.size == 1 else (0, response.size)
    if played <= marks[_WARY_FROM]:
        add_to_window(state.audit, state.windows[_window_of(state.audit, played)], played, values, recommended)
        add_to_tally(state.recent[_TRUSTING, played], values, recommended, None, weights)
        _gather(state, _TRUSTING, played, first, stop)
        for told in range(first, stop):
            response[told] = told
            _look_for_proof(state, played, told)
    trusting = played < marks[_WARY_FROM]
    if not trusting:
        add_to_tally(state.recent[_WARY, played], values, recommended, estimator.favourite, weights)
        _gather(state, _WARY, played, 0, response.size)
        _respond_warily(state, played)
    for told in range(first, stop):
        margin[told] = least_margin(estimator, state.tally, told) + estimator.tolerance[played, told]
        evidence[told] = round(sample_size(state.tally, told))
    return bool(trusting)


@lean_kernel
def _window_of(audit: Audit, played: int) -> int:
    window = 0
    while played >= audit.window_edges[window + 1]:
        window += 1
    return window


@lean_kernel
def _look_for_proof(state: RecordState, played: int, told: int) -> None:
    if played < state.marks[_WARY_FROM] and proves_violation(state.audit, state.tally, played, told):
        state.marks[_WARY_FROM] = played
        if sample_size(state.tally, told) >= WELL_EVIDENCED:
            _forget_after(state, played)


@lean_kernel
def _respond_warily(state: RecordState, played: int) -> None:
    estimator, trust, tally, response = state.estimator, state.trust, state.tally, state.decision.response
    last_response, firmly_refused = state.last_response[played], state.firmly_refused[played]
    if played == state.marks[_WARY_FROM]:
        become_wary(estimator, trust, played)
        trust.close_calls.fill(0)
    estimate_response(estimator, trust, played, tally, float(state.marks[_WORLDS]), last_response, response)

    overturned = False
    for told in range(response.size):
        was, now, well_evidenced = last_response[told], response[told], sample_size(tally, told) >= WELL_EVIDENCED
        if well_evidenced and was not in (UNDECIDED, now):
            # Leaving the favourite after mere close calls only brings forward what was about to happen.
            overturned |= was != estimator.favourite or was == told or (now == told and firmly_refused[told])
        if now == told or was == UNDECIDED:
            firmly_refused[told] = False
        if now != told and well_evidenced and convincingly_beats(estimator, played, tally, told, now):
            firmly_refused[told] = True
        last_response[told] = now
    if overturned:
        _forget_after(state, played)


@lean_kernel
def _gather(state: RecordState, half: int, played: int, first: int, stop: int) -> None:
    """Add up one round's older and recent tallies in `state.tally`, for the recommendations `first` to `stop` - 1."""
    older, recent = state.older[half, played], state.recent[half, played]
    for plane in range(len(older)):
        for told in range(first, stop):
            for column in range(older.shape[2]):
                state.tally[plane, told, column] = older[plane, told, column] + recent[plane, told, column]


@lean_kernel
def _forget_after(state: RecordState, played: int) -> None:
    """The later wary rounds were recorded under another decision in this one, and no longer apply."""
    state.marks[_VALID_ROUNDS] = min(state.marks[_VALID_ROUNDS], played + 1)
    for later in range(played + 1, len(state.last_response)):
        state.older[_WARY, later].fill(0.0)
        state.recent[_WARY, later].fill(0.0)
        state.last_response[later].fill(UNDECIDED)
