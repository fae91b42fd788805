"""What `compare`, `sweep` and `stress` share: naming the policies, and scoring each of them in each case."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from incentive_env.adapters.registry import make_policy
from incentive_env.comparison.departures import Departure
from incentive_env.comparison.grid import Grid, points_of, policy_with
from incentive_env.comparison.jobs import Evaluation, Outcome, run_all
from incentive_env.evaluation.harness import METHODS, check_settings, label_of
from incentive_env.evaluation.trial import setting_of
from incentive_env.model.instance import Instance
from incentive_env.reporting.report import Leaderboard, Report
from incentive_env.reporting.studies import GridPoint
from incentive_env.results.report import Setting
from incentive_env.support.errors import InputError, one_of
from incentive_env.support.progress import progress

Policies = Mapping[str, object] | Iterable[object] | Grid
# This policy's row, where there is one, is what the others' distance is measured from.
OPTIMAL = "optimal"


class FailedPolicyWarning(UserWarning):
    """A policy has no row, and its leaderboard's `failures` says why."""


class Case(NamedTuple):
    """What one leaderboard is about."""

    name: str
    instance: Instance
    departure: Departure
    seed: int


class Entry(NamedTuple):
    """A policy or a scenario as the user gave it, with the arguments of one point if it came in a `Grid`."""

    base: Any
    point: GridPoint
    arguments: dict[str, Any]


def named(kind: str, things: Any, name_of: Callable[[Any], str]) -> dict[str, Entry]:
    """`things` is one thing, a list, or a mapping from names. Grids are spelt out."""
    entries: dict[str, Entry] = {}
    for entry in _entries(things, name_of):
        if entries.setdefault(entry.point.name, entry) is not entry:
            raise InputError(
                f"more than one {kind} is called {entry.point.name!r}: "
                "leave one out, or pass a dict with a name for each"
            )
    if not entries:
        raise InputError(f"give at least one {kind}")
    return entries


def named_policies(policies: Policies) -> dict[str, Entry]:
    return named("policy", policies, label_of)


def score_all(
    policies: Mapping[str, Entry],
    cases: Sequence[Case],
    *,
    worlds: int,
    method: str,
    workers: int | None,
    store: str | PathLike[str] | None,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[Leaderboard]:
    """A leaderboard for each of the `cases`. All input is checked before any work."""
    method = one_of("method", method, METHODS)
    worlds, _, workers = check_settings(worlds, 0, workers)
    settings = [setting_of(case.instance, **case.departure.options) for case in cases]
    players = {name: _player(entry) for name, entry in policies.items()}
    place_of = {
        Evaluation(name, player, case.instance, case.departure, settings[place], worlds, case.seed, method): place
        for place, case in enumerate(cases)
        for name, player in players.items()
    }
    outcomes: list[dict[str, Outcome]] = [{} for _ in cases]
    notify = on_progress or (lambda done, total: None)
    notify(0, len(place_of))
    with progress("Scoring policies", len(place_of)) as task:
        for evaluation, outcome in run_all(list(place_of), workers, Path(store) if store else None):
            outcomes[place_of[evaluation]][evaluation.name] = outcome
            task.advance()
            notify(int(task.done), len(place_of))
    boards = [_leaderboard(policies, *case) for case in zip(settings, outcomes, strict=True)]
    if not any(boards):
        raise InputError(next(iter(boards[0].failures.values())))
    for case, board in zip(cases, boards, strict=True):
        for name, why in board.failures.items():
            warnings.warn(f"{name} failed on {case.name}: {why}", FailedPolicyWarning, stacklevel=3)
    return boards


def _entries(things: Any, name_of: Callable[[Any], str]) -> Iterator[Entry]:
    pairs: list[tuple[str | None, Any]]
    if isinstance(things, Mapping):
        pairs = [(str(name), thing) for name, thing in things.items()]
    else:
        is_list = isinstance(things, Iterable) and not isinstance(things, str)
        pairs = [(None, thing) for thing in (things if is_list else [things])]
    for name, thing in pairs:
        grid = thing if isinstance(thing, Grid) else Grid(thing)
        if name is None:
            name = grid.base.__name__ if grid.values and hasattr(grid.base, "__name__") else name_of(grid.base)
        for point, arguments in points_of(grid, name):
            yield Entry(grid.base, point, arguments)


def _player(entry: Entry) -> object:
    """A misspelt name stops everything before the work starts. A fault in a policy's own code costs only its row.

    The policy is made here, so that workers run the very code that this process has loaded.
    """
    form = policy_with(entry.base, entry.arguments) if entry.arguments else entry.base
    try:
        return make_policy(form)
    except InputError:
        raise
    except (Exception, SystemExit):
        return form


def _leaderboard(policies: Mapping[str, Entry], setting: Setting, outcomes: Mapping[str, Outcome]) -> Leaderboard:
    reports = {name: outcome for name in policies if isinstance(outcome := outcomes[name], Report)}
    failures = {name: outcome for name in policies if isinstance(outcome := outcomes[name], str)}
    # A policy that is optimal for one world is no yardstick in another.
    as_planned = setting.actual_population is None and setting.actual_arms is None
    optima = [
        report.regret.mean
        for name, report in reports.items()
        if as_planned and report.verdict == "bic" and policies[name].base == OPTIMAL and not policies[name].arguments
    ]
    return Leaderboard(setting, reports, failures, min(optima, default=None))
