import itertools

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Greedy

SHORT = ie.Instance(["beta(6,4)", "beta(1,1)"], 20)


def test_exact_engine_reproduces_the_reference_in_any_order(reference):
    for row in reference["exact_scores"]:
        for arms in set(itertools.permutations(row["arms"])):
            report = ie.evaluate(row["policy"], ie.Instance(arms, row["horizon"]), method="exact")
            assert report.verdict == row["verdict"]
            found = report.regret.mean, report.regret_if_obeyed.mean, report.obedience
            assert found == pytest.approx((row["regret"], row["regret_if_obeyed"], row["obedience"]), abs=1e-8)


def test_sampled_engine_agrees_with_the_reference(reference, plain, covers):
    for row in reference["exact_scores"]:
        report = ie.evaluate(plain(row["policy"]), ie.Instance(row["arms"], row["horizon"]))
        assert report.verdict == ("no-violation-found" if row["verdict"] == "bic" else "not-bic")
        for name in ("regret", "regret_if_obeyed"):
            assert covers(getattr(report, name), row[name])
            assert getattr(report, name).mean == pytest.approx(row[name], rel=0.04)
        assert report.obedience == pytest.approx(row["obedience"], abs=0.02)


def test_newcomer():
    cold, warm = ie.evaluate("thompson"), ie.evaluate("bic-thompson")
    assert cold.regret.mean == pytest.approx(100 / 11)
    assert (cold.response == 0).all()
    assert (cold.violation.round, cold.violation.recommended, cold.violation.preferred) == (1, 1, 0)
    assert cold.violation.margin == pytest.approx(-0.1)
    assert cold.all_explored_by is None
    assert (warm.method, warm.verdict, warm.obedience) == ("exact", "bic", 1)
    assert warm.regret.mean < 4.2


@pytest.mark.parametrize(
    ("policy", "arms", "regret", "error"),
    [
        ("thompson", ["beta(1,1)"] * 2, 5.77, 0.03),
        ("thompson", ["beta(1,1)"] * 10, 28.2, 0.1),
        ("bayes-ucb", ["beta(1,1)"] * 10, 22.6, 0.2),
        ("ucb", ["beta(1,1)"] * 10, 130.3, 0.2),
        ("thompson", ["normal(0,1)"] * 10, 69.2, 0.3),
    ],
)
def test_published_regrets(policy, arms, regret, error):
    found = ie.evaluate(policy, ie.Instance(arms, 1000), worlds=10_000 // len(arms)).regret_if_obeyed
    assert found.mean == pytest.approx(regret, abs=1.5 * (found.high - found.mean) + error)


@pytest.mark.parametrize("policy", ["thompson", "bayes-ucb", "epsilon-greedy"])
def test_engines_agree_on_other_families(policy):
    instance = ie.Instance(["discrete({0.2:0.5,0.7:0.5})", "uniform(0.2,0.7)", "truncnorm(0.5,0.2)"], 10)
    exact, sampled = (ie.evaluate(policy, instance, method=method, worlds=50_000) for method in ("exact", "sampled"))
    assert sampled.regret_if_obeyed.mean == pytest.approx(exact.regret_if_obeyed.mean, rel=0.02)
    assert sampled.rounds.gain == pytest.approx(exact.rounds.gain, abs=0.002)
    assert sampled.rounds.recommended == pytest.approx(exact.rounds.recommended, abs=0.01)


class Alternating(ie.Policy):
    """Tosses a coin once, and then alternates from that arm."""

    exact = parallel = True

    def toss(self, history):
        return [0.25, 0.75] if history.round == 1 else None

    def remember(self, history, outcome):
        return (outcome if history.round == 1 else 1 - history.last_pull)[:, None].astype(float)

    def __call__(self, history):
        return history.memory[:, 0]


@pytest.mark.parametrize("method", ["exact", "sampled"])
def test_coins_and_memory(method):
    report = ie.evaluate(Alternating(), ie.Instance(["beta(1,1)"] * 2, 3), method=method)
    assert report.rounds.recommended[:, 0] == pytest.approx([0.25, 0.75, 0.25], abs=0.01)
    assert report.all_explored_by == 2


def test_a_recommendation_that_is_never_given_leaves_the_prior_to_decide():
    instance = ie.Instance(["beta(1,2)", "beta(2,1)", "beta(4,2)"], 3)
    report = ie.evaluate(lambda history: np.full(len(history), 2), instance)
    assert report.response.tolist() == [[1, 1, 2]] * 3


@pytest.mark.parametrize("policy", ["thompson", "epsilon-greedy", "bic-thompson"])
def test_workers_change_nothing(policy):
    first, *others = (ie.evaluate(policy, SHORT, method="sampled", worlds=50_000, workers=count) for count in (1, 2, 3))
    for other in others:
        assert (first.regret, first.resolution) == (other.regret, other.resolution)
        assert np.array_equal(first.rounds.gain, other.rounds.gain)


def test_policies_meet_the_same_worlds_and_seeds_differ():
    instance = ie.Instance(["beta(2.1,1.3)", "normal(0.4,1)"], 20)
    batched = ie.evaluate(Greedy(), instance, worlds=50_000)
    together = ie.evaluate(lambda history: history.mean.argmax(axis=1), instance, worlds=50_000)
    assert np.array_equal(batched.world_regret, together.world_regret)
    assert not np.array_equal(batched.world_regret, ie.evaluate(Greedy(), instance, worlds=50_000, seed=1).world_regret)


def test_differences_are_paired_through_a_replay():
    board = ie.compare(
        {"refused": "uniform", "stay": lambda history: np.zeros(len(history), int)}, SHORT, method="sampled"
    )
    difference = board.difference("refused", "stay")
    assert (difference.low, difference.high) == pytest.approx((0, 0), abs=1e-12)


def test_auto_is_exact_only_when_that_is_quick_and_promised():
    assert ie.evaluate("greedy", SHORT).method == "exact"
    assert ie.evaluate("greedy", "trio", worlds=100).method == "sampled"
    assert ie.evaluate(lambda history: history.mean.argmax(axis=1), SHORT, worlds=100).method == "sampled"


@pytest.mark.parametrize(
    ("policy", "scenario", "options", "cause"),
    [
        ("greedy", "ladder", {"method": "exact"}, "too large for the exact engine"),
        ("greedy", "gaussian", {"method": "exact"}, "Bernoulli"),
        (lambda history: history.mean.argmax(axis=1), "newcomer", {"method": "exact"}, "exact = True"),
        ("greedy", "equal", {"worlds": 10**12}, "memory"),
        ("greedy", "newcomer", {"worlds": 0}, "worlds"),
        ("greedy", "newcomer", {"seed": -1}, "seed"),
        ("greedy", "newcomer", {"method": "fast"}, "unknown method"),
        ("gredy", "newcomer", {}, "did you mean 'greedy'"),
        ("epsilon-greedy(epsilon=2)", "newcomer", {}, "between 0 and 1"),
        ("epsilon-greedy(eps=0.1)", "newcomer", {}, "takes epsilon"),
        (42, "newcomer", {}, "not a policy"),
    ],
)
def test_refusals_name_the_cause(policy, scenario, options, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.evaluate(policy, scenario, **options)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.full(10, np.nan), "NaN"),
        (np.full((10, 2), np.nan), "NaN"),
        (np.zeros(9, int), r"shape \(9,\)"),
        (0, r"shape \(\)"),
        (np.full(10, 2), "arm 2, which is out of range"),
        (np.full(10, -1), "arm -1, which is out of range"),
        (np.full(10, 0.5), "not a whole number"),
        (np.full((10, 2), 0.7), "sum to 1"),
        (np.tile([1.5, -0.5], (10, 1)), "non-negative"),
        (None, "not an array of numbers"),
    ],
)
def test_bad_answers_name_the_cause(answer, cause):
    with pytest.raises(ie.PolicyError, match=f"round 1 .*{cause}"):
        ie.evaluate(lambda history: answer, worlds=10)


def test_no_regret_is_exactly_zero():
    assert ie.evaluate("greedy", ie.Instance(["uniform(0,0.3)", "uniform(0.5,1)"], 40)).regret.mean == 0
