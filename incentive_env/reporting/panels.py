"""The panels that figures are made of. Each plots some series against the round."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from incentive_env.results.report import ReportData
from incentive_env.support.arrays import Floats, Ints

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#8e5bb5", "#56b4e9", "#cc79a7", "#7a5230", "#666", "#a3a821")
_DASHES = ("-", "--", ":", "-.")
_POINTS, _SAMPLED_POINTS = 250, 90
# A sampled margin that rests on fewer is mostly noise, and is not drawn.
_FEWEST_RECOMMENDATIONS = 30


def line_style(index: int) -> dict[str, Any]:
    lap, colour = divmod(index, len(_COLOURS))
    # Past the last style, a line must not pass for an earlier one.
    if lap >= len(_DASHES):
        return {"color": "silver", "linestyle": "-", "linewidth": 0.7}
    return {"color": _COLOURS[colour], "linestyle": _DASHES[lap], "linewidth": 1.4}


def label_rounds(axes: Axes, horizon: int, from_zero: bool = False) -> None:
    """Incentives bind in the first rounds, so the scale is logarithmic unless it starts `from_zero`."""
    if from_zero or horizon < 30:
        axes.set(xlabel="round", xlim=(0 if from_zero else 0.8, horizon + 0.2))
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    else:
        axes.set(xlabel="round (log scale)", xscale="log", xlim=(0.9, horizon))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.xaxis.set_major_formatter("{x:,.0f}")


def regret(axes: Axes, reports: Sequence[ReportData], **style: Any) -> None:
    for index, report in enumerate(reports):
        rounds, line = report.rounds, line_style(index) | style
        rows = _even_rows(report)
        _line(axes, rows + 1, rounds.regret[rows], zorder=_layer(index), **line)
        if report.method == "sampled":
            band = rounds.regret_low[rows], rounds.regret_high[rows]
            axes.fill_between(rows + 1, *band, color=line["color"], alpha=0.2, linewidth=0)
    axes.set_title("Regret so far, with 95% bands")
    axes.set_ylim(bottom=0)


def regret_of_one(axes: Axes, report: ReportData) -> None:
    if report.violation is not None:
        rows = _even_rows(report)
        axes.plot(rows + 1, report.rounds.regret_if_obeyed[rows], "--", color="grey", label="if all agents obeyed")
        axes.legend(loc="upper left")
    regret(axes, [report], color="black")


def obedience(axes: Axes, reports: Sequence[ReportData], **style: Any) -> None:
    for index, report in enumerate(reports):
        starts, ends = _spans(report)
        shares = np.add.reduceat(report.rounds.obedience, starts) / (ends - starts)
        _line(axes, ends, shares, zorder=_layer(index), **line_style(index) | style)
    _label_shares(axes, "Obedience: recommendations followed")


def margins(axes: Axes, reports: Sequence[ReportData]) -> None:
    for index, report in enumerate(reports):
        ends, by_arm = least_margins(report)
        _line(axes, ends, np.fmin.reduce(by_arm, axis=1), zorder=_layer(index), **line_style(index))
        _mark_violation(axes, report, line_style(index)["color"])
    _label_margins(axes, "Least margin if all obey (BIC needs ≥ 0)", reports)


def margins_by_arm(axes: Axes, report: ReportData) -> None:
    ends, by_arm = least_margins(report)
    for arm, series in enumerate(by_arm.T):
        _line(axes, ends, series, **line_style(arm))
    _mark_violation(axes, report, "black")
    _label_margins(axes, "Margin of each recommendation if all obey", [report])


def exploration(axes: Axes, reports: Sequence[ReportData]) -> None:
    for index, report in enumerate(reports):
        _, ends = _spans(report)
        _line(axes, ends, report.rounds.explored[ends - 1].mean(axis=1), zorder=_layer(index), **line_style(index))
    _label_shares(axes, "Exploration: share of arms tried so far")


def exploration_by_arm(axes: Axes, report: ReportData) -> None:
    _, ends = _spans(report)
    for arm, series in enumerate(report.rounds.explored[ends - 1].T):
        _line(axes, ends, series, **line_style(arm))
    _label_shares(axes, "Exploration: worlds that have tried each arm")


def least_margins(report: ReportData) -> tuple[Ints, Floats]:
    """The last rounds of P spans, and [P, K]: min over b != a of the margin of a over b, or NaN if there is none.

    An exact report gives the least in each span, so that no dip is lost. In a sample the least of many rounds would
    be the worst of the noise, so their worlds are pooled, and a recommendation that is still rare is left out.
    """
    (starts, ends), gain, chance = _spans(report), report.rounds.gain, report.rounds.recommended
    rarest = 0.0 if report.worlds is None else min((_FEWEST_RECOMMENDATIONS - 0.5) / report.worlds, 0.05)
    if report.method == "sampled":
        gain, chance = np.add.reduceat(gain, starts), np.add.reduceat(chance, starts)
    least_gain = gain.min(axis=2, where=~np.eye(gain.shape[1], dtype=bool), initial=np.inf)
    least = least_gain / np.where(chance > rarest, chance, np.nan)
    return ends, least if report.method == "sampled" else np.fmin.reduceat(least, starts)


def _spans(report: ReportData) -> tuple[Ints, Ints]:
    """Slices of the rows, one for each point on a logarithmic scale. Early rounds have one each."""
    points = _SAMPLED_POINTS if report.method == "sampled" else 2 * _POINTS
    ends = np.unique(np.geomspace(1, report.setting.horizon, points).round().astype(np.int64))
    return np.concatenate([[0], ends[:-1]]), ends


def _even_rows(report: ReportData) -> Ints:
    return np.unique(np.linspace(0, report.setting.horizon - 1, _POINTS).round().astype(np.int64))


def _line(axes: Axes, rounds: Ints, values: Floats, **style: Any) -> None:
    """A value that has no neighbour gets a dot, since a line cannot show it."""
    known = np.pad(~np.isnan(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    axes.plot(rounds, values, marker=".", markersize=5, markevery=alone.tolist(), **style)


def _mark_violation(axes: Axes, report: ReportData, colour: str) -> None:
    if (violation := report.violation) is not None:
        span = [violation.round, violation.last_round]
        axes.plot(span, [violation.margin] * 2, "x:", color=colour, markersize=8, zorder=4, clip_on=False)


def _layer(index: int) -> float:
    """Where lines coincide, the better policy's is on top."""
    return 2 + 1 / (index + 1)


def _label_shares(axes: Axes, title: str) -> None:
    axes.set(title=title, ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))


def _label_margins(axes: Axes, title: str, reports: Sequence[ReportData]) -> None:
    if any(report.violation for report in reports):
        axes.set_title("\N{MULTIPLICATION SIGN} first violation", loc="right", fontsize="medium", color="dimgrey")
    axes.axhline(0, color="black", linewidth=0.8, zorder=1.8)
    axes.set_title(title)
