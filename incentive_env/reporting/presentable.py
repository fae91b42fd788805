"""The methods that `Report` and `Leaderboard` share. Each imports what it needs, so that printing loads no pandas."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame
    from rich.console import ConsoleRenderable

    from incentive_env.results.report import Results


class Presentable:
    @property
    def _results(self) -> "Results":
        return cast("Results", self)

    def summary(self) -> dict[str, Any]:
        """The headline numbers as strict JSON: what `--json` prints."""
        from incentive_env.reporting.summary import summarise

        return summarise(self._results)

    def explain(self) -> str:
        """The findings in plain words, with where and why a policy is not BIC."""
        from incentive_env.reporting.words import explain

        return explain(self._results)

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
        from incentive_env.reporting.terminal import plain_text

        return plain_text(self)

    def __rich__(self) -> "ConsoleRenderable":
        from incentive_env.reporting.terminal import View

        return View(self._results)

    def _repr_html_(self) -> str:
        from incentive_env.reporting.page import fragment

        return fragment(self._results)
