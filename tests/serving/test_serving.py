import runpy
from pathlib import Path

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Shield

SMALL = ie.Instance(["beta(2,1)", "beta(1,1)"], 8)


@pytest.fixture(scope="module")
def shield():
    return Shield("index").fit(SMALL)


@pytest.mark.parametrize("policy", ["ucb", "bic-thompson"])
def test_served_worlds_behave_as_the_harness_says(policy):
    shield, rng, told = Shield(policy).fit(SMALL), np.random.default_rng(0), np.zeros((8, 2))
    for _ in range(600):
        server, means = shield.serve(rng), rng.beta([2, 1], [1, 1])
        for played in range(8):
            arm = server.recommend()
            assert server.recommend() == arm
            server.record(arm, rng.random() < means[arm])
            told[played, arm] += 1 / 600
    assert abs(told - ie.evaluate(shield, SMALL).rounds.told).max() < 0.07
    with pytest.raises(ie.InputError, match="all 8 rounds"):
        server.recommend()


def test_recommending_from_counts(shield):
    assert shield.recommend([0, 0], [0, 0]) == 0
    assert shield.recommend([2, 0], [0, 0]) == 1
    assert shield.recommend([2, 0], [2, 0]) == 0


@pytest.mark.parametrize(
    ("pulls", "totals", "message"),
    [
        ([1], [1], "2 numbers"),
        ([1, -1], [0, 0], "whole numbers"),
        ([1, 0], [np.nan, 0], "finite"),
        ([1, 0], [2, 0], "cannot come from"),
        ([8, 0], [4, 0], "all 8 rounds"),
    ],
)
def test_impossible_counts_are_refused(shield, pulls, totals, message):
    with pytest.raises(ie.InputError, match=message):
        shield.recommend(pulls, totals)


def test_a_bad_record_loses_nothing(shield):
    server = shield.serve()
    with pytest.raises(ie.InputError, match="no recommendation"):
        server.record(0, 1)
    server.recommend()
    for arm, reward in ((2, 1), (-1, 1), (0, 0.5)):
        with pytest.raises(ie.InputError):
            server.record(arm, reward)
    server.record(1, 1)
    assert (server.pulls.tolist(), server.totals.tolist()) == ([0, 1], [0, 1])


def test_memory_needs_a_server_and_serving_needs_a_fit():
    with pytest.raises(ie.InputError, match="not fitted"):
        Shield("index").serve()
    with pytest.raises(ie.InputError, match="serve"):
        Shield("bic-thompson").fit(SMALL).recommend([0, 0], [0, 0])


def test_a_shield_that_fails_its_check_says_so_and_is_not_served(tmp_path):
    episodes = []

    def turncoat(history):
        if history.round == 1:
            episodes.append(None)
        return history.mean.argmax(axis=1) if len(episodes) == 1 else history.mean.argmin(axis=1)

    with pytest.warns(UserWarning, match="could not validate"):
        shield = Shield(turncoat, worlds=4096).fit(SMALL)
    assert "could not validate" in ie.evaluate(shield, SMALL, worlds=1000).notes[0]
    for use in (shield.serve, lambda: shield.recommend([0, 0], [0, 0]), lambda: shield.save(tmp_path / "shield.json")):
        with pytest.raises(ie.InputError, match="must not be served"):
            use()
    assert not list(tmp_path.iterdir())


def test_the_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "serve_a_shield.py"))
    assert "the newcomer was first tried by visitor" in capsys.readouterr().out
