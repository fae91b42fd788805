"""The four panels that plot a report or a leaderboard against the round."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from incentive_env.reporting.summary import has_exact_regret
from incentive_env.results.report import DEFAULT_POPULATION, ReportData, Results
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import one_of

# Each line's label, with a line in its style.
Legend = list[tuple[str, Line2D]]

PANELS = ("regret", "margins", "obedience", "exploration")
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#8e5bb5", "#56b4e9", "#cc79a7", "#7a5230", "#666", "#a3a821")
DASHES = ("-", "--", ":", "-.")
_POINTS, _SAMPLED_POINTS = 250, 90
# A sampled margin that rests on fewer is mostly noise, and is not drawn.
_FEWEST_RECOMMENDATIONS = 30


def line_style(index: int) -> dict[str, Any]:
    lap, colour = divmod(index, len(_COLOURS))
    # Past the last style, a line must not pass for an earlier one.
    if lap >= len(DASHES):
        return {"color": "silver", "linestyle": "-", "linewidth": 0.7}
    return {"color": _COLOURS[colour], "linestyle": DASHES[lap], "linewidth": 1.4}


def draw(axes: Axes, results: Results, panel: str) -> Legend:
    """One of the `PANELS`. A line stands for a policy, or in one report's margins and exploration for an arm."""
    _label_rounds(axes, results.setting.horizon, from_zero=one_of("panel", panel, PANELS) == "regret")
    if not isinstance(results, ReportData):
        by_policy = {"regret": _regret, "margins": _margins, "obedience": _obedience, "exploration": _exploration}
        by_policy[panel](axes, list(results.values()))
        return _legend(list(results))
    if panel == "regret":
        return _regret_of_one(axes, results)
    if panel == "obedience":
        _obedience(axes, [results], color="black")
        return []
    (_margins_by_arm if panel == "margins" else _exploration_by_arm)(axes, results)
    return _legend(results.setting.names)


def _legend(names: Sequence[str]) -> Legend:
    return [(name, Line2D([], [], **line_style(index))) for index, name in enumerate(names)]


def _label_rounds(axes: Axes, horizon: int, from_zero: bool = False) -> None:
    """Incentives bind in the first rounds, so the scale is logarithmic unless it starts `from_zero`."""
    if from_zero or horizon < 30:
        axes.set(xlabel="round", xlim=(0 if from_zero else 0.8, horizon + 0.2))
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    else:
        axes.set(xlabel="round (log scale)", xscale="log", xlim=(0.9, horizon))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.xaxis.set_major_formatter("{x:,.0f}")


def _regret(axes: Axes, reports: Sequence[ReportData], **style: Any) -> None:
    for index, report in enumerate(reports):
        rounds, line = report.rounds, line_style(index) | style
        rows = _even_rows(report)
        _line(axes, rows + 1, rounds.regret[rows], zorder=_layer(index), **line)
        if not has_exact_regret(report):
            band = rounds.regret_low[rows], rounds.regret_high[rows]
            axes.fill_between(rows + 1, *band, color=line["color"], alpha=0.2, linewidth=0)
    axes.set_title("Regret so far, with 95% bands", loc="left")
    axes.set_ylim(bottom=0)


def _regret_of_one(axes: Axes, report: ReportData) -> Legend:
    legend = [("regret", Line2D([], [], color="black"))]
    if report.violation is not None:
        rows = _even_rows(report)
        legend.append(("if obeyed", axes.plot(rows + 1, report.rounds.regret_if_obeyed[rows], "--", color="grey")[0]))
    _regret(axes, [report], color="black")
    return legend


def _obedience(axes: Axes, reports: Sequence[ReportData], **style: Any) -> None:
    for index, report in enumerate(reports):
        starts, ends = _spans(report)
        shares = np.add.reduceat(report.rounds.obedience, starts) / (ends - starts)
        _line(axes, ends, shares, zorder=_layer(index), **line_style(index) | style)
    _label_shares(axes, "Obedience: recommendations followed")


def _margins(axes: Axes, reports: Sequence[ReportData]) -> None:
    for index, report in enumerate(reports):
        ends, by_arm, _ = least_margins(report)
        _line(axes, ends, np.fmin.reduce(by_arm, axis=1), zorder=_layer(index), **line_style(index))
        _mark_violation(axes, report, line_style(index)["color"])
    _label_margins(axes, "Least margin", reports)


def _margins_by_arm(axes: Axes, report: ReportData) -> None:
    ends, by_arm, errors = least_margins(report)
    for arm, (series, error) in enumerate(zip(by_arm.T, errors.T, strict=True)):
        _line(axes, ends, series, **line_style(arm))
        if (error > 0).any():
            band = series - 2 * error, series + 2 * error
            axes.fill_between(ends, *band, color=line_style(arm)["color"], alpha=0.15, linewidth=0)
    _mark_violation(axes, report, "black")
    _label_margins(axes, "Margin of each arm", [report])


def _exploration(axes: Axes, reports: Sequence[ReportData]) -> None:
    for index, report in enumerate(reports):
        _, ends = _spans(report)
        _line(axes, ends, report.rounds.explored[ends - 1].mean(axis=1), zorder=_layer(index), **line_style(index))
    _label_shares(axes, "Exploration: share of arms tried so far")


def _exploration_by_arm(axes: Axes, report: ReportData) -> None:
    _, ends = _spans(report)
    for arm, series in enumerate(report.rounds.explored[ends - 1].T):
        _line(axes, ends, series, **line_style(arm))
    _label_shares(axes, "Exploration: worlds that have tried each arm")


def least_margins(report: ReportData) -> tuple[Ints, Floats, Floats]:
    """The last rounds of P spans; each recommendation's least margin, [P, K]; and its standard error, [P, K].

    An exact report gives the least in each span, so that no dip is lost. In a sample the least of many rounds would
    be the worst of the noise, so their worlds are pooled, and a recommendation that is still rare is left out as NaN.
    Rounds of one world are correlated, so a span's standard error is bounded by adding up those of its rounds.
    """
    (starts, ends), (chance, gain, error) = _spans(report), _gains(report)
    rarest = 0.0
    if report.worlds is not None:
        chance, gain, error = (np.add.reduceat(array, starts) for array in (chance, gain, error))
        rarest = min((_FEWEST_RECOMMENDATIONS - 0.5) / report.worlds / report.setting.batch, 0.05)
    rival, chance = gain.argmin(axis=2, keepdims=True), np.where(chance > rarest, chance, np.nan)
    least, its_error = (np.take_along_axis(array, rival, axis=2)[:, :, 0] / chance for array in (gain, error))
    if report.worlds is None:
        return ends, np.fmin.reduceat(least, starts), its_error[starts]
    return ends, least, its_error


def _gains(report: ReportData) -> tuple[Floats, Floats, Floats]:
    """The chance of each recommendation, [T, K], and its gains over its R rivals with their errors, [T, K, R]."""
    rounds = report.rounds
    if _has_plain_agents(report):
        gain = np.where(np.eye(rounds.gain.shape[1], dtype=bool), np.inf, rounds.gain)
        return rounds.recommended, gain, np.zeros_like(gain) if rounds.gain_error is None else rounds.gain_error
    judged = np.isfinite(rounds.least_margin)
    gain = (rounds.told * np.where(judged, rounds.least_margin, 0))[:, :, None]
    return rounds.told * judged, gain, np.zeros_like(gain)


def _has_plain_agents(report: ReportData) -> bool:
    """Whether the agents judge by `rounds.gain`. Others add tastes or payments, or weigh the worlds differently."""
    setting = report.setting
    return setting.agent_types == DEFAULT_POPULATION and setting.actual_arms is None and report.paid is None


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
    axes.set_title(title, loc="left")
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))


def _label_margins(axes: Axes, title: str, reports: Sequence[ReportData]) -> None:
    if any(report.violation for report in reports):
        key = "\N{MULTIPLICATION SIGN} first violation"
        axes.text(0.99, 0.02, key, transform=axes.transAxes, ha="right", va="bottom", color="dimgrey")
    axes.axhline(0, color="black", linewidth=0.8, zorder=1.8)
    view = "if all obey" if all(map(_has_plain_agents, reports)) else "as agents see it"
    axes.set_title(f"{title} {view} (BIC needs ≥ 0)", loc="left")
