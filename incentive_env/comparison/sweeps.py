"""`compare`, `sweep` and `stress`: many policies, scored alike."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike, fspath

from incentive_env.comparison.departures import Departure, standard_departures
from incentive_env.comparison.grid import Grid
from incentive_env.comparison.leaderboards import Case, Entry, Policies, named, named_policies, score_all
from incentive_env.evaluation.harness import DEFAULT_WORLDS
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.population.types import PopulationForm
from incentive_env.reporting.report import Leaderboard, StressTest, Sweep
from incentive_env.reporting.studies import AS_PLANNED, GridPoint
from incentive_env.support.errors import InputError, one_of, whole_number

_GRID_SETTINGS = ("horizon", "batch", "population", "arms", "actual_population", "actual_arms")


def compare(
    policies: Policies,
    instance: Scenario = DEFAULT_SCENARIO,
    *,
    horizon: int | None = None,
    actual_population: PopulationForm | None = None,
    actual_arms: object = None,
    worlds: int = DEFAULT_WORLDS,
    seed: int = 0,
    method: str = "auto",
    workers: int | None = None,
    store: str | PathLike[str] | None = None,
) -> Leaderboard:
    """Score several policies on the same worlds.

    A policy that fails costs only its own row, with a warning. If all fail, the first cause is raised.

    Args:
        policies: A list, or a mapping from names, of anything that `make_policy` takes, and of `Grid`s.
        instance: An `Instance`, a scenario's name or its file.
        horizon: The number of rounds, instead of the instance's.
        actual_population: The agent types that the policies meet, having planned for the instance's.
        actual_arms: Priors that the true means are drawn from, or fixed true means, of which nobody is told.
        worlds: How many worlds to sample, where the answer is not exact.
        seed: Decides those worlds.
        method: "auto", "exact" or "sampled", as in `evaluate`.
        workers: How many cores to use, by default all. It never changes a result.
        store: A folder that keeps each finished report. A later call reuses it unless its policy or settings differ.

    Returns:
        The reports by policy name, lowest regret first.
    """
    departure, seed = Departure(actual_population, actual_arms), whole_number("seed", seed, 0)
    case = Case(_scenario_name(instance), load_scenario(instance, horizon), departure, seed)
    (board,) = score_all(named_policies(policies), [case], worlds=worlds, method=method, workers=workers, store=store)
    return board


def sweep(
    policies: Policies,
    scenarios: Mapping[str, Scenario | Grid] | Iterable[Scenario | Grid] | Scenario | Grid = (DEFAULT_SCENARIO,),
    seeds: Iterable[int] = (0,),
    *,
    horizon: int | None = None,
    actual_population: PopulationForm | None = None,
    actual_arms: object = None,
    worlds: int = DEFAULT_WORLDS,
    method: str = "auto",
    workers: int | None = None,
    store: str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """Score every policy on every scenario under every seed.

    The work runs through joblib, so inside `joblib.parallel_config(backend="dask")` it runs on that cluster.

    Args:
        policies: As in `compare`. A `Grid` varies a policy's arguments.
        scenarios: A list, or a mapping from names, of instances, scenario names, scenario files, and `Grid`s of them.
        seeds: Each decides one set of worlds.
        horizon: As in `compare`, for every scenario whose `Grid` does not vary it.
        actual_population: Likewise.
        actual_arms: Likewise.
        worlds: As in `compare`.
        method: As in `compare`.
        workers: As in `compare`.
        store: As in `compare`. With it, an interrupted sweep resumes.
        progress: Called with the number of reports done and their total.

    Returns:
        A leaderboard for each (scenario name, seed).
    """
    seeds = [whole_number("seed", seed, 0) for seed in (seeds if isinstance(seeds, Iterable) else [seeds])]
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"give at least one seed, and each only once, not {seeds}")
    players, places = named_policies(policies), named("scenario", scenarios, _scenario_name)
    situations = {name: _situation(entry, horizon, actual_population, actual_arms) for name, entry in places.items()}
    cases = [Case(name, *situation, seed) for name, situation in situations.items() for seed in seeds]
    boards = score_all(players, cases, worlds=worlds, method=method, workers=workers, store=store, on_progress=progress)
    by_key = {(case.name, case.seed): board for case, board in zip(cases, boards, strict=True)}
    return Sweep(by_key, _grid_points(players), _grid_points(places))


def stress(
    policies: Policies,
    instance: Scenario = DEFAULT_SCENARIO,
    departures: Mapping[str, Departure] | None = None,
    *,
    horizon: int | None = None,
    worlds: int = DEFAULT_WORLDS,
    seed: int = 0,
    method: str = "auto",
    workers: int | None = None,
    store: str | PathLike[str] | None = None,
) -> StressTest:
    """Score policies in the world that they planned for, and in several that they did not. Each prepares only once.

    Args:
        policies: As in `compare`.
        instance: What the policies plan for: an `Instance`, a scenario's name or its file.
        departures: What they meet, by name. The default is `standard_departures(instance)`.
        horizon: As in `compare`.
        worlds: As in `compare`.
        seed: As in `compare`.
        method: As in `compare`.
        workers: As in `compare`.
        store: As in `compare`.

    Returns:
        A leaderboard for "as planned", and one for each departure.
    """
    instance, seed = load_scenario(instance, horizon), whole_number("seed", seed, 0)
    chosen = standard_departures(instance) if departures is None else departures
    if not isinstance(chosen, Mapping) or AS_PLANNED in chosen or {*map(type, chosen.values())} != {Departure}:
        raise InputError(f"departures must map names other than {AS_PLANNED!r} to ie.Departure objects, not {chosen!r}")
    cases = [Case(str(name), instance, one, seed) for name, one in {AS_PLANNED: Departure(), **chosen}.items()]
    boards = score_all(named_policies(policies), cases, worlds=worlds, method=method, workers=workers, store=store)
    by_name = {case.name: board for case, board in zip(cases, boards, strict=True)}
    return StressTest(by_name, {case.name: case.departure.description for case in cases})


def _scenario_name(scenario: Scenario) -> str:
    return fspath(scenario) if isinstance(scenario, str | PathLike) else repr(scenario)


def _situation(
    entry: Entry, horizon: int | None, population: PopulationForm | None, arms: object
) -> tuple[Instance, Departure]:
    """What a policy plans for, and what it meets."""
    changes = {one_of("setting", name, _GRID_SETTINGS): value for name, value in entry.arguments.items()}
    departure = Departure(changes.pop("actual_population", population), changes.pop("actual_arms", arms))
    instance = load_scenario(entry.base, horizon)
    return instance.replace(**changes) if changes else instance, departure


def _grid_points(entries: Mapping[str, Entry]) -> dict[str, GridPoint]:
    return {name: entry.point for name, entry in entries.items() if entry.arguments}
