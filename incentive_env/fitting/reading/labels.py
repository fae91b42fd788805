"""Cells as the names of groups and items. Names that look the same are the same, and a missing one is blank."""

import unicodedata
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from incentive_env.fitting.reading.columns import MISSING, Column

# These may be real groups, such as North America. Unlike an item, a group shows by name in the result.
_POSSIBLE_GROUPS = ("na", "none")
# Zero-width spaces, soft hyphens and marks of writing direction.
_INVISIBLE = "[\u00ad\u200b\u200e\u200f\u2060\ufeff]"


def group_labels(column: Column) -> Column:
    """Groups keep their spelling, since they become the names of arms."""
    texts = _composed(column.texts)
    return column.with_texts(_blank_where_missing(texts, set(MISSING) - set(_POSSIBLE_GROUPS)))


def item_labels(column: Column) -> Column:
    """Items are told apart by their `plain_ids`."""
    column.refuse(
        column.rows_where(pc.match_substring_regex(column.texts, r"^\d([.,]\d+)?[eE]\+\d+$")),
        "is an id that was rounded, so different items may now share it: export the ids as text",
    )
    return column.with_texts(_blank_where_missing(plain_ids(column.texts), MISSING))


def plain_ids(texts: pa.Array) -> pa.Array:
    """With accents in one form, no invisible marks, and one plain space for each run of spaces of any kind."""
    visible = pc.replace_substring_regex(_composed(texts), _INVISIBLE, "")
    return pc.utf8_trim(pc.replace_substring_regex(visible, r"[\s\pZ]+", " "), " ")


def _composed(texts: pa.Array) -> pa.Array:
    """Unicode can write "é" as one character or as two."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    return pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()], texts.type)


def _blank_where_missing(texts: pa.Array, words: Collection[str]) -> pa.Array:
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(list(words))), "", texts)
