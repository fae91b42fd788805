"""A column of the user's table, and how the names that they give find their columns."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from incentive_env.support.arrays import Flags
from incentive_env.support.errors import InputError, one_of

#: A header is looked for among this many lines, since exports often put a title above it.
MOST_LINES_TO_HEADER = 101
#: What databases, spreadsheets and statistics packages write for a missing value, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n", "-")
# Spaces of any kind, and the invisible marks that exports leave.
_PADDING = " \t\r\n\0\u00a0\u2007\u200b\u202f\u3000\ufeff"
#: Above this, a double cannot hold every whole number, and a spreadsheet has already rounded it to 15 digits.
LARGEST_EXACT = 1e15

Codes = NDArray[np.integer[Any]]


class NotATable(InputError):
    """The file is not in the format that it was read as."""


@dataclass(frozen=True)
class Column:
    """Row i holds `texts[codes[i]]`. Each distinct text is interpreted once, however many rows there are."""

    name: str
    texts: pa.Array
    codes: Codes
    #: From a row's position to the words by which the user finds it, such as "row 12".
    place: Callable[[int], str]
    #: Whether 1.200 is known not to mean 1200. Decimal commas elsewhere in the column overrule this.
    points_are_decimal: bool = True

    @classmethod
    def from_cells(
        cls, name: str, cells: pa.ChunkedArray, place: Callable[[int], str], points_are_decimal: bool = True
    ) -> "Column":
        """From an Arrow column of text, numbers or Booleans."""
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        coded = cells.combine_chunks().dictionary_encode(null_encoding="encode")
        column = cls(name, coded.dictionary, coded.indices.to_numpy(), place, points_are_decimal)
        return column.with_texts(as_texts(coded.dictionary))

    def with_texts(self, texts: pa.Array) -> "Column":
        """The column with each distinct text replaced. Texts that become equal are merged."""
        if texts.equals(self.texts):
            return self
        coded = texts.dictionary_encode()
        return replace(self, texts=coded.dictionary, codes=coded.indices.to_numpy()[self.codes])

    def rows_where(self, of_texts: pa.Array) -> Flags:
        """[rows], from a Boolean for each distinct text."""
        return flags(of_texts).take(self.codes)

    def refuse(self, rows: Flags, problem: str) -> None:
        """Raise an error about the first of these rows, if there is one."""
        if count := np.count_nonzero(rows):
            more = f" ({count:,} rows are like this)" if count > 1 else ""
            raise InputError(f"{self.cite(int(rows.argmax()))} {problem}{more}")

    def cite(self, row: int) -> str:
        """A cell's place and text, for a message."""
        return f"{self.place(row)}, column {self.name!r}: {self.texts[self.codes[row]].as_py()[:60]!r}"


def as_texts(values: pa.Array) -> pa.Array:
    """Values as a CSV file would show them, trimmed. A missing one is blank, and 7.0 is "7"."""
    texts = values.cast(pa.large_string())
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False).astype(float)
        whole = (abs(numbers) < LARGEST_EXACT) & (numbers == np.trunc(numbers))
        texts = pc.if_else(whole, pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(texts.type), texts)
    return pc.utf8_trim(texts.fill_null(""), _PADDING)


def flags(array: pa.Array) -> Flags:
    return np.asarray(array.to_numpy(zero_copy_only=False), bool)


def names_found(header: Sequence[str], wanted: Sequence[str]) -> int:
    """How many of the wanted names a line has. The header is the first line that has them all."""
    cells = set(map(_folded, header))
    return sum(_folded(name) in cells for name in wanted)


def find_columns(header: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The position of each wanted name. An exact match comes before one in another case or spacing."""
    found = []
    for name in wanted:
        matches = [place for place, cell in enumerate(header) if cell == name]
        matches = matches or [place for place, cell in enumerate(header) if _folded(cell) == _folded(name)]
        if not matches:
            _refuse_unknown(name, [cell.strip()[:40] for cell in header[:40]])
        if len(matches) != 1:
            raise InputError(f"{len(matches)} columns are called {name!r}: give them different names")
        if matches[0] in found:
            raise InputError(f"column {name!r} is given for two purposes")
        found.append(matches[0])
    return found


def _refuse_unknown(name: str, header: list[str]) -> None:
    try:
        one_of("column", name, header)
    except InputError as error:
        if any(cell[:1].isdigit() for cell in header):
            raise InputError(f"{error}; if there is no header, name every column with --columns") from None
        raise


def _folded(name: str) -> str:
    """What is left of a column's name without its case, spacing and quotes."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()).strip(f'"{_PADDING}')
