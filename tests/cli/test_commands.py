import pytest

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
        (["evaluate", "greedy", "--out", __file__], "not a folder"),
    ],
)
def test_bad_input_gets_one_message(run_cli, args, cause):
    done = run_cli(*args)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err.splitlines()[-1]
    assert "Traceback" not in done.err
