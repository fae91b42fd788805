"""A finding's panels as one small image."""

import io
import math
from collections.abc import Sequence

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from incentive_env.claims.finding import Panel
from incentive_env.reporting.figures import styled
from incentive_env.reporting.panels import line_style

_MOST_MARKED = 12


def draw(panels: Sequence[Panel]) -> bytes:
    """As PNG."""
    image = io.BytesIO()
    with styled():
        figure = Figure(figsize=(1.6 + 3.8 * len(panels), 3.6), layout="constrained")
        for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            _plot(axes, panel)
        figure.savefig(image, format="png", dpi=90)
    return image.getvalue()


def _plot(axes: Axes, panel: Panel) -> None:
    few = len(panel.x) <= _MOST_MARKED
    for index, (name, y) in enumerate(panel.series.items()):
        axes.plot(panel.x, [float(value) for value in y], label=name, marker="." if few else "", **line_style(index))
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    if "x" in panel.logs:
        axes.set_xscale("log")
        ticks = panel.x[:: -(len(panel.x) // -8)]
        axes.set_xticks(ticks, [f"{x:,}" for x in ticks])
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    if "y" in panel.logs:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(lambda y, _: f"{y:g}" if y < 1e4 else f"1e{math.log10(y):.0f}")
        axes.yaxis.set_minor_locator(ticker.NullLocator())
    if panel.top:
        axes.set_ylim(min(map(min, panel.series.values())) / 3, panel.top)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
