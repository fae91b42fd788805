"""From rows to each group's items, with their successes and trials."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from incentive_env.fitting.columns import Column
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.errors import InputError, TooLargeError

MOST_GROUPS = 10_000
# Among fewer items, one could equal the sum of the others by chance.
_FEWEST_FOR_A_TOTAL = 6


class Items(NamedTuple):
    successes: Floats  # [items]
    trials: Floats


def usable_rows(labels: list[Column], values: Column, numbers: Floats) -> tuple[Flags, list[str]]:
    """The rows that have all their cells, and a note on the others. A wholly blank row needs none."""
    gaps = [*((column, column.blank()) for column in labels), (values, np.isnan(numbers))]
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
    group: Column, item: Column | None, successes: Floats, trials: Floats, usable: Flags
) -> Iterator[tuple[str, Items]]:
    """Groups come in the order of their names. An item belongs to its group: item 1 of two groups is two items."""
    groups, successes, trials = group.codes[usable], successes[usable], trials[usable]
    codes = np.flatnonzero(np.bincount(groups))
    if codes.size > MOST_GROUPS:
        raise TooLargeError(
            f"column {group.name!r} has {codes.size:,} different values, and there may be at most {MOST_GROUPS:,} "
            "groups: is it the column of items?"
        )
    names = dict(zip(group.texts.take(codes).to_pylist(), codes, strict=True))
    _check_spellings(list(names))
    if item is not None:
        pairs = pa.array(item.codes[usable].astype(np.int64) * len(group.texts) + groups).dictionary_encode()
        of_row = pairs.indices.to_numpy()
        groups = pairs.dictionary.to_numpy() % len(group.texts)
        successes, trials = (np.bincount(of_row, counts).astype(float) for counts in (successes, trials))
    members = _members(np.searchsorted(codes, groups), codes.size)
    for name, rows in sorted(zip(names, members, strict=True), key=lambda pair: _natural_order(pair[0])):
        tried = rows[trials[rows] > 0]
        yield name, Items(successes[tried], trials[tried])


def check_no_total(name: str, items: Items) -> None:
    """A spreadsheet's subtotal would pass for one large and very average item."""
    if items.trials.size >= _FEWEST_FOR_A_TOTAL:
        largest = items.trials.argmax()
        if all(2 * counts[largest] == counts.sum() > 0 for counts in items):
            raise InputError(
                f"group {name!r} has a row of {items.successes[largest]:.0f} successes in {items.trials[largest]:.0f} "
                "trials, which is the total of its other rows: remove it"
            )


def _members(groups: Ints, count: int) -> list[Ints]:
    # Sixteen bits make this a radix sort.
    order = np.argsort(groups.astype(np.uint16), kind="stable")
    return np.split(order, np.bincount(groups, minlength=count).cumsum()[:-1])


def _check_spellings(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        if seen.setdefault(key, name) != name:
            raise InputError(
                f"{seen[key]!r} and {name!r} could be one group or two: spell them alike, or clearly differently"
            )


def _natural_order(name: str) -> tuple[str, str]:
    """Puts "dept 2" before "dept 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
