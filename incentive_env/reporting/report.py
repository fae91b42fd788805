"""The results that users hold: plain data, with methods that print, plot and save it.

pandas, Matplotlib and Jinja load only when a method needs them.
"""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from incentive_env.reporting import latex, prose, saving, terminal
from incentive_env.reporting.storage import read_results
from incentive_env.reporting.studies import AnyResults, StressData, SweepData
from incentive_env.reporting.summary import summarise
from incentive_env.results.report import Board, LeaderboardData, ReportData, Results
from incentive_env.support.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Presentable:
    """The methods that all results share."""

    def summary(self) -> dict[str, Any]:
        """The headline numbers as strict JSON: what `--json` prints."""
        return summarise(cast(AnyResults, self))

    def to_frame(self, table: str = "leaderboard") -> "DataFrame":
        """A tidy table, with one observation a row.

        Args:
            table: "leaderboard" (a row a policy), "types" (by agent type), or by round "rounds", "arms" or "margins".
        """
        from incentive_env.reporting.frames import to_frame

        return to_frame(cast(AnyResults, self), table)

    def to_latex(self, path: str | PathLike[str] | None = None) -> str:
        """The scores with their 95% intervals, as a `tabular` that needs the `booktabs` package. Names stay text.

        Args:
            path: A file to write it to as well.
        """
        tabular = latex.to_latex(cast(AnyResults, self))
        if path is not None:
            with write_atomically(path) as temporary:
                temporary.write_text(tabular, encoding="utf-8")
        return tabular

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write JSON, CSV, LaTeX, figures and an HTML page. `load_results` reads the folder back.

        Args:
            folder: Where to. Earlier results there are replaced, and no other file is.

        Returns:
            The folder.
        """
        return saving.save(cast(AnyResults, self), folder)

    def __str__(self) -> str:
        return terminal.plain_text(self)

    def __rich__(self) -> terminal.View:
        return terminal.View(cast(AnyResults, self))

    def _repr_html_(self) -> str:
        from incentive_env.reporting.page import fragment

        return fragment(cast(AnyResults, self))


class OnOneInstance(Presentable):
    """The methods of a report and of a leaderboard."""

    def explain(self) -> str:
        """The findings in plain words, with where and why a policy is not BIC."""
        return prose.explain(cast(Results, self))

    def plot(self, panel: str | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Plot against the round.

        Args:
            panel: "regret", "margins", "obedience" or "exploration". By default all four, or regret if `ax` is given.
            ax: Axes to draw on, instead of a new figure.

        Returns:
            The figure, whose `savefig` writes PDF, SVG or PNG.
        """
        from incentive_env.reporting import figures, panels

        results = cast(Results, self)
        if panel is None and ax is None:
            return figures.overview(results, figures.pyplot_figure())
        return figures.plot(partial(panels.draw, results=results, panel=panel or "regret"), ax)


class Report(OnOneInstance, ReportData):
    """One policy's score on one instance, as `evaluate` returns it.

    Regrets and payments are totals over all agents, each an `Interval`.

    Attributes:
        policy: The policy's name.
        setting: The instance, and what the policy met instead, as plain data.
        method: "exact" or "sampled".
        worlds: How many were sampled. None for the exact engine, like `seed`.
        seed: The seed of those worlds.
        exact_through: The last round in which the agents' responses were decided exactly.
        regret: Against agents who may refuse.
        regret_if_obeyed: If every Bayesian type obeyed.
        subsidy: The least payments that would make every Bayesian type obey.
        compensation: What obedience would cost if the history were public.
        paid: What the policy pays, or None if it makes no payments.
        obedience: The share of recommendations that are followed.
        obedience_by_type: The same for each of `setting.agent_types`.
        verdict: "bic", "not-bic", or for a sample "no-violation-found".
        violation: The first one found: its `round` to `last_round`, the arms `recommended` and `preferred`, the
            `margin`, and the `agent_type` that refuses. None if there is none.
        resolution: A gain this far below zero, in one round, could have gone unseen.
        all_explored_by: The round by which every world has tried every explorable arm, if that is known exactly.
        notes: What a reader should know about this score.
        rounds: Arrays by round, such as `regret`, `obedience`, `explored`, `gain`, `margin` and `margin_error`.
        response: The arm that the first Bayesian type pulls on each recommendation, [T, K].
        responses: The same for each type, [types, T, K]. An informed type has no such table, and its rows hold -1.
        world_regret: Each sampled world's regret, or None if the regret is exact.
    """


class Leaderboard(OnOneInstance, LeaderboardData[Report]):
    """Reports on one instance by policy name, lowest regret first, as `compare` returns them.

    Attributes:
        setting: The instance, and what the policies met instead, as plain data.
        reports: The same reports, in the order in which the policies were given.
        failures: Why each policy that has no report has none.
        optimum: The best BIC policy's regret, if `optimal` has a row.
    """


class Sweep(Presentable, SweepData[Leaderboard]):
    """A leaderboard for each (scenario, seed), as `sweep` returns them.

    Attributes:
        policy_points: The family and the argument values of each policy that came from a `Grid`, by its name.
        scenario_points: The same for scenarios.
    """

    def plot(self, x: str | None = None, y: str = "regret", *, ax: "Axes | None" = None) -> "Figure":
        """Plot a score against something that the sweep varies, with 95% intervals, averaged over seeds.

        Args:
            x: An argument or a setting of a `Grid`, or "scenario". By default the first of those.
            y: "regret", "regret_if_obeyed", "obedience", "subsidy", "compensation" or "paid".
            ax: Axes to draw on, instead of a new figure.

        Returns:
            The figure, whose `savefig` writes PDF, SVG or PNG.
        """
        from incentive_env.reporting import figures, study_figures

        return figures.plot(partial(study_figures.draw_sweep, sweep=self, x=x, y=y), ax)


class StressTest(Presentable, StressData[Leaderboard]):
    """A leaderboard for each departure from what the policies planned for, as `stress` returns them.

    Attributes:
        descriptions: What each departure is, in words.
    """

    def plot(self, y: str = "regret", *, ax: "Axes | None" = None) -> "Figure":
        """Plot each policy's score under each departure, with 95% intervals.

        Args:
            y: "regret", "regret_if_obeyed", "obedience", "subsidy", "compensation" or "paid".
            ax: Axes to draw on, instead of a new figure.

        Returns:
            The figure, whose `savefig` writes PDF, SVG or PNG.
        """
        from incentive_env.reporting import figures, study_figures

        return figures.plot(partial(study_figures.draw_stress, stress=self, y=y), ax, figures.WIDE_CHART_SIZE)


def load_results(path: str | PathLike[str]) -> Report | Leaderboard | Sweep | StressTest:
    """Open saved results, from this release or any earlier one.

    Args:
        path: A results file, or a folder written by `save` or `--out`.

    Returns:
        What was saved.
    """
    stored = read_results(path)
    if isinstance(stored, SweepData):
        return Sweep({key: _leaderboard(board) for key, board in stored.items()}, **vars(stored))
    if isinstance(stored, StressData):
        return StressTest({key: _leaderboard(board) for key, board in stored.items()}, **vars(stored))
    return Report(**vars(stored)) if isinstance(stored, ReportData) else _leaderboard(stored)


def _leaderboard(stored: Board) -> Leaderboard:
    reports = {name: Report(**vars(report)) for name, report in stored.reports.items()}
    return Leaderboard(stored.setting, reports, stored.failures, stored.optimum)
