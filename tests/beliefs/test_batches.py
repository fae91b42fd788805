"""Whole batches of pulls, and posteriors after a great many."""

import numpy as np
import pytest
from scipy import stats

import incentive_env as ie
from incentive_env.beliefs.forms import make_beliefs
from incentive_env.simulation import worlds as simulation


def fresh(instance, size, truth=None):
    return simulation.numbered_worlds(instance, 0, "test", 0, size, truth)


@pytest.mark.parametrize(
    ("trials", "chance"), [(2, 0.3), (30, 0.3), (21, 0.5), (60, 0.8), (10**4, 2e-3), (10**9, 3e-9), (10**12, 0.4)]
)
def test_totals_are_binomial(trials, chance):
    instance = ie.Instance(["beta(1,1)"] * 2, 5)
    worlds = fresh(instance, 100_000, make_beliefs([chance, 1], 1, like=instance.beliefs))
    simulation.pull_counts(worlds, instance.beliefs.families, np.tile([trials, 0], (100_000, 1)), np.zeros(2))
    law = stats.binom(trials, chance)
    edges = np.unique(law.ppf([0.001, *np.linspace(0.02, 0.98, 30), 0.999]))
    edges = edges[edges < trials]
    found = np.bincount(np.searchsorted(edges, worlds.seen.totals[:, 0]), minlength=edges.size + 1)
    assert stats.chisquare(found, 100_000 * np.diff(law.cdf(edges), prepend=0, append=1)).pvalue > 1e-4
    assert worlds.regret == pytest.approx(np.full(100_000, trials * (1 - chance)))


def test_agents_are_split_multinomially():
    shares, counts = np.array([0.2, 0, 0.7999, 1e-4]), np.zeros((20_000, 4), np.int64)
    simulation.split_agents(np.full(20_000, 10**6), np.tile(shares, (20_000, 1)), np.uint64(1), counts)
    assert set(counts.sum(axis=1)) == {10**6}
    assert counts.mean(axis=0) == pytest.approx(10**6 * shares, rel=3e-3)
    assert counts.var(axis=0) == pytest.approx(10**6 * shares * (1 - shares), rel=0.04)


def test_a_batch_of_one_is_a_single_pull():
    instance = ie.Instance(["beta(2,1)", "normal(0,1,noise=2)", "uniform(-1,5,noise=0)"], 9)
    single, batched, families = fresh(instance, 200), fresh(instance, 200), instance.beliefs.families
    for pulled in np.random.default_rng(0).integers(3, size=(9, 200)):
        first = np.zeros((2, 3))
        sums = simulation.pull_each(single, families, pulled, pulled, first[0])
        assert simulation.pull_counts(batched, families, np.eye(3, dtype=int)[pulled], first[1]) == pytest.approx(sums)
        assert np.array_equal(*first)
    for name in ("pulls", "totals", "mean", "pulled", "reward"):
        assert getattr(batched.seen, name) == pytest.approx(getattr(single.seen, name), abs=1e-14)
    tried = single.seen.pulls[:, 2] > 0
    assert single.mean[:, 2] == pytest.approx(np.where(tried, simulation.true_means(single)[:, 2], 2), abs=1e-14)


@pytest.mark.parametrize("pulls", [10**5, 10**8, 5 * 10**9])
@pytest.mark.parametrize("rate", [0, 2e-5, 0.3])
def test_quadrature_and_the_sampler_match_the_closed_form(pulls, rate):
    beliefs = make_beliefs(["beta(1,1)", "uniform(0,1)"], pulls)
    counts, totals = np.full((1, 2), pulls), np.full((1, 2), float(round(rate * pulls)))
    law = stats.beta(1 + totals[0, 0], 1 + pulls - totals[0, 0])
    assert beliefs.mean(counts, totals) == pytest.approx(law.mean(), abs=1e-4 * law.std())
    assert beliefs.std(counts, totals) == pytest.approx(law.std(), rel=1e-4)
    assert beliefs.quantile(counts, totals, 0.9) == pytest.approx(law.ppf(0.9), abs=0.03 * law.std())
    for draws in beliefs.sample(counts, totals, np.random.default_rng(0), draws=5000)[:, 0].T:
        assert stats.kstest(draws, law.cdf).pvalue > 1e-4


def test_counts_beyond_the_stated_most_stay_right():
    counts, totals = np.array([[10**7]]), np.array([[3e6]])
    assert make_beliefs(["uniform(0,1)"], 10).std(counts, totals) == pytest.approx(stats.beta(3e6, 7e6).std(), rel=1e-4)
