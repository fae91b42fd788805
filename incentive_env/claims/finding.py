"""What a recipe finds, as plain data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from incentive_env.theory.numerics.magnitude import count_text, log_text

Cell = str | int | float | None


@dataclass(frozen=True)
class Panel:
    """Named `series` against one `x`. `logs` names the logarithmic axes: "x", "y" or both."""

    title: str
    x_label: str
    y_label: str
    x: Sequence[float]
    series: Mapping[str, Sequence[float]]
    logs: str = ""
    top: float | None = None


@dataclass(frozen=True)
class Finding:
    """`shown` is computed from the numbers, by the test that `evidence` states. `caveat` is what did not show."""

    title: str
    claim: str
    shown: bool
    evidence: str
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    panels: Sequence[Panel] = ()
    caveat: str = ""
    beyond_the_paper: bool = False

    @property
    def verdict(self) -> str:
        return "not shown" if not self.shown else "shown in part" if self.caveat else "shown"

    @property
    def heading(self) -> str:
        return f"Beyond the paper: {self.title}" if self.beyond_the_paper else self.title

    def cells(self) -> list[list[str]]:
        return [[text(cell) for cell in row] for row in self.rows]


def text(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, int):
        return count_text(cell)
    return "0" if cell == 0 else "-" * (cell < 0) + log_text(math.log(abs(cell)), 3)


def degrees(x: Sequence[float], y: Sequence[float]) -> tuple[float, float]:
    """The slopes of log y against log x over the last two steps."""
    before, last = (math.log(y[i] / y[i - 1]) / math.log(x[i] / x[i - 1]) for i in (-2, -1))
    return before, last


def is_polynomial(x: Sequence[float], y: Sequence[float]) -> bool:
    """Where x doubles at each step, a polynomial's degree settles, and an exponential's doubles, however low it is.

    So the degree must have all but stopped rising, or have risen by less in the last step than in the one before.
    """
    before, last = degrees(x, y)
    slowing = len(x) > 3 and last - before < before - degrees(x[:-1], y[:-1])[0]
    return last - before <= 0.05 * min(abs(last), 1) or (slowing and last - before < 0.3)


def is_exponential(x: Sequence[float], y: Sequence[float]) -> bool:
    before, last = degrees(x, y)
    return last > 1.5 * before > 3
