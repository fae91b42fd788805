"""One step of N worlds, compiled. Each `handle` is a `Compiled` object's."""

import math
from typing import Any, NamedTuple

import numpy as np

from incentive_env.audit.track_record import Decision, RecordState, decide
from incentive_env.beliefs.families import Families, posterior_variance
from incentive_env.simulation.observation import Scale, observe
from incentive_env.simulation.worlds import Worlds, pull_arms, pull_counts
from incentive_env.support.arrays import Flags, Floats, Index, Ints, Singles
from incentive_env.support.kernels import kernel, lean_kernel


class WorldsState(NamedTuple):
    worlds: Worlds
    families: Families
    scale: Scale
    horizon: int
    std: Floats  # [N, K] of the posteriors
    obeyed: Ints  # [N] how many agents have obeyed in this episode
    decision: Decision  # of the latest round
    first_pulls: Floats  # [K] working space
    action: Ints  # [1] working space for a single world


class AgentState(NamedTuple):
    """One Bayesian type."""

    record: RecordState
    announced: Decision  # [T, K] while an announcement is in force, and [0, K] otherwise


@kernel
def respond(agent_handle: Any, played: int, values: Floats, actions: Ints, weights: Floats | None) -> None:
    """Fill in the type's `record.decision` for the round after `played`. The arguments are those of `decide`."""
    _respond(agent_handle.state, played, values, actions, weights)


@lean_kernel
def _respond(agent: AgentState, played: int, values: Floats, actions: Ints, weights: Floats | None) -> None:
    if decide(agent.record, played, values, actions, weights) and len(agent.announced.response):
        now, announced = agent.record.decision, agent.announced
        for told in range(now.response.size):
            now.response[told] = announced.response[played, told]
            now.margin[told], now.evidence[told] = announced.margin[played, told], announced.evidence[played, told]


@kernel
def step(handle: Any, agent_handle: Any, played: int, actions: Ints, observations: Singles) -> None:
    """Play the round after `played`, with independent arms and one agent in each world.

    All agents are of the type behind `agent_handle`, which values arms by their means. If it is None they all obey.
    """
    if agent_handle is None:
        _step(handle.state, None, played, actions, observations)
    else:
        _step(handle.state, agent_handle.state, played, actions, observations)


@lean_kernel
def _step(state: WorldsState, agent: AgentState | None, played: int, actions: Ints, observations: Singles) -> None:
    decision, worlds = state.decision, state.worlds
    if agent is not None:
        _respond(agent, played, worlds.mean, actions, None)
        theirs = agent.record.decision
        for told in range(decision.response.size):
            decision.response[told], decision.margin[told] = theirs.response[told], theirs.margin[told]
            decision.evidence[told] = theirs.evidence[told]
    pull_arms(worlds, state.families, actions, decision.response, state.first_pulls)
    pulled = worlds.seen.pulled
    for world in range(actions.size):
        state.obeyed[world] += pulled[world] == actions[world]
    for world in range(actions.size):
        _update_std(state, world, np.uint64(pulled[world]))
    _observe(state, played + 1, observations)


@kernel
def step_one(
    handle: Any, agent_handle: Any, played: int, action: int, observation: Singles
) -> tuple[float, int, float, int]:
    """`step` for a single world. Returns the reward, the arm pulled, the margin and the evidence."""
    if agent_handle is None:
        return _step_one(handle.state, None, played, action, observation)
    return _step_one(handle.state, agent_handle.state, played, action, observation)


@lean_kernel
def _step_one(
    state: WorldsState, agent: AgentState | None, played: int, action: int, observation: Singles
) -> tuple[float, int, float, int]:
    state.action[0] = action
    _step(state, agent, played, state.action, observation)
    response, margin, evidence = state.decision
    return state.worlds.seen.reward[0], response[action], margin[action], evidence[action]


@kernel
def pull_batch(handle: Any, actions: Ints, counts: Ints, refusals: Ints) -> None:
    """Pull each arm `counts` [N, K] times, and fill in how many agents in each world refused its action, [N]."""
    state = handle.state
    pull_counts(state.worlds, state.families, counts, state.first_pulls)
    for world in range(actions.size):
        state.worlds.seen.recommended[world] = actions[world]
        state.obeyed[world] += counts[world, actions[world]]
        refusals[world] = state.scale.batch - counts[world, actions[world]]


@kernel
def observe_afresh(handle: Any, played: int, independent: bool, observations: Singles) -> None:
    """The observations after any change to the worlds. Unless the arms are `independent`, set `std` beforehand."""
    state = handle.state
    if independent:
        for world in range(len(state.std)):
            for arm in range(state.std.shape[1]):
                _update_std(state, world, np.uint64(arm))
    _observe(state, played, observations)


@kernel
def describe(handle: Any, obeyed: Flags, margin: Floats, evidence: Ints) -> None:
    """Fill in what has just happened in each world, each [N]."""
    decision, seen = handle.state.decision, handle.state.worlds.seen
    for world in range(obeyed.size):
        told = np.uint64(seen.recommended[world])
        obeyed[world] = seen.pulled[world] == seen.recommended[world]
        margin[world], evidence[world] = decision.margin[told], decision.evidence[told]


@lean_kernel
def are_arms(actions: Ints, arms: int) -> bool:
    stray = False
    for world in range(actions.size):
        stray |= (actions[world] < 0) | (actions[world] >= arms)
    return not stray


@lean_kernel
def _update_std(state: WorldsState, world: int, arm: Index) -> None:
    seen = state.worlds.seen
    counts = float(seen.pulls[world, arm]), seen.totals[world, arm], seen.mean[world, arm]
    state.std[world, arm] = math.sqrt(posterior_variance(state.families, arm, *counts))


@lean_kernel
def _observe(state: WorldsState, played: int, observations: Singles) -> None:
    seen = state.worlds.seen
    observe(state.scale, seen.pulls, seen.mean, state.std, played, state.horizon, observations)
