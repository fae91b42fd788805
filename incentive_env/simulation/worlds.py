"""N worlds in lockstep: their hidden means, and the kernels that pull arms in them.

A reward depends only on its world, its arm and that arm's pulls so far, so all policies meet the same ones. Each kernel
plays one round, counts the arms that get their first sample into `first_pulls` [K], and returns the sums over worlds
of the regret so far and of its square. It updates the posterior means of independent arms itself. For correlated arms,
call `refresh_means` after it.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from incentive_env.beliefs.binomial import binomial_at
from incentive_env.beliefs.families import BERNOULLI, NOISE, Families, posterior_mean
from incentive_env.beliefs.interface import Beliefs
from incentive_env.beliefs.sampler import normal_at
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats, Ints, Keys
from incentive_env.support.kernels import lean_kernel
from incentive_env.support.streams import bits_at, generator, uniform_at

# Worlds are drawn in blocks of this size, so that world i is the same however a run is split.
BLOCK = 1024
_TRUTH, _PULLS, _TOTAL = np.arange(3, dtype=np.uint64)


class Seen(NamedTuple):
    """All that a policy may see. `pulls`, `totals` and `mean` are [N, K]; the last round's three are [N]."""

    pulls: Ints
    totals: Floats
    mean: Floats
    recommended: Ints
    pulled: Ints
    reward: Floats


class Worlds(NamedTuple):
    """The kernel only writes to `seen`, so nothing that a policy does to those arrays can change a score."""

    cells: Floats  # [N, K, 3]: the true mean, pulls and total reward
    mean: Floats  # [N, K] posterior means
    best: Floats  # [N] the highest true mean
    regret: Floats  # [N] so far
    keys: Keys  # [N] each world's stream of rewards
    positions: Keys  # [N] where in it this round's reward is
    seen: Seen


class Truth(Protocol):
    """Where the true means come from, if not from the instance's own beliefs."""

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """[size, K]."""


def true_means(worlds: Worlds) -> Floats:
    """A view, [N, K]."""
    return worlds.cells[:, :, _TRUTH]


def pulls_and_totals(worlds: Worlds) -> tuple[Floats, Floats]:
    """Views, each [N, K], of the arrays that a policy cannot have written to."""
    return worlds.cells[:, :, _PULLS], worlds.cells[:, :, _TOTAL]


def bytes_per_world(arms: int) -> int:
    return 8 * (7 * arms + 7)


def empty_worlds(instance: Instance, size: int) -> Worlds:
    shape = (size, instance.num_arms)
    seen = Seen(
        np.empty(shape, np.int64),
        np.empty(shape),
        np.empty(shape),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size),
    )
    keys, positions = np.empty(size, np.uint64), np.empty(size, np.uint64)
    return Worlds(np.empty((*shape, 3)), np.empty(shape), np.empty(size), np.empty(size), keys, positions, seen)


def redraw(
    worlds: Worlds,
    instance: Instance,
    rng: np.random.Generator,
    start: int = 0,
    size: int | None = None,
    truth: Truth | None = None,
) -> None:
    """Replace `size` worlds from `start` on (all, by default) with fresh ones."""
    size = len(worlds.best) if size is None else size
    beliefs = instance.beliefs
    means = np.ascontiguousarray((beliefs if truth is None else truth).draw(rng, size).T, float)
    _restart(worlds, beliefs.starting_means, means, rng.bit_generator.random_raw(size), start)


def numbered_worlds(
    instance: Instance, seed: int, purpose: str, start: int, stop: int, truth: Truth | None = None
) -> Worlds:
    """Worlds start..stop of the endless list that `seed` and `purpose` name. `start` is a multiple of `BLOCK`."""
    worlds = empty_worlds(instance, stop - start)
    for first in range(start, stop, BLOCK):
        redraw(worlds, instance, generator(seed, f"worlds/{purpose}", first // BLOCK), first - start, BLOCK, truth)
    return worlds


def refresh_means(worlds: Worlds, beliefs: Beliefs) -> None:
    """Bring the posterior means up to date after a round. The kernels have already done so for independent arms."""
    if not beliefs.independent:
        beliefs.write_means(*pulls_and_totals(worlds), worlds.mean)
        worlds.seen.mean[:] = worlds.mean


@lean_kernel
def _restart(worlds: Worlds, prior_means: Floats, truth: Floats, keys: Keys, start: int) -> None:
    seen, stop = worlds.seen, min(start + keys.size, worlds.best.size)
    for world in range(start, stop):
        worlds.best[world], worlds.regret[world], worlds.keys[world] = -np.inf, 0.0, keys[world - start]
        seen.recommended[world], seen.pulled[world], seen.reward[world] = -1, -1, 0.0
    for arm in range(len(truth)):
        for world in range(start, stop):
            worlds.cells[world, arm, _TRUTH] = truth[arm, world - start]
            worlds.best[world] = max(worlds.best[world], truth[arm, world - start])
            worlds.cells[world, arm, _PULLS] = worlds.cells[world, arm, _TOTAL] = 0.0
            seen.pulls[world, arm], seen.totals[world, arm] = 0, 0.0
            worlds.mean[world, arm] = seen.mean[world, arm] = prior_means[arm]


@lean_kernel
def pull_arms(
    worlds: Worlds, families: Families, recommended: Ints, response: Ints, first_pulls: Floats
) -> tuple[float, float]:
    """One agent in each world, who pulls `response[recommended[world]]`."""
    for world in range(np.uint64(recommended.size)):
        worlds.seen.pulled[world] = response[np.uint64(recommended[world])]
    return pull_each(worlds, families, recommended, worlds.seen.pulled, first_pulls)


@lean_kernel
def pull_each(
    worlds: Worlds, families: Families, recommended: Ints, pulled: Ints, first_pulls: Floats
) -> tuple[float, float]:
    """One agent in each world, who is told `recommended` [N] and pulls `pulled` [N]."""
    seen, arms, size = worlds.seen, np.uint64(worlds.mean.shape[1]), np.uint64(recommended.size)
    cells, mean = worlds.cells.reshape(-1), worlds.mean.reshape(-1)
    pulls_seen, totals_seen, mean_seen = seen.pulls.reshape(-1), seen.totals.reshape(-1), seen.mean.reshape(-1)
    # Short loops, flat arrays and unsigned indices keep everything in registers and free of branches.
    regrets = squares = 0.0
    positions = worlds.positions
    for world in range(size):
        arm = np.uint64(pulled[world])
        cell = np.uint64(3) * (world * arms + arm)
        positions[world] = np.uint64(np.int64(cells[cell + _PULLS])) * arms + arm
        seen.recommended[world], seen.pulled[world] = recommended[world], arm
        worlds.regret[world] = regret = worlds.regret[world] + (worlds.best[world] - cells[cell + _TRUTH])
        regrets += regret
        squares += regret * regret
    _draw_luck(worlds.keys, positions, seen.pulled, families.arms, seen.reward)
    for world in range(size):
        arm = np.uint64(seen.pulled[world])
        place = world * arms + arm
        cell = np.uint64(3) * place
        seen.reward[world] = reward = _reward(seen.reward[world], cells[cell + _TRUTH], families.arms[arm, NOISE])
        cells[cell + _PULLS] = pulls = cells[cell + _PULLS] + 1
        cells[cell + _TOTAL] = totals_seen[place] = total = cells[cell + _TOTAL] + reward
        pulls_seen[place] = pulls
        mean[place] = mean_seen[place] = posterior_mean(families, arm, pulls, total)
        if pulls == 1:
            first_pulls[arm] += 1
    return regrets, squares


@lean_kernel
def _draw_luck(keys: Keys, positions: Keys, pulled: Ints, arms: Floats, luck: Floats) -> None:
    """A uniform number where the pulled arm is Bernoulli, and a standard normal elsewhere."""
    bernoulli = 0
    for noise in arms[:, NOISE]:
        bernoulli += noise == BERNOULLI
    if bernoulli < len(arms):
        for world in range(keys.size):
            luck[world] = normal_at(keys[world], positions[world])
    if bernoulli == len(arms):
        for world in range(keys.size):
            luck[world] = uniform_at(keys[world], positions[world])
    elif bernoulli:
        for world in range(keys.size):
            if arms[pulled[world], NOISE] == BERNOULLI:
                luck[world] = uniform_at(keys[world], positions[world])


@lean_kernel
def _reward(luck: float, mean: float, noise: float) -> float:
    return np.float64(luck < mean) if noise == BERNOULLI else mean + noise * luck


@lean_kernel
def pull_counts(worlds: Worlds, families: Families, counts: Ints, first_pulls: Floats) -> tuple[float, float]:
    """A batch of agents in each world, who pull each arm `counts` [N, K] times.

    The round's `pulled` is then the most pulled arm, and its `reward` the average. `recommended` is left as it is.
    """
    seen, cells, arms = worlds.seen, worlds.cells, counts.shape[1]
    regrets = squares = 0.0
    for world in range(len(counts)):
        agents, most, rewards = 0, 0, 0.0
        for arm in range(arms):
            count = counts[world, arm]
            if count == 0:
                continue
            truth, before = cells[world, arm, _TRUTH], cells[world, arm, _PULLS]
            position = np.uint64(np.int64(before) * arms + arm)
            reward = _total_reward(worlds.keys[world], position, count, truth, families.arms[arm, NOISE])
            cells[world, arm, _PULLS] = seen.pulls[world, arm] = pulls = before + count
            cells[world, arm, _TOTAL] = seen.totals[world, arm] = total = cells[world, arm, _TOTAL] + reward
            worlds.mean[world, arm] = seen.mean[world, arm] = posterior_mean(families, arm, pulls, total)
            worlds.regret[world] += count * (worlds.best[world] - truth)
            first_pulls[arm] += before == 0
            agents, rewards = agents + count, rewards + reward
            if count > most:
                most, seen.pulled[world] = count, arm
        seen.reward[world] = rewards / max(agents, 1)
        regrets += worlds.regret[world]
        squares += worlds.regret[world] ** 2
    return regrets, squares


@lean_kernel
def _total_reward(key: np.uint64, position: np.uint64, count: int, mean: float, noise: float) -> float:
    """The sum of `count` rewards. A single one is the same as `pull_each` gives."""
    if noise != BERNOULLI:
        return count * mean + noise * math.sqrt(count) * normal_at(key, position)
    if count == 1:
        return _reward(uniform_at(key, position), mean, noise)
    return float(binomial_at(bits_at(key, position), count, mean))


@lean_kernel
def split_agents(agents: Ints, probabilities: Floats, key: np.uint64, counts: Ints) -> None:
    """Add to `counts` [N, K] a multinomial draw of `agents` [N] from each row of `probabilities` [N, K]."""
    arms = counts.shape[1]
    for world in range(len(counts)):
        # The likeliest arm takes what is left, so that rounding cannot hand agents to an arm of probability zero.
        likeliest, mass, left = 0, 0.0, agents[world]
        for arm in range(arms):
            mass += probabilities[world, arm]
            if probabilities[world, arm] > probabilities[world, likeliest]:
                likeliest = arm
        for arm in range(arms):
            if arm != likeliest and probabilities[world, arm] > 0:
                count = binomial_at(bits_at(key, world * arms + arm), left, probabilities[world, arm] / mass)
                counts[world, arm] += count
                left, mass = left - count, mass - probabilities[world, arm]
        counts[world, likeliest] += left
