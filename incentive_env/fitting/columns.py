"""A column of the user's table, and how the names that they give find their columns."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from incentive_env.support.arrays import Flags
from incentive_env.support.errors import InputError, one_of

if TYPE_CHECKING:
    from pandas import DataFrame

# Spaces of any kind, and the invisible marks that exports leave.
_PADDING = " \t\r\n\0\u00a0\u2007\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Column:
    """Row i holds `texts[codes[i]]`. Each distinct text is interpreted once, however many rows there are."""

    name: str
    texts: pa.Array
    codes: NDArray[np.integer[Any]]
    place: Callable[[int], str]  # where the user finds a row
    points_are_decimal: bool  # so 1.200 is not 1200, unless the column also has decimal commas

    @classmethod
    def of(cls, name: str, cells: pa.ChunkedArray, place: Callable[[int], str], points_are_decimal: bool) -> "Column":
        coded = cells.combine_chunks().dictionary_encode()
        column = cls(name, coded.dictionary, coded.indices.to_numpy(), place, points_are_decimal)
        trimmed = pc.utf8_trim(column.texts, _PADDING)
        return column if trimmed.equals(column.texts) else column.merged(trimmed)

    def merged(self, texts: pa.Array) -> "Column":
        """With each text replaced, and those that become equal made one."""
        coded = texts.dictionary_encode()
        return replace(self, texts=coded.dictionary, codes=coded.indices.to_numpy()[self.codes])

    def labels(self) -> "Column":
        """With accents in one form, as they look the same either way."""
        if pc.all(pc.string_is_ascii(self.texts)).as_py():
            return self
        return self.merged(pa.array([unicodedata.normalize("NFC", x) for x in self.texts.to_pylist()], self.texts.type))

    def blank(self) -> Flags:
        """[rows]"""
        return flags(pc.equal(self.texts, "")).take(self.codes)

    def refuse(self, rows: Flags, problem: str) -> None:
        """Raise about the first of these rows, if there is one."""
        if count := np.count_nonzero(rows):
            more = f" ({count:,} rows are like this)" if count > 1 else ""
            raise InputError(f"{self.quote(int(rows.argmax()))} {problem}{more}")

    def quote(self, row: int) -> str:
        return f"{self.place(row)}, column {self.name!r}: {self.texts[self.codes[row]].as_py()[:60]!r}"


def flags(array: pa.Array) -> Flags:
    return np.asarray(array.to_numpy(zero_copy_only=False), bool)


def folded(name: str) -> str:
    """What is left of a header without its case, spacing and quotes."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()).strip(f'"{_PADDING}')


def find_columns(header: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The position of each wanted name. An exact match comes before one in another case or spacing."""
    found = []
    for name in wanted:
        matches = [place for place, cell in enumerate(header) if cell == name]
        matches = matches or [place for place, cell in enumerate(header) if folded(cell) == folded(name)]
        if not matches:
            one_of("column", name, [cell.strip()[:40] for cell in header[:40]])
        if len(matches) != 1:
            raise InputError(f"{len(matches)} columns are called {name!r}: give them different names")
        if matches[0] in found:
            raise InputError(f"column {name!r} is given for two purposes")
        found.append(matches[0])
    return found


def frame_columns(frame: "DataFrame", wanted: Sequence[str]) -> list[Column]:
    """The levels of a named index count as columns, since that is where `groupby` leaves the groups."""
    import pandas as pd

    levels: list[Any] = [level for level in frame.index.names if level is not None and level not in frame.columns]
    header, columns = [str(name) for name in (*frame.columns, *levels)], []
    for position in find_columns(header, wanted):
        level = position - frame.shape[1]
        codes, values = pd.factorize(
            frame.iloc[:, position] if level < 0 else frame.index.get_level_values(levels[level])
        )
        distinct = np.asarray(values)
        is_number = distinct.dtype.kind in "biuf"
        texts = pa.array(distinct if is_number else [str(value) for value in values]).cast(pa.large_string())
        # A missing value has the code -1, which picks the blank at the end.
        texts = pa.concat_arrays([texts, pa.array([""], texts.type)])
        column = Column(header[position], texts, codes, lambda row: f"row {frame.index[row]}", True)
        columns.append(column.merged(pc.utf8_trim(texts, _PADDING)))
    return columns
