import io
import re
import sys

import pytest

import incentive_env as ie
from incentive_env.cli.main import COMMANDS, main

SMALL = ("--horizon", 10, "--worlds", 500)


def test_evaluate_as_json(run_cli):
    done = run_cli("evaluate", "thompson", "--arm", "beta(6,4)", "--arm", "beta(1,1)", "--horizon", 20, "--json")
    assert done.status == 0
    assert done.json["regret"] == pytest.approx(dict.fromkeys(("mean", "low", "high"), 20 / 11))
    assert done.json["regret_if_obeyed"]["mean"] == pytest.approx(1.30646515)
    assert done.json["obedience"] == pytest.approx(0.6)
    assert [done.json[key] for key in ("verdict", "method", "all_explored_by")] == ["not-bic", "exact", None]


def test_what_a_policy_prints_stays_out_of_the_json(run_cli, tmp_path):
    (tmp_path / "noisy.py").write_text(
        "print('hello')\ndef policy(h):\n    print(h.round)\n    return h.mean.argmax(axis=1)\n"
    )
    for command in ("evaluate", "bench"):
        assert run_cli(command, f"{tmp_path}/noisy.py:policy", *SMALL, "--json").json


def test_bench_prints_and_saves_a_leaderboard(run_cli, tmp_path):
    done = run_cli("bench", *SMALL, "--out", tmp_path)
    assert done.status == 0
    for word in ("optimal", "shielded-index", "bic-thompson", "greedy", "not-bic"):
        assert word in done.out
    assert {".csv", ".json", ".html", ".png"} <= {path.suffix for path in tmp_path.iterdir()}


def test_bench_sweeps_and_shows_a_failure_in_its_status(run_cli, tmp_path):
    (tmp_path / "bad.py").write_text("def policy(h):\n    return h.mean * float('nan')\n")
    sweep = ("--scenario", "trio", "--scenario", "gaussian", "--seed", 1, "--seed", 2)
    done = run_cli("bench", "greedy", f"{tmp_path}/bad.py:policy", *sweep, *SMALL, "--json")
    assert done.status == 1
    assert [(board["scenario"], board["seed"]) for board in done.json["leaderboards"]] == [
        ("trio", 1),
        ("trio", 2),
        ("gaussian", 1),
        ("gaussian", 2),
    ]
    assert all(len(board["policies"]) == len(board["failures"]) == 1 for board in done.json["leaderboards"])


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["evaluate", "greedy", "--arm", "beta(-1,1)", "--arm", "beta(1,1)"], "must be positive"),
        (["evaluate", "greedy", "--arm", "beta(nan,1)", "--arm", "beta(1,1)"], "finite"),
        (["evaluate", "greedy", "--arm", "beta(1,1)"], "two arms"),
        (["evaluate", "greedy", "--horizon", 0], "horizon"),
        (["evaluate", "nobody"], "unknown policy"),
        (["bench", "nobody"], "unknown policy"),
        (["bench", "--scenario", "nowhere"], "nowhere"),
        (["evaluate", "greedy", "--scenario", "ladder", "--method", "exact"], "too large"),
        (["evaluate", "greedy", "--scenario", "equal", "--worlds", 10**12], "memory"),
        (["bench", "--scenario", "equal", "--worlds", 10**12], "memory"),
        (["evaluate", "greedy", "--agent", "trusting(share=0.5)"], "sum to 1"),
        (["evaluate", "greedy", "--batch", 0], "batch"),
        (["bench", "--actual-arm", 0.5], "2 arms"),
        (["bench", "--stress", "--actual-agent", "trusting"], "--stress chooses"),
        (["evaluate", "greedy", "--out", __file__], "not a folder"),
    ],
)
def test_bad_input_gets_one_message(run_cli, args, cause):
    done = run_cli(*args)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err.splitlines()[-1]
    assert "Traceback" not in done.err


def test_a_name_outside_the_code_page_still_gets_its_report(tmp_path, monkeypatch):
    (tmp_path / "cities.toml").write_text('horizon = 5\n[arms]\n"Łódź" = "beta(6,4)"\n"Genève" = "beta(1,1)"', "utf-8")
    monkeypatch.setattr(sys, "stdout", redirected := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["evaluate", "uniform", "--scenario", str(tmp_path / "cities.toml")]) == 0
    redirected.seek(0)
    report = redirected.read()
    assert all(text in report for text in (r"\u0141ód\u017a", "Genève", "not-bic"))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_quotes_as_every_shell_does(run_cli, command):
    assert not re.search(r"'[\w-]+\(", run_cli(command, "--help").out)


def test_agents_batches_and_actual_arms_reach_the_report(run_cli):
    agents = ["bayesian(share=0.75)", "trusting(share=0.25)"]
    args = ["--agent", agents[0], "--agent", agents[1], "--actual-arm", 0.2, "--actual-arm", "beta(2,2)", "--batch", 2]
    instance = ie.Instance(["beta(6,4)", "beta(1,1)"], 4, population=agents, batch=2)
    expected = ie.evaluate("uniform", instance, actual_arms=[0.2, "beta(2,2)"], worlds=500).summary()
    assert run_cli("evaluate", "uniform", *args, "--horizon", 4, "--worlds", 500, "--json").json == expected
    text = run_cli("bench", "uniform", *args, "--horizon", 4, "--worlds", 500).out
    for part in ("4 rounds of 2 agents", "type 1 = trusting(share=0.25)", "Actual arms", "Obedience by agent type"):
        assert part in text


def test_default_bench_leaves_out_what_does_not_apply(run_cli):
    done = run_cli("bench", "--batch", 50, "--horizon", 4, "--worlds", 200, "--json")
    names = {row["policy"] for row in done.json["policies"]}
    assert (done.status, done.json["failures"]) == (0, {})
    assert {"shielded-batch", "greedy"} <= names
    assert not {"optimal", "bic-thompson", "hidden-exploration"} & names
    assert "Leaving out bic-thompson" in done.err
