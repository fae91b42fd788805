"""Cells as numbers, however a country writes them. A whole column is read one way, and never by a guess."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from incentive_env.fitting.reading.columns import MISSING, Column, flags
from incentive_env.support.arrays import Flags, Floats
from incentive_env.support.errors import InputError

_YES = ("yes", "y", "true", "t", "ja", "wahr", "oui", "vrai", "verdadero")
_NO = ("no", "n", "false", "f", "nein", "falsch", "non", "faux", "falso")
_LARGEST_COUNT = 1e12
# Under this share of the rows, odd values may be slips.
_FEW = 0.25


def read_counts(column: Column, decimal: str | None) -> Floats:
    """[rows], with NaN where the cell is missing."""
    values = _read(column, _lowered(column), decimal, "is not a number", whole=True)
    column.refuse(((values < 0) | (values % 1 > 0))[column.codes], "is not a count: a whole number, 0 or more")
    column.refuse((values > _LARGEST_COUNT)[column.codes], f"is more than the largest count, {_LARGEST_COUNT:.0e}")
    return values.take(column.codes)


def read_outcomes(column: Column, decimal: str | None, threshold: float | None) -> Floats:
    """[rows], with NaN where the cell is missing. Yes and no are 1 and 0, and so are ratings given a `threshold`."""
    texts = _lowered(column)
    words = column.rows_where(pc.is_in(texts, pa.array(_YES + _NO)))
    for answers, digit in ((_YES, "1"), (_NO, "0")):
        texts = pc.if_else(pc.is_in(texts, pa.array(answers)), digit, texts)
    values = _read(column, texts, decimal, "is not a number, yes or no, or true or false").take(column.codes)
    # Among ratings, a yes has no place on the scale.
    if threshold is None:
        if words.any() and (ratings := _neither_0_nor_1(values)).any():
            raise InputError(f"{column.cite(int(words.argmax()))} is a word, but {column.cite(int(ratings.argmax()))}")
        return values
    if not 0 < threshold <= 1:
        column.refuse(words, f"is not a number to compare with the threshold {threshold:g}")
    return np.where(np.isnan(values), np.nan, values >= threshold)


def family_of(column: Column, outcomes: Floats, family: str | None) -> str:
    """The family of priors for these outcomes [rows]: "beta" for 0s and 1s, and "normal" for ratings."""
    ratings = _neither_0_nor_1(outcomes)
    if family == "normal" or not ratings.any():
        return family or "beta"
    advice = "is not 0 or 1: give the least rating that counts as a success with --threshold"
    if family == "beta":
        column.refuse(ratings, advice)
    # A typing slip must not change the model, or the noise, of the whole file.
    if np.count_nonzero(ratings) < _FEW * np.count_nonzero(~np.isnan(outcomes)):
        column.refuse(ratings, f"{advice}, or correct the row, or ask for --family normal")
    far_out = _far_above_the_rest(outcomes) | _far_above_the_rest(-outcomes)
    column.refuse(far_out, "is far outside the other ratings: correct the row, or ask for --family normal")
    return "normal"


def _far_above_the_rest(ratings: Floats) -> Flags:
    """[rows]: a few ratings above a gap that is three times as wide as the whole scale below it.

    A row of totals would be among them, and so would a code such as 99 for "no answer".
    """
    levels = np.sort(pd.unique(ratings[~np.isnan(ratings)]))
    # It takes three levels to show a scale.
    for below in levels[2:-1][np.diff(levels)[2:] > 3 * (levels[2:-1] - levels[:1])]:
        if (beyond := ratings > below).mean() < _FEW:
            return np.asarray(beyond)
    return np.zeros(ratings.size, bool)


def _neither_0_nor_1(values: Floats) -> Flags:
    return np.asarray((values != 0) & (values != 1) & ~np.isnan(values))


def _lowered(column: Column) -> pa.Array:
    """Compatibility forms, such as no-break spaces and wide digits, become the plain ones."""
    plain = pc.all(pc.string_is_ascii(column.texts)).as_py()
    return pc.ascii_lower(column.texts if plain else pc.utf8_normalize(column.texts, "NFKC"))


def _read(column: Column, texts: pa.Array, decimal: str | None, problem: str, whole: bool = False) -> Floats:
    """A number for each of the column's distinct texts.

    They are read once with a decimal point and once with a decimal comma. Exactly one result must make sense of the
    whole column, and be `whole` if that is asked for.
    """
    present = ~flags(pc.is_in(texts, pa.array(MISSING)))
    has_commas = pc.any(pc.match_substring(texts, ",")).as_py()
    marks = decimal or ("." if column.points_are_decimal and not has_commas else ".,")
    readings = [_with_decimal_mark(texts, mark) for mark in marks]
    unread = [present & ~np.isfinite(values) for values in readings]
    column.refuse(np.all(unread, axis=0)[column.codes], problem)
    possible = [values for values, failed in zip(readings, unread, strict=True) if not failed.any()]
    if not possible:
        comma, point = (column.cite(int(failed[column.codes].argmax())) for failed in unread)
        raise InputError(f"{comma} has a decimal comma, but {point} has a decimal point: use one throughout")
    if whole:
        possible = [values for values in possible if not (values % 1 > 0).any()] or possible
    column.refuse(
        (present & (possible[0] != possible[-1]))[column.codes],
        "could have a decimal mark or a thousands mark: say which is decimal with --decimal . or --decimal ,",
    )
    return possible[0]


def _with_decimal_mark(texts: pa.Array, mark: str) -> Floats:
    """NaN where a text is not a number that has `mark` before its decimals."""
    thousands = "[, ']" if mark == "." else "[. ']"
    integer = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
    valid = pc.match_substring_regex(texts, rf"^[+-]?({integer}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?$")
    plain = pc.replace_substring(pc.replace_substring_regex(texts, thousands, ""), mark, ".")
    return np.asarray(pc.if_else(valid, plain, "nan").cast(pa.float64()).to_numpy(), float)
