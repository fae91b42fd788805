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
    seen: Seen


class Truth(Protocol):
    """Where the true means come from, if not from the instance's own beliefs."""

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """[size, K]."""


def true_means(worlds: Worlds) -> Floats:
    """A view, [N, K]."""
    return worlds.cells[:, :, 0]


def bytes_per_world(arms: int) -> int:
    return 8 * (7 * arms + 6)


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
    return Worlds(
        np.empty((*shape, 3)), np.empty(shape), np.empty(size), np.empty(size), np.empty(size, np.uint64), seen
    )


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
        pulls, totals = np.empty_like(worlds.seen.pulls), np.empty_like(worlds.seen.totals)
        _copy_counts(worlds.cells, pulls, totals)
        worlds.mean[:] = worlds.seen.mean[:] = beliefs.mean(pulls, totals)


@lean_kernel
def _copy_counts(cells: Floats, pulls: Ints, totals: Floats) -> None:
    source, counts, sums = cells.reshape(-1), pulls.reshape(-1), totals.reshape(-1)
    for place in range(np.uint64(sums.size)):
        counts[place], sums[place] = source[np.uint64(3) * place + _PULLS], source[np.uint64(3) * place + _TOTAL]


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
    seen, arms = worlds.seen, np.uint64(worlds.mean.shape[1])
    cells, mean, keys = worlds.cells.reshape(-1), worlds.mean.reshape(-1), worlds.keys
    pulls_seen, totals_seen, mean_seen = seen.pulls.reshape(-1), seen.totals.reshape(-1), seen.mean.reshape(-1)
    # Short loops, flat arrays and unsigned indices keep everything in registers and free of branches.
    regrets = squares = 0.0
    for world in range(np.uint64(recommended.size)):
        arm = np.uint64(pulled[world])
        cell = np.uint64(3) * (world * arms + arm)
        position = np.uint64(np.int64(cells[cell + _PULLS])) * arms + arm
        seen.recommended[world], seen.pulled[world] = recommended[world], arm
        seen.reward[world] = uniform_at(keys[world], position) < cells[cell + _TRUTH]
        worlds.regret[world] = regret = worlds.regret[world] + (worlds.best[world] - cells[cell + _TRUTH])
        regrets += regret
        squares += regret * regret
    for noise in families.arms[:, NOISE]:
        if noise != BERNOULLI:
            _add_noise(worlds, families)
            break
    for world in range(np.uint64(recommended.size)):
        arm = np.uint64(seen.pulled[world])
        place = world * arms + arm
        cell = np.uint64(3) * place
        cells[cell + _PULLS] = pulls = cells[cell + _PULLS] + 1
        cells[cell + _TOTAL] = totals_seen[place] = total = cells[cell + _TOTAL] + seen.reward[world]
        pulls_seen[place] = pulls
        mean[place] = mean_seen[place] = posterior_mean(families, arm, pulls, total)
        if pulls == 1:
            first_pulls[arm] += 1
    return regrets, squares


@lean_kernel
def _add_noise(worlds: Worlds, families: Families) -> None:
    """Replace the rewards of the arms that are not Bernoulli."""
    cells, arms = worlds.cells.reshape(-1), np.uint64(len(families.arms))
    for world in range(np.uint64(worlds.keys.size)):
        arm = np.uint64(worlds.seen.pulled[world])
        if families.arms[arm, NOISE] != BERNOULLI:
            cell = np.uint64(3) * (world * arms + arm)
            position = np.uint64(np.int64(cells[cell + _PULLS])) * arms + arm
            noise = families.arms[arm, NOISE] * normal_at(worlds.keys[world], position)
            worlds.seen.reward[world] = cells[cell + _TRUTH] + noise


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
        return 1.0 if uniform_at(key, position) < mean else 0.0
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
