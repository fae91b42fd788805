"""Figures of results."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from incentive_env.reporting import panels, prose
from incentive_env.reporting.scores import shortened
from incentive_env.results.report import ReportData, Results

_OVERVIEW_SIZE = (11, 6.6)
_LONGEST_LABEL = 40
_MOST_IN_LEGEND = 20
_LEGEND_ROW = 0.21  # inches
# Matplotlib's own font lacks Chinese, Japanese and Korean. Systems usually have one of these.
_OTHER_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9e9e9",
    "legend.frameon": False,
    # Names are text, not formulas.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "incentive-env",
}


@contextmanager
def styled() -> Iterator[None]:
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in _OTHER_FONTS if font in installed), "sans-serif"]
    with matplotlib.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def plot(results: Results) -> Figure:
    """The overview on a pyplot figure, which `plt.show()` and notebooks display."""
    from matplotlib import pyplot

    return overview(results, pyplot.figure(figsize=_OVERVIEW_SIZE))


def overview(results: Results, figure: Figure | None = None) -> Figure:
    """Regret, margins, obedience and exploration by round: by arm for a report, by policy for a leaderboard."""
    with styled():
        figure = figure or Figure(figsize=_OVERVIEW_SIZE)
        figure.set_layout_engine("constrained")
        (regret, margins), (obedience, exploration) = figure.subplots(2, 2)
        title = prose.heading(results)
        if isinstance(results, ReportData):
            panels.regret_of_one(regret, results)
            panels.margins_by_arm(margins, results)
            panels.obedience(obedience, [results], color="black")
            panels.exploration_by_arm(exploration, results)
            names, title = results.setting.names, f"{title}: {shortened(results.policy, _LONGEST_LABEL)}"
        else:
            reports, names = list(results.values()), tuple(results)
            panels.regret(regret, reports)
            panels.margins(margins, reports)
            panels.obedience(obedience, reports)
            panels.exploration(exploration, reports)
        for axes in figure.axes:
            panels.label_rounds(axes, results.setting.horizon, from_zero=axes is regret)
        figure.suptitle(title, x=0.008, ha="left", fontweight="bold")
        figure.set_figheight(_OVERVIEW_SIZE[1] + _LEGEND_ROW * _legend(figure, names))
    return figure


def by_arm(report: ReportData) -> Figure:
    """One policy's margins and exploration. The layout is fixed, which is quicker for a page of many."""
    with styled():
        figure = Figure(figsize=_OVERVIEW_SIZE)
        below = 0.6 + _LEGEND_ROW * _legend(figure, report.setting.names)
        figure.set_figheight(height := below + 2.4)
        margins, exploration = figure.subplots(1, 2)
        figure.subplots_adjust(left=0.07, right=0.96, bottom=below / height, top=1 - 0.3 / height, wspace=0.18)
        panels.margins_by_arm(margins, report)
        panels.exploration_by_arm(exploration, report)
        for axes in figure.axes:
            panels.label_rounds(axes, report.setting.horizon)
    return figure


def render(figure: Figure, form: str) -> bytes:
    """`form` is "png" or "svg"."""
    image = io.BytesIO()
    with styled():
        figure.savefig(image, format=form, dpi=130, metadata={"Date": None} if form == "svg" else None)
    return image.getvalue()


def _legend(figure: Figure, names: Sequence[str]) -> int:
    """Name the lines along the bottom, in as many columns as fit. Returns the number of rows."""
    if not names:
        return 0
    shown = len(names) if len(names) <= _MOST_IN_LEGEND else _MOST_IN_LEGEND - 1
    lines = [Line2D([], [], **panels.line_style(index)) for index in range(shown)]
    labels = [shortened(name, _LONGEST_LABEL) for name in names[:shown]]
    if shown < len(names):
        lines, labels = [*lines, Line2D([], [], linestyle="")], [*labels, f"and {len(names) - shown} more"]
    font = font_manager.FontProperties()
    widest = max(text_to_path.get_text_width_height_descent(label, font, ismath=False)[0] for label in labels)
    rows = math.ceil(len(labels) / max(72 * figure.get_figwidth() // (widest + 50), 1))
    # The labels are set afterwards, as older Matplotlib drops one that starts with an underscore.
    legend = figure.legend(lines, ["."] * len(lines), loc="outside lower center", ncols=math.ceil(len(labels) / rows))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return rows
