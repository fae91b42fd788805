"""Results for a terminal. No number is ever cut short: names fold, and a narrow screen gets a list."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from incentive_env.evaluation.report import Report, Results
from incentive_env.reporting import words
from incentive_env.reporting.scores import Row, score_rows
from incentive_env.reporting.summary import as_board

_HEADERS = ("policy", "regret\n(95%)", "regret if\nobeyed", "obedience", "verdict", "above\noptimum")
_TIGHT_HEADERS = (*_HEADERS[:2], "if\nobeyed", *_HEADERS[3:])
_COLOURS = {"bic": "green", "not-bic": "red", "no-violation-found": "cyan"}
_GAP = 2
_NARROWEST_NAME = 10


@dataclass(frozen=True)
class View:
    """What Rich prints for a report or a leaderboard."""

    results: Results

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        results, board = self.results, as_board(self.results)
        yield Text(words.heading(results), "bold")
        yield Text(words.arm_list(results.setting), "dim")
        if rows := score_rows(board):
            if options.ascii_only:
                rows = [row._replace(interval=row.interval.replace("±", "+-")) for row in rows]
            yield Text()
            yield _table(rows, options.max_width) or Text("\n\n".join(map(_listed, rows)))
        if sentences := words.findings(results) if isinstance(results, Report) else words.standings(results):
            yield Text("\n" + "\n".join(sentences))
        for failure in words.failures(board):
            yield Text(failure, "yellow")


def plain_text(renderable: RenderableType) -> str:
    """In 80 columns, without colour."""
    page = io.StringIO()
    Console(file=page, width=80, color_system=None, force_jupyter=False, legacy_windows=False).print(renderable)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _table(rows: list[Row], width: int) -> Table | None:
    """None if the numbers leave too little room for the names."""
    policies, _, _, *others = zip(*rows, strict=True)
    columns = [policies, _regret_cells(rows), *filter(any, others)]
    for headers in (_HEADERS, _TIGHT_HEADERS):
        widths = [max(map(_width, (header, *cells))) for header, cells in zip(headers, columns, strict=False)]
        room = width - sum(widths[1:]) - _GAP * len(widths[1:])
        if room >= widths[0]:
            break
    if room < min(widths[0], _NARROWEST_NAME):
        return None
    widths[0] = min(widths[0], room)
    table = Table(box=None, pad_edge=False, padding=(0, _GAP // 2))
    for header, cells_width in zip(headers, widths, strict=False):
        is_text = header in ("policy", "verdict")
        table.add_column(header, width=cells_width, justify="left" if is_text else "right", overflow="fold")
    for row, cells in zip(rows, zip(*columns, strict=True), strict=True):
        texts = [Text(cell) for cell in cells]
        texts[_HEADERS.index("verdict")].stylize(_COLOURS[row.verdict])
        table.add_row(*texts)
    return table


def _regret_cells(rows: list[Row]) -> tuple[str, ...]:
    """A short interval stands beside its number, and a lopsided one under it."""
    beside = ["" if row.interval.startswith("[") else row.interval for row in rows]
    width = max(map(len, beside))
    return tuple(
        f"{row.regret} {short:>{width}}" if short else f"{row.regret}\n{row.interval}"
        for row, short in zip(rows, beside, strict=True)
    )


def _listed(row: Row) -> str:
    values = (f"{row.regret} {row.interval}", *row[3:])
    labels = (" ".join(header.split()) for header in _HEADERS[1:])
    return "\n".join([row.policy, *(f"  {label} {x}" for label, x in zip(labels, values, strict=True) if x)])


def _width(cell: str) -> int:
    return max(map(cell_len, cell.split("\n")))
