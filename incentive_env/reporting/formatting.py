"""Numbers and names as text. Rounding never makes an estimate look exact, or nearly all look like all."""

import math
from collections.abc import Iterable

from incentive_env.results.report import Interval, ReportData
from incentive_env.support.printable import printable


def regret_format(reports: Iterable[ReportData]) -> str:
    """One format for all, so that the points line up: at least three digits of the smallest regret."""
    regrets = [report.regret.mean for report in reports]
    largest = max(regrets, default=0.0)
    # Anything smaller is zero but for rounding.
    smallest = min((regret for regret in regrets if regret > 1e-9 * largest), default=1.0)
    if smallest < 1e-5 or largest >= 1e10:
        return "z.2e"
    return f"z,.{max(2 - math.floor(math.log10(smallest)), 2 if smallest < 100 else 1 if smallest < 1000 else 0)}f"


def amount_format(amount: float) -> str:
    """For one number on its own: three digits, or every digit before the point."""
    if amount == 0:
        return ".0f"
    return ".1e" if abs(amount) < 1e-4 else f",.{max(2 - math.floor(math.log10(abs(amount))), 0)}f"


def visible_format(value: float, form: str) -> str:
    """`form`, unless that would show `value` as zero."""
    if value == 0:
        return ".0f"
    return form if format(value, form) != format(0.0, form) else ".1g"


def is_lopsided(interval: Interval) -> bool:
    return not math.isclose(interval.mean - interval.low, interval.high - interval.mean, rel_tol=0.02)


def half_width(interval: Interval) -> float:
    return max(interval.mean - interval.low, interval.high - interval.mean)


def interval_text(interval: Interval, form: str) -> str:
    """Such as "±0.06", or "[3.81, 10.02]" if it is lopsided."""
    if is_lopsided(interval):
        return f"[{interval.low:{form}}, {interval.high:{form}}]"
    half = half_width(interval)
    return f"±{half:{visible_format(half, form)}}"


def estimate_text(interval: Interval, form: str) -> str:
    """The mean, followed by its interval unless it is exact."""
    mean = format(interval.mean, form)
    return mean if interval.low == interval.high else f"{mean} {interval_text(interval, form)}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def shortened(name: str, longest: int = 60) -> str:
    """Printable. A long name loses its middle, since related names tend to differ at the end."""
    text, half = printable(name), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}...{text[2 - half :]}"


def listed(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
