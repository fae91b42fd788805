"""The exact distribution over (pulls, successes, policy memory), carried forward a round at a time."""

from typing import Any

import numpy as np
from scipy import special

from incentive_env.evaluation.branching import Branches, branch_batch, branch_one_agent
from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, coin_rows
from incentive_env.population.reactions import Reactions, react
from incentive_env.support.arrays import Floats, Ints, Keys, read_only
from incentive_env.support.errors import PolicyError
from incentive_env.support.kernels import kernel
from incentive_env.support.streams import bits_at

# Cost is counted in states x arms. A round costs Python as much as this many states do.
ROUND_COST = 100


class States:
    """The S states that a round can start in: their `history`, and their probabilities `weights` [S].

    The probabilities are those of the instance's priors. The `policy` must be prepared, and the rewards Bernoulli.
    """

    def __init__(self, policy: Policy, instance: Instance) -> None:
        self._policy, self._instance = policy, instance
        shape, nothing, zero = (1, instance.num_arms), np.array([-1]), np.zeros(1, np.int64)
        pulls, totals = np.zeros(shape, np.int64), np.zeros(shape)
        self.history = History.of_counts(instance, 0, pulls, totals, policy.start(1))
        self._begin_round(Branches(zero, np.ones(1), pulls, totals, (nothing, nothing, np.zeros(1)), zero))

    def cost_of_advancing(self, probabilities: Floats) -> float:
        """A guess in states x arms, from the ways in which a round with these `probabilities` [S, K] can end."""
        instance, arms_in_use = self._instance, np.count_nonzero(probabilities) / len(probabilities)
        # B agents fall into 2 x arms_in_use cells in C(B + cells - 1, B) ways, and about two ways lead to each state.
        endings = special.binom(instance.batch + 2 * arms_in_use - 1, instance.batch) / 2
        return float((len(probabilities) * endings + ROUND_COST) * instance.num_arms)

    def advance(self, probabilities: Floats, reactions: Reactions | Ints) -> None:
        """Move to the next round, after recommendations with `probabilities` [S, K].

        In place of `reactions`, give the responses of the instance's Bayesian types, as `react` takes them.
        """
        history, instance = self.history, self._instance
        if not isinstance(reactions, Reactions):
            counts = history.pulls, history.totals, history.mean
            reactions = react(instance.perspectives, reactions, counts, instance.tie_tolerance)
        branch = branch_one_agent if instance.batch == 1 else branch_batch
        self._begin_round(branch(history, self.weights, probabilities, reactions))

    def _begin_round(self, branches: Branches) -> None:
        """Toss the policy's coin and update its memory in every branch, and merge those that are then alike."""
        memory = self.history.memory
        if memory is not None:
            history = self._history_of(branches, _as_memory(memory, len(self.history)).take(branches.parent, axis=0))
            outcome, coin = None, self._policy.toss(history)
            if coin is not None:
                chances = coin_rows(coin, history)
                rows, outcome = np.nonzero(chances)
                branches = branches.take(rows)
                branches = branches._replace(weights=branches.weights * chances[rows, outcome])
                history = self._history_of(branches, history.memory.take(rows, axis=0))
            memory = self._policy.remember(history, outcome)
        kept = np.empty((branches.parent.size, 0)) if memory is None else _as_memory(memory, branches.parent.size)
        first, self.weights = _merge(branches.pulls, branches.totals, kept.view(np.uint64), branches.weights)
        pulls, totals = branches.pulls.take(first, axis=0), branches.totals.take(first, axis=0)
        memory = None if memory is None else read_only(kept.take(first, axis=0))
        self.history = History.of_counts(self._instance, self.history.round + 1, pulls, totals, memory)

    def _history_of(self, branches: Branches, memory: Any) -> History:
        history = History.of_counts(self._instance, self.history.round + 1, branches.pulls, branches.totals, memory)
        history.last, history.batch_refusals = branches.last, branches.refusals
        return history


def _as_memory(memory: Any, states: int) -> Floats:
    if not isinstance(memory, np.ndarray) or memory.ndim != 2 or len(memory) != states:
        raise PolicyError("the memory of a policy with `exact = True` must be None or an array of shape [N, M]")
    # Adding zero turns -0.0 into 0.0, which has other bits.
    return np.add(memory, 0.0, dtype=float, order="C")


@kernel
def _merge(pulls: Ints, totals: Floats, memory: Keys, weights: Floats) -> tuple[Ints, Floats]:
    """The first row of each distinct state, and that state's total weight.

    States are told apart by a 64-bit hash of their counts and memory, in an open-addressed table. The last arm's
    successes are added after hashing, which keeps neighbouring states in neighbouring slots.
    """
    bits = 1
    while 1 << bits < 2 * weights.size:
        bits += 1
    slots, size = np.zeros(1 << bits, np.int32), 0
    first, codes, total = np.empty(weights.size, np.int64), np.empty(weights.size, np.uint64), np.empty(weights.size)
    for row in range(weights.size):
        code, last = bits_at(np.uint64(0), pulls[row, -1]), np.int64(totals[row, -1])
        for arm in range(pulls.shape[1] - 1):
            code = bits_at(code, (pulls[row, arm] << 32) + np.int64(totals[row, arm]))
        for column in range(memory.shape[1]):
            code = bits_at(code ^ memory[row, column], 0)
        slot = (np.int64(code >> np.uint64(64 - bits)) + last) & (slots.size - 1)
        code += np.uint64(last)
        while slots[slot] and codes[slots[slot] - 1] != code:
            slot = (slot + 1) & (slots.size - 1)
        if slots[slot]:
            total[slots[slot] - 1] += weights[row]
        else:
            first[size], codes[size], total[size] = row, code, weights[row]
            size += 1
            slots[slot] = size
    return first[:size], total[:size]
