"""Saving into a folder. A file is replaced only if an earlier save wrote it and nobody has changed it since."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from incentive_env.support.errors import InputError
from incentive_env.support.files import replace_together, temporary_beside, write_atomically

# The checksums of the files saved so far, in the form of `sha256sum`.
_RECEIPT = ".incentive-env.sha256"


def check_folder(folder: str | PathLike[str], files: Sequence[str]) -> Path:
    """Raises `InputError` if saving would fail or lose a file. Call it before long work."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot save to {folder}: {nearest} is not a folder that can be written to")
    if foreign := [name for name in files if os.path.lexists(folder / name) and not _is_ours(folder, name)]:
        raise InputError(
            f"saving to {folder} would replace {', '.join(foreign)}, which incentive-env did not write or which "
            "has been edited since: move it, or choose another folder"
        )
    return folder


@contextmanager
def saving(
    folder: str | PathLike[str], files: Sequence[str], outdated: Sequence[str] = ()
) -> Iterator[dict[str, Path]]:
    """Yields a temporary path for each of the `files`. Then all take their places in `folder`, or none does.

    Those of the `outdated` files that an earlier save wrote are deleted, so that the folder never mixes two runs.
    """
    folder = check_folder(folder, files)
    earlier, deleted = _receipt(folder), [name for name in outdated if name not in files and _is_ours(folder, name)]
    with ExitStack() as stack:
        paths = {name: stack.enter_context(temporary_beside(folder / name)) for name in files}
        yield paths
        new = [_receipt_line(path, name) for name, path in paths.items()]
        # Until the files are in place the receipt lists both runs, so that even a killed save can be saved over.
        receipt = stack.enter_context(temporary_beside(folder / _RECEIPT))
        receipt.write_bytes(b"".join(earlier + new))
        replacements = {_RECEIPT: receipt, **paths, **dict.fromkeys(deleted)}
        replace_together({folder / name: path for name, path in replacements.items()})
    endings = tuple(f"  {name}\n".encode() for name in replacements)
    with write_atomically(folder / _RECEIPT) as receipt:
        receipt.write_bytes(b"".join([line for line in earlier if not line.endswith(endings)] + new))


def _is_ours(folder: Path, name: str) -> bool:
    return (folder / name).is_file() and _receipt_line(folder / name, name) in _receipt(folder)


def _receipt(folder: Path) -> list[bytes]:
    receipt = folder / _RECEIPT
    return receipt.read_bytes().splitlines(keepends=True) if receipt.is_file() else []


def _receipt_line(path: Path, name: str) -> bytes:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n".encode()
