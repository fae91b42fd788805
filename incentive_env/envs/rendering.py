"""One world, as text or as a picture: the posteriors, and the arms last told and pulled."""

import math

import numpy as np
from numpy.typing import NDArray

from incentive_env.policy.history import History
from incentive_env.support.arrays import Floats
from incentive_env.support.printable import printable

_BAR = 30
_TALLEST = 100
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

    # In inches. Past ten arms it grows, so that each keeps room for its caption.
    height = min(max(4, 1 + math.ceil(0.3 * history.instance.num_arms)), _TALLEST)
    figure = Figure(figsize=(6.4, height), dpi=100)
    axes, canvas = figure.add_axes((0.18, 0.48 / height, 0.79, 1 - 0.88 / height)), FigureCanvasAgg(figure)
    edges, quantiles = np.linspace(*_span(history), 81), _quantiles(history, world, _LEVELS)
    for arm in range(history.instance.num_arms):
        mass = np.histogram(quantiles[:, arm], edges)[0]
        told, pulled = (arm == last for last in _last_round(history, world)[:2])
        colour = "tab:green" if told and pulled else "tab:red" if told else "tab:blue" if pulled else "0.65"
        axes.stairs(0.75 * mass / max(mass.max(), 1) - arm, edges, baseline=-arm, fill=True, color=colour)
        axes.plot(history.mean[world, arm], -arm, "k^")
        axes.text(edges[1], 0.95 - arm, _caption(history, world, arm), size=9, va="top")
    names = [printable(name) for name in history.instance.names]
    axes.set_yticks(0.4 - np.arange(len(names)), names, parse_math=False)
    axes.set(xlim=edges[[0, -1]], ylim=(0.9 - len(names), 1), xlabel="posterior of the arm's mean")
    figure.suptitle(_headline(history, world), y=1 - 0.08 / height, size=10, parse_math=False)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[:, :, :3].copy()  # type: ignore[no-untyped-call]


def _headline(history: History, world: int) -> str:
    if history.round == 1:
        return f"Before round 1 of {history.horizon}"
    (*arms, reward), batch = _last_round(history, world), history.instance.batch
    told, pulled = (printable(history.instance.names[arm]) for arm in arms)
    if batch > 1:
        outcome = f"{batch - history.last_refusals[world]:,} of {batch:,} obeyed; mean reward"
    else:
        outcome = "the agent obeyed; reward" if told == pulled else f"the agent refused and pulled {pulled}; reward"
    return f"Round {history.round - 1} of {history.horizon}: recommended {told}; {outcome} {reward:.3g}"


def _last_round(history: History, world: int) -> tuple[int, int, float]:
    """The arm recommended, the arm that most agents pulled, and their mean reward."""
    assert history.last is not None
    recommended, pulled, reward = history.last
    return recommended[world], pulled[world], reward[world]


def _caption(history: History, world: int, arm: int) -> str:
    marks = dict(zip(("recommended", "pulled"), _last_round(history, world)[:2], strict=True))
    pulls, tags = history.pulls[world, arm], [f" [{name}]" for name, marked in marks.items() if marked == arm]
    return f"{pulls:,} pull{'' if pulls == 1 else 's'}{''.join(tags)}"


def _span(history: History) -> tuple[float, float]:
    ends = np.array([prior.quantile([0.0005, 0.9995]) for prior in history.instance.beliefs.marginals])
    padding = 0.02 * (np.ptp(ends) or 1)
    return ends.min() - padding, ends.max() + padding


def _quantiles(history: History, world: int, levels: Floats) -> Floats:
    """[levels, K]."""
    rows = np.full(levels.size, world)
    return history.instance.beliefs.quantile(history.pulls[rows], history.totals[rows], levels[:, None])
