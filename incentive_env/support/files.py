"""Writing files so that a crash, a Ctrl-C or a locked file never leaves half of the work."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from incentive_env.support.errors import InputError


@contextmanager
def write_atomically(path: str | PathLike[str]) -> Iterator[Path]:
    """Yields a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    with temporary_beside(Path(path)) as temporary:
        yield temporary
        _replace(Path(path), temporary)


@contextmanager
def temporary_beside(target: Path) -> Iterator[Path]:
    """Yields an unused path in the target's folder, and afterwards deletes whatever is still there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def replace_together(replacements: Mapping[Path, Path | None]) -> None:
    """Move each new file onto its target, in order, or delete the target if it has None. All happen, or none."""
    with ExitStack() as backups, ExitStack() as undo:
        for target, new in replacements.items():
            backup = (
                shutil.copyfile(target, backups.enter_context(temporary_beside(target))) if target.exists() else None
            )
            _replace(target, new)
            undo.callback(_replace, target, backup)
        undo.pop_all()


def _replace(target: Path, new: Path | None) -> None:
    try:
        if new is None:
            target.unlink()
            return
        # Otherwise a power cut could leave the new name on a file whose contents never reached the disk.
        with new.open("rb+") as file:
            os.fsync(file.fileno())
        new.replace(target)
    except PermissionError as error:
        advice = "if another program has it open, close it and save again"
        raise InputError(f"cannot replace {target} ({error.strerror or error}): {advice}") from None
