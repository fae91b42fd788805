"""One Bayesian type's account of how well each recommendation keeps its target margins.

Recommending arm a in a world has one *term* for each arm b,

    v_a - v_b + tolerance - target[a, b],

where v is the type's value of each arm in that world. The recommendation is *free* there if no term is negative, and
otherwise *costly*. It keeps its target margin over b while that arm's terms add up to zero or more.
"""

from typing import NamedTuple

import numpy as np

from incentive_env.envs.priced.slope import added_tastes, target_margins
from incentive_env.model.instance import Instance
from incentive_env.population.perspective import Perspective
from incentive_env.support.arrays import Flags, Floats, Index, Ints
from incentive_env.support.kernels import kernel, lean_kernel

# A rare recommendation would now and then look good by luck, so earlier episodes count too, by this factor less
# for each one that has passed.
_FADE = 0.7


class Ledger(NamedTuple):
    """The sums are over the worlds that were told arm a in round t, in this episode and earlier ones."""

    share: float  # of the population
    tolerance: float
    tie_tolerance: float
    added_tastes: Floats  # [8, K]
    targets: Floats  # [K, K]
    worlds: Floats  # [T, K] how many there were
    free: Floats  # [T, K, K] the sum of the terms, in the worlds where the recommendation was free
    costly: Floats  # [T, K, K] the same in the other worlds
    gross: Floats  # [T, K, K] the sum of the sizes of all terms


class Round(NamedTuple):
    """N worlds, as the type sees them."""

    played: int  # the number of rounds before this one
    actions: Ints  # [N]
    given: Ints  # the arms among the actions, each once
    values: Floats  # [N, K]
    weights: Floats  # [N] likelihood ratios


def new_ledger(agent: Perspective, instance: Instance, target: float) -> Ledger:
    targets, horizon, arms = target_margins(agent, instance, target), instance.horizon, instance.num_arms
    sums = np.zeros((horizon, arms)), *np.zeros((3, horizon, arms, arms))
    return Ledger(agent.share, agent.tolerance, instance.tie_tolerance, added_tastes(targets), targets, *sums)


@lean_kernel
def term(ledger: Ledger, round: Round, world: int, arm: Index) -> float:
    told = np.uint64(round.actions[world])
    return float(round.values[world, told] - round.values[world, arm] + ledger.tolerance - ledger.targets[told, arm])


@kernel
def record(ledger: Ledger, round: Round) -> Flags:
    """Add the worlds to the round's sums. Returns whether each world's recommendation is free, [N]."""
    worlds, gross = ledger.worlds[round.played], ledger.gross[round.played]
    free, costly = ledger.free[round.played], ledger.costly[round.played]
    worlds *= _FADE
    for sums in (gross, free, costly):
        sums *= _FADE
    is_free = np.empty(round.actions.size, np.bool_)
    for world in range(is_free.size):
        told, weight, least = np.uint64(round.actions[world]), round.weights[world], np.inf
        for arm in range(worlds.size):
            least = min(least, term(ledger, round, world, arm))
        is_free[world] = least >= -ledger.tie_tolerance
        worlds[told] += weight
        for arm in range(worlds.size):
            weighted = weight * term(ledger, round, world, arm)
            free[told, arm] += weighted * is_free[world]
            costly[told, arm] += weighted * (not is_free[world])
            gross[told, arm] += abs(weighted)
    return is_free


@kernel
def margins(ledger: Ledger, played: int, told: int) -> Floats:
    """[K]: the average of v_told - v_b + tolerance, for each arm b."""
    terms, worlds = ledger.free[played, told] + ledger.costly[played, told], ledger.worlds[played, told]
    # Worlds can weigh nothing at all, to agents whose own beliefs all but rule them out.
    return np.asarray((terms / worlds if worlds > 0 else terms) + ledger.targets[told])


@kernel
def note_least_margins(ledger: Ledger, round: Round, least_margin: Floats, evidence: Ints) -> None:
    """Lower each recommendation's `least_margin` [K] to this type's, and then give its `evidence` [K] too."""
    for told in round.given:
        for arm, margin in enumerate(margins(ledger, round.played, told)):
            if arm != told and margin < least_margin[told]:
                least_margin[told], evidence[told] = margin, np.rint(ledger.worlds[round.played, told])
