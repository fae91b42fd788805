"""Reading named columns from a file of delimited text, with Arrow's reader."""

import gzip
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
from pyarrow import csv

from incentive_env.fitting.columns import Column, find_columns, folded
from incentive_env.support.errors import InputError, require_memory

_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE = 100
_BLOCK = 2**22
# Arrow lets an unclosed quote swallow the rest of a file. This last line is then swallowed too, which shows it.
_LAST_LINE = "end of the table"
_NOT_TEXT = (".xls", ".xlsx", ".xlsm", ".ods", ".parquet", ".feather", ".zip", ".json", ".jsonl")


def file_columns(path: Path, wanted: Sequence[str], encoding: str) -> list[Column]:
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError("this is not a CSV file: save it as one, or pass a DataFrame to fit_priors")
    body = pa.BufferOutputStream()
    try:
        require_memory(3 * path.stat().st_size, f"reading {path}")
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=encoding) as file:
            line, separator, header = _find_header(file, wanted)
            positions = find_columns(header, wanted)
            while block := file.read(_BLOCK):
                body.write(block.encode())
    except UnicodeError:
        raise InputError(
            f"it is not {encoding} text: save it as CSV UTF-8, or name its encoding "
            "(--encoding cp1252 for Excel's plain CSV, utf-16 for its Unicode text)"
        ) from None
    except (OSError, EOFError, LookupError, zlib.error) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from None
    body.write(f"\n{_LAST_LINE}\n".encode())
    table, skipped = _parse(body.getvalue(), separator, len(header), positions, line)

    def place(row: int) -> str:
        number = row + 1
        for gap in skipped:
            number += gap <= number
        return f"row {line + number:,}"

    return [Column.of(header[x].strip(), table[str(x)], place, separator == ",") for x in positions]


def _find_header(file: TextIO, wanted: Sequence[str]) -> tuple[int, str, list[str]]:
    """The line number, separator and cells of the first line that has all the names, or else of the likeliest."""
    names, best, best_score = {folded(name) for name in wanted}, None, (0, 1)
    for number, line in enumerate(islice(iter(lambda: file.readline(_BLOCK), ""), _MOST_LINES_ABOVE + 1), 1):
        for separator in _SEPARATORS:
            cells = _split(line, separator)
            score = len(names & set(map(folded, cells))), len(cells)
            if score[0] == len(names):
                return number, separator, cells
            if score > best_score:
                best, best_score = (number, separator, cells), score
    if best is None:
        raise InputError("it is empty, or its columns are not separated by commas, semicolons, tabs or bars")
    return best


def _split(line: str, separator: str) -> list[str]:
    if separator in line:
        # A title need not be valid CSV.
        with suppress(pa.ArrowInvalid):
            text = pa.BufferReader(f"{line.lstrip(chr(0xFEFF))}\n".encode())
            options = csv.ReadOptions(use_threads=False), csv.ParseOptions(delimiter=separator)
            return list(csv.read_csv(text, *options).column_names)
    return []


def _parse(body: pa.Buffer, separator: str, width: int, positions: list[int], above: int) -> tuple[pa.Table, list[int]]:
    """The wanted columns as text, named by position, and the numbers of the blank rows that the table lacks."""
    skipped: list[int] = []
    faults = ["a quotation mark opens a cell and is never closed"]

    def on_ragged_row(row: csv.InvalidRow) -> str:
        if row.text == _LAST_LINE:
            faults.clear()
        elif row.text.strip(f'{separator} \t\xa0"\x1a'):
            unclosed = f"; {faults[0]}" if _LAST_LINE in row.text else ""
            faults.append(
                f"row {above + row.number:,} has {row.actual_columns} cells where the header has {width}: "
                f"{row.text.splitlines()[0][:80]!r}{unclosed}"
            )
            return "error"
        skipped.append(row.number)
        return "skip"

    kept = [str(position) for position in positions]
    with suppress(pa.ArrowInvalid):
        table = csv.read_csv(
            pa.BufferReader(body),
            # Only a single thread knows its row numbers.
            csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=_BLOCK),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            csv.ConvertOptions(include_columns=kept, column_types=dict.fromkeys(kept, pa.large_string())),
        )
        if not faults:
            return table, skipped
    raise InputError(faults[-1])
