"""`compare` and `sweep`: many policies, scored alike."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incentive_env.adapters.registry import make_policy
from incentive_env.comparison.jobs import Cell, run_cells
from incentive_env.evaluation.harness import DEFAULT_WORLDS, METHODS, check_settings, label_of
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.reporting.report import Leaderboard, Report
from incentive_env.results.report import Setting
from incentive_env.support.errors import InputError, one_of

if TYPE_CHECKING:
    import pandas as pd

Policies = Mapping[str, object] | Iterable[object]
# This policy's row, where there is one, is what the others' distance is measured from.
OPTIMAL = "optimal"


class FailedPolicyWarning(UserWarning):
    """A policy has no row, and its leaderboard's `failures` says why."""


class Sweep(dict[tuple[str, int], Leaderboard]):
    """A leaderboard for each (scenario, seed)."""

    @property
    def failures(self) -> dict[tuple[str, int, str], str]:
        """Why each (scenario, seed, policy) that has no report has none."""
        return {(*key, name): why for key, board in self.items() for name, why in board.failures.items()}

    def to_frame(self) -> "pd.DataFrame":
        """The leaderboards' rows, each with its scenario and seed."""
        import pandas as pd

        frames = [board.to_frame().assign(scenario=scenario, seed=seed) for (scenario, seed), board in self.items()]
        return pd.concat(frames)


def compare(
    policies: Policies,
    instance: Scenario = DEFAULT_SCENARIO,
    *,
    worlds: int = DEFAULT_WORLDS,
    seed: int = 0,
    method: str = "auto",
    workers: int | None = None,
    store: str | PathLike[str] | None = None,
) -> Leaderboard:
    """Score `policies`, a list or a mapping from names, on the same worlds. The options are those of `sweep`."""
    (board,) = sweep(policies, [instance], [seed], worlds=worlds, method=method, workers=workers, store=store).values()
    return board


def sweep(
    policies: Policies,
    scenarios: Mapping[str, Scenario] | Iterable[Scenario] = (DEFAULT_SCENARIO,),
    seeds: Iterable[int] = (0,),
    *,
    worlds: int = DEFAULT_WORLDS,
    method: str = "auto",
    workers: int | None = None,
    store: str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """Score every policy on every scenario under every seed.

    Cells run through joblib, so inside `joblib.parallel_config(backend="dask")` they run on that cluster. With a
    `store` folder, each finished cell is saved there, and a later call reuses it unless its policy or settings have
    changed. A policy that fails costs only its own row; if all fail, the first cause is raised.
    `progress` is called with the cells done and their total.
    """
    method, seeds = one_of("method", method, METHODS), list(seeds) if isinstance(seeds, Iterable) else [seeds]
    named = _named("policy", policies, label_of)
    instances = {name: load_scenario(one) for name, one in _named("scenario", scenarios, _scenario_name).items()}
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"give at least one seed, and each only once, not {seeds}")
    settings = [check_settings(worlds, seed, workers) for seed in seeds]
    named = {name: _checked(policy) for name, policy in named.items()}

    keys = [(scenario, seed) for scenario in instances for _, seed, _ in settings]
    cells = {
        Cell(name, policy, instances[scenario], worlds, seed, method, shared=len(keys) > 1): (scenario, seed)
        for scenario, seed in keys
        for name, policy in named.items()
    }
    results: dict[tuple[str, int], dict[str, Report | str]] = {key: {} for key in keys}
    report_progress = progress or (lambda done, total: None)
    report_progress(0, len(cells))
    for done, (cell, result) in enumerate(run_cells(list(cells), settings[0][2], Path(store) if store else None), 1):
        results[cells[cell]][cell.name] = result
        report_progress(done, len(cells))
    boards = Sweep({key: _leaderboard(Setting.of(instances[key[0]]), named, results[key]) for key in keys})
    if len(boards.failures) == len(cells):
        raise InputError(next(iter(boards.failures.values())))
    for (scenario, _, name), why in boards.failures.items():
        warnings.warn(f"{name} failed on {scenario}: {why}", FailedPolicyWarning, stacklevel=2)
    return boards


def _named(kind: str, things: Mapping[str, Any] | Iterable[Any], name_of: Callable[[Any], str]) -> dict[str, Any]:
    if isinstance(things, Mapping):
        pairs = [(str(name), thing) for name, thing in things.items()]
    else:
        listed = things if isinstance(things, Iterable) and not isinstance(things, str) else [things]
        pairs = [(name_of(thing), thing) for thing in listed]
    names = [name for name, _ in pairs]
    if not names:
        raise InputError(f"give at least one {kind}")
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"more than one {kind} is called {name!r}: leave one out, or pass a dict with a name for each"
            )
    return dict(pairs)


def _scenario_name(scenario: Scenario) -> str:
    return fspath(scenario) if isinstance(scenario, str | PathLike) else repr(scenario)


def _checked(policy: object) -> object:
    """A misspelt name stops everything before the work starts. A fault in a policy's own code costs only its row.

    Text stays text, which any worker can read. An object is adapted now, which frees a model of its training env.
    """
    try:
        made = make_policy(policy)
    except InputError:
        raise
    except (Exception, SystemExit):
        return policy
    return policy if isinstance(policy, str | PathLike) else made


def _leaderboard(setting: Setting, policies: Mapping[str, object], results: Mapping[str, Report | str]) -> Leaderboard:
    reports = {name: result for name in policies if isinstance(result := results[name], Report)}
    failures = {name: result for name in policies if isinstance(result := results[name], str)}
    optima = [
        report.regret.mean for name, report in reports.items() if report.verdict == "bic" and policies[name] == OPTIMAL
    ]
    return Leaderboard(setting, reports, failures, min(optima, default=None))
