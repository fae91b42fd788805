"""Writing files so that a crash or a Ctrl-C never leaves half of one."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path


@contextmanager
def write_atomically(path: str | PathLike[str]) -> Iterator[Path]:
    """Yields a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
