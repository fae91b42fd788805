import json
from pathlib import Path

import numpy as np
import pytest

import incentive_agents
import incentive_env as ie
from incentive_agents.shield import Shield, load_shield, shielded_explorer
from incentive_agents.shield import shield as shield_module

SMALL = ie.Instance(["beta(2,1)", "beta(1,1)"], 8)
VERSION_1 = Path(__file__).with_name("shield_v1.json")


def newcomer_first(history):
    return np.ones(len(history), int)


@pytest.mark.parametrize(
    ("make", "instance"),
    [
        (lambda: Shield("index"), SMALL),
        (lambda: Shield(incentive_agents.EpsilonGreedy(0.4)), SMALL),
        (lambda: Shield("hidden-exploration(inner=ucb)"), SMALL),
        (shielded_explorer, SMALL),
        (
            lambda: Shield(incentive_agents.ThompsonSampling(), worlds=4096),
            ie.Instance(["normal(1,1)", "normal(0,1)"], 8),
        ),
    ],
)
def test_a_loaded_shield_scores_the_same_with_no_refit(make, instance, tmp_path, monkeypatch):
    shield, path = make(), tmp_path / "shield.json"
    before = ie.evaluate(shield, instance, worlds=2000)
    shield.save(path)
    monkeypatch.delattr(shield_module, "fit_shield")
    assert ie.evaluate(str(path), instance, worlds=2000).regret == before.regret
    assert load_shield(path).to_dict() == shield.to_dict()


def test_version_1_opens():
    report = ie.evaluate(load_shield(VERSION_1), SMALL)
    assert (report.verdict, report.regret.mean) == ("bic", pytest.approx(0.64593151))


def test_another_instance_is_refused_and_the_shield_survives():
    shield = load_shield(VERSION_1)
    with pytest.raises(ie.InputError, match=r"fitted to .*beta\(2,1\).*horizon=8"):
        ie.evaluate(shield, ie.Instance(SMALL.arms, 9))
    assert shield.recommend([0, 0], [0, 0]) == 0


def test_an_unnamed_policy_is_handed_back(tmp_path):
    shield, path = Shield(newcomer_first, worlds=4096), tmp_path / "shield.json"
    before = ie.evaluate(shield, SMALL, worlds=2000)
    shield.save(path)
    with pytest.raises(ie.InputError, match="hand it back"):
        load_shield(path)
    assert ie.evaluate(load_shield(path, policy=newcomer_first), SMALL, worlds=2000).regret == before.regret


def test_the_wrong_policy_handed_back_is_not_served(tmp_path):
    Shield("greedy").fit(SMALL).save(tmp_path / "shield.json")
    with pytest.warns(UserWarning, match="could not validate"), pytest.raises(ie.InputError, match="not be served"):
        load_shield(tmp_path / "shield.json", policy="uniform").serve()


def test_a_policy_that_saves_itself_is_kept_beside(tmp_path):
    Shield(Shield("ucb")).fit(SMALL).save(tmp_path / "outer.json")
    assert load_shield(tmp_path / "outer.json", policy=tmp_path / "outer.policy.json").recommend([0, 0], [0, 0]) == 0


@pytest.mark.parametrize("form", ["{}", "shield('{}')", "hidden-exploration(inner='{}')", "shield(\"shield('{}')\")"])
def test_a_file_cannot_name_code_to_run(form, tmp_path):
    code, mark = tmp_path / "mine.py", tmp_path / "ran"
    code.write_text(f"open({str(mark)!r}, 'w').close()\npolicy = lambda history: history.mean.argmax(axis=1)\n")
    data = json.loads(VERSION_1.read_text()) | {"policy": form.format(f"{code}:policy")}
    with pytest.raises(ie.InputError, match="hand it back"):
        Shield.from_dict(data)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a saved shield"),
        ({"version": 2}, "upgrade"),
        ({"instance": {"arms": ["beta(2,1)"]}}, "damaged"),
        ({"rules": [{"round": 9, "keep": [1, 1]}]}, "damaged"),
        ({"rules": [{"round": 1, "keep": [1, 2]}]}, "damaged"),
        ({"rules": [{"round": 1, "keep": [1, 1], "unit": 1, "closed": [], "prices": [[1, 0, -3]]}]}, "damaged"),
    ],
)
def test_bad_files_are_explained(change, message, tmp_path):
    (path := tmp_path / "bad.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ie.InputError, match=rf"bad\.json.*{message}"):
        load_shield(path)


def test_a_truncated_or_missing_file_is_explained(tmp_path):
    (path := tmp_path / "half.json").write_text(VERSION_1.read_text()[:100])
    for bad, message in ((path, "not JSON"), (tmp_path / "none.json", "No such file")):
        with pytest.raises(ie.InputError, match=message):
            load_shield(bad)
