"""`fit_priors`: a prior for each group of items, from a file or a DataFrame."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from incentive_env.beliefs.priors import Beta, Normal
from incentive_env.fitting.beta_binomial import fit_beta
from incentive_env.fitting.evidence import CannotFit
from incentive_env.fitting.fitted import FittedPriors
from incentive_env.fitting.items import Items, check_no_subtotal, items_by_group, usable_rows
from incentive_env.fitting.normal_normal import fit_normal
from incentive_env.fitting.reading.columns import Column
from incentive_env.fitting.reading.files import file_columns
from incentive_env.fitting.reading.frames import frame_columns
from incentive_env.fitting.reading.labels import group_labels, item_labels
from incentive_env.fitting.reading.numbers import family_of, read_counts, read_outcomes
from incentive_env.fitting.reading.request import Request
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import InputError, finite_number, one_of

#: The name of the one group, when a log has no column of groups.
ONLY_GROUP = "item"


class FitWarning(UserWarning):
    """Some rows or groups were left out of a fit."""


def fit_priors(
    data: str | PathLike[str] | pd.DataFrame,
    *,
    group: str | None = "group",
    successes: str | None = None,
    trials: str | None = None,
    item: str | None = None,
    outcome: str | None = None,
    threshold: float | None = None,
    family: str | None = None,
    format: str | None = None,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
    quotes: bool | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> FittedPriors:
    """Fit a prior to each group of items in a log, by maximum likelihood.

    A log has either one row per item (name `successes` and `trials`) or one row per event (name `item` and
    `outcome`). A column that is not named is looked for under the keyword's own name. Successes and failures give
    Beta priors, and ratings give normal priors with their noise.

    Args:
        data: A DataFrame, or the path of a CSV, Parquet, Excel, JSON Lines or JSON file, which may be compressed.
        group: The column of groups, or None if all items are of one kind.
        successes: The column of each item's successes.
        trials: The column of each item's trials.
        item: The column of item ids. Rows with the same id, in the same group, are added up.
        outcome: The column of outcomes: 0 or 1, yes or no, true or false, or a rating.
        threshold: The least rating that counts as a success. Without it, ratings are taken as they are.
        family: "beta" or "normal", if the outcomes should not decide.
        format: "csv", "parquet", "excel", "jsonl" or "json", if the file's suffix should not decide.
        columns: A name for every column of a file that has no header.
        sheet: The sheet of a workbook, if several have the columns.
        quotes: False if quotation marks in delimited text are plain characters. True if a quoted cell may span
            lines even where those look like rows.
        decimal: "." or ",", if the numbers leave the decimal mark open.
        encoding: The encoding of a text file.

    Returns:
        The priors, from which `instance` and `save` make a scenario. A group that cannot be fitted is left out, with
        a warning.

    Raises:
        InputError: If the log is malformed or ambiguous, or no group can be fitted.
    """
    wanted = _wanted_columns(group, successes, trials, item, outcome, threshold)
    threshold = None if threshold is None else finite_number("threshold", threshold)
    decimal = None if decimal is None else one_of("decimal mark", decimal, (".", ","))
    family = None if family is None else one_of("family", family, ("beta", "normal"))
    if family == "normal" and ("outcome" not in wanted or threshold is not None):
        raise InputError("normal priors need the ratings themselves: give item and outcome, and no threshold")
    header = columns.split(",") if isinstance(columns, str) else None if columns is None else list(map(str, columns))
    request = Request(list(wanted.values()), format, header, sheet, quotes, encoding)
    try:
        fitted = _fit(dict(zip(wanted, _read(data, request), strict=True)), threshold, family, decimal)
    except InputError as error:
        raise type(error)(f"{data}: {error}" if isinstance(data, str | PathLike) else str(error)) from None
    for message in fitted.messages():
        warnings.warn(message, FitWarning, stacklevel=2)
    return fitted


def _wanted_columns(
    group: str | None,
    successes: str | None,
    trials: str | None,
    item: str | None,
    outcome: str | None,
    threshold: float | None,
) -> dict[str, str]:
    """The column for each purpose. One that is not named has the name of its purpose."""
    per_item, per_event = (successes, trials) != (None, None), (outcome, threshold) != (None, None)
    if per_item and per_event:
        raise InputError(
            "give successes and trials (one row per item), or outcome and threshold (one row per event), not both"
        )
    named: dict[str, str | None] = {} if group is None else {"group": group}
    if per_event or (item is not None and not per_item):
        named |= {"item": item, "outcome": outcome}
    else:
        named |= ({} if item is None else {"item": item}) | {"successes": successes, "trials": trials}
    return {purpose: purpose if name is None else str(name) for purpose, name in named.items()}


def _read(data: object, request: Request) -> list[Column]:
    if isinstance(data, str | PathLike):
        return file_columns(Path(data).expanduser(), request)
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a path or a pandas DataFrame, not a {type(data).__name__}")
    return frame_columns(data, request.wanted)


def _fit(columns: dict[str, Column], threshold: float | None, family: str | None, decimal: str | None) -> FittedPriors:
    if per_event := "outcome" in columns:
        values = columns["outcome"]
        totals = read_outcomes(values, decimal, threshold)
        trials, family = np.ones(totals.size), family_of(values, totals, family)
    else:
        values = columns["successes"]
        totals, trials = _counts(values, columns["trials"], decimal)
    readers = {"group": group_labels, "item": item_labels}
    labels = {purpose: read(columns[purpose]) for purpose, read in readers.items() if purpose in columns}
    usable, notes = usable_rows(list(labels.values()), values, totals)
    group = labels.get("group") or Column("group", pa.array([ONLY_GROUP]), np.zeros(totals.size, np.int8), values.place)
    groups = dict(items_by_group(group, labels.get("item"), totals, trials, usable, family == "normal"))
    priors, skipped = {}, {}
    for name, items in groups.items():
        if not per_event:
            check_no_subtotal(name, items)
        try:
            priors[name] = _fit_group(items, family)
        except CannotFit as reason:
            skipped[name] = str(reason)
    scale = (float(totals[usable].min()), float(totals[usable].max())) if family == "normal" else None
    fitted = FittedPriors(priors, skipped, tuple(notes), scale, groups)
    if not priors:
        raise InputError("; ".join(["no group could be fitted", *fitted.messages()]))
    return fitted


def _counts(successes: Column, trials: Column, decimal: str | None) -> tuple[Floats, Floats]:
    """Each row's successes and trials."""
    won, tried = read_counts(successes, decimal), read_counts(trials, decimal)
    # A blank may well stand for zero, and to drop those rows would raise every prior.
    successes.refuse(np.isnan(won) & (tried > 0), "is missing: write 0, or remove the row")
    trials.refuse(np.isnan(tried) & ~np.isnan(won), "is missing: fill it in, or remove the row")
    successes.refuse(won > tried, f"is more than the trials in column {trials.name!r}")
    return won, tried


def _fit_group(items: Items, family: str | None) -> Beta | Normal:
    if family == "normal":
        return fit_normal(items.totals, items.trials, items.squares)
    return fit_beta(items.totals, items.trials)
