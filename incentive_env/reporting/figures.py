"""Figures of results: their style, their layout and their legends."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from incentive_env.reporting import panels, prose
from incentive_env.reporting.formatting import shortened
from incentive_env.reporting.panels import Legend
from incentive_env.results.report import ReportData, Results

# Draws on the axes, and says what its lines stand for.
Drawing = Callable[[Axes], Legend]

# In inches.
_OVERVIEW_SIZE, CHART_SIZE, WIDE_CHART_SIZE = (11, 6.6), (6.4, 3.8), (11, 4.2)
_LEGEND_ROW = 0.21
_LONGEST_LABEL = 40
_MOST_IN_LEGEND = 20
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
    # TrueType, since many publishers reject Matplotlib's default Type 3 fonts.
    "pdf.fonttype": 42,
}
# With no date in it, the same results give the same file.
_METADATA = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
IMAGE_FORMATS = tuple(_METADATA)


@contextmanager
def styled() -> Iterator[None]:
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in _OTHER_FONTS if font in installed), "sans-serif"]
    with matplotlib.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def pyplot_figure() -> Figure:
    """A figure that `plt.show()` and notebooks display."""
    from matplotlib import pyplot

    return pyplot.figure()


def overview(results: Results, figure: Figure | None = None) -> Figure:
    """Regret, margins, obedience and exploration by round: by arm for a report, by policy for a leaderboard."""
    with styled():
        figure = figure or Figure()
        title = prose.heading(results)
        legends = {
            name: panels.draw(axes, results, name)
            for name, axes in zip(panels.PANELS, figure.subplots(2, 2).flat, strict=True)
        }
        if isinstance(results, ReportData):
            title = f"{title}: {shortened(results.policy, _LONGEST_LABEL)}"
            if results.violation is not None:
                _add_legend(figure.axes[0], legends["regret"], loc="upper left")
        figure.suptitle(title, x=0.008, ha="left", fontweight="bold")
        figure.set_layout_engine("constrained")
        _resize_with_legend(figure, _OVERVIEW_SIZE, legends["exploration"])
    return figure


def by_arm(report: ReportData) -> Figure:
    """One policy's margins and exploration. The layout is fixed, which is quicker for a page of many."""
    with styled():
        figure = Figure()
        margins, exploration = figure.subplots(1, 2)
        panels.draw(margins, report, "margins")
        _resize_with_legend(figure, (_OVERVIEW_SIZE[0], 3.0), panels.draw(exploration, report, "exploration"))
        height = figure.get_figheight()
        figure.subplots_adjust(left=0.07, right=0.96, bottom=1 - 2.4 / height, top=1 - 0.3 / height, wspace=0.18)
    return figure


def chart(drawing: Drawing, size: tuple[float, float] = CHART_SIZE, figure: Figure | None = None) -> Figure:
    """A figure of one `drawing`."""
    with styled():
        figure = figure or Figure()
        figure.set_layout_engine("constrained")
        _resize_with_legend(figure, size, drawing(figure.subplots()))
    return figure


def plot(drawing: Drawing, axes: Axes | None, size: tuple[float, float] = CHART_SIZE) -> Figure:
    """On a new pyplot figure, or on the user's `axes` and in the user's style."""
    if axes is None:
        return chart(drawing, size, pyplot_figure())
    if legend := drawing(axes):
        _add_legend(axes, legend, fontsize="small")
    return cast(Figure, axes.figure)


def render(figure: Figure, image_format: str) -> bytes:
    """One of the `IMAGE_FORMATS`."""
    image = io.BytesIO()
    with styled():
        figure.savefig(image, format=image_format, dpi=130, metadata=_METADATA[image_format])
    # Laying it out once is enough.
    figure.set_layout_engine("none")
    return image.getvalue()


def _resize_with_legend(figure: Figure, size: tuple[float, float], legend: Legend) -> None:
    """Name the lines along the bottom, in as many columns as fit, and make the figure that much taller than `size`."""
    rows, labels = 0, [label for label, _ in _abridged(legend)]
    if labels:
        font = font_manager.FontProperties()
        widest = max(text_to_path.get_text_width_height_descent(label, font, ismath=False)[0] for label in labels)
        rows = math.ceil(len(labels) / max(72 * size[0] // (widest + 50), 1))
        _add_legend(figure, legend, loc="outside lower center", ncols=math.ceil(len(labels) / rows))
    figure.set_size_inches(size[0], size[1] + _LEGEND_ROW * rows)


def _add_legend(target: Figure | Axes, legend: Legend, **options: Any) -> None:
    labels, lines = zip(*_abridged(legend), strict=True)
    # The labels are set afterwards, as older Matplotlib drops one that starts with an underscore.
    for text, label in zip(target.legend(lines, ["."] * len(lines), **options).get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, usetex=False)


def _abridged(legend: Legend) -> Legend:
    entries = [(shortened(label, _LONGEST_LABEL), line) for label, line in legend]
    if len(entries) > _MOST_IN_LEGEND:
        more = f"and {len(entries) - _MOST_IN_LEGEND + 1} more"
        entries[_MOST_IN_LEGEND - 1 :] = [(more, Line2D([], [], linestyle=""))]
    return entries
