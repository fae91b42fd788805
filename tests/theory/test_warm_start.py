import math

import numpy as np
import pytest
from scipy import special

import incentive_env as ie
from incentive_env import theory
from incentive_env.theory.numerics.quadrature import log_total, quadrature


def explorable_part(arms):
    instance = ie.Instance(arms, 64)
    kept = [arm for arm, flag in zip(arms, instance.explorable, strict=True) if flag]
    return ie.Instance(kept, 64) if len(kept) > 1 else None


def least_margin(instance, pulls, totals, weights):
    history = ie.History.from_counts(instance, 1, pulls, totals)
    told = history.prob_best() * weights[:, None]
    gain = (told * history.mean).sum(axis=0)[:, None] - told.T @ history.mean
    return (gain / told.sum(axis=0)[:, None]).min()


@pytest.mark.parametrize("seed", range(40))
def test_thompson_is_bic_after_the_warm_start_and_not_one_sooner(seed, random_arms, joint_outcomes):
    samples = theory.warm_start(ie.Instance(random_arms(seed), 64))
    if (instance := explorable_part(random_arms(seed))) is None:
        assert samples == 0
        return
    assert least_margin(instance, *joint_outcomes(instance, samples)) > -1e-9
    assert samples == 0 or least_margin(instance, *joint_outcomes(instance, samples - 1)) < -1e-9


@pytest.mark.parametrize("seed", range(12))
def test_thompsons_gains_never_fall(seed, random_arms):
    report = ie.evaluate("thompson", ie.Instance(random_arms(seed), 8), method="exact")
    assert np.diff(report.rounds.gain, axis=0).min() > -1e-10


@pytest.mark.parametrize(("gap", "std"), [(0.5, 1), (1, 0.2), (5, 0.1)])
def test_two_gaussians_match_the_closed_form(gap, std):
    """The margin is w E[D | D > 0] - (1 - w) gap, for D = mu_1 - mu_0 and w = n / (n + strength)."""
    spread = std * math.sqrt(2)
    lead = spread * math.sqrt(2 / math.pi) / special.erfcx(gap / spread / math.sqrt(2)) - gap
    instance = ie.Instance([f"normal({gap},{std})", f"normal(0,{std})"], 10)
    assert theory.warm_start(instance) == math.ceil(gap / lead / std**2)


def test_quadrature_priors_match_their_conjugate_twins():
    assert theory.warm_start(ie.Instance(["scipy.powerlaw(3)", "scipy.triang(0)"], 10)) == 9
    twins = (["scipy.powerlaw(40)", "uniform(0,1)"], ["beta(40,1)", "beta(1,1)"])
    assert len({theory.warm_start(ie.Instance(arms, 10)) for arms in twins}) == 1


def test_the_theorems_form():
    form = theory.theorem_form(ie.Instance(["beta(2,1)", "beta(1,1)"], 10))
    assert math.exp(form.log) == pytest.approx(144 * math.log(3))


def test_many_narrow_priors_share_their_panels_and_keep_their_accuracy():
    shapes = np.random.default_rng(0).uniform([1, 100], [4, 3000], (40, 2)).round(1)
    instance = ie.Instance([f"beta({a},{b})" for a, b in shapes], 10)
    found, x = quadrature(instance.arms), np.linspace(0, 0.3, 30_001)[1::2]
    below = special.betainc(*shapes.T[..., None], x)
    assert len(found.x) < 200
    assert np.exp(log_total(found.log_wins)).sum() == pytest.approx(1, abs=1e-9)
    assert np.exp(found.log_excess) == pytest.approx((1 - below) @ below.T * 0.3 / x.size, rel=2e-3)
