"""The panels that figures are made of. Each plots some series against the round."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from incentive_env.evaluation.report import Report
from incentive_env.model.arrays import Floats, Ints
from incentive_env.model.obedience import WELL_EVIDENCED

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#8e5bb5", "#56b4e9", "#cc79a7", "#7a5230", "#666", "#a3a821")
_DASHES = ("-", "--", ":", "-.")
_POINTS = 300


def line_style(index: int) -> dict[str, Any]:
    lap, colour = divmod(index, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[lap % len(_DASHES)], "linewidth": 1.4}


def label_rounds(axes: Axes, horizon: int, from_zero: bool = False) -> None:
    """Incentives bind in the first rounds, so the scale is logarithmic unless it starts `from_zero`."""
    if from_zero or horizon < 30:
        axes.set(xlabel="round", xlim=(0 if from_zero else 0.8, horizon + 0.2))
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    else:
        axes.set(xlabel="round (log scale)", xscale="log", xlim=(0.9, horizon))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.xaxis.set_major_formatter("{x:,.0f}")


def regret(axes: Axes, reports: Sequence[Report], **style: Any) -> None:
    for index, report in enumerate(reports):
        rounds, line = report.rounds, line_style(index) | style
        rows = _kept_rows(len(rounds.regret))
        axes.plot(rows + 1, rounds.regret[rows], marker="o" * (rows.size == 1), zorder=_layer(index), **line)
        if report.method == "sampled":
            band = rounds.regret_low[rows], rounds.regret_high[rows]
            axes.fill_between(rows + 1, *band, color=line["color"], alpha=0.2, linewidth=0)
    axes.set_title("Regret so far, with 95% bands")
    axes.set_ylim(bottom=0)


def regret_of_one(axes: Axes, report: Report) -> None:
    if report.violation is not None:
        _draw(axes, report.rounds.regret_if_obeyed, color="grey", linestyle="--", label="if all agents obeyed")
        axes.legend(loc="upper left")
    regret(axes, [report], color="black")


def obedience(axes: Axes, reports: Sequence[Report], **style: Any) -> None:
    for index, report in enumerate(reports):
        _draw(axes, report.rounds.obedience, zorder=_layer(index), **line_style(index) | style)
    _label_shares(axes, "Obedience: recommendations followed")


def margins(axes: Axes, reports: Sequence[Report]) -> None:
    for index, report in enumerate(reports):
        _draw(axes, np.fmin.reduce(least_margins(report), axis=1), zorder=_layer(index), **line_style(index))
    _label_margins(axes, "Least margin, if all obey (BIC needs ≥ 0)")


def margins_by_arm(axes: Axes, report: Report) -> None:
    for arm, series in enumerate(least_margins(report).T):
        _draw(axes, series, **line_style(arm))
    if (violation := report.violation) is not None:
        span = sorted({violation.round, violation.last_round})
        axes.plot(span, [violation.margin] * len(span), "x-", color="black", label="the violation", markersize=7)
        axes.legend(loc="best")
    _label_margins(axes, "Margin of each recommendation, if all obey")


def exploration(axes: Axes, reports: Sequence[Report]) -> None:
    for index, report in enumerate(reports):
        _draw(axes, report.rounds.explored.mean(axis=1), zorder=_layer(index), **line_style(index))
    _label_shares(axes, "Exploration: share of arms tried so far")


def exploration_by_arm(axes: Axes, report: Report) -> None:
    for arm, series in enumerate(report.rounds.explored.T):
        _draw(axes, series, **line_style(arm))
    _label_shares(axes, "Exploration: worlds that have tried the arm")


def least_margins(report: Report) -> Floats:
    """[T, K]: min over b != a of margin[t, a, b]. NaN where a is too rarely recommended for that to be more than noise."""
    rounds = report.rounds
    others = ~np.eye(rounds.gain.shape[1], dtype=bool)
    rarest = 0.0 if report.worlds is None else min((WELL_EVIDENCED - 0.5) / report.worlds, 0.05)
    chance = np.where(rounds.recommended > rarest, rounds.recommended, np.nan)
    return np.asarray(rounds.gain.min(axis=2, where=others, initial=np.inf) / chance)


def _kept_rows(horizon: int) -> Ints:
    """Enough rows for a linear scale and for a logarithmic one."""
    rounds = np.concatenate([np.linspace(1, horizon, _POINTS), np.geomspace(1, horizon, _POINTS)])
    return np.unique(rounds.round().astype(np.int64)) - 1


def _draw(axes: Axes, series: Floats, **style: Any) -> None:
    """Each point is the least value since the last one, so that no dip is lost in a long run."""
    rows = _kept_rows(len(series))
    values = np.fmin.reduceat(series, np.concatenate([[0], rows[:-1] + 1]))
    # A line cannot show a value that has no neighbour.
    known = np.pad(~np.isnan(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    axes.plot(rows + 1, values, marker=".", markersize=4, markevery=alone.tolist(), **style)


def _layer(index: int) -> float:
    """Where lines coincide, the better policy's is on top."""
    return 2 + 1 / (index + 1)


def _label_shares(axes: Axes, title: str) -> None:
    axes.set(title=title, ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))


def _label_margins(axes: Axes, title: str) -> None:
    axes.axhline(0, color="black", linewidth=0.8, zorder=1.8)
    axes.set_title(title)
