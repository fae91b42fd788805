"""Results for a terminal. No number is ever cut short: names fold, and a narrow screen gets a list."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from incentive_env.reporting import prose, tables
from incentive_env.reporting.studies import AnyResults, StressData, SweepData
from incentive_env.reporting.summary import as_board
from incentive_env.reporting.tables import INTERVAL, POLICY, REGRET, TextTable
from incentive_env.results.report import ReportData, Results
from incentive_env.support.printable import printable

# The width of text that goes to no screen.
PAGE_WIDTH = 100
_COLOURS = {"bic": "green", "not-bic": "red", "no-violation-found": "cyan"}
_GAP = 2
_NARROWEST_NAME, _ROOMY_NAME = 10, 20


@dataclass(frozen=True)
class View:
    """What Rich prints for any results."""

    results: AnyResults

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        layout = _Layout(options.max_width, "+-" if options.ascii_only else "±")
        if isinstance(self.results, SweepData):
            for place, (title, board) in enumerate(self.results.titled().items()):
                yield Text("\n" * bool(place) + printable(title), "bold")
                yield from layout.scores(board)
        elif isinstance(self.results, StressData):
            yield from layout.scores(self.results.planned)
            yield from layout.stress(self.results)
        else:
            yield from layout.scores(self.results)


def plain_text(renderable: RenderableType) -> str:
    """Without colour."""
    page = io.StringIO()
    Console(file=page, width=PAGE_WIDTH, color_system=None, force_jupyter=False, legacy_windows=False).print(renderable)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


@dataclass(frozen=True)
class _Layout:
    width: int
    plus_minus: str

    def scores(self, results: Results) -> Iterator[RenderableType]:
        board, setting = as_board(results), results.setting
        yield Text(prose.heading(results), "bold")
        yield Text("\n".join([prose.arm_list(setting.names, setting.arms), *prose.circumstances(setting)]), "dim")
        if board:
            yield Text()
            yield self._table(tables.score_table(board))
        if board and len(setting.agent_types) > 1 and not isinstance(results, ReportData):
            yield Text("\nObedience by agent type", "bold")
            yield self._table(tables.obedience_table(board))
        if sentences := prose.remarks(results):
            yield Text("\n" + "\n".join(sentences).replace("±", self.plus_minus))
        if not isinstance(results, ReportData):
            yield from (Text(note, "dim") for note in prose.notes(results))
        yield from (Text(failure, "yellow") for failure in prose.failures(board))

    def stress(self, stress: StressData[Any]) -> Iterator[RenderableType]:
        yield Text("\nRegret in worlds that the policies did not plan for", "bold")
        for block in self._in_blocks(tables.stress_table(stress, every_interval=False)):
            yield from (self._table(block), Text())
        yield Text(
            f"{tables.VIOLATION_MARK} Not BIC there. A 95% interval is shown if it reaches over {tables.WIDE:.0%} "
            "from the estimate."
        )
        yield from (Text(description, "dim") for description in prose.departures(stress))
        yield from (Text(failure, "yellow") for failure in prose.stress_failures(stress))

    def _in_blocks(self, table: TextTable) -> Iterator[TextTable]:
        """The table's columns, as many at a time as fit beside the names."""
        names = {POLICY: table[POLICY]}
        name_width = min(_column_width(POLICY, table[POLICY]), self.width // 3)
        block: TextTable = {}
        for header in list(table)[1:]:
            if block and self._room_beside(block | {header: table[header]}) < name_width:
                yield names | block
                block = {}
            block[header] = table[header]
        yield names | block

    def _table(self, table: TextTable) -> RenderableType:
        names = table[POLICY]
        numbers = {
            header: [text.replace("±", self.plus_minus) for text in texts]
            for header, texts in table.items()
            if header != POLICY
        }
        needed = _column_width(POLICY, names)
        if self._room_beside(numbers) >= min(needed, _ROOMY_NAME):
            return _grid(names, numbers, min(needed, self._room_beside(numbers)))
        tighter = _with_intervals_merged(numbers) if INTERVAL in numbers else numbers
        if self._room_beside(tighter) >= min(needed, _NARROWEST_NAME):
            return _grid(names, tighter, min(needed, self._room_beside(tighter)))
        return _list(names, numbers)

    def _room_beside(self, numbers: TextTable) -> int:
        return self.width - sum(_column_width(header, texts) + _GAP for header, texts in numbers.items())


def _grid(names: list[str], numbers: TextTable, name_width: int) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, _GAP // 2))
    table.add_column(POLICY, width=name_width, overflow="fold")
    widths = [_column_width(header, texts) for header, texts in numbers.items()]
    for header, width in zip(numbers, widths, strict=True):
        table.add_column(Text(header, justify="left" if header in tables.LEFT_ALIGNED else "right"), width=width)
    for name, *texts in zip(names, *numbers.values(), strict=True):
        folded = name if _width(name) <= name_width else name.replace("(", "\n(", 1).lstrip("\n")
        # Padded here, since Rich would drop the space that keeps an unmarked number in line with a marked one.
        padded = [
            text if header in tables.LEFT_ALIGNED else "\n".join(line.rjust(width) for line in text.split("\n"))
            for header, text, width in zip(numbers, texts, widths, strict=True)
        ]
        table.add_row(Text(folded), *(Text(text, _COLOURS.get(text, "")) for text in padded))
    return table


def _list(names: list[str], numbers: TextTable) -> Text:
    entries = [
        "\n".join(
            [name, *(f"  {header} {' '.join(texts[row].split())}" for header, texts in numbers.items() if texts[row])]
        )
        for row, name in enumerate(names)
    ]
    return Text("\n\n".join(entries))


def _with_intervals_merged(numbers: TextTable) -> TextTable:
    """Two columns in one: a short interval stands beside its regret, and a lopsided one under it."""
    width = max((len(interval) for interval in numbers[INTERVAL] if not interval.startswith("[")), default=0)
    merged = [
        f"{regret}\n{interval}" if interval.startswith("[") else f"{regret} {interval:>{width}}"
        for regret, interval in zip(numbers[REGRET], numbers[INTERVAL], strict=True)
    ]
    others = {header: texts for header, texts in numbers.items() if header not in (REGRET, INTERVAL)}
    return {"regret (95%)": merged} | others


def _column_width(header: str, texts: list[str]) -> int:
    """A header may wrap between its words."""
    return max(map(_width, [*header.split(), *texts]))


def _width(text: str) -> int:
    return max(map(cell_len, text.split("\n")))
