"""Results for a terminal. No number is ever cut short: names fold, and a narrow screen gets a list."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from incentive_env.reporting import prose
from incentive_env.reporting.scores import Row, score_rows
from incentive_env.reporting.summary import as_board
from incentive_env.results.report import ReportData, Results

_HEADERS = Row("policy", "regret", "95%\ninterval", "if\nobeyed", "obedience", "verdict", "above\noptimum")
_LEFT_ALIGNED = (_HEADERS.policy, _HEADERS.interval, _HEADERS.verdict)
_COLOURS = {"bic": "green", "not-bic": "red", "no-violation-found": "cyan"}
_GAP = 2
_NARROWEST_NAME, _ROOMY_NAME = 10, 20


@dataclass(frozen=True)
class View:
    """What Rich prints for a report or a leaderboard."""

    results: Results

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        results, board = self.results, as_board(self.results)
        plus_minus = "+-" if options.ascii_only else "±"
        yield Text(prose.heading(results), "bold")
        yield Text(prose.arm_list(results.setting), "dim")
        if rows := score_rows(board):
            rows = [row._replace(interval=row.interval.replace("±", plus_minus)) for row in rows]
            yield Text()
            yield _table(rows, options.max_width) or Text("\n\n".join(map(_listed, rows)))
        if sentences := prose.remarks(results):
            yield Text("\n" + "\n".join(sentences).replace("±", plus_minus))
        if not isinstance(results, ReportData):
            yield from (Text(note, "dim") for note in prose.notes(results))
        for failure in prose.failures(board):
            yield Text(failure, "yellow")


def plain_text(renderable: RenderableType) -> str:
    """In 80 columns, without colour."""
    page = io.StringIO()
    Console(file=page, width=80, color_system=None, force_jupyter=False, legacy_windows=False).print(renderable)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _table(rows: list[Row], width: int) -> Table | None:
    """None if the numbers leave too little room for the names."""
    plain = {header: cells for header, cells in zip(_HEADERS, zip(*rows, strict=True), strict=True) if any(cells)}
    names = [row.policy for row in rows]
    plain.pop(_HEADERS.policy, None)
    tight = {"regret\n(95%)": _regret_cells(rows)} | dict(list(plain.items())[2:])
    for columns in (plain, tight):
        widths = [max(map(_width, (header, *cells))) for header, cells in columns.items()]
        room, needed = width - sum(widths) - _GAP * len(widths), max(map(_width, (_HEADERS.policy, *names)))
        if room >= min(needed, _ROOMY_NAME):
            break
    if room < min(needed, _NARROWEST_NAME):
        return None
    table = Table(box=None, pad_edge=False, padding=(0, _GAP // 2))
    for header, size in zip((_HEADERS.policy, *columns), (min(needed, room), *widths), strict=True):
        table.add_column(header, width=size, justify="left" if header in _LEFT_ALIGNED else "right", overflow="fold")
    for name, *cells in zip(names, *columns.values(), strict=True):
        folded = name if _width(name) <= room else name.replace("(", "\n(", 1).lstrip("\n")
        table.add_row(Text(folded), *(Text(cell, _COLOURS.get(cell, "")) for cell in cells))
    return table


def _regret_cells(rows: list[Row]) -> tuple[str, ...]:
    """Two columns in one: a short interval stands beside its number, and a lopsided one under it."""
    beside = ["" if row.interval.startswith("[") else row.interval for row in rows]
    width = max(map(len, beside))
    return tuple(
        f"{row.regret} {short:>{width}}" if short else f"{row.regret}\n{row.interval}"
        for row, short in zip(rows, beside, strict=True)
    )


def _listed(row: Row) -> str:
    labels = (header.replace("\n", " ") for header in _HEADERS[1:])
    return "\n".join([row.policy, *(f"  {label} {x}" for label, x in zip(labels, row[1:], strict=True) if x)])


def _width(cell: str) -> int:
    return max(map(cell_len, cell.split("\n")))
