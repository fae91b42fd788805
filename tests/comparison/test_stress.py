import numpy as np
import pytest

import incentive_env as ie
from incentive_env.beliefs.forms import make_beliefs
from incentive_env.comparison.shifted_priors import with_mean_shifted

SMALL = ie.Instance({"old": "beta(6,4)", "new": "beta(1,1)"}, 6)
ARMS = {
    "beta": ["beta(6,4)", "beta(1,1)"],
    "normal": ["normal(5,2,noise=3)", "normal(0,1)"],
    "discrete": ["discrete({0.2:0.25,0.6:0.25,0.9:0.5})", "beta(1,1)"],
    "continuous": ["uniform(0.4,0.9)", "beta(1,1)"],
    "noiseless": ["uniform(-1,5,noise=0)", "uniform(-5,5,noise=0)"],
    "table": ie.Mixture([(0.5, [0.9, 0.2]), (0.5, [0.3, 0.6])]),
    "mixture": ie.Mixture([(0.5, ["beta(8,2)", 0.2]), (0.5, ["beta(2,2)", "beta(3,1)"])]),
    "multinormal": ie.MultiNormal([0.5, 0], [[1, 0.5], [0.5, 1]]),
    "linear": ie.Linear([[1, 0], [1, 1], [0, 1]], [1, -0.5], np.eye(2)),
}


@pytest.mark.parametrize("arms", ARMS.values(), ids=ARMS)
def test_a_prior_mean_moves_by_the_distance(arms):
    beliefs = make_beliefs(arms, 1)
    for distance in (-0.1, 0.01):
        shifted = make_beliefs(with_mean_shifted(beliefs.arms, 0, distance), 1, like=beliefs)
        assert shifted.prior_means[0] == pytest.approx(beliefs.prior_means[0] + distance)


@pytest.mark.parametrize("arms", [*ARMS.values(), ["discrete({0.6:1})", "beta(1,1)"]], ids=[*ARMS, "known"])
def test_the_standard_departures_suit_any_instance(arms):
    population = ["bayesian(share=0.5,tolerance=0.01)", "informed(share=0.3)", "trusting(share=0.2)"]
    result = ie.stress(["greedy"], ie.Instance(arms, 3, population=population), worlds=100, workers=1)
    assert not result.failures
    assert len({board.setting.actual_population for board in result.values()}) == 6
    assert result["wrong prior"]["greedy"].regret.mean != result.planned["greedy"].regret.mean


def test_the_departures_on_a_beta_prior():
    departures = ie.standard_departures(SMALL)
    assert departures["beliefs clearly off"].actual_population == (
        ie.Bayesian(beliefs=["beta(6.36,3.64)", "beta(1,1)"]),
    )
    assert departures["taste for incumbent"].actual_population == (ie.Bayesian(taste=[0.029, 0]),)
    assert departures["a tenth informed"].actual_population == (ie.Bayesian(0.9), ie.Informed(0.1))
    assert departures["wrong prior"].actual_arms[0].mean == pytest.approx(0.6 - SMALL.arms[0].std)


class Counting(ie.Policy):
    prepared = 0

    def prepare(self, instance):
        Counting.prepared += 1

    def __call__(self, history):
        return history.mean.argmax(axis=1)


def test_each_policy_prepares_once_and_each_entry_is_its_evaluation():
    result = ie.stress([Counting(), "optimal"], SMALL, worlds=100, workers=1)
    assert Counting.prepared == 1
    for name, departure in ie.standard_departures(SMALL).items():
        assert result[name]["optimal"].regret == ie.evaluate("optimal", SMALL, worlds=100, **departure.options).regret
        assert result[name].optimum is None
    assert result.planned.optimum == result.planned["optimal"].regret.mean


def test_the_command_prints_and_saves_a_table_and_a_figure(run_cli, tmp_path):
    done = run_cli("bench", "greedy", "--stress", "--horizon", 6, "--out", tmp_path)
    loaded = ie.load_results(tmp_path)
    regrets = [f"{board['greedy'].regret:.3f}" for board in loaded.values()]
    assert ["greedy", *regrets] in [line.replace("*", "").split() for line in done.out.splitlines()]
    assert list(loaded.to_frame()["departure"]) == ["as planned", *ie.standard_departures(SMALL)]
    assert "regret under each departure" in (tmp_path / "report.html").read_text("utf-8")
    assert {path.suffix for path in tmp_path.glob("stress.*")} == {".csv", ".tex", ".png", ".svg", ".pdf"}


def test_own_departures_are_checked_before_any_work():
    with pytest.raises(ie.InputError, match="sum to 1"):
        ie.stress([lambda history: 1 / 0], SMALL, {"half": ie.Departure(["trusting(share=0.5)"])})
    with pytest.raises(ie.InputError, match="Departure"):
        ie.stress(["greedy"], SMALL, {"plain": ["trusting"]})
