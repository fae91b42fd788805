"""What `save` and `--out DIR` write. pandas, Matplotlib and Jinja load only when something is saved."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incentive_env.reporting.folder import saving
from incentive_env.reporting.latex import to_latex
from incentive_env.reporting.storage import RESULTS_FILE, write_results
from incentive_env.reporting.studies import AnyResults, StressData, SweepData
from incentive_env.results.report import Results
from incentive_env.support.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Paths = Mapping[str, Path]

SWEEP_FILES = (
    *(RESULTS_FILE, "report.html", "report.png", "report.svg", "report.pdf"),
    *("leaderboard.tex", "leaderboard.csv", "types.csv"),
)
FILES = (*SWEEP_FILES, "rounds.csv", "arms.csv", "margins.csv")
STRESS_FILES = (*FILES, "stress.png", "stress.svg", "stress.pdf", "stress.tex", "stress.csv")
MOST_CSV_ROWS = 200_000


def save(results: AnyResults, folder: str | PathLike[str]) -> Path:
    files = (
        SWEEP_FILES if isinstance(results, SweepData) else STRESS_FILES if isinstance(results, StressData) else FILES
    )
    with progress("Saving"), saving(folder, files, outdated=STRESS_FILES) as paths:
        write_results(results, paths[RESULTS_FILE])
        if isinstance(results, SweepData):
            html = _write_sweep(results, paths)
        elif isinstance(results, StressData):
            html = _write_stress(results, paths)
        else:
            html = _write_scores(results, paths)
        paths["report.html"].write_text(html, encoding="utf-8")
    return Path(folder)


def _write_scores(results: Results, paths: Paths, stress_section: str = "") -> str:
    from incentive_env.reporting import figures, page

    _write_tables(results, paths)
    return page.scores_page(results, _write_figure(figures.overview(results), paths, "report"), stress_section)


def _write_sweep(sweep: SweepData[Any], paths: Paths) -> str:
    from incentive_env.reporting import figures, page, study_figures

    _write_tables(sweep, paths)
    figure = figures.chart(partial(study_figures.draw_sweep, sweep=sweep, x=None, y="regret"))
    return page.sweep_page(sweep, _write_figure(figure, paths, "report"))


def _write_stress(stress: StressData[Any], paths: Paths) -> str:
    from incentive_env.reporting import figures, frames, page, study_figures

    frames.write_csv(frames.to_frame(stress, "leaderboard"), paths["stress.csv"])
    paths["stress.tex"].write_text(to_latex(stress), encoding="utf-8")
    figure = figures.chart(partial(study_figures.draw_stress, stress=stress, y="regret"), figures.WIDE_CHART_SIZE)
    return _write_scores(stress.planned, paths, page.stress_section(stress, _write_figure(figure, paths, "stress")))


def _write_tables(results: AnyResults, paths: Paths) -> None:
    from incentive_env.reporting import frames

    paths["leaderboard.tex"].write_text(to_latex(results), encoding="utf-8")
    for table in frames.TABLES:
        if f"{table}.csv" in paths:
            frames.write_csv(frames.to_frame(results, table, MOST_CSV_ROWS), paths[f"{table}.csv"])


def _write_figure(figure: "Figure", paths: Paths, stem: str) -> bytes:
    """Returns the SVG, for the page."""
    from incentive_env.reporting import figures

    for image_format in figures.IMAGE_FORMATS:
        paths[f"{stem}.{image_format}"].write_bytes(figures.render(figure, image_format))
    return paths[f"{stem}.svg"].read_bytes()
