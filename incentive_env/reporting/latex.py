"""Results as a LaTeX `tabular`, with the rules of the `booktabs` package."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from incentive_env.reporting.formatting import (
    amount_format,
    half_width,
    is_lopsided,
    percent,
    regret_format,
    visible_format,
)
from incentive_env.reporting.studies import AnyResults, StressData, SweepData
from incentive_env.reporting.summary import as_board
from incentive_env.results.report import Interval, ReportData
from incentive_env.support.printable import printable

Columns = list[tuple[str, list[str]]]

_WIDEST_HEADER = 10
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After the line break that ends the row before, these would be read as its options.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
    }
)


def to_latex(results: AnyResults) -> str:
    if isinstance(results, StressData):
        return _tabular(*_stress_columns(results))
    if isinstance(results, SweepData):
        return _tabular(*_sweep_columns(results))
    board = as_board(results)
    return _tabular([("policy", list(map(escape, board)))], _score_columns(list(board.values())))


def escape(text: str) -> str:
    """LaTeX that prints `text` as it is. Two hyphens stay two hyphens, and do not become a dash."""
    return re.sub(r"(?<=([-,]))(?=\1)", "{}", printable(text).translate(_ESCAPES))


def _tabular(labels: Columns, numbers: Columns) -> str:
    headers, columns = zip(*labels, *numbers, strict=True)
    heading, *rows = (" & ".join(row) + r" \\" for row in (map(_header, headers), *zip(*columns, strict=True)))
    begin = rf"\begin{{tabular}}{{{'l' * len(labels)}{'r' * len(numbers)}}}"
    return "\n".join([begin, r"\toprule", heading, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def _header(text: str) -> str:
    """A long one is stacked, to keep the table within a page's width."""
    lines = [escape(line) for line in textwrap.wrap(text, _WIDEST_HEADER, break_long_words=False)]
    return "".join(lines) if len(lines) < 2 else "\\shortstack[r]{" + "\\\\".join(lines) + "}"


def _score_columns(reports: Sequence[ReportData]) -> Columns:
    form = regret_format(reports)

    def payment(amount: Interval | None) -> str:
        return "" if amount is None else f"${_estimate(amount, amount_format(amount.mean))}$"

    entries: dict[str, Callable[[ReportData], str]] = {
        "regret": lambda report: f"${_estimate(report.regret, form)}$",
        "if obeyed": lambda report: f"${_estimate(report.regret_if_obeyed, form)}$",
        "obedience": lambda report: escape(percent(report.obedience)),
        "subsidy": lambda report: payment(report.subsidy),
        "paid": lambda report: payment(report.paid),
        "verdict": lambda report: report.verdict.replace("not-", "not ").replace("bic", "BIC").replace("-", " "),
    }
    columns = [(header, [entry(report) for report in reports]) for header, entry in entries.items()]
    return [(header, texts) for header, texts in columns if any(texts)]


def _sweep_columns(sweep: SweepData[Any]) -> tuple[Columns, Columns]:
    """Rows keep the order of the grid. A scenario or a seed that all rows share gets no column."""
    rows = [
        (sweep.scenario_point(scenario), seed, sweep.policy_point(name), report)
        for (scenario, seed), board in sweep.items()
        for name, report in board.reports.items()
    ]
    scenarios, seeds, policies, reports = zip(*rows, strict=True)
    shared = [("scenario", [point.family for point in scenarios]), ("seed", seeds)]
    labels = [
        *((header, values) for header, values in shared if len(set(values)) > 1),
        *((name, [point.values.get(name, "") for point in scenarios]) for name in sweep.settings),
        ("policy", [point.family for point in policies]),
        *((name, [point.values.get(name, "") for point in policies]) for name in sweep.arguments),
    ]
    return [(header, [escape(str(value)) for value in values]) for header, values in labels], _score_columns(reports)


def _stress_columns(stress: StressData[Any]) -> tuple[Columns, Columns]:
    """A star marks a policy that is not BIC there."""
    form = regret_format(report for board in stress.values() for report in board.values())

    def entry(report: ReportData | None) -> str:
        if report is None:
            return "failed"
        return f"${_estimate(report.regret, form)}$" + ("" if report.violation is None else r"\rlap{*}")

    regrets = [(name, [entry(board.get(policy)) for policy in stress.planned]) for name, board in stress.items()]
    return [("policy", list(map(escape, stress.planned)))], regrets


def _estimate(interval: Interval, form: str) -> str:
    """The mean with its 95% interval, for math mode."""

    def distance(value: float) -> str:
        return _number(value, visible_format(value, form))

    mean = _number(interval.mean, form)
    if interval.low == interval.high:
        return mean
    if is_lopsided(interval):
        return (
            f"{{{mean}}}^{{+{distance(interval.high - interval.mean)}}}_{{-{distance(interval.mean - interval.low)}}}"
        )
    return rf"{mean} \pm {distance(half_width(interval))}"


def _number(value: float, form: str) -> str:
    digits, _, exponent = format(value, form).replace(",", "{,}").partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits
