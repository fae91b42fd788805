"""Results as HTML: a table for a notebook, and a page that needs no other file."""

import base64
from functools import cache
from importlib.metadata import version

import jinja2

from incentive_env.reporting import prose
from incentive_env.reporting.scores import score_rows, shortened
from incentive_env.reporting.summary import as_board
from incentive_env.results.report import ReportData, Results
from incentive_env.support.printable import printable


def fragment(results: Results) -> str:
    return _render("scores.html", results)


def page(results: Results, overview: bytes) -> str:
    """`overview` is the main figure as SVG."""
    from incentive_env.reporting import figures

    reports = {} if isinstance(results, ReportData) else results
    policies = [
        (shortened(name), prose.findings(report), figures.render(figures.by_arm(report), "svg"))
        for name, report in reports.items()
    ]
    return _render(
        "page.html",
        results,
        title=shortened(results.policy) if isinstance(results, ReportData) else "Leaderboard",
        arms=zip(map(printable, results.setting.names), map(printable, results.setting.arms), strict=True),
        overview=overview,
        policies=policies,
        version=version("incentive-env"),
    )


def _render(template: str, results: Results, **more: object) -> str:
    board = as_board(results)
    return (
        _templates()
        .get_template(template)
        .render(
            heading=prose.heading(results),
            rows=score_rows(board),
            has_optimum=board.optimum is not None,
            sentences=prose.remarks(results),
            failures=prose.failures(board),
            **more,
        )
    )


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("incentive_env.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["image"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return templates
