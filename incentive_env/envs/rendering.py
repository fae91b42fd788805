"""One world, as text or as a picture: the posteriors, and the arms last told and pulled."""

import numpy as np
from numpy.typing import NDArray

from incentive_env.policy.history import History
from incentive_env.support.arrays import Floats
from incentive_env.support.printable import printable

_BAR = 30
_LEVELS = (np.arange(2000) + 0.5) / 2000


def as_text(history: History, world: int) -> str:
    low, high = _span(history)
    ends = _quantiles(history, world, np.array([0.05, 0.95]))
    names = [printable(name) for name in history.instance.names]
    lines = [_headline(history, world)]
    for arm, name in enumerate(names):
        mean = history.mean[world, arm]
        places = (np.array([*ends[:, arm], mean]) - low) / (high - low) * _BAR
        first, last, middle = places.clip(0, _BAR).astype(int)
        bar = "".join("o" if at == middle else "-" if first <= at <= last else " " for at in range(_BAR + 1))
        numbers = f"mean {mean:.3g}, sd {history.std[world, arm]:.2g}, {_caption(history, world, arm)}"
        lines.append(f"{name:<{max(map(len, names))}} |{bar}| {numbers}")
    return "\n".join(lines)


def as_image(history: History, world: int) -> NDArray[np.uint8]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), dpi=100)
    axes, canvas = figure.add_axes((0.18, 0.12, 0.79, 0.78)), FigureCanvasAgg(figure)
    edges, quantiles = np.linspace(*_span(history), 81), _quantiles(history, world, _LEVELS)
    for arm in range(history.instance.num_arms):
        mass = np.histogram(quantiles[:, arm], edges)[0]
        told, pulled = arm == history.last_recommendation[world], arm == history.last_pull[world]
        colour = "tab:green" if told and pulled else "tab:red" if told else "tab:blue" if pulled else "0.65"
        axes.stairs(0.75 * mass / max(mass.max(), 1) - arm, edges, baseline=-arm, fill=True, color=colour)
        axes.plot(history.mean[world, arm], -arm, "k^")
        axes.text(edges[1], 0.8 - arm, _caption(history, world, arm), size=9)
    names = [printable(name) for name in history.instance.names]
    axes.set_yticks(0.4 - np.arange(len(names)), names, parse_math=False)
    axes.set(xlim=edges[[0, -1]], ylim=(0.9 - len(names), 1), xlabel="posterior of the arm's mean")
    figure.suptitle(_headline(history, world), size=10, parse_math=False)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[:, :, :3].copy()  # type: ignore[no-untyped-call]


def _headline(history: History, world: int) -> str:
    if history.round == 1:
        return f"Before round 1 of {history.horizon}"
    told, pulled = (
        printable(history.instance.names[arms[world]]) for arms in (history.last_recommendation, history.last_pull)
    )
    deed = "obeyed" if told == pulled else f"refused and pulled {pulled}"
    when, reward = f"Round {history.round - 1} of {history.horizon}", history.last_reward[world]
    return f"{when}: recommended {told}; the agent {deed}; reward {reward:.3g}"


def _caption(history: History, world: int, arm: int) -> str:
    marks = {"recommended": history.last_recommendation[world], "pulled": history.last_pull[world]}
    pulls, tags = history.pulls[world, arm], [f" [{name}]" for name, marked in marks.items() if marked == arm]
    return f"{pulls} pull{'' if pulls == 1 else 's'}{''.join(tags)}"


def _span(history: History) -> tuple[float, float]:
    ends = np.array([prior.quantile([0.0005, 0.9995]) for prior in history.instance.arms])
    padding = 0.02 * (np.ptp(ends) or 1)
    return ends.min() - padding, ends.max() + padding


def _quantiles(history: History, world: int, levels: Floats) -> Floats:
    """[levels, K]."""
    rows = np.full(levels.size, world)
    return history.instance.beliefs.quantile(history.pulls[rows], history.totals[rows], levels[:, None])
