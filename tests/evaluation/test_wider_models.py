"""Populations, actual arms, batches and mixtures, in both engines."""

import numpy as np
import pytest

import incentive_env as ie

SHORT = ie.Instance(["beta(6,4)", "beta(1,1)"], 20)
INTERVALS = ("regret", "regret_if_obeyed", "subsidy", "compensation")


@pytest.fixture(scope="module", params=["populations", "actual_arms", "batches", "mixtures"])
def known_answers(request, reference):
    rows = reference[request.param]
    if request.param == "mixtures":
        rows = [
            {"policy": policy, "arms": ie.Mixture(row["mixture"]), "horizon": row["horizon"], **row[policy]}
            for row in rows
            for policy in ("greedy", "thompson")
        ]
    return [
        (row, ie.Instance(row["arms"], row["horizon"], population=row.get("population"), batch=row.get("batch", 1)))
        for row in rows
    ]


def test_exact_engine_reproduces_the_reference(known_answers):
    for row, instance in known_answers:
        report = ie.evaluate(row["policy"], instance, method="exact", actual_arms=row.get("actual_arms"))
        assert report.verdict == row.get("verdict", report.verdict)
        for name in row.keys() & {*INTERVALS, "obedience"}:
            assert float(getattr(report, name)) == pytest.approx(row[name], abs=1e-8)


def test_sampling_alone_covers_the_reference(known_answers, plain, covers):
    for row, instance in known_answers:
        report = ie.evaluate(plain(row["policy"]), instance, actual_arms=row.get("actual_arms"), worlds=5000)
        assert report.exact_through == 0
        assert report.verdict != "not-bic" or row.get("verdict") != "bic"
        for name in row.keys() & set(INTERVALS):
            assert covers(getattr(report, name), row[name]), (row, name)
        assert report.obedience == pytest.approx(row.get("obedience", report.obedience), abs=0.03)


@pytest.mark.parametrize("method", ["exact", "sampled"])
def test_splitting_the_default_type_changes_nothing(method):
    split = SHORT.replace(population=[ie.Bayesian(0.25), ie.Bayesian(0.75, beliefs=SHORT.arms, taste=[0, 0])])
    whole, parts = (ie.evaluate("epsilon-greedy", one, method=method, worlds=2000) for one in (SHORT, split))
    for name in INTERVALS:
        assert getattr(parts, name).mean == pytest.approx(getattr(whole, name).mean)
    assert parts.obedience_by_type == pytest.approx([whole.obedience] * 2)


def test_all_extensions_combine(plain, covers):
    instance = ie.Instance(
        ie.Mixture([(0.5, ["beta(8,2)", "beta(6,4)"]), (0.5, ["beta(3,7)", "beta(4,6)"])]),
        horizon=4,
        population=["bayesian(0.5,beliefs=[beta(3,2),beta(1,1)])", "informed(0.3,taste=[0,0.03])", "trusting(0.2)"],
        batch=3,
    )
    exact, sampled = (ie.evaluate(one, instance, actual_arms=[0.4, 0.7]) for one in ("thompson", plain("thompson")))
    assert (exact.method, sampled.method, sampled.verdict) == ("exact", "sampled", exact.verdict)
    assert all(covers(getattr(sampled, name), getattr(exact, name).mean) for name in INTERVALS)
    assert sampled.obedience_by_type == pytest.approx(exact.obedience_by_type, abs=0.01)


def test_informed_agents_alone_are_greedy():
    report = ie.evaluate("uniform", SHORT, actual_population="informed(taste=[1e-9,0])")
    first_best = ie.exact(lambda history: (history.mean + np.array([1e-9, 0])).argmax(axis=1))
    assert report.regret.mean == pytest.approx(ie.evaluate(first_best, SHORT).regret.mean)
    assert (report.verdict, report.obedience) == ("bic", pytest.approx(0.5))


def test_the_policy_plans_for_the_instance_and_not_for_what_it_meets():
    seen = set()

    def watcher(history):
        seen.add(history.instance)
        return history.mean.argmax(axis=1)

    report = ie.evaluate(watcher, SHORT, actual_population=["trusting"], actual_arms=[0.4, 0.7], worlds=100)
    assert seen == {SHORT}
    assert (report.setting.actual_population, report.setting.population) == (("trusting()",), ("bayesian()",))


def test_a_batch_shares_an_arm_but_draws_from_probabilities():
    instance, spread = ie.Instance(["beta(1,1)"] * 2, 2, batch=1000), {}

    def policy(history, answer):
        spread[answer.ndim] = history.pulls[:, 0].std()
        return answer

    ie.evaluate(lambda history: policy(history, history.rng.integers(2, size=len(history))), instance, worlds=4000)
    ie.evaluate(lambda history: policy(history, np.full((len(history), 2), 0.5)), instance, worlds=4000)
    assert spread == pytest.approx({1: 500, 2: 250**0.5}, rel=0.05)


class StopsAtARefusal(ie.Policy):
    exact = parallel = True

    def start(self, worlds):
        return np.zeros((worlds, 1))

    def remember(self, history, outcome):
        return np.maximum(history.memory, (history.last_refusals > 0)[:, None])

    def __call__(self, history):
        return 1 - history.memory[:, 0]


@pytest.mark.parametrize("method", ["exact", "sampled"])
@pytest.mark.parametrize("batch", [1, 3])
def test_a_policy_sees_refusals(method, batch):
    instance = SHORT.replace(horizon=2, batch=batch, population=["bayesian(0.2)", "trusting(0.8)"])
    told = ie.evaluate(StopsAtARefusal(), instance, method=method).rounds.told
    assert told[1, 1] == pytest.approx(0.8**batch, abs=1e-12 if method == "exact" else 0.015)


@pytest.mark.parametrize(
    ("policy", "instance", "options", "cause"),
    [
        ("greedy", SHORT, {"actual_arms": [0.4]}, "actual_arms: expected a prior for each of 2 arms"),
        ("greedy", SHORT, {"actual_arms": [0.4, 1.5]}, "actual_arms: .*between 0 and 1"),
        ("greedy", SHORT, {"actual_population": ["trusting(0.5)"]}, "sum to 1"),
        ("greedy", ie.Instance(["discrete({1:1})", "beta(1,1)"], 5), {"actual_arms": [0.4, 0.5]}, "rule out"),
        ("thompson", SHORT.replace(batch=10_000), {"method": "exact"}, "too large for the exact engine"),
        (lambda history: history.last_pull + 1, SHORT.replace(batch=2), {}, "no single last"),
    ],
)
def test_refusals_name_the_cause(policy, instance, options, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.evaluate(policy, instance, **options)


def random_correlated_arms(rng):
    arms = rng.integers(2, 5)
    if rng.random() < 0.5:
        return ie.Mixture([(weight, rng.random(arms).round(2).tolist()) for weight in (0.2, 0.3, 0.5)])
    factors = rng.normal(size=(arms, rng.integers(1, 4)))
    return ie.MultiNormal(rng.normal(size=arms), factors @ factors.T)


def test_greedy_is_never_accused_on_correlated_arms(plain):
    """Here a pull of one arm often makes an untried one the best, which independence would rule out."""
    rng, overtaken = np.random.default_rng(0), 0
    for seed in range(100):
        instance = ie.Instance(random_correlated_arms(rng), 6)
        report = ie.evaluate(plain("greedy"), instance, worlds=300, seed=seed)
        assert (report.verdict, report.subsidy.high) == ("no-violation-found", 0)
        overtaken += (report.rounds.told[1] > 0).sum() > 1
    assert overtaken > 50


def test_thompson_sampling_needs_independence_to_be_bic_on_equal_means(reference):
    report = ie.evaluate("thompson", ie.Instance(ie.Mixture(reference["mixtures"][2]["mixture"]), 2))
    assert (report.violation.round, report.rounds.least_margin[1].min()) == (2, pytest.approx(-0.093, abs=5e-4))
