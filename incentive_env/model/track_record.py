"""The track record: what agents remember of past episodes, for estimating each round's margins."""

from collections import deque
from typing import NamedTuple

import numpy as np

from incentive_env.model.arrays import Floats, Ints, lean_kernel
from incentive_env.model.instance import Instance
from incentive_env.model.obedience import SUM, WELL_EVIDENCED, Agents, add_to_tally, least_margin, respond, tally_shape

# Old worlds are dropped outright, a quarter of the memory at a time: faded ones would never lose their sign.
_PARTS = 4
_WARY, _KEPT_ROUNDS = range(2)
_UNDECIDED = -1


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
    marks: Ints  # whether agents are wary, and how many rounds of the older parts still count


class TrackRecord:
    """Tallies of the last `memory` or so worlds, in parts that are closed between episodes."""

    def __init__(self, instance: Instance, memory: int, rounds: int) -> None:
        self._memory = memory
        tally = np.zeros(tally_shape(instance.num_arms))
        shape = (rounds, tally.size)
        self.evidence = Evidence(
            np.zeros(shape), np.zeros(shape), tally, np.zeros(instance.num_arms, np.int64), np.array([0, rounds])
        )
        self._parts: deque[tuple[int, Floats]] = deque()
        self._recent_worlds = 0

    def wipe(self, decisions: Decisions) -> None:
        if self._recent_worlds or self._parts:
            self.evidence.older[:] = self.evidence.recent[:] = self._recent_worlds = 0
            self._parts.clear()
        decisions.response[:] = _UNDECIDED

    def begin_episode(self, worlds: int) -> None:
        older, recent, _, _, marks = self.evidence
        if self._recent_worlds and self._recent_worlds * _PARTS >= self._memory:
            for _, part in self._parts:
                part[marks[_KEPT_ROUNDS] :] = 0
            # An episode of more worlds than the memory holds counts as that many.
            kept = min(self._recent_worlds, self._memory)
            self._parts.append((kept, recent * (kept / self._recent_worlds)))
            while (
                sum(size for size, _ in self._parts) - self._parts[0][0] >= max(self._memory * (1 - 0.5 / _PARTS), 1)
                or len(self._parts) > _PARTS
            ):
                self._parts.popleft()
            older[:] = recent[:] = self._recent_worlds = 0
            for _, part in self._parts:
                older += part
            marks[_KEPT_ROUNDS] = len(older)
        self._recent_worlds += worlds
        marks[_WARY] = False


@lean_kernel
def decide(
    agents: Agents, evidence: Evidence, decisions: Decisions, played: int, mean: Floats, recommended: Ints
) -> None:
    """Add these worlds to the record, and fill in this round's decisions."""
    older, recent, tally, previous, marks = evidence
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
    marks[_WARY] = respond(agents, tally, marks[_WARY] != 0, response)
    for told in range(response.size):
        decisions.margin[played, told] = least_margin(agents, tally, told)
        decisions.evidence[played, told] = worlds = round(tally[SUM, told, -1])
        changed |= worlds >= WELL_EVIDENCED and previous[told] != _UNDECIDED and previous[told] != response[told]
    if changed:
        # The record of all later rounds describes another equilibrium.
        marks[_KEPT_ROUNDS] = min(marks[_KEPT_ROUNDS], played + 1)
        for later in range(played + 1, len(older)):
            for cell in range(flat.size):
                older[later, cell] = recent[later, cell] = 0.0
            for told in range(response.size):
                decisions.response[later, told] = _UNDECIDED
