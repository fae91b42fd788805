import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import incentive_env as ie


def ratings(mean, std, noise, items, most_ratings, seed=0):
    rng = np.random.default_rng(seed)
    item = np.arange(items).repeat(rng.integers(1, most_ratings + 1, items))
    return pd.DataFrame({"item": item, "outcome": rng.normal(rng.normal(mean, std, items)[item], noise)})


def fit(log):
    prior = ie.fit_priors(log, group=None, item="item").priors["item"]
    return [prior.mean, prior.std, prior.noise]


def test_equal_counts_have_a_closed_form():
    # Averages 1, 3, ..., 9 have variance 8, of which noise^2 / 2 = 1 is noise.
    log = pd.DataFrame({"item": np.arange(5).repeat(2), "outcome": [0, 2, 2, 4, 4, 6, 6, 8, 8, 10]})
    assert fit(log) == pytest.approx([5, 7**0.5, 2**0.5], rel=1e-5)


def test_it_finds_the_maximum_of_scipys_likelihood():
    log = ratings(3.5, 1, 0.6, 25, 6)
    items = [rows.to_numpy() for _, rows in log.groupby("item")["outcome"]]

    def loss(point):
        mean, std, noise = point
        return -sum(stats.multivariate_normal.logpdf(x - mean, cov=std**2 + noise**2 * np.eye(x.size)) for x in items)

    assert fit(log) == pytest.approx(optimize.minimize(loss, [3.5, 1, 0.6]).x, rel=1e-4)


@pytest.mark.parametrize("truth", [(3.8, 0.4, 1.1), (1e6, 0.5, 0.001), (-2e-6, 1e-6, 2e-6)])
def test_it_recovers_known_parameters_on_any_scale(truth):
    mean, std, noise = fit(ratings(*truth, 10_000, 10))
    assert mean == pytest.approx(truth[0], abs=0.05 * truth[1])
    assert [std, noise] == pytest.approx(truth[1:], rel=0.05)


def test_chance_seldom_passes_for_spread():
    refused = 0
    for seed in range(60):
        try:
            fit(ratings(3, 0, 1, 30, 20, seed))
        except ie.InputError as reason:
            refused += "no spread" in str(reason)
    assert refused >= 55


def test_one_rating_an_item_cannot_separate_noise_from_spread():
    with pytest.raises(ie.InputError, match="items whose ratings differ among themselves, and it has 0"):
        fit(ratings(3, 1, 1, 100, 1))


@pytest.mark.parametrize("odd", [99, -99, 45])
def test_a_code_among_stars_is_not_taken_for_a_rating(odd):
    log = ratings(3.5, 1, 0.6, 100, 9)
    log["outcome"] = log["outcome"].round().clip(1, 5)
    log.loc[[7, 9], "outcome"] = odd
    with pytest.raises(ie.InputError, match=f"row 7, column 'outcome': '{odd}' is far outside .*2 rows"):
        fit(log)
