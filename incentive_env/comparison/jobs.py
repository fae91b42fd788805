"""Running many evaluations through joblib, and keeping each one as it finishes."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib

from incentive_env.comparison.departures import Departure
from incentive_env.comparison.fingerprint import fingerprint
from incentive_env.comparison.own_code import independent_copy, pickle_by_value, unpickle_by_value
from incentive_env.evaluation.harness import evaluate
from incentive_env.model.instance import Instance
from incentive_env.reporting.report import Report, load_results
from incentive_env.reporting.storage import write_results
from incentive_env.results.report import Setting
from incentive_env.support.errors import InputError, describe

# A report, or why there is none.
Outcome = Report | str

# Below this many worlds x rounds x arms, starting processes costs more than it saves.
_WORTH_PROCESSES = 3e7


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One call of `evaluate`."""

    name: str
    policy: object
    instance: Instance
    departure: Departure
    setting: Setting  # the instance and the departure, as plain data
    worlds: int
    seed: int
    method: str

    @property
    def options(self) -> dict[str, Any]:
        return {"worlds": self.worlds, "seed": self.seed, "method": self.method, **self.departure.options}

    def file_name(self) -> str:
        key = fingerprint(self.name, repr(self.setting), self.worlds, self.seed, self.method, self.policy)
        return f"{key[:32]}.json"


@dataclass
class _Job:
    """Evaluations that differ only in their departure, so that the policy need prepare itself only once."""

    policy: object
    instance: Instance
    options: list[dict[str, Any]]
    shared: bool  # whether other jobs play the same object, so that this one needs a copy
    pickled: bytes | None = None
    home: int = field(default_factory=os.getpid)

    def __getstate__(self) -> dict[str, Any]:
        """The policy goes to another process as `pickled` alone."""
        return vars(self) | {"policy": None}

    def run(self, workers: int) -> Iterator[Outcome]:
        policy = self.policy
        if self.shared:
            with suppress(Exception):
                policy = independent_copy(policy)
        for options in self.options:
            try:
                yield evaluate(policy, self.instance, workers=workers, **options)
            except (Exception, SystemExit) as error:
                yield describe(error)


def run_all(
    evaluations: Sequence[Evaluation], workers: int, store: Path | None
) -> Iterator[tuple[Evaluation, Outcome]]:
    """Each evaluation's outcome, in any order. Reports are saved in `store`, and reused from there."""
    files = {} if store is None else {evaluation: store / evaluation.file_name() for evaluation in evaluations}
    groups: dict[object, list[Evaluation]] = {}
    for evaluation in evaluations:
        if evaluation in files and (stored := _stored(files[evaluation])) is not None:
            yield evaluation, stored
        else:
            key = evaluation.name, evaluation.instance, evaluation.instance.names, evaluation.seed
            groups.setdefault(key, []).append(evaluation)
    waiting = list(groups.values())
    uses = Counter(id(first.policy) for first, *_ in waiting)
    jobs = [
        _Job(first.policy, first.instance, [one.options for one in (first, *others)], uses[id(first.policy)] > 1)
        for first, *others in waiting
    ]
    for place, outcome in _run(jobs, workers):
        evaluation = waiting[place].pop(0)
        if isinstance(outcome, Report):
            outcome = replace(outcome, policy=evaluation.name)
            if evaluation in files:
                write_results(outcome, files[evaluation])
        yield evaluation, outcome


def _stored(file: Path) -> Report | None:
    with suppress(InputError):
        if isinstance(report := load_results(file), Report):
            return report
    return None


def _run(jobs: list[_Job], workers: int) -> Iterator[tuple[int, Outcome]]:
    """Each job's place in the list, once for each of its outcomes."""
    processes, here = _processes(jobs, workers), dict(enumerate(jobs))
    sent = {} if processes == 1 else {place: job for place, job in here.items() if _pack(job)}
    for place, outcomes in _in_parallel(sent, processes, max(workers // (processes or workers), 1)):
        if outcomes is not None:
            del here[place]
            yield from ((place, outcome) for outcome in outcomes)
    for place, job in here.items():
        yield from ((place, outcome) for outcome in job.run(workers))


def _processes(jobs: list[_Job], workers: int) -> int | None:
    """None if the caller has chosen a backend with `joblib.parallel_config`."""
    if joblib.effective_n_jobs(None) > 1:
        return None
    work = sum(one["worlds"] * job.instance.horizon * job.instance.num_arms for job in jobs for one in job.options)
    return min(workers, len(jobs)) if work >= _WORTH_PROCESSES else 1


def _pack(job: _Job) -> bool:
    """Whether its policy can be sent to another process."""
    with suppress(Exception):
        job.pickled = pickle_by_value(job.policy)
    return job.pickled is not None


def _in_parallel(
    jobs: dict[int, _Job], processes: int | None, threads: int
) -> Iterator[tuple[int, list[Outcome] | None]]:
    if not jobs:
        return
    unfinished = dict(jobs)
    parallel = joblib.Parallel(processes, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    with suppress(BrokenProcessPool):
        for place, outcomes in parallel(joblib.delayed(_work)(place, job, threads) for place, job in jobs.items()):
            del unfinished[place]
            yield place, outcomes
    # If any are left, a policy has killed its process. One at a time, the culprit shows and the rest are spared.
    for place, job in unfinished.items():
        if len(jobs) > 1:
            yield from _in_parallel({place: job}, processes, threads)
        else:
            yield place, ["its process crashed or was killed"] * len(job.options)


def _work(place: int, job: _Job, threads: int) -> tuple[int, list[Outcome] | None]:
    """Runs in a worker. There are no outcomes if the policy cannot be rebuilt there, and the caller must run it."""
    if job.policy is None:
        try:
            job.policy, job.shared = unpickle_by_value(job.pickled or b""), False
        except Exception:
            return place, None
    # The caller cannot redirect what a policy prints in another process. Threads share the caller's `sys.stdout`.
    elsewhere = os.getpid() != job.home and sys.stdout is not sys.stderr
    with redirect_stdout(sys.stderr) if elsewhere else nullcontext():
        return place, list(job.run(threads))
