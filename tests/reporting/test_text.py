import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import incentive_env as ie
from incentive_env.reporting.formatting import interval_text, percent
from incentive_env.results.report import Violation


def printed(results, width):
    console = Console(file=io.StringIO(), width=width)
    console.print(results)
    return console.file.getvalue()


def test_a_reports_summary_is_strict_json(board):
    summary = board["uniform"].summary()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert summary["regret"] == dict.fromkeys(["mean", "low", "high"], board["uniform"].regret.mean)
    assert (summary["verdict"], summary["method"], summary["obedience"]) == ("not-bic", "exact", 0.5)
    assert summary["violation"]["margin"] == pytest.approx(-0.1)
    assert (summary["violation"]["recommended_name"], summary["violation"]["preferred_name"]) == ("new", "old")


def test_a_leaderboards_summary_ranks_and_measures_from_the_optimum(board):
    summary = json.loads(json.dumps(board.summary(), allow_nan=False))
    regrets = [row["regret"]["mean"] for row in summary["policies"]]
    assert regrets == sorted(regrets)
    assert [row["above_optimum"] for row in summary["policies"]] == [regret - 0.5 for regret in regrets]
    assert summary["failures"] == {"broken": "it returned NaN"}
    assert (summary["settings"]["worlds"], summary["settings"]["seed"]) == (400, 3)


def test_a_violation_is_told_in_plain_words(board):
    assert (
        'in round 1 it recommends "new" (arm 1) in 50.0% of worlds. '
        'An agent told so prefers "old" (arm 0), expecting it to pay 0.1 more.'
    ) in board["uniform"].explain()
    trickle = replace(board["uniform"], violation=Violation(4, 12, 1, 0, -0.02))
    assert "on average over rounds 4 to 12" in trickle.explain()


def test_a_sample_is_not_called_a_proof(board):
    assert f"not a proof: the resolution is {board['sampled'].resolution:.2g}" in board["sampled"].explain()
    assert "too close to rank" in board.explain()


@pytest.mark.parametrize("width", [30, 60, 80, 120])
def test_no_number_is_cut_at_any_width(board, width):
    wide = replace(board["sampled"], regret=ie.Interval(123456.78, 100000.25, 130000.5))
    text = printed(replace(board, reports={**board.reports, "a-long-name" * 9: wide}), width)
    for expected in ("123,456.780", "100,000.250", "130,000.500", "+123,456.280", "no-violation-found", "50.0%"):
        assert expected in text
    assert max(map(len, text.splitlines())) <= width


def test_each_policy_has_one_line_in_80_columns(board):
    uniform = replace(board["uniform"], subsidy=ie.Interval.exactly(0.0004))
    lines = printed(replace(board, reports={**board.reports, "uniform": uniform}), 80).splitlines()
    assert ["uniform", "1.091", "exact", "1.691", "50.0%", "0.000400", "not-bic", "+0.591"] in map(str.split, lines)
    assert "broken failed: it returned NaN" in str(board)


def test_rounding_hides_nothing():
    assert [percent(x) for x in (0, 1e-9, 0.5, 0.99999, 1)] == ["0%", "<0.1%", "50.0%", ">99.9%", "100%"]
    assert interval_text(ie.Interval(5, 4.999, 5.001), ".2f") == "±0.001"
    assert interval_text(ie.Interval(10, 3.8, 10.1), ".1f") == "[3.8, 10.1]"


def test_names_stay_text_in_the_terminal_and_the_notebook(hostile):
    for results in (hostile, hostile["a\x1b[2J\nb\0"]):
        text = printed(results, 400)
        assert "[red]x[/] :smile:" in text
        assert r"a\x1b[2J\nb\x00" in text
        assert not set("\x1b\0") & set(text + results.explain() + results._repr_html_())
        assert "<script>" not in results._repr_html_()
    assert "&lt;script&gt;x" in hostile._repr_html_()


def test_printing_loads_neither_pandas_nor_matplotlib():
    stored = Path(__file__).with_name("results_v1.json")
    code = f"""
import sys, incentive_env as ie
board = ie.load_results({str(stored)!r})
str(board), board.summary(), board.explain()
assert not {{"pandas", "matplotlib"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_untried_arm_is_named():
    arms = {"a": "beta(60,40)", "b": "beta(59,41)"} | {f"weak {number}": "beta(1,9)" for number in range(6)}
    for method, words in (("exact", "Never tried"), ("sampled", "Not tried in any sampled world")):
        text = ie.evaluate("greedy", ie.Instance(arms, 3), method=method, worlds=100, workers=1).explain()
        assert all(f'"weak {number}"' in text.partition(words)[2] for number in range(6))
        assert '"b" (arm 1) has been tried in' in text


def test_a_samples_last_first_pull_is_not_passed_off_as_the_sample_complexity(board):
    explored = np.ones_like(board["sampled"].rounds.explored)
    explored[:4, 1] = 0.5
    rounds = replace(board["sampled"].rounds, explored=explored)
    sampled = replace(board["sampled"], rounds=rounds, all_explored_by=5, exact_through=0)
    assert "After round 5, every arm has been tried in each of these 400 worlds. This is not its" in sampled.explain()
    assert sampled.summary()["all_explored_by"] is None
    assert sampled.to_frame()["all_explored_by"].isna().all()
    assert replace(board["greedy"], all_explored_by=5).summary()["all_explored_by"] == 5


def test_all_who_tie_are_named_and_share_a_rank(board):
    def ranked(**reports):
        return ie.Leaderboard(board.setting, reports)

    greedy, uniform = board["greedy"], board["uniform"]
    assert "All 3 policies tie." in str(ranked(a=greedy, b=greedy, c=greedy))
    some = ranked(a=greedy, b=greedy, c=greedy, d=uniform)
    assert "a, b and c tie for the lowest regret." in str(some)
    assert some.to_frame()["rank"].tolist() == [1, 1, 1, 4]


def test_an_interval_formats_as_its_mean():
    assert (f"{ie.Interval(1.234, 1, 2):.2f}", float(ie.Interval(1.5, 1, 2))) == ("1.23", 1.5)
