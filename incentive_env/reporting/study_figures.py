"""The figure of a sweep or of a stress test: one score against what was varied, with 95% intervals."""

import textwrap
from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D

from incentive_env.reporting.formatting import shortened
from incentive_env.reporting.panels import DASHES, Legend, line_style
from incentive_env.reporting.studies import StressData, SweepData
from incentive_env.reporting.summary import PAYMENTS
from incentive_env.results.report import Interval, ReportData
from incentive_env.support.errors import one_of

SCORES = ("regret", "regret_if_obeyed", "obedience", *PAYMENTS)
_MARKERS = "osD^vP"

# Positive values that span more than this factor get a logarithmic scale.
_LOG_SCALE_FROM = 30


class _Point(NamedTuple):
    score: Interval
    violated: bool


# The reports of one series by their place on the horizontal axis, or by None if the series does not vary along it.
_Series = dict[Any, list[ReportData]]


def draw_sweep(axes: Axes, sweep: SweepData[Any], x: str | None, y: str) -> Legend:
    """A colour for each policy, and a marker for each scenario, apart from what `x` varies."""
    choices = [*sweep.arguments, *sweep.settings, "scenario"]
    x = choices[0] if x is None else one_of("x", x, choices)
    series: dict[tuple[str, str], _Series] = defaultdict(lambda: defaultdict(list))
    for (scenario_name, _), board in sweep.items():
        for name, report in board.reports.items():
            policy, scenario = sweep.policy_point(name), sweep.scenario_point(scenario_name)
            if x in sweep.arguments:
                series[policy.without(x).name, scenario_name][policy.values.get(x)].append(report)
            elif x in sweep.settings:
                series[name, scenario.without(x).name][scenario.values.get(x)].append(report)
            else:
                series[name, ""][scenario_name].append(report)
    axes.set_xlabel(x, parse_math=False, usetex=False)
    return _draw(axes, series, one_of("y", y, SCORES))


def draw_stress(axes: Axes, stress: StressData[Any], y: str) -> Legend:
    series = {
        (name, ""): {departure: [board[name]] for departure, board in stress.items() if name in board}
        for name in stress.planned
    }
    return _draw(axes, series, one_of("y", y, SCORES))


def _draw(axes: Axes, series: dict[tuple[str, str], _Series], y: str) -> Legend:
    points = {
        key: {x: point for x, reports in by_x.items() if (point := _averaged(reports, y))}
        for key, by_x in series.items()
    }
    points = {key: by_x for key, by_x in points.items() if by_x}
    policies, scenarios = (list(dict.fromkeys(key[part] for key in points)) for part in range(2))
    places = list(dict.fromkeys(x for by_x in points.values() for x in by_x if x is not None))
    numeric = not any(isinstance(x, str | bool) for x in places)
    legend = []
    for index, ((policy, scenario), by_x) in enumerate(points.items()):
        style = line_style(policies.index(policy)) | {"marker": _MARKERS[policies.index(policy) % len(_MARKERS)]}
        if len(scenarios) > 1:
            lap, dashes = divmod(scenarios.index(scenario), len(DASHES))
            style |= {"linestyle": DASHES[dashes], "marker": _MARKERS[(dashes + lap) % len(_MARKERS)]}
        if None in by_x:
            handle = _level(axes, by_x[None], style)
        elif numeric:
            handle = _markers(axes, dict(sorted(by_x.items())), style)
        else:
            # Categories have no order, so their points stand side by side and are not joined.
            offset = 0.7 * ((index + 0.5) / len(points) - 0.5)
            placed = {places.index(x) + offset: point for x, point in by_x.items()}
            handle = _markers(axes, placed, style | {"linestyle": "none"})
            heights = [point.score.mean for point in placed.values()]
            axes.bar(list(placed), heights, 0.6 / len(points), color=style["color"], alpha=0.25, linewidth=0)
        legend.append((f"{policy}, {scenario}" if len(scenarios) > 1 else policy, handle))
    everything = [point for by_x in points.values() for point in by_x.values()]
    if any(point.violated for point in everything):
        legend.append(("hollow: not BIC", Line2D([], [], color="grey", marker="o", fillstyle="none", linestyle="none")))
    (_number_axis if numeric else _category_axis)(axes, places)
    axes.set_ylabel(y.replace("_", " "))
    if _spans_decades([point.score.mean for point in everything]):
        axes.set_yscale("log")
        _plain_numbers(axes.yaxis)
    return legend


def _averaged(reports: list[ReportData], y: str) -> _Point | None:
    """Over seeds. The intervals' ends are averaged too, since more seeds do not settle a close call."""
    scores = [Interval.exactly(report.obedience) if y == "obedience" else getattr(report, y) for report in reports]
    if None in scores:
        return None
    average = Interval(*(fmean(getattr(score, part) for score in scores) for part in ("mean", "low", "high")))
    return _Point(average, any(report.violation for report in reports))


def _markers(axes: Axes, points: dict[float, _Point], style: dict[str, Any]) -> Line2D:
    x, colour = np.array(list(points)), style["color"]
    mean, low, high = np.array([[point.score.mean, point.score.low, point.score.high] for point in points.values()]).T
    axes.errorbar(x, mean, np.maximum([mean - low, high - mean], 0), fmt="none", ecolor=colour, elinewidth=1)
    (line,) = axes.plot(x, mean, markersize=5, **style)
    violated = np.array([point.violated for point in points.values()])
    axes.plot(x[violated], mean[violated], style["marker"], color=colour, markersize=5, markerfacecolor="white")
    return line


def _level(axes: Axes, point: _Point, style: dict[str, Any]) -> Line2D:
    """A line across the axes, for a baseline."""
    hollow = {"markersize": 5, "markerfacecolor": "white", "clip_on": False} if point.violated else {"marker": ""}
    axes.axhspan(point.score.low, point.score.high, color=style["color"], alpha=0.15, linewidth=0)
    return axes.axhline(point.score.mean, **style | hollow)


def _number_axis(axes: Axes, places: list[float]) -> None:
    if _spans_decades(places):
        axes.set_xscale("log")
        _plain_numbers(axes.xaxis)


def _category_axis(axes: Axes, places: list[object]) -> None:
    labels = [textwrap.fill(shortened(str(place)), max(90 // len(places), 12)) for place in places]
    axes.set_xticks(range(len(places)), labels, parse_math=False, usetex=False)
    axes.set_xticks(np.arange(len(places) - 1) + 0.5, minor=True)
    axes.set_xlim(-0.5, len(places) - 0.5)
    axes.tick_params(axis="x", which="both", length=0)
    axes.grid(False, axis="x")
    axes.grid(True, axis="x", which="minor")


def _plain_numbers(axis: Axis) -> None:
    """Powers of ten would be formulas, which these figures do not parse."""
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter("")


def _spans_decades(values: list[float]) -> bool:
    return bool(values) and max(values) > _LOG_SCALE_FROM * min(values) > 0
