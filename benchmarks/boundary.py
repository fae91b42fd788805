"""How well the default interval covers the truth for policies that are tuned to the edge of BIC.

Each family has a dial that makes it bolder. On random instances, the exact engine finds where the family stops being
BIC. A policy a little to either side is then scored twice: exactly, and as a plain function, of which the harness
knows nothing.

    python benchmarks/boundary.py [BOUNDARIES] [SEED]
"""

import sys
import time
from itertools import count

import numpy as np

import incentive_env as ie
from incentive_agents import InitialSampling
from incentive_env.evaluation.harness import audit_only
from incentive_env.policy.answers import best_shares
from incentive_env.policy.interface import prepared, refresh_memory


def ramp(history, dial):
    return min(dial * (history.round - 1), 1)


def optimist(dial):
    return ie.exact(lambda history: best_shares(history.mean + ramp(history, dial) * history.std))


def fading_greedy(dial):
    """Thompson sampling in a growing share of the worlds, once some history could favour each arm."""

    def policy(history):
        share = ramp(history, dial) * (history.round > opening_round(history.instance))
        return (1 - share) * best_shares(history.mean) + share * history.prob_best()

    return ie.exact(policy)


def late_epsilon(dial):
    def policy(history):
        epsilon = dial * (history.round > opening_round(history.instance))
        return (1 - epsilon) * best_shares(history.mean) + epsilon / history.instance.num_arms

    return ie.exact(policy)


def growing_bonus(dial):
    """A bonus for untried arms that grows geometrically, so that exploration grows from a rare start."""

    def policy(history):
        bonus = 0.002 * (1 + dial) ** (history.round - 1) * (history.pulls < 3)
        return best_shares(history.mean + np.minimum(bonus, 1))

    return ie.exact(policy)


def initial_sampling(dial):
    return InitialSampling(slack=0.5 - dial)


FAMILIES = optimist, fading_greedy, late_epsilon, growing_bonus, initial_sampling


def opening_round(instance):
    """The first round in which failures alone can have made every arm the best."""
    alphas, strengths = np.array([(prior.alpha, prior.alpha + prior.beta) for prior in instance.arms]).T
    return 1 + np.ceil(alphas / instance.prior_means.min() - strengths).sum()


def as_plain_function(policy, instance):
    """The same policy, with its promises and its memory hidden from the harness."""
    prepared(policy, instance)
    memory = [None]

    def function(history):
        view = history.with_memory(policy.start(len(history)) if history.round == 1 else memory[0])
        refresh_memory(policy, view)
        memory[0], history.memory = view.memory, None
        return policy(view)

    return function


def random_instance(rng):
    """One well-known arm ahead of one or two newer ones."""
    strength, mean = np.exp(rng.uniform(np.log(4), np.log(40))), rng.uniform(0.55, 0.72)
    arms = [f"beta({strength * mean:.2f},{strength * (1 - mean):.2f})"]
    for _ in range(1 + (rng.random() < 0.2)):
        strength, mean = rng.uniform(2, 10), rng.uniform(0.42, 0.53)
        arms.append(f"beta({strength * mean:.2f},{strength * (1 - mean):.2f})")
    return ie.Instance(arms, int(rng.integers(40, 100) if len(arms) == 2 else rng.integers(18, 28)))


def find_boundary(family, instance):
    """The dial at which the family stops being BIC, by bisection of its logarithm, or None."""

    def is_bic(dial):
        return audit_only(prepared(family(dial), instance), instance, None, 0) is None

    low, high = 1e-4, 0.9
    if is_bic(high) or not is_bic(low):
        return None
    while high > 1.01 * low:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if is_bic(middle) else (low, middle)
    return low, high


def cases(boundaries, seed):
    """Each boundary gives one policy on either side of it, up to 30% away."""
    rng, found = np.random.default_rng(seed), 0
    for _ in count():
        family, instance = FAMILIES[found % len(FAMILIES)], random_instance(rng)
        if (dials := find_boundary(family, instance)) is not None:
            inside, outside = 1 + np.exp(rng.uniform(np.log(0.003), np.log(0.3), 2))
            yield family, instance, dials[0] / inside
            yield family, instance, min(dials[1] * outside, 0.99)
            if (found := found + 1) == boundaries:
                return


def score(family, instance, dial, seed):
    """The exact report, the plain function's report, and its seconds."""
    truth = ie.evaluate(family(dial), instance, method="exact")
    started = time.process_time()
    report = ie.evaluate(as_plain_function(family(dial), instance), instance, seed=seed)
    return truth, report, time.process_time() - started


def main(boundaries=50, seed=0):
    rows = []
    for number, (family, instance, dial) in enumerate(cases(boundaries, seed)):
        truth, report, seconds = score(family, instance, dial, number)
        exact, (low, high) = truth.regret.mean, (report.regret.low, report.regret.high)
        miss, accused = max(low - exact, exact - high, 0) / exact, report.verdict == "not-bic"
        rows.append((miss, (high - low) / exact, truth.verdict == "bic", accused, seconds))
        print(
            f"{family.__name__:17} {dial:7.4f} {truth.verdict:8} {exact:6.3f} | {report.verdict:18} "
            f"{report.regret:6.3f} [{low:6.3f}, {high:6.3f}] miss {miss:5.1%} {seconds:4.1f} s  {instance}",
            flush=True,
        )
    miss, width, is_bic, accused, seconds = map(np.array, zip(*rows, strict=True))
    print(f"{len(rows)} policies: {np.mean(miss == 0):.0%} covered, and the worst miss is {miss.max():.1%}")
    print(f"{accused[is_bic].sum()} of {is_bic.sum()} BIC ones accused; {accused[~is_bic].sum()} of the others")
    print(f"median width {np.median(width):.1%} of the regret; {np.mean(width > 0.2):.0%} are wider than 20%")
    print(f"median {np.median(seconds):.1f} CPU seconds, and at most {seconds.max():.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
