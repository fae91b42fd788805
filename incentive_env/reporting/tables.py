"""The tables that the terminal and the page share, as columns of text under their headers."""

from collections.abc import Callable
from typing import Any

from incentive_env.reporting.formatting import (
    amount_format,
    estimate_text,
    half_width,
    interval_text,
    percent,
    regret_format,
)
from incentive_env.reporting.studies import StressData
from incentive_env.reporting.summary import has_exact_regret
from incentive_env.results.report import Board, Interval, ReportData
from incentive_env.support.printable import printable

TextTable = dict[str, list[str]]

POLICY, REGRET, INTERVAL, VERDICT = "policy", "regret", "95% interval", "verdict"
LEFT_ALIGNED = (POLICY, INTERVAL, VERDICT)
VIOLATION_MARK = "*"
# A table with no room for every interval still shows those that reach further than this share of their mean.
WIDE = 0.05


def score_table(board: Board) -> TextTable:
    """A row a policy. A column that would be empty is left out."""
    form, optimum = regret_format(board.values()), board.optimum

    def payment(amount: Interval | None) -> str:
        return "" if amount is None else format(amount.mean, amount_format(amount.mean))

    columns: dict[str, Callable[[ReportData], str]] = {
        REGRET: lambda report: format(report.regret.mean, form),
        INTERVAL: lambda report: "exact" if has_exact_regret(report) else interval_text(report.regret, form),
        "if obeyed": lambda report: format(report.regret_if_obeyed.mean, form),
        "obedience": lambda report: percent(report.obedience),
        "subsidy": lambda report: payment(report.subsidy),
        "paid": lambda report: payment(report.paid),
        VERDICT: lambda report: report.verdict,
        "above optimum": lambda report: "" if optimum is None else format(report.regret.mean - optimum, f"+{form}"),
    }
    table = {header: [text(report) for report in board.values()] for header, text in columns.items()}
    return {POLICY: list(map(printable, board))} | {header: texts for header, texts in table.items() if any(texts)}


def obedience_table(board: Board) -> TextTable:
    """A row a policy, and a column for each agent type."""
    by_type = zip(*(report.obedience_by_type for report in board.values()), strict=True)
    columns = {f"type {place}": list(map(percent, shares)) for place, shares in enumerate(by_type)}
    return {POLICY: list(map(printable, board))} | columns


def stress_table(stress: StressData[Any], every_interval: bool) -> TextTable:
    """Regrets, with a row a policy and a column for each departure. An interval goes on a second line."""
    form = regret_format(report for board in stress.values() for report in board.values())

    def entry(report: ReportData | None) -> str:
        if report is None:
            return "failed "
        mean, _, interval = estimate_text(report.regret, form).partition(" ")
        mean += " " if report.violation is None else VIOLATION_MARK
        shown = every_interval or half_width(report.regret) > WIDE * report.regret.mean
        return f"{mean}\n{interval} " if interval and shown else mean

    columns = {
        printable(name): [entry(board.get(policy)) for policy in stress.planned] for name, board in stress.items()
    }
    return {POLICY: list(map(printable, stress.planned))} | columns
