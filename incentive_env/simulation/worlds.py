"""N worlds in lockstep: their hidden means, and the one kernel that pulls arms in them."""

from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.families import NOISE, Families, posterior_mean
from incentive_env.beliefs.sampler import normal_at
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats, Ints, Keys
from incentive_env.support.kernels import lean_kernel
from incentive_env.support.streams import generator, uniform_at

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
    worlds: Worlds, instance: Instance, rng: np.random.Generator, start: int = 0, size: int | None = None
) -> None:
    """Replace `size` worlds from `start` on (all, by default) with fresh ones."""
    size = len(worlds.best) if size is None else size
    truth = np.array([prior.draw(rng, size) for prior in instance.arms])
    _restart(worlds, instance.beliefs.families, truth, rng.bit_generator.random_raw(size), start)


def numbered_worlds(instance: Instance, seed: int, purpose: str, start: int, stop: int) -> Worlds:
    """Worlds start..stop of the endless list that `seed` and `purpose` name. `start` is a multiple of `BLOCK`."""
    worlds = empty_worlds(instance, stop - start)
    for first in range(start, stop, BLOCK):
        redraw(worlds, instance, generator(seed, f"worlds/{purpose}", first // BLOCK), first - start, BLOCK)
    return worlds


@lean_kernel
def _restart(worlds: Worlds, families: Families, truth: Floats, keys: Keys, start: int) -> None:
    seen, stop = worlds.seen, min(start + keys.size, worlds.best.size)
    for world in range(start, stop):
        worlds.best[world], worlds.regret[world], worlds.keys[world] = -np.inf, 0.0, keys[world - start]
        seen.recommended[world], seen.pulled[world], seen.reward[world] = -1, -1, 0.0
    for arm in range(len(truth)):
        prior_mean = posterior_mean(families, arm, 0.0, 0.0)
        for world in range(start, stop):
            worlds.cells[world, arm, _TRUTH] = truth[arm, world - start]
            worlds.best[world] = max(worlds.best[world], truth[arm, world - start])
            worlds.cells[world, arm, _PULLS] = worlds.cells[world, arm, _TOTAL] = 0.0
            seen.pulls[world, arm], seen.totals[world, arm] = 0, 0.0
            worlds.mean[world, arm] = seen.mean[world, arm] = prior_mean


@lean_kernel
def pull_arms(
    worlds: Worlds, families: Families, recommended: Ints, response: Ints, first_pulls: Floats
) -> tuple[float, float]:
    """Play one round: in each world the agent pulls `response[recommended[world]]`.

    A reward depends only on its world, arm and pull number, so all policies meet the same ones. Arms that get
    their first sample are counted into `first_pulls` [K]. Returns the sums of regret so far and of its square.
    """
    seen, arms = worlds.seen, np.uint64(worlds.mean.shape[1])
    cells, mean, keys = worlds.cells.reshape(-1), worlds.mean.reshape(-1), worlds.keys
    pulls_seen, totals_seen, mean_seen = seen.pulls.reshape(-1), seen.totals.reshape(-1), seen.mean.reshape(-1)
    # Short loops, flat arrays and unsigned indices keep everything in registers and free of branches.
    regrets = squares = 0.0
    for world in range(np.uint64(recommended.size)):
        arm = np.uint64(response[np.uint64(recommended[world])])
        cell = np.uint64(3) * (world * arms + arm)
        position = np.uint64(np.int64(cells[cell + _PULLS])) * arms + arm
        seen.recommended[world], seen.pulled[world] = recommended[world], arm
        seen.reward[world] = uniform_at(keys[world], position) < cells[cell + _TRUTH]
        worlds.regret[world] = regret = worlds.regret[world] + (worlds.best[world] - cells[cell + _TRUTH])
        regrets += regret
        squares += regret * regret
    for noise in families.arms[:, NOISE]:
        if noise > 0:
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
    """Replace the rewards of the Gaussian arms."""
    cells, arms = worlds.cells.reshape(-1), np.uint64(len(families.arms))
    for world in range(np.uint64(worlds.keys.size)):
        arm = np.uint64(worlds.seen.pulled[world])
        if families.arms[arm, NOISE] > 0:
            cell = np.uint64(3) * (world * arms + arm)
            position = np.uint64(np.int64(cells[cell + _PULLS])) * arms + arm
            noise = families.arms[arm, NOISE] * normal_at(worlds.keys[world], position)
            worlds.seen.reward[world] = cells[cell + _TRUTH] + noise
