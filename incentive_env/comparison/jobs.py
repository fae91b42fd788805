"""Running many evaluations through joblib, and keeping each one as it finishes."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cloudpickle
import joblib

from incentive_env.adapters.registry import make_policy
from incentive_env.comparison.fingerprint import fingerprint
from incentive_env.evaluation.harness import evaluate
from incentive_env.model.instance import Instance
from incentive_env.reporting.report import Report, load_results
from incentive_env.reporting.storage import write_results
from incentive_env.support.errors import describe

# Below this many worlds x rounds x arms, starting processes costs more than it saves.
_WORTH_PROCESSES = 3e7


@dataclass(frozen=True, eq=False)
class Cell:
    """One policy on one instance under one seed."""

    name: str
    policy: object
    instance: Instance
    worlds: int
    seed: int
    method: str
    shared: bool  # whether other cells play the same object

    def file_name(self) -> str:
        settings = self.name, self.instance.to_dict(), self.worlds, self.seed, self.method
        return f"{fingerprint(settings, make_policy(self.policy))[:32]}.json"


def run_cells(cells: Sequence[Cell], workers: int, store: Path | None) -> Iterator[tuple[Cell, Report | str]]:
    """Each cell's report, or why it has none, in any order. Reports are saved in `store`, and reused from there."""
    files: dict[Cell, Path] = {}
    waiting = []
    for cell in cells:
        # A policy that cannot be made, or a file that cannot be read, leaves the cell to be run.
        with suppress(Exception):
            if store is not None:
                files[cell] = store / cell.file_name()
                if isinstance(saved := load_results(files[cell]), Report):
                    yield cell, saved
                    continue
        waiting.append(cell)
    for cell, result in _run(waiting, workers):
        if cell in files and isinstance(result, Report):
            write_results(result, files[cell])
        yield cell, result


def _run(cells: list[Cell], workers: int) -> Iterator[tuple[Cell, Report | str]]:
    work = sum(cell.worlds * cell.instance.horizon * cell.instance.num_arms for cell in cells)
    jobs: int | None = min(workers, len(cells)) if work >= _WORTH_PROCESSES else 1
    if joblib.effective_n_jobs(None) > 1:
        # The caller has chosen a backend with `joblib.parallel_config`.
        jobs = None
    remote = [] if jobs in (0, 1) else [cell for cell in cells if _pickled(cell.policy) is not None]
    finished = set()
    with suppress(BrokenProcessPool):
        for cell, result in _in_parallel(remote, jobs, max(workers // (jobs or workers), 1)):
            finished.add(cell)
            yield cell, result
    for cell in cells:
        if cell not in remote:
            yield cell, _score(0, cell, workers)[1]
        elif cell not in finished:
            # A policy has killed its process. One at a time, the culprit shows and the rest are spared.
            try:
                yield from _in_parallel([cell], jobs, workers)
            except BrokenProcessPool:
                yield cell, "its process crashed or was killed"


def _in_parallel(cells: list[Cell], jobs: int | None, threads: int) -> Iterator[tuple[Cell, Report | str]]:
    if cells:
        parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        for place, result in parallel(joblib.delayed(_score)(place, cell, threads) for place, cell in enumerate(cells)):
            yield cells[place], result


def _pickled(policy: object) -> bytes | None:
    """None for a policy that can be neither copied nor sent to another process."""
    with suppress(Exception):
        return bytes(cloudpickle.dumps(policy))
    return None


def _score(place: int, cell: Cell, workers: int) -> tuple[int, Report | str]:
    try:
        pickled = _pickled(cell.policy) if cell.shared else None
        policy = cell.policy if pickled is None else cloudpickle.loads(pickled)
        # What a policy prints must not end up among the results, in a worker process either.
        with redirect_stdout(sys.stderr):
            report = evaluate(
                policy, cell.instance, worlds=cell.worlds, seed=cell.seed, method=cell.method, workers=workers
            )
    except (Exception, SystemExit) as error:
        return place, describe(error)
    return place, replace(report, policy=cell.name)
