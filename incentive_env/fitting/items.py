"""From rows to each group's items, with the number and the total of their outcomes."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from incentive_env.fitting.reading.columns import Column
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.errors import InputError, TooLargeError

MOST_GROUPS = 10_000
# Among fewer items, one could equal the sum of the others by chance.
_FEWEST_FOR_A_TOTAL = 6


class Items(NamedTuple):
    """One group's items. Each field is [items]."""

    totals: Floats  # successes, or the sum of the ratings
    trials: Floats
    squares: Floats  # the ratings' sum of squares about their item's average
    ids: pa.Array | None


def usable_rows(labels: list[Column], values: Column, numbers: Floats) -> tuple[Flags, list[str]]:
    """The rows that have all their cells, and a note on the others. A wholly blank row needs none."""
    gaps = [(column, column.rows_where(pc.equal(column.texts, ""))) for column in labels]
    gaps.append((values, np.isnan(numbers)))
    blank = np.logical_and.reduce([missing for _, missing in gaps])
    usable, notes = ~blank, []
    for column, missing in gaps:
        if count := int(np.count_nonzero(dropped := missing & usable)):
            first = column.place(int(dropped.argmax()))
            notes.append(f"left out {count:,} row{'s' * (count > 1)} with no value for {column.name!r}, from {first}")
            usable &= ~missing
    if not usable.any():
        raise InputError("; ".join(["there are no rows of data", *notes]))
    return usable, notes


def items_by_group(
    group: Column, item: Column | None, totals: Floats, trials: Floats, usable: Flags, ratings: bool
) -> Iterator[tuple[str, Items]]:
    """Groups come in the order of their names. An item belongs to its group: item 1 of two groups is two items.

    `totals`, `trials` and `usable` are [rows]. With no `item` column, each row is an item. Sums of squares are worked
    out only for `ratings`.
    """
    groups, totals, trials = group.codes[usable], totals[usable], trials[usable]
    codes = np.flatnonzero(np.bincount(groups))
    if codes.size > MOST_GROUPS:
        raise TooLargeError(
            f"column {group.name!r} has {codes.size:,} different values, and there may be at most {MOST_GROUPS:,} "
            "groups: is it the column of items?"
        )
    names = group.texts.take(codes).to_pylist()
    _check_spellings(names)
    squares, ids = np.broadcast_to(0.0, totals.shape), None
    if item is not None:
        pairs = pa.array(item.codes[usable].astype(np.int64) * len(group.texts) + groups).dictionary_encode()
        item_of_row, outcomes = pairs.indices.to_numpy(), totals
        item_codes, groups = np.divmod(pairs.dictionary.to_numpy(), len(group.texts))
        totals, trials = (np.bincount(item_of_row, counts).astype(float) for counts in (totals, trials))
        ids = item.texts.take(item_codes)
        if ratings:
            squares = np.bincount(item_of_row, (outcomes - (totals / trials)[item_of_row]) ** 2)
    members = _members(np.searchsorted(codes, groups), codes.size)
    for name, rows in sorted(zip(names, members, strict=True), key=lambda pair: _natural_order(pair[0])):
        tried = rows[trials[rows] > 0]
        yield name, Items(totals[tried], trials[tried], squares[tried], None if ids is None else ids.take(tried))


def check_no_subtotal(name: str, items: Items) -> None:
    """A spreadsheet's subtotal would pass for one large and very average item."""
    if items.trials.size >= _FEWEST_FOR_A_TOTAL:
        largest = items.trials.argmax()
        if all(2 * counts[largest] == counts.sum() > 0 for counts in (items.totals, items.trials)):
            raise InputError(
                f"group {name!r} has a row of {items.totals[largest]:.0f} successes in {items.trials[largest]:.0f} "
                "trials, which is the total of its other rows: remove it"
            )


def _members(groups: Ints, count: int) -> list[Ints]:
    """The positions of each group's items."""
    # Sixteen bits make this a radix sort.
    order = np.argsort(groups.astype(np.uint16), kind="stable")
    return np.split(order, np.bincount(groups, minlength=count).cumsum()[:-1])


def _check_spellings(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
        key = " ".join(unicodedata.normalize("NFKC", visible).casefold().split()).rstrip(".")
        if seen.setdefault(key, name) != name:
            raise InputError(
                f"{seen[key]!r} and {name!r} could be one group or two: spell them alike, or clearly differently"
            )


def _natural_order(name: str) -> tuple[str, str]:
    """Puts "dept 2" before "dept 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
