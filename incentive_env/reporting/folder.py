"""What `--out DIR` writes. A file is replaced only if an earlier save wrote it and nobody has changed it since."""

import hashlib
import os
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from incentive_env.evaluation.files import write_atomically
from incentive_env.evaluation.report import Results
from incentive_env.model.errors import InputError
from incentive_env.reporting.storage import RESULTS_FILE, write_results

FILES = (RESULTS_FILE, "report.html", "report.png", "leaderboard.csv", "rounds.csv", "arms.csv", "margins.csv")
MOST_CSV_ROWS = 200_000
# The checksums of the last save's files, in the form of `sha256sum`.
_RECEIPT = ".incentive-env.sha256"


def check_folder(folder: str | PathLike[str]) -> Path:
    """Raises `InputError` if saving would fail or lose a file. Call it before long work."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot save to {folder}: {nearest} is not a folder that can be written to")
    receipt = folder / _RECEIPT
    written = receipt.read_bytes().splitlines(keepends=True) if receipt.is_file() else []
    present = [name for name in FILES if os.path.lexists(folder / name)]
    if foreign := [n for n in present if not (folder / n).is_file() or _receipt_line(folder / n, n) not in written]:
        raise InputError(
            f"saving to {folder} would replace {', '.join(foreign)}, which incentive-env did not write or which "
            "has been edited since: move it, or choose another folder"
        )
    return folder


def save(results: Results, folder: str | PathLike[str]) -> Path:
    from incentive_env.reporting import figures, frames, page

    folder = check_folder(folder)
    # No file takes its place until all are ready, so an interrupted save leaves the last one whole.
    with ExitStack() as stack:
        paths = {name: stack.enter_context(write_atomically(folder / name)) for name in (*FILES, _RECEIPT)}
        write_results(results, paths[RESULTS_FILE])
        for table in frames.TABLES:
            frames.write_csv(frames.to_frame(results, table, MOST_CSV_ROWS), paths[f"{table}.csv"])
        overview = figures.overview(results)
        paths["report.png"].write_bytes(figures.render(overview, "png"))
        # Laying it out once is enough.
        overview.set_layout_engine("none")
        paths["report.html"].write_text(page.page(results, figures.render(overview, "svg")), encoding="utf-8")
        paths[_RECEIPT].write_bytes(b"".join(_receipt_line(paths[name], name) for name in FILES))
    return folder


def _receipt_line(path: Path, name: str) -> bytes:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n".encode()
