"""Every way in which a round of Bernoulli pulls can end, with its probability."""

from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.policy.history import History, LastRound
from incentive_env.population.reactions import Reactions
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.errors import TooLargeError, require_memory
from incentive_env.support.kernels import kernel

# A batch can end in very many ways. The limit is on their number times the arms.
MOST_BATCH_BRANCHES = 50_000_000


class Branches(NamedTuple):
    """C ways of leaving a set of states. Several may lead to the same counts."""

    parent: Ints  # [C] the state left
    weights: Floats  # [C]
    pulls: Ints  # [C, K] afterwards
    totals: Floats  # [C, K]
    last: LastRound | None  # of a single agent
    refusals: Ints | None  # [C] of a batch

    def take(self, rows: Ints) -> "Branches":
        last = None if self.last is None else (self.last[0][rows], self.last[1][rows], self.last[2][rows])
        refusals = None if self.refusals is None else self.refusals[rows]
        counts = self.pulls.take(rows, axis=0), self.totals.take(rows, axis=0)
        return Branches(self.parent[rows], self.weights[rows], *counts, last, refusals)


def branch_one_agent(history: History, weights: Floats, probabilities: Floats, reactions: Reactions) -> Branches:
    """Every (state, recommendation, pull, reward) of positive probability."""
    if (response := reactions.common_response) is not None:
        reactions = Reactions(np.ones(1), response[None, None].copy())
    most = 2 * len(reactions.shares) * int(np.count_nonzero(probabilities))
    require_memory(most * (100 + 40 * probabilities.shape[1]), f"the {most:,} states of round {history.round + 1}")
    parent, mass, pulls, totals, told, pulled, reward = _branch(
        weights, read_only(probabilities), *reactions, history.pulls, history.totals, history.mean, most
    )
    return Branches(parent, mass, pulls, totals, (told, pulled, reward), None)


@kernel
def _branch(
    weights: Floats,
    probabilities: Floats,
    shares: Floats,
    reactions: Ints,
    pulls: Ints,
    totals: Floats,
    mean: Floats,
    most: int,
) -> tuple[Ints, Floats, Ints, Floats, Ints, Ints, Floats]:
    arms, size = pulls.shape[1], 0
    parent, told, pulled = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    mass, reward = np.empty(most), np.empty(most)
    new_pulls, new_totals = np.empty((most, arms), np.int64), np.empty((most, arms))
    for state in range(weights.size):
        for arm in range(arms):
            for type in range(shares.size):
                taken = reactions[type, state if reactions.shape[1] > 1 else 0, arm]
                for success in range(2):
                    chance = mean[state, taken] if success else 1 - mean[state, taken]
                    weight = weights[state] * probabilities[state, arm] * shares[type] * chance
                    if weight > 0:
                        parent[size], mass[size] = state, weight
                        told[size], pulled[size], reward[size] = arm, taken, success
                        for other in range(arms):
                            new_pulls[size, other] = pulls[state, other] + (other == taken)
                            new_totals[size, other] = totals[state, other] + (other == taken) * success
                        size += 1
    return parent[:size], mass[:size], new_pulls[:size], new_totals[:size], told[:size], pulled[:size], reward[:size]


def branch_batch(history: History, weights: Floats, probabilities: Floats, reactions: Reactions) -> Branches:
    """Every (state, pulls of each arm, successes of each arm) of positive probability, for B agents.

    The pulls n are multinomial. Given them, s successes have probability prod_a C(n_a, s_a) Z(after) / Z(before),
    where Z is the marginal likelihood. Refusals are told apart only if the policy has a memory to note them in.
    """
    beliefs, arms = history.instance.beliefs, history.instance.num_arms
    chances = reactions.pull_chances(probabilities)
    chances = chances.sum(axis=1) if history.memory is None else chances.reshape(len(chances), -1)
    parent, counts, log_chance = _multinomial_outcomes(history.instance.batch, chances)
    refusals = counts[:, arms:].sum(axis=1)
    pulls = counts.reshape(len(counts), -1, arms).sum(axis=1)

    rows, successes = np.arange(len(pulls)), np.zeros(pulls.shape)
    _require_few((pulls + 1.0).prod(axis=1).sum() * arms)
    for arm in range(arms):
        repeated, wins = _count_up_to(pulls[rows, arm])
        rows, successes = rows[repeated], successes[repeated]
        successes[:, arm] = wins
        log_chance = log_chance[repeated] + _log_choose(pulls[rows, arm], wins)
    parent = parent[rows]
    new_pulls, new_totals = history.pulls[parent] + pulls[rows], history.totals[parent] + successes
    log_chance += beliefs.log_evidence(new_pulls, new_totals)
    log_chance -= beliefs.log_evidence(history.pulls, history.totals)[parent]
    mass = weights[parent] * np.exp(log_chance)
    return Branches(parent, mass, new_pulls, new_totals, None, refusals[rows]).take(np.flatnonzero(mass))


def _multinomial_outcomes(agents: int, chances: Floats) -> tuple[Ints, Ints, Floats]:
    """Every split of the agents that a row of `chances` [S, C] allows: its row, its counts and its log chance."""
    rows, left = np.arange(len(chances)), np.full(len(chances), agents)
    counts, log_chance = np.zeros(chances.shape, np.int64), np.full(len(chances), special.gammaln(agents + 1))
    for cell in range(chances.shape[1]):
        # The last possible cell takes all who are left.
        is_last = chances[rows, cell + 1 :].sum(axis=1) == 0
        options = np.where(is_last | (chances[rows, cell] == 0), 0, left)
        _require_few((options + 1.0).sum() * chances.shape[1])
        repeated, taken = _count_up_to(options)
        taken = np.where(is_last[repeated], left[repeated], taken)
        rows, left, counts = rows[repeated], left[repeated] - taken, counts[repeated]
        counts[:, cell] = taken
        log_chance = log_chance[repeated] + special.xlogy(taken, chances[rows, cell]) - special.gammaln(taken + 1)
    return rows, counts, log_chance


def _count_up_to(most: Ints) -> tuple[Ints, Ints]:
    """Every pair (i, k) with 0 <= k <= most[i]."""
    rows = np.repeat(np.arange(most.size), most + 1)
    return rows, np.arange(rows.size) - (np.cumsum(most + 1) - (most + 1))[rows]


def _log_choose(n: Ints, k: Ints) -> Floats:
    return np.asarray(special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1))


def _require_few(size: float) -> None:
    if size > MOST_BATCH_BRANCHES:
        raise TooLargeError(
            "too large for the exact engine: a batch can end in too many ways. Use a smaller one, or the sampled engine"
        )
