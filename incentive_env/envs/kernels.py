"""One step of N worlds, compiled."""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.experimental import structref

from incentive_env.model.arrays import Flags, Floats, Ints, Singles, kernel, lean_kernel
from incentive_env.model.obedience import Agents
from incentive_env.model.observation import observe
from incentive_env.model.posteriors import Families
from incentive_env.model.track_record import Decisions, Evidence, decide
from incentive_env.model.worlds import Worlds, pull_arms


class State(NamedTuple):
    worlds: Worlds
    families: Families
    scale: tuple[float, float]
    agents: Agents
    evidence: Evidence  # of no rounds, unless agents go by the track record
    decisions: Decisions
    obeyed: Ints  # [N] rounds in which the agent obeyed
    first_pulls: Floats  # [K]
    action: Ints  # [1], for a single world


@structref.register
class _HandleType(types.StructRef):  # type: ignore[misc]
    pass


class Handle(structref.StructRefProxy):  # type: ignore[misc]
    """A `State` that is already in compiled form. Passing its arrays one by one would cost several steps."""


structref.define_proxy(Handle, _HandleType, ["state"])


@kernel
def make_handle(state: State) -> Any:
    return Handle(state)


@lean_kernel
def _observe(state: State, played: int, observations: Singles) -> None:
    seen = state.worlds.seen
    observe(
        state.families,
        state.scale,
        seen.pulls,
        seen.totals,
        seen.mean,
        played,
        len(state.decisions.response),
        observations,
    )


@lean_kernel
def _step(state: State, played: int, actions: Ints, observations: Singles) -> None:
    if len(state.evidence.recent):
        decide(state.agents, state.evidence, state.decisions, played, state.worlds.mean, actions)
    response = state.decisions.response[played]
    pull_arms(state.worlds, state.families, actions, response, state.first_pulls)
    for world in range(actions.size):
        state.obeyed[world] += response[np.uint64(actions[world])] == actions[world]
    _observe(state, played + 1, observations)


@kernel
def look(handle: Any, played: int, observations: Singles) -> None:
    _observe(handle.state, played, observations)


@kernel
def step_one(handle: Any, played: int, action: int, observation: Singles) -> tuple[float, int, float, int]:
    """Returns the reward, the arm pulled, the margin and the evidence."""
    state = handle.state
    state.action[0] = action
    _step(state, played, state.action, observation)
    response, margin, evidence = state.decisions
    return state.worlds.seen.reward[0], response[played, action], margin[played, action], evidence[played, action]


@kernel
def step_all(handle: Any, played: int, actions: Ints, observations: Singles) -> bool:
    """Returns False, having done nothing, if an action is not an arm."""
    state, stray = handle.state, False
    for world in range(actions.size):
        stray |= np.uint64(actions[world]) >= np.uint64(state.first_pulls.size)
    if not stray:
        _step(state, played, actions, observations)
    return not stray


@kernel
def describe(handle: Any, played: int, obeyed: Flags, margin: Floats, evidence: Ints) -> None:
    """Fill in what happened in each world, each [N], in the round after `played`."""
    decisions, seen = handle.state.decisions, handle.state.worlds.seen
    margins, evidences = decisions.margin[played], decisions.evidence[played]
    for world in range(obeyed.size):
        told = np.uint64(seen.recommended[world])
        obeyed[world], margin[world], evidence[world] = (
            seen.pulled[world] == seen.recommended[world],
            margins[told],
            evidences[told],
        )
