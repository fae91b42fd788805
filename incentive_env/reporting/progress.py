"""Signs of life on standard error. Use each as a context manager."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.status import Status


def progress_bar() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True))


def spinner(text: str) -> Status:
    """It shows only on a terminal."""
    return Console(stderr=True).status(text)
