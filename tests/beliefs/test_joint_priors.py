"""Correlated and noiseless arms: known answers, reductions to independent arms, and bad input."""

import math

import numpy as np
import pytest
from scipy import stats

import incentive_env as ie
from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.joint_normal import JointNormalBeliefs
from incentive_env.beliefs.mixture import MixtureBeliefs

BETAS, NORMALS = ["beta(6,4)", "beta(1,1)"], ["normal(0.5,2,noise=3)", "normal(0,0.5,noise=3)"]
REDUCIBLE = [
    (ie.Mixture([(1, BETAS)]), MixtureBeliefs, BETAS),
    (ie.MultiNormal([0.5, 0], [[4, 0], [0, 0.25]], noise=3), JointNormalBeliefs, NORMALS),
    (ie.Linear(np.eye(2), [0.5, 0], np.diag([4, 0.25]), noise=3), JointNormalBeliefs, NORMALS),
]


@pytest.mark.parametrize(("joint", "general", "priors"), REDUCIBLE)
def test_a_joint_form_of_independent_arms_is_the_independent_instance(joint, general, priors):
    assert ie.Instance(joint, 9) == ie.Instance(priors, 9)
    # The general code, which such an instance never reaches, must agree as well.
    counts = np.array([[0, 0], [7, 2], [10**7, 40]]), np.array([[0, 0], [3, 2], [4e6, 18]])
    found, expected = general(joint, 10**7), make_beliefs(priors, 10**7)
    for method in ("mean", "std", "log_evidence"):
        assert getattr(found, method)(*counts) == pytest.approx(getattr(expected, method)(*counts), rel=1e-9)
    assert found.quantile(*counts, 0.9) == pytest.approx(expected.quantile(*counts, 0.9), rel=1e-9)
    for ours, theirs in zip(found.best_arm(*counts), expected.best_arm(*counts), strict=True):
        assert ours == pytest.approx(theirs, abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_a_linear_posterior_is_the_conditional_normal(seed):
    rng = np.random.default_rng(seed)
    arms, dimensions = rng.integers(2, 9, 2)
    features, root = rng.normal(size=(arms, dimensions)), rng.normal(size=(dimensions, max(dimensions - 1, 1)))
    theta, noise = rng.normal(size=dimensions), rng.uniform(0.5, 2, arms)
    pulls, averages = rng.integers(1, 50, arms), rng.normal(size=arms)
    beliefs = make_beliefs(ie.Linear(features, theta, root @ root.T, noise), 50)
    mean, cov = features @ theta, features @ root @ root.T @ features.T
    gain = cov @ np.linalg.inv(cov + np.diag(noise**2 / pulls))
    counts = pulls[None], (pulls * averages)[None]
    assert beliefs.mean(*counts)[0] == pytest.approx(mean + gain @ (averages - mean), abs=1e-9)
    assert beliefs.std(*counts)[0] ** 2 == pytest.approx(np.diag(cov - gain @ cov), abs=1e-9)
    density = stats.multivariate_normal(mean, cov + np.diag(noise**2 / pulls)).logpdf(averages)
    assert beliefs.log_evidence(*counts) == pytest.approx(density + np.log(math.tau * noise**2 / pulls).sum() / 2)


def test_the_best_of_many_correlated_arms_agrees_with_sampling():
    beliefs, rng = ie.load_scenario("linear").beliefs, np.random.default_rng(0)
    pulls = rng.poisson([[0], [0.3], [5]], (3, 50))
    totals = rng.normal(pulls * beliefs.draw(rng, 3), np.sqrt(pulls))
    draws, (chance, best) = beliefs.sample(pulls, totals, rng, 40_000), beliefs.best_arm(pulls, totals)
    assert chance == pytest.approx(np.eye(50)[draws.argmax(axis=2)].mean(axis=0), abs=0.02)
    assert best == pytest.approx(draws.max(axis=2).mean(axis=0), abs=0.01)


def test_arms_that_are_always_equal_share_their_chance():
    beliefs = make_beliefs(ie.Linear([[1], [1], [-1]], [0], [[1]]), 5)
    chance, best = beliefs.best_arm(np.zeros((1, 3), int), np.zeros((1, 3)))
    assert (*chance[0], *best) == pytest.approx((0.25, 0.25, 0.5, math.sqrt(2 / math.pi)), abs=1e-4)


def test_one_pull_reveals_a_noiseless_arm():
    beliefs = ie.load_scenario("kremer").beliefs
    pulls, totals = np.array([[0, 0], [3, 0], [3, 1]]), np.array([[0, 0], [3.0, 0], [3.0, -4]])
    assert beliefs.mean(pulls, totals).tolist() == [[2, 0], [1, 0], [1, -4]]
    assert beliefs.std(pulls, totals) == pytest.approx(np.array([[6, 10], [0, 10], [0, 0]]) / math.sqrt(12))
    chance, best = beliefs.best_arm(pulls, totals)
    assert chance[:, 0] == pytest.approx([0.7, 0.6, 1], abs=1e-9)
    assert best == pytest.approx([2.6, 1.8, 1], abs=1e-9)
    assert np.array(beliefs.mean_bounds([1, 0])).tolist() == [[-1, 0], [5, 0]]
    assert beliefs.after([3, 0], [3.0, 0]) == make_beliefs(["discrete({1:1},noise=0)", beliefs.texts[1]], 1).arms


def test_noiseless_arms_tie_with_atoms_and_compete_with_other_kinds():
    coins = make_beliefs(["discrete({-3:0.5,0.1:0.5},noise=0)"] * 2, 9)
    assert coins.best_arm(np.array([[3, 0]]), np.array([[0.1 + 0.1 + 0.1, 0]]))[0][0] == pytest.approx([0.75, 0.25])
    mixed = make_beliefs(["beta(2,1)", "normal(0.5,1,noise=0)", "beta(2,2,noise=0)"], 9)
    chance, _ = mixed.best_arm(np.array([[0, 1, 1], [0, 1, 0]]), np.array([[0, 0.5, 0.2], [0, -1, 0]]))
    assert chance == pytest.approx(np.array([[0.75, 0.25, 0], [0.7, 0, 0.3]]), abs=1e-3)


def test_a_noiseless_reward_picks_out_the_components_that_allow_it():
    lists = [["uniform(0,2,noise=0)", 5], ["uniform(1,5,noise=0)", "normal(0,1,noise=0)"], [1.5, -7]]
    beliefs = make_beliefs(ie.Mixture([(1 / 3, arms) for arms in lists]), 5)
    pulls, totals = np.array([[1, 0]] * 4), np.array([[0.5, 0], [1.2, 0], [1.5, 0], [9, 0]])
    assert beliefs.mean(pulls, totals)[:3, 1] == pytest.approx([5, 10 / 3, -7])
    assert beliefs.log_evidence(pulls, totals)[3] == -np.inf


def test_arms_can_be_dropped_and_added():
    for joint, added in (
        (ie.MultiNormal([1, 2, 3], [[2, 1, 0], [1, 2, 1], [0, 1, 2]]), "normal(4,3,noise=2)"),
        (ie.load_scenario("regimes").arms, "beta(1,3)"),
    ):
        before, after = make_beliefs(joint, 9), make_beliefs(joint.select([2, 1]).extended([added]), 9)
        expected = before.mean(np.array([[0, 4, 0]]), np.array([[0, 1.0, 0]]))[0, [2, 1]]
        alone = make_beliefs([added], 9).mean(np.array([[2]]), np.array([[1.0]]))
        assert after.mean(np.array([[0, 4, 2]]), np.array([[0, 1.0, 1]]))[0] == pytest.approx([*expected, *alone[0]])


def test_numbers_are_known_means_with_the_arms_own_rewards():
    like = make_beliefs(["beta(1,1)", "normal(0,1,noise=2)", "uniform(0,9,noise=0)"], 5)
    known = make_beliefs([0.4, "-3", 7], 5, like)
    assert (known.noise, known.prior_means.tolist()) == (like.noise, [0.4, -3, 7])
    assert make_beliefs(known.to_data(), 5) == known
    for arms, cause in (
        ([1.4, 0, 0], "between 0 and 1"),
        ([0.4, 0], "each of 3"),
        ([0.4, "normal(0,1)", 0], "noise=2"),
    ):
        with pytest.raises(ie.InputError, match=cause):
            make_beliefs(arms, 5, like)


@pytest.mark.parametrize(
    ("arms", "cause"),
    [
        ("multinormal([0,0],[[1,2],[2,1]])", "positive semidefinite"),
        ("multinormal([0,0],[[1e-20,1e-3],[1e-3,1e9]])", "positive semidefinite"),
        ("multinormal([0,0],[[-1,0],[0,1]])", "positive semidefinite"),
        ("multinormal([0,0],[[0,1e-5],[1e-5,1]])", "positive semidefinite"),
        ("multinormal([0,0],[[1,0.5],[0.2,1]])", "symmetric"),
        ("multinormal([0,0,0],[[1,0],[0,1]])", "3 by 3"),
        ("multinormal([0,0],[[1,0],[0]])", "rows of equal length"),
        ("multinormal([0,1e999],[[1,0],[0,1]])", "finite"),
        ("multinormal([0,0],[[1,0.5],[0.5,1]],noise=0)", "noise must be positive"),
        ("multinormal([0,0],[[1,0.5],[0.5,1]],noise=1e-9)", "noise is too small"),
        ("linear([[1,0],[0,1]],[0],[[1]])", "2 features"),
        ("mixture([(0.5,[0.1,0.2]),(0.4,[0.3,0.4])])", "sum to 1"),
        ("mixture([(0.5,[0.1,0.2]),(0.5,[0.3])])", "same number of arms"),
        ("mixture([(1.5,[0.1,0.2]),(-0.5,[0.3,0.4])])", "weight must be between"),
        ("mixture([0.1,0.2])", r"list of \(weight, arms\)"),
        ("mixture([(0.5,['beta(1,1)',0.2]),(0.5,['normal(0,1)',0.4])])", "same rewards"),
        ({"kind": "linear", "mean": [0], "cov": [[1]]}, "features"),
        (["mixture([(1,[0.1,0.2])])", "beta(1,1)"], "all the arms"),
        (["uniform(-1,5)", "beta(1,1)"], "noise=0"),
        (["uniform(-1,5,noise=1)", "beta(1,1)"], "normal prior"),
        (["discrete({1:0.5,2:0.5},noise=1)", "beta(1,1)"], "use a mixture"),
    ],
)
def test_bad_forms_name_the_cause(arms, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.Instance(arms, 10)


def test_a_component_that_is_ruled_out_drops_away():
    beliefs = make_beliefs(ie.Mixture([(0.5, ["discrete({0:0.3,1:0.7})", 1]), (0.5, ["beta(1,1)", 0.2])]), 99)
    pulls, totals = np.array([[n, 0] for n in range(2, 99)]), np.array([[n // 2, 0.0] for n in range(2, 99)])
    assert beliefs.mean(pulls, totals) == pytest.approx(
        make_beliefs(["beta(1,1)", "beta(1,4)"], 99).mean(pulls, totals)
    )


def test_text_forms_nest_without_quotes():
    quoted = ie.Mixture([(0.5, ["beta(8,2)", "posterior('uniform(0,0.8)',3,1)"]), (0.5, [0.3, 0.4])])
    text = "mixture([(0.5,[beta(8,2),posterior(uniform(0,0.8),3,1)]),(0.5,[0.3,0.4])])"
    assert ie.Instance([text], 5) == ie.Instance(quoted, 5)
