"""What a fit finds, and the scenarios made from it."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from rich.table import Table
from rich.text import Text

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.fitting.items import Items
from incentive_env.fitting.reading.labels import plain_ids
from incentive_env.model.instance import Instance
from incentive_env.model.scenario_file import SUFFIX, scenario_text
from incentive_env.reporting.terminal import plain_text
from incentive_env.support.errors import InputError, one_of, whole_number
from incentive_env.support.files import write_atomically
from incentive_env.support.printable import printable

HORIZON = 1000
_MOST_LISTED = 10
_PREAMBLE = "# Priors fitted to a log by maximum likelihood.\n"
_FORMATS = {"alpha": ".4g", "beta": ".4g", "mean": "#.3g", "std": "#.3g", "noise": "#.3g", "items": ",", "trials": ","}

Names = str | int | Iterable[str | int]


class GroupSize(NamedTuple):
    items: int
    trials: int


@dataclass(frozen=True)
class FittedPriors:
    """Each group's prior: the distribution of a new item's success rate, or of its mean rating.

    Attributes:
        priors: Each fitted group's prior. A Beta prior has `alpha` and `beta`, and a normal one `mean`, `std` and
            `noise`.
        skipped: Why each of the other groups has no prior.
        notes: Which rows were left out.
        scale: The lowest and the highest rating, if the priors are normal.
    """

    priors: Mapping[str, Beta | Normal]
    skipped: Mapping[str, str]
    notes: tuple[str, ...]
    scale: tuple[float, float] | None
    _items: Mapping[str, Items] = field(repr=False, compare=False)

    @property
    def sizes(self) -> dict[str, GroupSize]:
        """The number of `items` and of `trials` behind each prior."""
        trials = {name: self._items[name].trials for name in self.priors}
        return {name: GroupSize(counts.size, int(counts.sum())) for name, counts in trials.items()}

    def arms(self, existing: Names = (), best: int = 0, new: Names | None = None) -> dict[str, Prior]:
        """Arms for a scenario, by name. By default there is one for each group, named after it.

        Args:
            existing: The ids of items in the log. Each becomes an arm whose prior is the posterior of its own
                outcomes. Write "group/id" if several groups have that id.
            best: Also take this many of the log's items: those with the highest posterior means.
            new: The group of each new item, which has its group's prior. By default, one in every fitted group.
        """
        chosen = [*map(self._find, _listed(existing)), *self._best(whole_number("best", best, 0))]
        ids = {(group, row): self._ids(group)[row].as_py() for group, row in chosen}
        uses = Counter(ids.values())
        arms = [(f"{x[0]}/{id}" if uses[id] > 1 else id, self._posterior(*x)) for x, id in ids.items()]
        seen: Counter[str] = Counter()
        for group in self.priors if new is None else map(self._fitted_group, _listed(new)):
            seen[group] += 1
            name = f"new {group}" if chosen else group
            arms.append((name if seen[group] == 1 else f"{name} ({seen[group]})", self.priors[group]))
        if clashes := [name for name, count in Counter(name for name, _ in arms).items() if count > 1]:
            raise InputError(f"two arms would be called {clashes[0]!r}: rename that item or group in the log")
        return dict(arms)

    def instance(self, horizon: int = HORIZON, **choice: Any) -> Instance:
        """An instance with the fitted priors.

        Args:
            horizon: Its number of rounds.
            **choice: `existing`, `best` and `new`, which choose the arms as in `arms`.
        """
        if len(arms := self.arms(**choice)) < 2:
            only = ", ".join(f"{name!r} ({prior})" for name, prior in arms.items()) or "none"
            problem = f"a scenario needs two groups or items as its arms, and has only {only}"
            raise InputError("; ".join([problem, *self.messages()]))
        return Instance(arms, horizon)

    def save(self, path: str | PathLike[str], horizon: int = HORIZON, **choice: Any) -> Path:
        """Write the scenario file that every command takes, and return its path.

        Args:
            path: A file whose name ends in `.toml`. It is replaced if it exists.
            horizon: The scenario's number of rounds.
            **choice: `existing`, `best` and `new`, which choose the arms as in `arms`.
        """
        target, text = scenario_path(path), _PREAMBLE + scenario_text(self.instance(horizon, **choice))
        with write_atomically(target) as temporary:
            temporary.write_text(text, encoding="utf-8")
        return target

    def messages(self) -> list[str]:
        """What was left out, and why."""
        groups = [f"group {name!r} has no prior: {reason}" for name, reason in self.skipped.items()]
        if len(groups) > _MOST_LISTED + 1:
            groups[_MOST_LISTED:] = [f"{len(groups) - _MOST_LISTED:,} more groups have no prior"]
        return [*self.notes, *groups]

    def summary(self) -> dict[str, Any]:
        """Plain data: each prior's parameters, and the reason for each group that was skipped."""
        parameters = ("alpha", "beta") if self.scale is None else ("mean", "std", "noise")
        priors = {name: {key: getattr(prior, key) for key in parameters} for name, prior in self.priors.items()}
        return {"priors": priors, "skipped": dict(self.skipped)} if self.skipped else {"priors": priors}

    def to_frame(self) -> pd.DataFrame:
        """One row for each fitted group."""
        parameters, sizes = self.summary()["priors"], self.sizes
        return pd.DataFrame(
            {"group": name, **parameters[name], "mean": prior.mean, "std": prior.std, **sizes[name]._asdict()}
            for name, prior in self.priors.items()
        )

    def __rich__(self) -> Table:
        frame, table = self.to_frame(), Table(box=None, pad_edge=False)
        table.add_column("group", overflow="fold")
        for header in frame.columns[1:]:
            table.add_column(header, justify="right", no_wrap=True)
        for name, *numbers in frame.itertuples(index=False):
            table.add_row(Text(printable(name)), *map(format, numbers, map(_FORMATS.__getitem__, frame.columns[1:])))
        return table

    def __str__(self) -> str:
        return plain_text(self)

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, classes="tex2jax_ignore mathjax_ignore")

    def _fitted_group(self, group: str) -> str:
        if group in self.skipped:
            raise InputError(f"group {group!r} has no prior: {self.skipped[group]}")
        return one_of("group", group, self.priors)

    def _ids(self, group: str) -> pa.Array:
        if (ids := self._items[group].ids) is None:
            raise InputError("to make arms of particular items, name the column of their ids with --item")
        return ids

    def _find(self, name: str) -> tuple[str, int]:
        """An item's group, and its position there."""
        found = [
            (group, row)
            for group in self._items
            for id in plain_ids(pa.array(list({name, name.removeprefix(f"{group}/")}), pa.large_string()))
            if (row := pc.index(self._ids(group), id).as_py()) >= 0
        ]
        if not found:
            raise InputError(f"the log has no outcomes of an item {name!r}; for a new item, give its group with --new")
        if len(found) > 1:
            raise InputError(
                f"{len(found)} groups have an item {name!r}: say which, as in {found[0][0] + '/' + name!r}"
            )
        return self._fitted_group(found[0][0]), found[0][1]

    def _best(self, count: int) -> list[tuple[str, int]]:
        """The items with the highest posterior means, as (group, position)."""
        candidates = []
        for group, prior in self.priors.items() if count else ():
            items, ids = self._items[group], self._ids(group)
            pulls = items.trials.astype(np.int64)[:, None]
            means = make_beliefs([prior], int(pulls.max())).mean(pulls, items.totals[:, None])[:, 0]
            # Ties go by id, so that the order of the rows does not matter.
            rows = np.lexsort((pc.rank(ids).to_numpy(), -means))[:count]
            candidates += [(float(means[row]), group, int(row)) for row in rows]
        return [(group, row) for _, group, row in heapq.nlargest(count, candidates, key=lambda entry: entry[0])]

    def _posterior(self, group: str, row: int) -> Prior:
        items = self._items[group]
        return self.priors[group].updated(int(items.trials[row]), float(items.totals[row]))


def scenario_path(path: str | PathLike[str]) -> Path:
    """The suffix is required, so that a slip cannot write over the data."""
    if (target := Path(path).expanduser()).suffix.lower() != SUFFIX or target.is_dir():
        raise InputError(f"a scenario is saved to a file whose name ends in {SUFFIX}, not to {path}")
    return target


def _listed(names: Names) -> list[str]:
    return [str(name) for name in names] if isinstance(names, Iterable) and not isinstance(names, str) else [str(names)]
