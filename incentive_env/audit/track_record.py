"""The track record: what agents remember of past episodes, for estimating each round's margins."""

from collections import deque
from typing import NamedTuple

import numpy as np

from incentive_env.audit.estimation import (
    UNDECIDED,
    WELL_EVIDENCED,
    Agents,
    Mood,
    convincingly_beats,
    least_margin,
    respond,
    trusting_mood,
)
from incentive_env.audit.tally import SUM, add_to_tally, tally_shape
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.kernels import lean_kernel

# Old worlds are dropped outright, a quarter of the memory at a time: faded ones would never lose their sign.
_PARTS = 4
_WORLDS, _KEPT_ROUNDS = range(2)


class Decisions(NamedTuple):
    """By round and recommendation, each [T, K]."""

    response: Ints
    margin: Floats  # the least over the other arms
    evidence: Ints  # the worlds behind the decision


class Evidence(NamedTuple):
    """The arrays that a step works on. `older` and `recent` hold a flat tally for each round."""

    older: Floats
    recent: Floats
    tally: Floats  # scratch space for one round
    previous: Ints  # scratch space for one response
    marks: Ints  # the worlds in the record, and how many rounds of the older parts still count
    mood: Mood
    firm: Flags  # [T, K] convincingly refused, and not obeyed since


class TrackRecord:
    """Tallies of the last `memory` or so worlds, in parts that are closed between episodes."""

    def __init__(self, instance: Instance, memory: int, rounds: int) -> None:
        self._memory = memory
        tally = np.zeros(tally_shape(instance.num_arms))
        shape = (rounds, tally.size)
        previous, mood = np.zeros(instance.num_arms, np.int64), trusting_mood(instance.num_arms)
        self.evidence = Evidence(
            np.zeros(shape),
            np.zeros(shape),
            tally,
            previous,
            np.array([0, rounds]),
            mood,
            np.zeros((rounds, instance.num_arms), bool),
        )
        self._parts: deque[tuple[int, Floats]] = deque()
        self._recent_worlds = 0

    def wipe(self, decisions: Decisions) -> None:
        if self._recent_worlds or self._parts:
            self.evidence.older[:] = self.evidence.recent[:] = self._recent_worlds = 0
            self._parts.clear()
        decisions.response[:] = UNDECIDED

    def begin_episode(self, worlds: int) -> None:
        if self._recent_worlds and self._recent_worlds * _PARTS >= self._memory:
            self._close_part()
        self._recent_worlds += worlds
        self.evidence.marks[_WORLDS] = self._recent_worlds + sum(size for size, _ in self._parts)
        self.evidence.mood.trusted[:], self.evidence.mood.close_calls[:] = True, 0

    def _close_part(self) -> None:
        older, recent, marks = self.evidence.older, self.evidence.recent, self.evidence.marks
        for _, part in self._parts:
            part[marks[_KEPT_ROUNDS] :] = 0
        marks[_KEPT_ROUNDS] = len(older)
        # An episode of more worlds than the memory holds counts as that many.
        kept = min(self._recent_worlds, self._memory)
        self._parts.append((kept, recent * (kept / self._recent_worlds)))
        while len(self._parts) > 1 and sum(size for size, _ in self._parts) - self._parts[0][0] >= self._memory:
            self._parts.popleft()
        older[:] = recent[:] = self._recent_worlds = 0
        for _, part in self._parts:
            older += part


@lean_kernel
def decide(
    agents: Agents, evidence: Evidence, decisions: Decisions, played: int, mean: Floats, recommended: Ints
) -> None:
    """Add these worlds to the record, and fill in this round's decisions."""
    older, recent, tally, previous, marks, mood, firm = evidence
    flat = tally.reshape(-1)
    for cell in range(flat.size):
        flat[cell] = recent[played, cell]
    add_to_tally(tally, mean, recommended, agents.favourite)
    for cell in range(flat.size):
        recent[played, cell] = flat[cell]
        flat[cell] += older[played, cell]

    response, changed = decisions.response[played], False
    for told in range(response.size):
        previous[told] = response[told]
    # In the first round every world is alike, so even a rare refusal is no accident.
    respond(agents, tally, float(marks[_WORLDS] if played else 0), mood, previous, response)
    for told in range(response.size):
        decisions.margin[played, told] = least_margin(agents, tally, told)
        decisions.evidence[played, told] = worlds = round(tally[SUM, told, -1])
        was, now = previous[told], response[told]
        if worlds >= WELL_EVIDENCED and was not in (UNDECIDED, now):
            # Leaving the favourite after mere close calls only brings forward what was about to happen.
            changed |= was != agents.favourite or was == told or (now == told and firm[played, told])
        if now == told or was == UNDECIDED:
            firm[played, told] = False
        if now != told and worlds >= WELL_EVIDENCED and convincingly_beats(agents, tally, now, told):
            firm[played, told] = True
    if changed:
        # Later rounds were recorded under the old decision, and no longer apply.
        marks[_KEPT_ROUNDS] = min(marks[_KEPT_ROUNDS], played + 1)
        for later in range(played + 1, len(older)):
            for cell in range(flat.size):
                older[later, cell] = recent[later, cell] = 0.0
            for told in range(response.size):
                decisions.response[later, told] = UNDECIDED
