"""One step of N worlds, compiled."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.experimental import structref

from incentive_env.audit.estimation import Agents
from incentive_env.audit.track_record import Decisions, Evidence, decide
from incentive_env.beliefs.families import Families, posterior_variance
from incentive_env.simulation.observation import observe
from incentive_env.simulation.worlds import Worlds, pull_arms
from incentive_env.support.arrays import Flags, Floats, Index, Ints, Singles
from incentive_env.support.kernels import kernel, lean_kernel


class State(NamedTuple):
    worlds: Worlds
    families: Families
    scale: tuple[float, float]
    agents: Agents
    evidence: Evidence  # of no rounds, unless agents go by the track record
    decisions: Decisions
    std: Floats  # [N, K] of the posteriors
    obeyed: Ints  # [N] rounds in which the agent obeyed
    first_pulls: Floats  # [K]
    action: Ints  # [1], for a single world


@structref.register
class _HandleType(types.StructRef):  # type: ignore[misc,name-defined]
    pass


class Handle(structref.StructRefProxy):  # type: ignore[misc]
    """A `State` that is already in compiled form. Passing its arrays one by one would cost several steps."""


structref.define_proxy(Handle, _HandleType, ["state"])


@kernel
def make_handle(state: State) -> Any:
    return Handle(state)


@lean_kernel
def _update_std(state: State, world: int, arm: Index) -> None:
    seen = state.worlds.seen
    counts = float(seen.pulls[world, arm]), seen.totals[world, arm], seen.mean[world, arm]
    state.std[world, arm] = math.sqrt(posterior_variance(state.families, arm, *counts))


@lean_kernel
def _observe(state: State, played: int, observations: Singles) -> None:
    seen = state.worlds.seen
    observe(state.scale, seen.pulls, seen.mean, state.std, played, len(state.decisions.response), observations)


@kernel
def step(handle: Any, played: int, actions: Ints, observations: Singles) -> bool:
    """Play the round after `played`. Returns False, having done nothing, if an action is not an arm."""
    return _step(handle.state, played, actions, observations)


@lean_kernel
def _step(state: State, played: int, actions: Ints, observations: Singles) -> bool:
    stray = False
    for world in range(actions.size):
        stray |= (actions[world] < 0) | (actions[world] >= state.first_pulls.size)
    if stray:
        return False
    if len(state.evidence.recent):
        decide(state.agents, state.evidence, state.decisions, played, state.worlds.mean, actions)
    pull_arms(state.worlds, state.families, actions, state.decisions.response[played], state.first_pulls)
    pulled = state.worlds.seen.pulled
    for world in range(actions.size):
        state.obeyed[world] += pulled[world] == actions[world]
    for world in range(actions.size):
        _update_std(state, world, np.uint64(pulled[world]))
    _observe(state, played + 1, observations)
    return True


@kernel
def begin(handle: Any, observations: Singles) -> None:
    """Start an episode in worlds that have just been drawn."""
    state = handle.state
    for world in range(len(state.std)):
        state.obeyed[world] = 0
        for arm in range(state.first_pulls.size):
            _update_std(state, world, np.uint64(arm))
    _observe(state, 0, observations)


@kernel
def step_one(handle: Any, played: int, action: int, observation: Singles) -> tuple[float, int, float, int]:
    """Returns the reward, the arm pulled, the margin and the evidence."""
    state = handle.state
    state.action[0] = action
    _step(state, played, state.action, observation)
    response, margin, evidence = state.decisions
    return state.worlds.seen.reward[0], response[played, action], margin[played, action], evidence[played, action]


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
