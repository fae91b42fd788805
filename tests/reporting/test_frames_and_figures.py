from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import incentive_env as ie
from incentive_env.reporting import figures, panels
from incentive_env.reporting.frames import to_frame
from incentive_env.results.report import Rounds, Violation


@pytest.fixture(scope="module")
def long_report(board):
    """120,000 rounds with a margin of 0.2, but for one of -0.3."""
    report = board["uniform"]
    rounds = Rounds(**{name: np.repeat(x, 10_000, axis=0) for name, x in vars(report.rounds).items() if x is not None})
    rounds.gain[:], rounds.gain[77_776, 1, 0] = 0.1, -0.15
    return replace(
        report,
        setting=replace(report.setting, horizon=120_000),
        rounds=rounds,
        response=np.repeat(report.response, 10_000, axis=0),
        violation=Violation(77_777, 77_777, 1, 0, -0.3),
    )


def test_the_leaderboard_has_a_row_a_policy(board):
    frame = board.to_frame().set_index("policy")
    assert list(frame.index) == [*board, "broken"]
    assert frame.loc["sampled", "regret_high"] == board["sampled"].regret.high
    assert frame.loc["uniform", ["violation_round", "violation_recommended"]].tolist() == [1, "new"]
    assert frame.loc["broken", "failure"] == "it returned NaN"


def test_tables_by_round_hold_the_reports_numbers(board):
    report = board["uniform"]
    assert report.to_frame("rounds")["regret"].tolist() == report.rounds.regret.tolist()
    first = report.to_frame("arms").query("round == 1")
    assert first[["name", "told", "pulled", "explored"]].to_numpy().tolist() == [
        ["old", 0.5, "old", 1],
        ["new", 0.5, "old", 0],
    ]
    margins = board.to_frame("margins").query("round == 1").set_index(["policy", "recommended", "alternative"])
    assert margins.loc[("uniform", "new", "old"), "margin"] == pytest.approx(-0.1)
    assert ("greedy", "new", "old") not in margins.index
    with pytest.raises(ie.InputError, match="did you mean 'rounds'"):
        board.to_frame("round")


def test_a_shortened_table_keeps_the_ends_and_the_violation(long_report):
    frame = to_frame(long_report, "margins", most_rows=1000)
    assert len(frame) <= 1000
    assert {1, 2, 77_777, 120_000} <= set(frame["round"])


def test_a_plot_keeps_one_bad_round_among_many(long_report):
    rounds, margins, _ = panels.least_margins(long_report)
    assert len(rounds) <= 500
    assert margins.min(axis=0) == pytest.approx([0.2, -0.3])


def test_the_plot_draws_each_policys_regret_and_band(board):
    figure = board.plot()
    pyplot.close(figure)
    assert [line.get_ydata()[-1] for line in figure.axes[0].lines] == [r.rounds.regret[-1] for r in board.values()]
    assert len(figure.axes[0].collections) == 1
    assert [text.get_text() for text in figure.legends[0].get_texts()] == list(board)


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_a_figure(hostile):
    svg = figures.render(figures.by_arm(hostile["=1+1"]), "svg").decode()
    for label in ("&lt;script&gt;x&lt;/script&gt;", r"$\frac{a$", r"a\x1b[2J\nb\x00", "_x", "酪秸"):
        assert f">{label}</text>" in svg


def test_a_panel_goes_on_the_users_axes(board):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert board.plot(ax=left) is board["uniform"].plot("margins", ax=right) is figure
    assert [line.get_ydata()[-1] for line in left.lines] == [report.rounds.regret[-1] for report in board.values()]
    assert [text.get_text() for text in right.get_legend().get_texts()] == ["old", "new"]
    with pytest.raises(ie.InputError, match="did you mean 'margins'"):
        board.plot("margin", ax=left)


def test_margins_come_with_their_standard_errors(board):
    rounds = board["sampled"].rounds
    report = replace(board["sampled"], rounds=replace(rounds, gain_error=np.full_like(rounds.gain, 0.01)))
    margins = report.to_frame("margins")
    assert margins["margin_error"].tolist() == pytest.approx((0.01 / margins["chance"]).tolist())
    assert panels.least_margins(report)[2][0, 0] == pytest.approx(0.01)
