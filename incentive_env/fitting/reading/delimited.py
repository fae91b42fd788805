"""Reading named columns from delimited text, such as CSV, with Arrow's reader."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from incentive_env.fitting.reading.columns import (
    MOST_LINES_TO_HEADER,
    Column,
    NotATable,
    find_columns,
    flags,
    names_found,
)
from incentive_env.fitting.reading.request import Request
from incentive_env.support.errors import InputError, require_memory

# The comma comes last, because it also turns up inside the numbers and the text of other files.
_SEPARATORS = "\t;|,"
_BLOCK = 2**22
# Arrow lets an unclosed quote swallow the rest of a file. This last line is then swallowed too, which shows it.
_LAST_LINE = "end of the table"
_NO_QUOTES = "give --no-quotes if quotation marks are plain text in this file"


class _Layout(NamedTuple):
    lines_above: int  # the first row of data
    separator: str
    header: list[str]
    quote: str | bool  # as Arrow takes it: False if no character quotes


def delimited_columns(file: IO[str], request: Request) -> list[Column]:
    quote = False if request.quotes is False else '"'
    if request.columns is None:
        layout, first_row = _find_header(file, request.wanted, quote), ""
    else:
        layout, first_row = _find_first_row(file, request.columns, quote)
    positions = find_columns(layout.header, request.wanted)
    body, lines = _read_body(file, first_row)
    table, blank_rows = _parse(body, layout, positions)

    def place(row: int) -> str:
        number = row + 1
        for blank_row in blank_rows:
            number += blank_row <= number
        return f"row {layout.lines_above + number:,}"

    cells_span_lines = table.num_rows + len(blank_rows) < lines
    if cells_span_lines and request.quotes is None:
        every_column = _parse(body, layout, range(len(layout.header)))[0]
        if (row := _row_that_swallows_others(every_column, layout.separator, positions[-1])) is not None:
            raise InputError(
                f"{place(row)} has a quotation mark that is closed only on a later line, and the lines between look "
                f"like rows: {_NO_QUOTES}, or --quotes if those lines are one cell"
            )
    points_are_decimal = layout.separator == ","
    return [Column.from_cells(layout.header[x].strip(), table[str(x)], place, points_are_decimal) for x in positions]


def _first_lines(file: IO[str]) -> "enumerate[str]":
    """Numbered from 1, without a byte-order mark."""
    lines = islice(iter(lambda: file.readline(_BLOCK), ""), MOST_LINES_TO_HEADER)
    return enumerate((line.lstrip("\ufeff") for line in lines), 1)


def _find_header(file: IO[str], wanted: Sequence[str], quote: str | bool) -> _Layout:
    """The first line that has all the names, or else the likeliest, from which to word the error."""
    best, best_score = None, (0, 1)
    for number, line in _first_lines(file):
        for separator in _SEPARATORS:
            cells = _split(line, separator, quote)
            score = names_found(cells, wanted), len(cells)
            if score[0] == len(wanted):
                return _Layout(number, separator, cells, quote)
            if score > best_score:
                best, best_score = _Layout(number, separator, cells, quote), score
    if best is None:
        raise NotATable("it is empty, or its columns are not separated by commas, semicolons, tabs or bars")
    return best


def _find_first_row(file: IO[str], header: list[str], quote: str | bool) -> tuple[_Layout, str]:
    """For a file with no header: its layout, and the first line that is not blank."""
    for number, line in _first_lines(file):
        if line.strip():
            splits = {separator: _split(line, separator, quote) for separator in _SEPARATORS}
            for separator, cells in splits.items():
                # Some exports end every line with a separator.
                if len(cells) >= len(header) and not any(spare := cells[len(header) :]):
                    return _Layout(number - 1, separator, header + spare, quote), line
            raise InputError(
                f"--columns names {len(header)} columns, but row {number} has {max(1, *map(len, splits.values()))}: "
                f"{line.strip()[:80]!r}"
            )
    raise NotATable("it is empty")


def _split(line: str, separator: str, quote: str | bool) -> list[str]:
    if separator in line:
        # A title need not be valid CSV.
        with suppress(pa.ArrowInvalid):
            options = csv.ReadOptions(use_threads=False), csv.ParseOptions(delimiter=separator, quote_char=quote)
            return list(csv.read_csv(pa.BufferReader(f"{line}\n".encode()), *options).column_names)
    return []


def _read_body(file: IO[str], first_row: str) -> tuple[pa.Buffer, int]:
    """The rest of the file as UTF-8, and its number of lines."""
    body, line_ends = pa.BufferOutputStream(), 0
    block = first_row or file.read(_BLOCK)
    while block:
        body.write(block.encode())
        line_ends += block.count("\n")
        # A compressed file does not show its size in advance.
        require_memory(2 * body.tell(), "reading it")
        block = file.read(_BLOCK)
    body.write(f"\n{_LAST_LINE}\n".encode())
    return body.getvalue(), line_ends + 2


def _parse(body: pa.Buffer, layout: _Layout, positions: Sequence[int]) -> tuple[pa.Table, list[int]]:
    """These columns as text, named by position, and the numbers of the blank rows that the table lacks."""
    width, blank_rows = len(layout.header), []
    unclosed = f"a quotation mark opens a cell and is never closed: {_NO_QUOTES}"
    fault: str | None = unclosed

    def on_ragged_row(row: csv.InvalidRow) -> str:
        nonlocal fault
        if row.text == _LAST_LINE:
            fault = None
        elif row.text.strip(f'{layout.separator} \t\xa0"\x1a'):
            fault = (
                f"row {layout.lines_above + row.number:,} has {row.actual_columns} cells where the header has {width}: "
                f"{row.text.splitlines()[0][:80]!r}"
            )
            if "\n" in row.text:
                fault += f"; {unclosed if _LAST_LINE in row.text else _NO_QUOTES}"
            return "error"
        blank_rows.append(row.number)
        return "skip"

    kept = [str(position) for position in positions]
    with suppress(pa.ArrowInvalid):
        table = csv.read_csv(
            pa.BufferReader(body),
            # Only a single thread knows its row numbers.
            csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=_BLOCK),
            csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            csv.ConvertOptions(include_columns=kept, column_types=dict.fromkeys(kept, pa.large_string())),
        )
        if fault is None:
            return table, blank_rows
        # The unclosed cell was in the last column, so its row has the right length.
        fault = f"in row {layout.lines_above + table.num_rows + len(blank_rows):,}, {fault}"
    raise InputError(fault)


def _row_that_swallows_others(table: pa.Table, separator: str, numbers_at: int) -> int | None:
    """The first row whose quoted cell seems to hold other rows.

    A review that opens with a quotation mark, and a later one with an inch mark, make one valid cell of all the lines
    between. What gives this away is that two or more of the row's lines are as wide as the table, and have a
    number, or another of that column's values, in the column `numbers_at`.
    """
    rows = np.flatnonzero(flags(reduce(pc.or_, (pc.match_substring(cells, "\n") for cells in table.columns))))
    whole_rows = pc.binary_join_element_wise(*table.take(rows).columns, pa.scalar(separator, pa.large_string()))
    lines = pc.split_pattern(whole_rows.combine_chunks(), "\n")
    cells = pc.split_pattern(lines.flatten(), separator)
    wide = pc.greater_equal(pc.list_value_length(cells), table.num_columns)
    values = pc.list_element(cells.filter(wide), numbers_at)
    plausible = pc.or_(pc.match_substring_regex(values, r"^-?\d"), pc.is_in(values, pc.unique(table[numbers_at])))
    like_rows = np.bincount(pc.list_parent_indices(lines).filter(wide).filter(plausible).to_numpy())
    return next((int(row) for row in rows[np.flatnonzero(like_rows > 1)]), None)
