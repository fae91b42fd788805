"""Figures of results."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from incentive_env.evaluation.printable import printable
from incentive_env.evaluation.report import Report, Results
from incentive_env.reporting import panels, words

_OVERVIEW_SIZE = (11, 7)
_LONGEST_LABEL = 32
_MOST_IN_LEGEND = 24
# Matplotlib's own font lacks Chinese, Japanese and Korean. Systems usually have one of these.
_OTHER_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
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
def _styled() -> Iterator[None]:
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
    with _styled():
        figure = figure or Figure(figsize=_OVERVIEW_SIZE)
        figure.set_layout_engine("constrained")
        (regret, margins), (obedience, exploration) = figure.subplots(2, 2)
        title = words.heading(results)
        if isinstance(results, Report):
            panels.regret_of_one(regret, results)
            panels.margins_by_arm(margins, results)
            panels.obedience(obedience, [results], color="black")
            panels.exploration_by_arm(exploration, results)
            names, title = results.setting.names, f"{_label(results.policy)}: {title}"
        else:
            reports, names = list(results.values()), tuple(results)
            panels.regret(regret, reports)
            panels.margins(margins, reports)
            panels.obedience(obedience, reports)
            panels.exploration(exploration, reports)
        for axes in figure.axes:
            panels.label_rounds(axes, results.setting.horizon, from_zero=axes is regret)
        figure.suptitle(title, x=0.008, ha="left", fontweight="bold")
        _legend(figure, names, rows=_MOST_IN_LEGEND + 1)
    return figure


def by_arm(report: Report) -> Figure:
    """One policy's margins and exploration. The layout is fixed, which is quicker for a page of many."""
    with _styled():
        figure = Figure(figsize=(_OVERVIEW_SIZE[0], 3))
        margins, exploration = figure.subplots(1, 2)
        figure.subplots_adjust(left=0.06, right=0.76, bottom=0.16, top=0.9, wspace=0.2)
        panels.margins_by_arm(margins, report)
        panels.exploration_by_arm(exploration, report)
        for axes in figure.axes:
            panels.label_rounds(axes, report.setting.horizon)
        _legend(figure, report.setting.names, rows=14, loc="upper left", bbox_to_anchor=(0.77, 0.97))
    return figure


def render(figure: Figure, form: str) -> bytes:
    """`form` is "png" or "svg"."""
    image = io.BytesIO()
    with _styled():
        figure.savefig(image, format=form, dpi=130, metadata={"Date": None} if form == "svg" else None)
    return image.getvalue()


def _legend(figure: Figure, names: Sequence[str], rows: int, loc: str = "outside right center", **place: Any) -> None:
    shown = len(names) if len(names) <= rows else rows - 1
    lines = [Line2D([], [], **panels.line_style(index)) for index in range(shown)]
    labels = [_label(name) for name in names[:shown]]
    if shown < len(names):
        lines, labels = [*lines, Line2D([], [], linestyle="")], [*labels, f"and {len(names) - shown} more"]
    if lines:
        legend = figure.legend(lines, ["."] * len(lines), loc=loc, labelspacing=0.35, **place)
        # Set afterwards, as older Matplotlib drops a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)


def _label(name: str) -> str:
    """A long name loses its middle, since related names tend to differ at the end."""
    text, half = printable(name), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
