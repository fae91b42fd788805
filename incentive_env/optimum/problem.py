"""What is to be maximised, the plans that try, and plain backward induction."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from incentive_env.optimum.kernels import Terms, advance, back_up
from incentive_env.optimum.lattice import Lattice, Transitions
from incentive_env.population.thinning import shares_to_keep, split_moments, thinned
from incentive_env.support.arrays import Flags, Floats, Ints

Bits = NDArray[np.uint8]


class Problem(NamedTuple):
    """Maximise `pay` times the expected reward, plus the expected `prize` [S] of the state after the last round."""

    transitions: Transitions
    allowed: Flags  # [T, K]
    pay: float
    prize: Floats

    @property
    def lattice(self) -> Lattice:
        return self.transitions.lattice

    def induct(self, rounds: range, after: Floats, prices: Floats | None = None) -> tuple[Floats, list[Bits]]:
        """From the values `after` some `rounds` (from 0) to those before, with each round's best arms as bits."""
        arms, choices = self.allowed.shape[1], []
        for played in reversed(rounds):
            mean = self.transitions.mean(played)
            terms = Terms(
                self.pay, np.empty((arms, 0)) if prices is None else prices[played], self.allowed[played], 0.0
            )
            value, best = np.empty(len(mean)), np.empty(mean.shape, bool)
            back_up(terms, mean, self.transitions.children, after, np.empty(arms), value, best)
            after = value
            choices.append(np.packbits(best, bitorder="little"))
        return after, choices[::-1]


@dataclass
class Plan:
    """A policy on a lattice: the `chances` [S, K] of its first rounds, and then the best arms of `choices`.

    `keeps` holds the shares [K] by which a round is thinned, where one is.
    """

    lattice: Lattice
    choices: list[Bits]
    chances: list[Floats] = field(default_factory=list)
    keeps: dict[int, Floats] = field(default_factory=dict)

    def probabilities(self, played: int, pulls: Ints, totals: Floats, mean: Floats) -> Floats:
        """[N, K] after `played` rounds. Here every array has a column for each arm of the instance."""
        arms, tolerance = self.lattice.arms, self.lattice.instance.tie_tolerance
        chances = self._unthinned(played, self.lattice.number(pulls, totals))
        if played in self.keeps:
            chances = thinned(chances, mean.take(arms, axis=1), self.keeps[played], tolerance)
        result = np.zeros(pulls.shape)
        result[:, arms] = chances
        return result

    def make_bic(self, problem: Problem) -> tuple[float, Floats]:
        """Thin every round that needs it. Returns the value of the result, and each round's largest shortfall [T]."""
        lattice, tolerance, arms = self.lattice, self.lattice.instance.tie_tolerance, self.lattice.arms.size
        moves, after, value, shortfall = problem.transitions, np.ones(1), 0.0, np.zeros(lattice.horizon)
        for played in range(lattice.horizon):
            states = np.flatnonzero(after > 0)
            weights, mean, chances = after[states], moves.mean(played, states), self._unthinned(played, states)
            lead, trail = split_moments(weights, chances, mean, tolerance)
            if (keep := shares_to_keep(lead, trail, tolerance)).min() < 1:
                self.keeps[played], shortfall[played] = keep, -(lead.gain + trail.gain).min()
                chances = thinned(chances, mean, keep, tolerance)
            value += problem.pay * float((weights @ (chances * mean)).sum())
            after = np.zeros(lattice.width(played + 1))
            advance(weights, chances, mean, moves.children.take(states, axis=0), after, np.zeros((3, arms, arms)))
        return value + float(after @ problem.prize), shortfall

    def _unthinned(self, played: int, states: Ints) -> Floats:
        if played < len(self.chances):
            return self.chances[played].take(states, axis=0)
        arms = self.lattice.arms.size
        bits = states * arms + np.arange(arms)[:, None]
        best = self.choices[played].take(bits >> 3) >> (bits & 7) & 1
        return np.ascontiguousarray((best / best.sum(axis=0)).T)
