"""What a fit finds, and the scenario made from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.table import Table
from rich.text import Text

from incentive_env.beliefs.priors import Beta
from incentive_env.model.instance import Instance
from incentive_env.model.scenario_file import SUFFIX, scenario_text
from incentive_env.reporting.terminal import plain_text
from incentive_env.support.errors import InputError
from incentive_env.support.files import write_atomically
from incentive_env.support.printable import printable

if TYPE_CHECKING:
    from pandas import DataFrame

HORIZON = 1000
_MOST_LISTED = 10
_PREAMBLE = "# An arm stands for an item about to join its group. Priors are by beta-binomial maximum likelihood.\n"
_FORMATS = {"alpha": ".4g", "beta": ".4g", "mean": "#.3g", "std": "#.3g", "items": ",", "trials": ","}


class GroupSize(NamedTuple):
    items: int
    trials: int


@dataclass(frozen=True)
class FittedPriors:
    """Each group's prior: the distribution of a new item's success rate."""

    priors: Mapping[str, Beta]
    sizes: Mapping[str, GroupSize]
    skipped: Mapping[str, str]  # why a group has no prior
    notes: tuple[str, ...]  # which rows were left out

    def instance(self, horizon: int = HORIZON) -> Instance:
        """One arm for each group, with the group's name."""
        if len(self.priors) < 2:
            only = ", ".join(f"{name!r} ({prior})" for name, prior in self.priors.items())
            raise InputError("; ".join([f"a scenario needs two groups, and only {only} was fitted", *self.messages()]))
        return Instance(self.priors, horizon)

    def save(self, path: str | PathLike[str], horizon: int = HORIZON) -> Path:
        """Write the scenario file that every command takes."""
        target, text = scenario_path(path), _PREAMBLE + scenario_text(self.instance(horizon))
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
        """What `--json` prints."""
        priors = {name: {"alpha": prior.alpha, "beta": prior.beta} for name, prior in self.priors.items()}
        return {"priors": priors, "skipped": dict(self.skipped)} if self.skipped else {"priors": priors}

    def to_frame(self) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=["group", *_FORMATS])

    def _rows(self) -> list[tuple[Any, ...]]:
        return [(name, x.alpha, x.beta, x.mean, x.std, *self.sizes[name]) for name, x in self.priors.items()]

    def __rich__(self) -> Table:
        table = Table(box=None, pad_edge=False)
        table.add_column("group", overflow="fold")
        for header in _FORMATS:
            table.add_column(header, justify="right", no_wrap=True)
        for name, *numbers in self._rows():
            table.add_row(Text(printable(name)), *map(format, numbers, _FORMATS.values()))
        return table

    def __str__(self) -> str:
        return plain_text(self)

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, classes="tex2jax_ignore mathjax_ignore")


def scenario_path(path: str | PathLike[str]) -> Path:
    """The suffix is required, so that a slip cannot write over the data."""
    if (target := Path(path).expanduser()).suffix.lower() != SUFFIX or target.is_dir():
        raise InputError(f"a scenario is saved to a file whose name ends in {SUFFIX}, not to {path}")
    return target
