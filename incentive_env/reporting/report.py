"""`Report` and `Leaderboard`: the plain results, with methods that print, plot and save them.

pandas, Matplotlib and Jinja load only when a method needs them.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from incentive_env.reporting import prose, terminal
from incentive_env.reporting.storage import read_results
from incentive_env.reporting.summary import summarise
from incentive_env.results.report import LeaderboardData, ReportData, Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame
    from rich.console import ConsoleRenderable


class Presentable:
    @property
    def _results(self) -> Results:
        return cast(Results, self)

    def summary(self) -> dict[str, Any]:
        """The headline numbers as strict JSON: what `--json` prints."""
        return summarise(self._results)

    def explain(self) -> str:
        """The findings in plain words, with where and why a policy is not BIC."""
        return prose.explain(self._results)

    def to_frame(self, table: str = "leaderboard") -> "DataFrame":
        """A tidy table: "leaderboard" (a row a policy), or by round "rounds", "arms" or "margins"."""
        from incentive_env.reporting.frames import to_frame

        return to_frame(self._results, table)

    def plot(self) -> "Figure":
        """Regret, margins, obedience and exploration by round."""
        from incentive_env.reporting.figures import plot

        return plot(self._results)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write JSON, CSV, a figure and an HTML page into `folder`, and return it. `load_results` reads it back."""
        from incentive_env.reporting.folder import save

        return save(self._results, folder)

    def __str__(self) -> str:
        return terminal.plain_text(self)

    def __rich__(self) -> "ConsoleRenderable":
        return terminal.View(self._results)

    def _repr_html_(self) -> str:
        from incentive_env.reporting.page import fragment

        return fragment(self._results)


class Report(Presentable, ReportData):
    """One policy's score on one instance."""


class Leaderboard(Presentable, LeaderboardData[Report]):
    """Reports on one instance by policy name, lowest regret first."""


def load_results(path: str | PathLike[str]) -> Report | Leaderboard:
    """Open saved results, from this release or any earlier one.

    Args:
        path: A results file, or a folder written by `save` or `--out`.

    Returns:
        The report or the leaderboard that was saved.
    """
    stored = read_results(path)
    if isinstance(stored, ReportData):
        return Report(**vars(stored))
    reports = {name: Report(**vars(report)) for name, report in stored.items()}
    return Leaderboard(stored.setting, reports, stored.failures, stored.optimum)
