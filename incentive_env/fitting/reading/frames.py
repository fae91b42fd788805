"""Reading named columns from a DataFrame, and from the formats that pandas reads into one."""

from collections.abc import Callable, Sequence
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from incentive_env.fitting.reading.columns import (
    LARGEST_EXACT,
    MOST_LINES_TO_HEADER,
    Column,
    as_texts,
    find_columns,
    names_found,
)
from incentive_env.fitting.reading.request import Request
from incentive_env.support.errors import InputError, one_of


def frame_columns(frame: pd.DataFrame, wanted: Sequence[str], row_word: str = "row") -> list[Column]:
    """The levels of a named index count as columns, since that is where `groupby` leaves the groups."""
    levels: list[Any] = [level for level in frame.index.names if level is not None and level not in frame.columns]
    header, columns = [str(name) for name in (*frame.columns, *levels)], []
    for position in find_columns(header, wanted):
        level = position - frame.shape[1]
        cells = frame.iloc[:, position] if level < 0 else frame.index.get_level_values(levels[level])
        columns.append(_column(header[position], cells, lambda row: f"{row_word} {frame.index[row]}"))
    return columns


def _column(name: str, cells: "pd.Series[Any] | pd.Index[Any]", place: Callable[[int], str]) -> Column:
    try:
        codes, values = pd.factorize(cells)
    except TypeError:
        raise InputError(f"column {name!r} holds lists or records, where single values are needed") from None
    distinct = np.asarray(values)
    texts = as_texts(pa.array(distinct if distinct.dtype.kind in "biuf" else [str(value) for value in values]))
    # A missing value has the code -1, which picks the blank at the end.
    coded = pa.concat_arrays([texts, pa.array([""], texts.type)]).dictionary_encode()
    return Column(name, coded.dictionary, coded.indices.to_numpy()[codes], place)


def json_columns(file: IO[str], request: Request, lines: bool) -> list[Column]:
    """JSON Lines if `lines`, and otherwise one list of records."""
    # By default pandas would turn ids that look like numbers into numbers.
    frame = pd.read_json(file, lines=lines, dtype=False, precise_float=True)
    if frame.empty:
        raise InputError("it is empty")
    return frame_columns(frame.set_axis(range(1, len(frame) + 1)), request.wanted, "record")


def workbook_columns(file: IO[bytes], request: Request) -> list[Column]:
    """From the one sheet that has the wanted columns, or the one that the user names."""
    sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    if request.sheet is not None:
        sheets = {request.sheet: sheets[one_of("sheet", request.sheet, list(map(str, sheets)))]}
    tables = {name: _with_header(sheet, request) for name, sheet in sheets.items() if not sheet.empty}
    if not tables:
        raise InputError("it is empty")
    found = {name: names_found(list(table.columns), request.wanted) for name, table in tables.items()}
    complete = [name for name in tables if found[name] == len(request.wanted)]
    if len(complete) > 1:
        raise InputError(f"the sheets {', '.join(map(repr, complete))} all have these columns: choose with --sheet")
    table = tables[max(tables, key=found.__getitem__)]
    cells = table.iloc[:, find_columns(list(table.columns), request.wanted)]
    return frame_columns(cells.map(_as_shown), request.wanted)


def _as_shown(cell: object) -> str:
    """A spreadsheet keeps 15 digits of a number, so a longer one must not pass for an exact id."""
    return f"{cell:e}" if isinstance(cell, int) and abs(cell) >= LARGEST_EXACT else str(cell)


def _with_header(sheet: pd.DataFrame, request: Request) -> pd.DataFrame:
    """The rows below the likeliest header, under its names, and numbered as the spreadsheet numbers them."""
    sheet = sheet.set_axis(range(1, len(sheet) + 1))
    if request.columns is not None:
        if len(request.columns) != sheet.shape[1]:
            raise InputError(f"--columns names {len(request.columns)} columns, but a sheet has {sheet.shape[1]}")
        return sheet.set_axis(request.columns, axis=1)
    lines = [list(map(str, cells)) for cells in sheet.head(MOST_LINES_TO_HEADER).to_numpy()]
    header = max(lines, key=lambda cells: names_found(cells, request.wanted))
    return sheet.iloc[lines.index(header) + 1 :].set_axis(header, axis=1)
