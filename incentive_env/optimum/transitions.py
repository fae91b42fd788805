"""The model on a lattice: where each pull leads, how likely it is to succeed, and what agents make of each state."""

from typing import NamedTuple

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.optimum.lattice import Lattice, Numbers
from incentive_env.population.best_response import best_responses
from incentive_env.population.perspective import Perspective
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import TooLargeError, require_memory
from incentive_env.support.kernels import lean_kernel

# Beyond this, the true probability of a state that agents expect could round to zero.
_LARGEST_RATIO = 1e250


class Moves(NamedTuple):
    """What a recommendation leads to, in S states of one round. All agents obey it but the I informed types."""

    mean: Floats  # [S, K] posterior means, which are also the chances of success
    children: Numbers  # [S, K, 2] the state after a failure, and after a success; it may have more rows
    informed_shares: Floats  # [I]
    informed_pulls: Ints  # [I, S, K] what each informed type pulls on being told each arm


class Views(NamedTuple):
    """How the J Bayesian types see S states. Type j's lead of arm a over arm b is

    ratios[j] (values[j, a] - values[j, b] + tolerances[j]).
    """

    ratios: Floats  # [J, S] a state's probability under the type's beliefs, over its true one
    values: Floats  # [J, S, K] posterior means under those beliefs, plus tastes
    tolerances: Floats  # [J]

    def leads(self, arm: int) -> Floats:
        """[S, J K]: each type's lead of `arm` over each arm."""
        leads = self.ratios[..., None] * (self.values[..., [arm]] - self.values + self.tolerances[:, None, None])
        return np.asarray(leads.swapaxes(0, 1).reshape(leads.shape[1], -1))


def bayesian_types(instance: Instance) -> list[Perspective]:
    return [agent for agent in instance.perspectives if agent.bayesian]


def views_of(lattice: Lattice, agents: list[Perspective], pulls: Ints, totals: Floats, mean: Floats) -> Views:
    """The `agents`' views of the lattice's arms. The histories [S, K] have a column for each arm of the instance."""
    ratios, values = np.empty((len(agents), len(mean))), np.empty((len(agents), len(mean), lattice.arms.size))
    # A state that cannot happen has no posterior, and needs none.
    with np.errstate(invalid="ignore", over="ignore"):
        for row, agent in enumerate(agents):
            ratios[row] = np.nan_to_num(agent.likelihood_ratio(pulls, totals))
            if ratios[row].max(initial=0) > _LARGEST_RATIO:
                raise TooLargeError(f"{agent.type} expects histories that the instance's priors all but rule out")
            values[row] = np.nan_to_num(agent.values(pulls, totals, mean).take(lattice.arms, axis=1))
    return Views(ratios, values, np.array([agent.tolerance for agent in agents], float))


class Transitions:
    """The lattice must fit. Methods are about the given `states` after `played` rounds, by default all of them."""

    def __init__(self, lattice: Lattice) -> None:
        self.lattice, instance, arms = lattice, lattice.instance, lattice.arms.size
        self.bayesian_types = bayesian_types(instance)
        self._informed = [agent for agent in instance.perspectives if agent.informed]
        require_memory(60 * lattice.width(lattice.horizon) * arms * len(instance.population), "backward induction")
        sums = lattice.partial_sums(lattice.horizon - 1)
        self.children: Numbers = np.empty((sums.shape[1], arms, 2), np.uint32)
        child = np.arange(sums.shape[1])
        for count in reversed(range(lattice.counts)):
            if count < lattice.counts - 1:
                child += np.diff(lattice.terms[count])[sums[count]]
            self.children[:, lattice.slots == count] = child[:, None]
        # [D, S]. The last count is short of the rounds played, so that one table serves all rounds.
        self._counts = np.diff(sums, axis=0, prepend=np.int32(0), append=np.int32(0))
        self._table = _MeanTable(lattice, self._counts) if instance.beliefs.independent else None

    def moves(self, played: int, states: Ints | None = None) -> Moves:
        lattice, tie = self.lattice, self.lattice.instance.tie_tolerance
        if self._table is not None:
            mean = self._table.mean(played, states)
        else:
            with np.errstate(invalid="ignore"):
                mean = np.nan_to_num(lattice.instance.beliefs.mean(*self._histories(played, states)))
            mean = mean.take(lattice.arms, axis=1)
        pulls = np.empty((len(self._informed), *mean.shape), np.int64)
        if self._informed:
            # Ties go to the first arm in the instance's own order.
            views, ranks = self._views(self._informed, played, states, mean), np.argsort(lattice.arms)
            for row, (values, tolerance) in enumerate(zip(views.values, views.tolerances, strict=True)):
                responses = best_responses(values[:, None, ranks], np.full(ranks.size, tolerance), tie)
                pulls[row] = ranks[responses[:, lattice.arms]]
        children = self.children if states is None else self.children.take(states, axis=0)
        return Moves(mean, children, np.array([agent.share for agent in self._informed], float), pulls)

    def views(self, played: int, mean: Floats, states: Ints | None = None) -> Views:
        """The Bayesian types' views, given the states' posterior `mean` from `moves`."""
        if self.lattice.instance.has_default_population:
            return Views(np.ones((1, len(mean))), mean[None], np.zeros(1))
        return self._views(self.bayesian_types, played, states, mean)

    def _views(self, agents: list[Perspective], played: int, states: Ints | None, mean: Floats) -> Views:
        """With such agents, the lattice has all of the instance's arms."""
        in_order = mean.take(np.argsort(self.lattice.arms), axis=1)
        return views_of(self.lattice, agents, *self._histories(played, states), in_order)

    def _histories(self, played: int, states: Ints | None) -> tuple[Ints, Floats]:
        """Pulls and totals, with a column for each arm of the instance."""
        lattice = self.lattice
        counts = self._counts[:, : lattice.width(played)].copy() if states is None else self._counts.take(states, 1)
        counts[-1] += played
        shape = counts.shape[1], lattice.instance.num_arms
        pulls, totals = np.zeros(shape, np.int64), np.zeros(shape)
        for arm, learns, (failures, successes) in zip(lattice.arms, lattice.learns, lattice.slots, strict=True):
            pulls[:, arm] = counts[failures] + learns * counts[successes]
            # Where rewards are not counted, any that are possible will do.
            totals[:, arm] = counts[successes] * (learns or lattice.instance.prior_means[arm] > 0.5)
        return pulls, totals


class _MeanTable:
    """Independent arms' posterior means, by arm, successes and failures."""

    def __init__(self, lattice: Lattice, counts: Ints) -> None:
        self._lattice, instance = lattice, lattice.instance
        side = lattice.horizon if lattice.learns.any() else 1
        pulls, successes = np.tril_indices(side)
        columns = [np.repeat(column[:, None], instance.num_arms, axis=1) for column in (pulls, successes.astype(float))]
        table = np.zeros((instance.num_arms, side, side))
        table[:, successes, pulls - successes] = np.nan_to_num(instance.beliefs.mean(*columns)).T
        self._means, self._places = (
            table[lattice.arms].ravel(),
            np.empty((counts.shape[1], lattice.arms.size), np.int64),
        )
        for arm, (failures, wins) in enumerate(lattice.slots):
            self._places[:, arm] = arm * side * side + lattice.learns[arm] * (counts[wins] * side + counts[failures])

    def mean(self, played: int, states: Ints | None) -> Floats:
        places = self._places[: self._lattice.width(played)] if states is None else self._places.take(states, axis=0)
        mean = np.empty(places.shape)
        _gather(self._means, places, played * int(self._lattice.learns[-1]), mean)
        return mean


@lean_kernel
def _gather(table: Floats, places: Ints, shift: int, mean: Floats) -> None:
    last = places.shape[1] - 1
    for state in range(len(places)):
        for arm in range(last + 1):
            mean[state, arm] = table[np.uint64(places[state, arm] + shift * (arm == last))]
