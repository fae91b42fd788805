"""Bandit loops as a skilled user would write them, with no audit. Each returns the mean regret.

All but the linear bandits have equal priors. They play Thompson sampling unless their names say otherwise.
"""

import ctypes

import numba
import numpy as np
from numba.extending import get_cython_function_address

_betaincinv = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)(
    get_cython_function_address("scipy.special.cython_special", "__pyx_fuse_0betaincinv")
)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def numba_loop(arms: int, horizon: int, worlds: int, rng: np.random.Generator, prior: float = 1.0) -> float:
    regret, alpha, beta = 0.0, np.empty(arms), np.empty(arms)
    for _ in range(worlds):
        means = rng.beta(prior, prior, arms)
        best = means.max()
        alpha[:] = beta[:] = prior
        for _ in range(horizon):
            chosen, highest = 0, -1.0
            for arm in range(arms):
                draw = rng.beta(alpha[arm], beta[arm])
                if draw > highest:
                    chosen, highest = arm, draw
            success = rng.random() < means[chosen]
            alpha[chosen] += success
            beta[chosen] += 1 - success
            regret += best - means[chosen]
    return regret / worlds


@numba.njit(cache=True, nogil=True, error_model="numpy")
def gaussian_loop(arms: int, horizon: int, worlds: int, rng: np.random.Generator) -> float:
    regret, weight, total = 0.0, np.empty(arms), np.empty(arms)
    for _ in range(worlds):
        means = rng.standard_normal(arms)
        best = means.max()
        weight[:], total[:] = 1.0, 0.0
        for _ in range(horizon):
            chosen, highest = 0, -np.inf
            for arm in range(arms):
                draw = (total[arm] + np.sqrt(weight[arm]) * rng.standard_normal()) / weight[arm]
                if draw > highest:
                    chosen, highest = arm, draw
            weight[chosen] += 1
            total[chosen] += means[chosen] + rng.standard_normal()
            regret += best - means[chosen]
    return regret / worlds


@numba.njit(cache=True, nogil=True, error_model="numpy")
def epsilon_greedy_loop(arms: int, horizon: int, worlds: int, rng: np.random.Generator, epsilon: float) -> float:
    """Greedy at an `epsilon` of 0, and uniform at 1."""
    regret, pulls, wins, estimate = 0.0, np.empty(arms), np.empty(arms), np.empty(arms)
    for _ in range(worlds):
        means = rng.random(arms)
        best = means.max()
        pulls[:], wins[:], estimate[:] = 2.0, 1.0, 0.5
        for _ in range(horizon):
            chosen, coin = 0, rng.random() if epsilon else 1.0
            if coin < epsilon:
                chosen = int(coin / epsilon * arms)
            else:
                for arm in range(1, arms):
                    if estimate[arm] > estimate[chosen]:
                        chosen = arm
            pulls[chosen] += 1
            wins[chosen] += rng.random() < means[chosen]
            estimate[chosen] = wins[chosen] / pulls[chosen]
            regret += best - means[chosen]
    return regret / worlds


@numba.njit(cache=True, nogil=True, error_model="numpy")
def ucb_loop(arms: int, horizon: int, worlds: int, rng: np.random.Generator) -> float:
    regret, pulls, wins = 0.0, np.empty(arms), np.empty(arms)
    for _ in range(worlds):
        means = rng.random(arms)
        best = means.max()
        pulls[:] = wins[:] = 0.0
        for played in range(horizon):
            chosen, highest, width = 0, -1.0, 2 * np.log(played + 1)
            for arm in range(arms):
                bound = wins[arm] / pulls[arm] + np.sqrt(width / pulls[arm]) if pulls[arm] else np.inf
                if bound > highest:
                    chosen, highest = arm, bound
            pulls[chosen] += 1
            wins[chosen] += rng.random() < means[chosen]
            regret += best - means[chosen]
    return regret / worlds


@numba.njit(nogil=True, error_model="numpy")
def bayes_ucb_loop(arms: int, horizon: int, worlds: int, rng: np.random.Generator) -> float:
    regret, alpha, beta = 0.0, np.empty(arms), np.empty(arms)
    for _ in range(worlds):
        means = rng.random(arms)
        best = means.max()
        alpha[:] = beta[:] = 1.0
        for played in range(horizon):
            chosen, highest = 0, -1.0
            for arm in range(arms):
                bound = _betaincinv(alpha[arm], beta[arm], 1 - 1 / max(played + 1, 2))
                if bound > highest:
                    chosen, highest = arm, bound
            success = rng.random() < means[chosen]
            alpha[chosen] += success
            beta[chosen] += 1 - success
            regret += best - means[chosen]
    return regret / worlds


def linear_loop(
    features: np.ndarray, mean: np.ndarray, cov: np.ndarray, horizon: int, worlds: int, rng: np.random.Generator
) -> float:
    """NumPy, vectorised over worlds, with unit noise. It factorises the posterior's precision in each round."""
    precision, rows = np.tile(np.linalg.inv(cov), (worlds, 1, 1)), np.arange(worlds)
    means = rng.multivariate_normal(mean, cov, worlds) @ features.T
    weighted, earned = precision @ mean, 0.0
    for _ in range(horizon):
        noise = np.einsum("nij,nj->ni", np.linalg.cholesky(precision), rng.standard_normal(weighted.shape))
        chosen = (np.linalg.solve(precision, (weighted + noise)[:, :, None])[:, :, 0] @ features.T).argmax(axis=1)
        x, expected = features[chosen], means[rows, chosen]
        precision += np.einsum("ni,nj->nij", x, x)
        weighted += x * (expected + rng.standard_normal(worlds))[:, None]
        earned += expected.mean()
    return float(horizon * means.max(axis=1).mean() - earned)


def rank_one_loop(
    features: np.ndarray, mean: np.ndarray, cov: np.ndarray, horizon: int, worlds: int, rng: np.random.Generator
) -> float:
    """The same with no factorisation: each pull makes a rank-one update of a square root of the covariance."""
    root, rows = np.tile(np.linalg.cholesky(cov), (worlds, 1, 1)), np.arange(worlds)
    means = (mean + rng.standard_normal((worlds, len(mean))) @ root[0].T) @ features.T
    estimate, earned = np.tile(mean, (worlds, 1)), 0.0
    for _ in range(horizon):
        draw = estimate + np.einsum("nij,nj->ni", root, rng.standard_normal(estimate.shape))
        chosen = (draw @ features.T).argmax(axis=1)
        x, expected = features[chosen], means[rows, chosen]
        whitened = np.einsum("nij,ni->nj", root, x)
        gain, variance = np.einsum("nij,nj->ni", root, whitened), 1 + np.einsum("nj,nj->n", whitened, whitened)
        surprise = expected + rng.standard_normal(worlds) - np.einsum("ni,ni->n", x, estimate)
        estimate += gain * (surprise / variance)[:, None]
        root -= np.einsum("ni,nj->nij", gain / (variance + np.sqrt(variance))[:, None], whitened)
        earned += expected.mean()
    return float(horizon * means.max(axis=1).mean() - earned)


def numpy_loop(arms: int, horizon: int, worlds: int, rng: np.random.Generator) -> float:
    means, alpha, beta = rng.random((worlds, arms)), np.ones((worlds, arms)), np.ones((worlds, arms))
    offsets = np.arange(worlds) * arms
    for _ in range(horizon):
        cells = offsets + rng.beta(alpha, beta).argmax(axis=1)
        success = rng.random(worlds) < means.ravel()[cells]
        alpha.ravel()[cells] += success
        beta.ravel()[cells] += ~success
    return float(((alpha + beta - 2) * (means.max(axis=1, keepdims=True) - means)).sum() / worlds)


def pymab_run(arms: int, horizon: int, worlds: int, rng: np.random.Generator) -> float:
    """pymab's replicates share one draw of the means, which costs it no speed."""
    import pymab
    from pymab.policies import BernoulliThompsonSamplingPolicy

    result = pymab.Experiment(
        environment=pymab.BanditEnvironment(means=rng.random(arms), reward_model=pymab.BernoulliReward()),
        policies={"thompson": BernoulliThompsonSamplingPolicy(n_arms=arms)},
        config=pymab.ExperimentConfig(horizon=horizon, n_replicates=worlds, seed=0),
    ).run()
    return float(np.mean(result.cumulative_regret[-1]))
