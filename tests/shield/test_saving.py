import json
from pathlib import Path

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents.shield import Shield, load_shield, shielded_explorer
from incentive_agents.shield import shield as shield_module

SMALL = ie.Instance(["beta(2,1)", "beta(1,1)"], 8)
DIVIDED = ["bayesian(0.5)", "bayesian(0.5,taste=[0,0.2])"]
VERSION_1, VERSION_1_SAMPLED, VERSION_2 = (
    Path(__file__).with_name(f"shield_{name}.json") for name in ("v1", "v1_sampled", "v2")
)


def newcomer_first(history):
    return np.ones(len(history), int)


@pytest.mark.parametrize(
    ("make", "instance"),
    [
        (lambda: Shield("index"), SMALL),
        (lambda: Shield("epsilon-greedy(0.4)", margin=0.03), SMALL),
        (lambda: Shield("hidden-exploration(inner=ucb)"), SMALL),
        (shielded_explorer, SMALL),
        (lambda: Shield("thompson", worlds=4096), ie.Instance(["normal(1,1)", "normal(0,1)"], 8)),
        (lambda: Shield("index"), SMALL.replace(population=DIVIDED)),
        (lambda: Shield("split-batch", worlds=4096), SMALL.replace(batch=100)),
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


def test_version_1_with_a_sampled_fit_scores_what_it_did_when_it_was_written():
    shield = load_shield(VERSION_1_SAMPLED)
    assert ie.evaluate(shield, shield.plan.instance, worlds=2000).regret.mean == pytest.approx(1.70102167)


def test_version_1_gains_no_margin_and_no_fallback_by_being_saved_again():
    shield = Shield.from_dict(load_shield(VERSION_1).to_dict())
    assert (shield.plan.margin, shield.start(1)) == (0, None)
    assert ie.evaluate(shield, SMALL).regret.mean == pytest.approx(0.64593151)


def test_version_2_opens():
    report = ie.evaluate(load_shield(VERSION_2), SMALL.replace(population=DIVIDED))
    assert report.regret.mean == pytest.approx(0.51972222)


@pytest.mark.parametrize("make", [lambda: load_shield(VERSION_1), lambda: Shield("index").fit(SMALL)])
@pytest.mark.parametrize("change", [{"horizon": 9}, {"batch": 2}, {"population": "bayesian(tolerance=0.1)"}])
def test_another_instance_is_refused_and_changes_nothing(make, change):
    shield, other = make(), SMALL.replace(**change)
    before = shield.to_dict()
    for use in (lambda: ie.evaluate(shield, other), lambda: shield.fit(other)):
        with pytest.raises(ie.InputError, match=r"fitted to .*beta\(2,1\).*horizon=8"):
            use()
    assert ie.evaluate(shield.refitted(other), other).verdict == "bic"
    assert (shield.instance, shield.policy.instance, shield.to_dict()) == (SMALL, SMALL, before)


def test_a_shield_that_only_the_harness_has_fitted_serves_many_instances():
    shield = Shield("index")
    assert [ie.evaluate(shield, SMALL, horizon=horizon).verdict for horizon in (5, 6)] == ["bic", "bic"]


def test_an_edited_prior_is_refused_but_an_edited_name_is_not():
    data = Shield("index").fit(SMALL).to_dict()
    data["instance"]["names"] = ["old", "new"]
    assert Shield.from_dict(json.loads(json.dumps(data).replace("1.0,", "1,"))).plan.instance.names == ("old", "new")
    data["instance"]["arms"][0] = "beta(2.01,1)"
    with pytest.raises(ie.InputError, match="edited after the fit"):
        Shield.from_dict(data)


def test_version_1_has_no_checksum_so_it_is_checked_again():
    shield = Shield.from_dict(json.loads(VERSION_1.read_text().replace("beta(2,1)", "beta(3,1)")), check=False)
    with pytest.warns(UserWarning, match="could not validate"), pytest.raises(ie.InputError, match="not be served"):
        shield.serve()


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


def test_a_shield_that_fails_its_check_says_so_and_is_not_served(tmp_path):
    episodes = []

    def turncoat(history):
        if history.round == 1:
            episodes.append(None)
        return history.mean.argmax(axis=1) if len(episodes) == 1 else history.mean.argmin(axis=1)

    with pytest.warns(UserWarning, match="could not validate"):
        shield = Shield(turncoat, worlds=4096).fit(SMALL)
    assert "could not validate" in ie.evaluate(shield, SMALL, worlds=1000).notes[0]
    for use in (shield.serve, lambda: shield.save(tmp_path / "shield.json")):
        with pytest.raises(ie.InputError, match="must not be served"):
            use()
    assert not list(tmp_path.iterdir())


def test_a_policy_that_saves_itself_is_kept_beside(tmp_path):
    Shield(Shield("ucb")).fit(SMALL).save(tmp_path / "outer.json")
    loaded = load_shield(tmp_path / "outer.json", policy=tmp_path / "outer.policy.json")
    assert ie.evaluate(loaded, SMALL).regret == ie.evaluate(Shield(Shield("ucb")), SMALL).regret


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
        ({"format": "other"}, "not a shield file"),
        ({"version": 99}, "upgrade"),
        ({"instance": {"arms": ["beta(2,1)"]}}, "damaged"),
        ({"rules": [{"round": 9, "keep": [1, 1]}]}, "damaged"),
        ({"rules": [{"round": 1, "keep": [1, 2]}]}, "a share must be between"),
        ({"rules": [{"round": 1, "keep": [1, 1], "unit": 1, "closed": [], "prices": [[1, 0, -3]]}]}, "a multiplier"),
        ({"rules": [{"round": 1, "keep": [1, 1], "unit": 1, "closed": [], "prices": [[1, 2, 3]]}]}, "damaged"),
    ],
)
def test_bad_files_are_explained(change, message, tmp_path):
    (path := tmp_path / "bad.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ie.InputError, match=rf"bad\.json.*{message}"):
        load_shield(path)


def test_a_truncated_or_missing_file_is_explained(tmp_path):
    (path := tmp_path / "half.json").write_text(VERSION_1.read_text()[:100])
    for bad, message in ((path, "damaged"), (tmp_path / "none.json", "No such file")):
        with pytest.raises(ie.InputError, match=message):
            load_shield(bad)
