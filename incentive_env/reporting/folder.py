"""What `--out DIR` writes. A file is replaced only if an earlier save wrote it and nobody has changed it since."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from incentive_env.reporting.storage import RESULTS_FILE, write_results
from incentive_env.results.report import Results
from incentive_env.support.errors import InputError
from incentive_env.support.files import write_atomically

FILES = (RESULTS_FILE, "report.html", "report.png", "leaderboard.csv", "rounds.csv", "arms.csv", "margins.csv")
MOST_CSV_ROWS = 200_000
# The checksums of the files saved so far, in the form of `sha256sum`.
_RECEIPT = ".incentive-env.sha256"


def check_folder(folder: str | PathLike[str], files: Sequence[str] = FILES) -> Path:
    """Raises `InputError` if saving would fail or lose a file. Call it before long work."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot save to {folder}: {nearest} is not a folder that can be written to")
    written = _receipt(folder)
    present = [name for name in files if os.path.lexists(folder / name)]
    if foreign := [n for n in present if not (folder / n).is_file() or _receipt_line(folder / n, n) not in written]:
        raise InputError(
            f"saving to {folder} would replace {', '.join(foreign)}, which incentive-env did not write or which "
            "has been edited since: move it, or choose another folder"
        )
    return folder


@contextmanager
def saving(folder: str | PathLike[str], files: Sequence[str]) -> Iterator[dict[str, Path]]:
    """Yields a temporary path for each of the `files`, which are relative to `folder`."""
    folder = check_folder(folder, files)
    endings = tuple(f"  {name}\n".encode() for name in files)
    others = [line for line in _receipt(folder) if not line.endswith(endings)]
    # No file takes its place until all are ready, so an interrupted save leaves the last one whole.
    with ExitStack() as stack:
        paths = {name: stack.enter_context(write_atomically(folder / name)) for name in (*files, _RECEIPT)}
        yield paths
        paths[_RECEIPT].write_bytes(b"".join([*others, *(_receipt_line(paths[name], name) for name in files)]))


def save(results: Results, folder: str | PathLike[str]) -> Path:
    from incentive_env.reporting import figures, frames, page

    with saving(folder, FILES) as paths:
        write_results(results, paths[RESULTS_FILE])
        for table in frames.TABLES:
            frames.write_csv(frames.to_frame(results, table, MOST_CSV_ROWS), paths[f"{table}.csv"])
        overview = figures.overview(results)
        paths["report.png"].write_bytes(figures.render(overview, "png"))
        # Laying it out once is enough.
        overview.set_layout_engine("none")
        paths["report.html"].write_text(page.page(results, figures.render(overview, "svg")), encoding="utf-8")
    return Path(folder)


def _receipt(folder: Path) -> list[bytes]:
    receipt = folder / _RECEIPT
    return receipt.read_bytes().splitlines(keepends=True) if receipt.is_file() else []


def _receipt_line(path: Path, name: str) -> bytes:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n".encode()
