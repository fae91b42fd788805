"""The table of scores as text, for the terminal and the page alike."""

import math
from typing import NamedTuple

from incentive_env.results.report import Board, Interval
from incentive_env.support.printable import printable


class Row(NamedTuple):
    policy: str
    regret: str
    interval: str  # "±0.06", "[3.81, 10.02]" if it is lopsided, or "exact"
    if_obeyed: str
    obedience: str
    verdict: str
    above_optimum: str  # empty where no optimum is known


def score_rows(board: Board) -> list[Row]:
    form = regret_format(board)
    return [
        Row(
            printable(name),
            format(report.regret.mean, form),
            "exact" if report.method == "exact" else interval_text(report.regret, form),
            format(report.regret_if_obeyed.mean, form),
            percent(report.obedience),
            report.verdict,
            "" if board.optimum is None else format(report.regret.mean - board.optimum, f"+{form}"),
        )
        for name, report in board.items()
    ]


def regret_format(board: Board) -> str:
    """One format for all, so that the points line up: at least three digits of the smallest regret."""
    regrets = [report.regret.mean for report in board.values()]
    largest = max(regrets, default=0.0)
    # Anything smaller is zero but for rounding.
    smallest = min((regret for regret in regrets if regret > 1e-9 * largest), default=1.0)
    if smallest < 1e-5 or largest >= 1e10:
        return "z.2e"
    return f"z,.{max(2 - math.floor(math.log10(smallest)), 2 if smallest < 100 else 1)}f"


def interval_text(interval: Interval, form: str) -> str:
    below, above = interval.mean - interval.low, interval.high - interval.mean
    if not math.isclose(below, above, rel_tol=0.02):
        return f"[{interval.low:{form}}, {interval.high:{form}}]"
    half = max(below, above)
    # An estimate must not pass for exact.
    return f"±{half:{form}}" if format(half, form) != format(0.0, form) else f"±{half:.1g}"


def shortened(name: str, longest: int = 60) -> str:
    """Printable. A long name loses its middle, since related names tend to differ at the end."""
    text, half = printable(name), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}...{text[2 - half :]}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"
