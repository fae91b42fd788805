"""Progress on standard error, for work that turns out to be long.

Any code may announce its work. Nothing shows until the outermost work has run for a while: then a terminal gets a bar
for each piece of work under way, and a log or a notebook gets a plain line now and then. Worker processes stay silent,
and so does everything if the environment variable INCENTIVE_ENV_PROGRESS is 0.
"""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from rich.console import Console

from incentive_env.support.printable import printable

Item = TypeVar("Item")

# In seconds.
BAR_AFTER, BAR_EVERY = 2.0, 0.2
LINE_AFTER, LINE_EVERY = 5.0, 15.0


@dataclass(eq=False)
class Task:
    """Work under way. Its `description`, `total` and `done` may be changed at any time."""

    description: str
    total: float | None = None
    done: float = 0
    started: float = field(default_factory=time.monotonic)

    def advance(self, steps: float = 1) -> None:
        self.done += steps

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def status(self) -> str:
        count = f"{self.done:,.0f} of {self.total:,.0f}, " if self.total else ""
        return f"{count}{self.seconds:,.0f} s"


_tasks: list[Task] = []
_tasks_lock = threading.Lock()


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Task]:
    """Announce the work in the block. Blocks may nest, and may run in any thread.

    Args:
        description: What is being done, such as "Fitting the shield".
        total: The number of steps, if known. Count them with the task's `advance`.
    """
    task = Task(description, total)
    with _tasks_lock:
        outermost = not _tasks
        _tasks.append(task)
    try:
        if outermost and multiprocessing.parent_process() is None and os.getenv("INCENTIVE_ENV_PROGRESS") != "0":
            with _displaying():
                yield task
        else:
            yield task
    finally:
        _tasks.remove(task)


def track(items: Iterable[Item], description: str) -> Iterator[Item]:
    """The `items`, each counted as one step of the work."""
    with progress(description, len(items) if isinstance(items, Sized) else None) as task:
        for item in items:
            yield item
            task.advance()


@contextmanager
def _displaying() -> Iterator[None]:
    """A thread of its own draws, so that one long call still shows signs of life."""
    finished = threading.Event()
    thread = threading.Thread(target=_display, args=[finished], daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _display(finished: threading.Event) -> None:
    if not finished.wait(BAR_AFTER):
        console = Console(file=sys.stderr, force_jupyter=False, markup=False, emoji=False, highlight=False)
        (_draw_bars if console.is_interactive else _print_lines)(console, finished)


def _lasting_tasks() -> list[Task]:
    """Brief inner tasks would only flicker."""
    return [task for task in list(_tasks) if task.seconds > BAR_AFTER / 4]


def _print_lines(console: Console, finished: threading.Event) -> None:
    pause = LINE_AFTER - BAR_AFTER
    while not finished.wait(pause):
        console.out("; ".join(f"{printable(task.description)}: {task.status}" for task in _lasting_tasks()))
        pause = LINE_EVERY


def _draw_bars(console: Console, finished: threading.Event) -> None:
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    with Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as live:
        while not finished.wait(BAR_EVERY):
            bars = Table.grid(padding=(0, 1))
            for task in _lasting_tasks():
                bars.add_row(printable(task.description), ProgressBar(task.total, task.done, width=30), task.status)
            live.update(bars, refresh=True)
