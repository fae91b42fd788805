"""Results as HTML: tables for a notebook, and a page that needs no other file. Figures arrive as SVG."""

import base64
from functools import cache
from typing import Any

import jinja2

from incentive_env.reporting import prose, tables
from incentive_env.reporting.findings import findings
from incentive_env.reporting.formatting import shortened
from incentive_env.reporting.studies import AnyResults, StressData, SweepData
from incentive_env.reporting.summary import as_board
from incentive_env.results.report import ReportData, Results
from incentive_env.support.printable import printable
from incentive_env.support.stored import RELEASE


def fragment(results: AnyResults) -> str:
    if isinstance(results, SweepData):
        return "".join(_scores(board, title) for title, board in results.titled().items())
    if isinstance(results, StressData):
        return _scores(results.planned) + stress_section(results)
    return _scores(results)


def scores_page(results: Results, overview: bytes, stress: str = "") -> str:
    """The page of a report or a leaderboard. `stress` is a `stress_section`."""
    from incentive_env.reporting import figures

    setting, reports = results.setting, {} if isinstance(results, ReportData) else results
    return _render(
        "scores_page.html",
        title=shortened(results.policy) if isinstance(results, ReportData) else "Leaderboard",
        scores=_scores(results, with_notes=False),
        stress=stress,
        overview=overview if as_board(results) else None,
        policies=[
            (shortened(name), findings(report), figures.render(figures.by_arm(report), "svg"))
            for name, report in reports.items()
        ],
        names=setting.names,
        priors=None if isinstance(setting.arms, dict) else setting.arms,
        joint_prior=prose.joint_prior_text(setting.arms) if isinstance(setting.arms, dict) else None,
    )


def sweep_page(sweep: SweepData[Any], figure: bytes) -> str:
    return _render("sweep_page.html", title="Sweep", scores=fragment(sweep), figure=figure)


def stress_section(stress: StressData[Any], figure: bytes | None = None) -> str:
    return _render(
        "stress.html",
        regrets=tables.stress_table(stress, every_interval=True),
        mark=tables.VIOLATION_MARK,
        figure=figure,
        departures=prose.departures(stress),
        failures=prose.stress_failures(stress),
    )


def _scores(results: Results, title: str = "", with_notes: bool = True) -> str:
    board, is_report = as_board(results), isinstance(results, ReportData)
    by_type = board and len(results.setting.agent_types) > 1 and not is_report
    return _render(
        "scores.html",
        title=title,
        headings=[prose.heading(results), *prose.circumstances(results.setting)],
        scores=tables.score_table(board) if board else None,
        obedience=tables.obedience_table(board) if by_type else None,
        sentences=prose.remarks(results),
        notes=prose.notes(board) if with_notes and not is_report else [],
        failures=prose.failures(board),
    )


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("incentive_env.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(release=RELEASE, left_aligned=tables.LEFT_ALIGNED)
    templates.filters["printable"] = printable
    templates.filters["image"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return templates
