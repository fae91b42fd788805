"""Thompson sampling on equal priors as a skilled user would write it, with no audit. Each returns the mean regret."""

import numba
import numpy as np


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
