"""`fit_priors`: a Beta prior for each group of items, from a file or a DataFrame."""

import warnings
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from incentive_env.fitting.beta_binomial import CannotFit, fit_beta
from incentive_env.fitting.columns import Column, frame_columns
from incentive_env.fitting.delimited import file_columns
from incentive_env.fitting.fitted import FittedPriors, GroupSize
from incentive_env.fitting.items import Items, check_no_total, items_by_group, usable_rows
from incentive_env.fitting.numbers import read_counts, read_outcomes
from incentive_env.support.errors import InputError, finite_number, one_of

if TYPE_CHECKING:
    from pandas import DataFrame


class FitWarning(UserWarning):
    """Some rows or groups were left out of a fit."""


def fit_priors(
    data: "str | PathLike[str] | DataFrame",
    *,
    group: str = "group",
    successes: str | None = None,
    trials: str | None = None,
    item: str | None = None,
    outcome: str | None = None,
    threshold: float | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> FittedPriors:
    """Fit each group's prior by beta-binomial maximum likelihood. The keywords name the columns of `data`.

    For a row an item, name `successes` and `trials`; rows with the same `item`, if that is named, are added up.
    For a row an event, name `item` and `outcome`: 0 or 1, yes or no, or a rating that succeeds from `threshold` up.
    A group that cannot be fitted is left out, with a warning; if none can be, that is an `InputError`.
    """
    wanted = {"group": group} | _layout(successes, trials, item, outcome, threshold)
    threshold = None if threshold is None else finite_number("threshold", threshold)
    decimal = None if decimal is None else one_of("decimal mark", decimal, (".", ","))
    try:
        columns = dict(zip(wanted, _read(data, [str(name) for name in wanted.values()], encoding), strict=True))
        fitted = _fit(*_tally(columns, threshold, decimal))
    except InputError as error:
        raise type(error)(f"{data}: {error}" if isinstance(data, str | PathLike) else str(error)) from None
    for message in fitted.messages():
        warnings.warn(message, FitWarning, stacklevel=2)
    return fitted


def _layout(
    successes: str | None, trials: str | None, item: str | None, outcome: str | None, threshold: float | None
) -> dict[str, str]:
    """The column for each purpose. One that is not named has the name of its purpose."""
    of_items, of_events = (successes, trials) != (None, None), (outcome, threshold) != (None, None)
    if of_items and of_events:
        raise InputError(
            "give successes and trials (a row an item), or outcome and threshold (a row an event), not both"
        )
    if of_events or (item is not None and not of_items):
        named = {"item": item, "outcome": outcome}
    else:
        named = {"successes": successes, "trials": trials} | ({} if item is None else {"item": item})
    return {purpose: purpose if name is None else name for purpose, name in named.items()}


def _read(data: object, wanted: list[str], encoding: str) -> list[Column]:
    if isinstance(data, str | PathLike):
        return file_columns(Path(data).expanduser(), wanted, encoding)
    from pandas import DataFrame

    if not isinstance(data, DataFrame):
        raise InputError(f"data must be a path or a pandas DataFrame, not a {type(data).__name__}")
    return frame_columns(data, wanted)


def _tally(
    columns: dict[str, Column], threshold: float | None, decimal: str | None
) -> tuple[dict[str, Items], list[str]]:
    group, item = columns["group"].labels(), columns["item"].labels() if "item" in columns else None
    if of_events := "outcome" in columns:
        values = columns["outcome"]
        successes = read_outcomes(values, decimal, threshold)
        trials = np.ones(successes.size)
    else:
        values = columns["successes"]
        successes, trials = read_counts(values, decimal), read_counts(columns["trials"], decimal)
        # A blank may well stand for zero, and to drop those rows would raise every prior.
        values.refuse(np.isnan(successes) & (trials > 0), "is missing: write 0, or remove the row")
        columns["trials"].refuse(np.isnan(trials) & ~np.isnan(successes), "is missing: fill it in, or remove the row")
        values.refuse(successes > trials, f"is more than the trials in column {columns['trials'].name!r}")
    usable, notes = usable_rows([group] if item is None else [group, item], values, successes)
    groups = dict(items_by_group(group, item, successes, trials, usable))
    if not of_events:
        for name, items in groups.items():
            check_no_total(name, items)
    return groups, notes


def _fit(groups: dict[str, Items], notes: list[str]) -> FittedPriors:
    priors, skipped = {}, {}
    for name, items in groups.items():
        try:
            priors[name] = fit_beta(*items)
        except CannotFit as reason:
            skipped[name] = str(reason)
    sizes = {name: GroupSize(groups[name].trials.size, int(groups[name].trials.sum())) for name in priors}
    fitted = FittedPriors(priors, sizes, skipped, tuple(notes))
    if not priors:
        raise InputError("; ".join(["no group could be fitted", *fitted.messages()]))
    return fitted
