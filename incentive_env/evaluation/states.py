"""The exact distribution over (pulls, successes, policy memory), carried forward a round at a time."""

from typing import Any

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History, LastRound
from incentive_env.policy.interface import Policy, coin_rows
from incentive_env.support.arrays import Floats, Ints, Keys, read_only
from incentive_env.support.errors import PolicyError, require_memory
from incentive_env.support.kernels import kernel, lean_kernel
from incentive_env.support.streams import bits_at


class States:
    """The S states that a round can start in: their `history`, and their probabilities `weights` [S].

    The `policy` must be prepared, and the rewards Bernoulli. States are told apart by a 64-bit hash, which is a
    sum of one random term for each pull so far, plus one for the memory.
    """

    def __init__(self, policy: Policy, instance: Instance) -> None:
        self._policy, self._instance = policy, instance
        self._terms = np.random.default_rng(0).bit_generator.random_raw((instance.num_arms, 2))
        zeros, nothing = np.zeros((1, instance.num_arms)), np.array([-1])
        self.history = History.of_counts(instance, 0, zeros.astype(np.int64), zeros, policy.start(1))
        self._begin_round(np.zeros(1, np.int64), (nothing, nothing, np.zeros(1)), np.ones(1), np.zeros(1, np.uint64))

    def gains(self, probabilities: Floats) -> tuple[Floats, Floats, Floats]:
        """For recommendations with `probabilities` [S, K]: P(A = a) [K], gain [K, K], and E[m_b 1{A = a}] [K, K]."""
        arms = self._instance.num_arms
        chance, gain, value = np.zeros(arms), np.zeros((arms, arms)), np.zeros((arms, arms))
        _add_gains(self.weights, probabilities, self.history.mean, chance, gain, value)
        return chance, gain, value

    def advance(self, probabilities: Floats, response: Ints) -> None:
        """Move to the next round. Told a, agents pull `response[a]`."""
        children = 2 * int(np.count_nonzero(probabilities))
        require_memory(
            children * (100 + 24 * probabilities.shape[1]), f"the {children:,} states of round {self.history.round + 1}"
        )
        parent, told, pulled, reward, weights, codes = _branch(
            self.weights, probabilities, self.history.mean, response, self._codes, self._terms, children
        )
        self._begin_round(parent, (told, pulled, reward), weights, codes)

    def _begin_round(self, parent: Ints, last: LastRound, weights: Floats, codes: Keys) -> None:
        """Each entry of the arguments is one way of leaving the state numbered `parent`."""
        memory, kept = None, np.arange(parent.size)
        if self.history.memory is not None:
            history = self._children(parent, last, _as_memory(self.history.memory, len(self.history))[parent])
            outcome, coin = None, self._policy.toss(history)
            if coin is not None:
                chances = coin_rows(coin, history)
                kept, outcome = np.nonzero(chances)
                weights = weights[kept] * chances[kept, outcome]
                history = self._children(
                    parent[kept], (last[0][kept], last[1][kept], last[2][kept]), history.memory[kept]
                )
            memory = self._policy.remember(history, outcome)
        if memory is None:
            first, self.weights = _merge(codes[kept], weights)
        else:
            memory = _as_memory(memory, kept.size)
            first, self.weights = _merge(_with_memory(codes[kept], memory.view(np.uint64)), weights)
            memory = read_only(memory[first])
        first = kept[first]
        self._codes = codes[first]
        self.history = self._children(parent[first], (last[0][:0], last[1][first], last[2][first]), memory, merged=True)

    def _children(self, parent: Ints, last: LastRound, memory: Any, merged: bool = False) -> History:
        before = self.history
        pulls, totals = _after_pull(before.pulls, before.totals, parent, last[1], last[2])
        return before.with_counts(self._instance, before.round + 1, pulls, totals, memory, None if merged else last)


def _as_memory(memory: Any, states: int) -> Floats:
    if not isinstance(memory, np.ndarray) or memory.ndim != 2 or len(memory) != states:
        raise PolicyError("the memory of a policy with `exact = True` must be None or an array of shape [N, M]")
    # Adding zero turns -0.0 into 0.0, which has other bits.
    return np.add(memory, 0.0, dtype=float, order="C")


@lean_kernel
def _add_gains(
    weights: Floats, probabilities: Floats, mean: Floats, chance: Floats, gain: Floats, value: Floats
) -> None:
    for state in range(weights.size):
        for told in range(chance.size):
            mass = weights[state] * probabilities[state, told]
            chance[told] += mass
            for arm in range(chance.size):
                gain[told, arm] += mass * (mean[state, told] - mean[state, arm])
                value[told, arm] += mass * mean[state, arm]


@kernel
def _branch(
    weights: Floats, probabilities: Floats, mean: Floats, response: Ints, codes: Keys, terms: Keys, most: int
) -> tuple[Ints, Ints, Ints, Floats, Floats, Keys]:
    """Every (state, recommendation, reward) of positive probability."""
    parent, told, pulled = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    reward, mass, code = np.empty(most), np.empty(most), np.empty(most, np.uint64)
    size = 0
    for state in range(weights.size):
        for arm in range(response.size):
            taken = response[arm]
            for success in range(2):
                weight = (
                    weights[state]
                    * probabilities[state, arm]
                    * (mean[state, taken] if success else 1 - mean[state, taken])
                )
                if weight > 0:
                    parent[size], told[size], pulled[size], reward[size] = state, arm, taken, success
                    mass[size], code[size] = weight, codes[state] + terms[taken, success]
                    size += 1
    return parent[:size], told[:size], pulled[:size], reward[:size], mass[:size], code[:size]


@kernel
def _after_pull(pulls: Ints, totals: Floats, parent: Ints, pulled: Ints, reward: Floats) -> tuple[Ints, Floats]:
    shape = parent.size, pulls.shape[1]
    new_pulls, new_totals = np.empty(shape, np.int64), np.empty(shape)
    for child in range(parent.size):
        for arm in range(shape[1]):
            new_pulls[child, arm] = pulls[parent[child], arm] + (arm == pulled[child])
            new_totals[child, arm] = totals[parent[child], arm] + (arm == pulled[child]) * reward[child]
    return new_pulls, new_totals


@lean_kernel
def _with_memory(codes: Keys, memory: Keys) -> Keys:
    for state in range(codes.size):
        for column in range(memory.shape[1]):
            codes[state] = bits_at(codes[state] ^ memory[state, column], column)
    return codes


@kernel
def _merge(codes: Keys, weights: Floats) -> tuple[Ints, Floats]:
    """The first entry with each distinct code, and the total weight of that code. An open-addressed hash table."""
    bits = 1
    while 1 << bits < 2 * codes.size:
        bits += 1
    slots = np.zeros(1 << bits, np.int32)
    first, distinct, total, size = np.empty(codes.size, np.int64), np.empty_like(codes), np.empty(codes.size), 0
    for entry in range(codes.size):
        slot = np.int64(bits_at(codes[entry], 0) >> np.uint64(64 - bits))
        while slots[slot] and distinct[slots[slot] - 1] != codes[entry]:
            slot = (slot + 1) & (slots.size - 1)
        if slots[slot]:
            total[slots[slot] - 1] += weights[entry]
        else:
            first[size], distinct[size], total[size] = entry, codes[entry], weights[entry]
            size += 1
            slots[slot] = size
    return first[:size], total[:size]
