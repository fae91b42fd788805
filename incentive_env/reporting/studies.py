"""Several leaderboards that belong together, as plain data: a sweep, and a stress test."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from incentive_env.results.report import Board, Results

AnyBoard = TypeVar("AnyBoard", bound=Board)

AS_PLANNED = "as planned"


class GridPoint(NamedTuple):
    """How a policy or a scenario came from a grid: `epsilon-greedy` with {"epsilon": 0.1}."""

    family: str
    values: dict[str, Any]  # numbers, or text

    @property
    def name(self) -> str:
        arguments = ",".join(f"{name}={value}" for name, value in self.values.items())
        if not arguments:
            return self.family
        if self.family.endswith(")"):
            return f"{self.family[:-1]}{'' if self.family.endswith('()') else ','}{arguments})"
        return f"{self.family}({arguments})"

    def without(self, name: str) -> "GridPoint":
        return GridPoint(self.family, {key: value for key, value in self.values.items() if key != name})


class SweepData(dict[tuple[str, int], AnyBoard]):
    """A leaderboard for each (scenario, seed)."""

    def __init__(
        self,
        boards: Mapping[tuple[str, int], AnyBoard] | None = None,
        policy_points: Mapping[str, GridPoint] | None = None,
        scenario_points: Mapping[str, GridPoint] | None = None,
    ) -> None:
        super().__init__(boards or {})
        self.policy_points, self.scenario_points = dict(policy_points or {}), dict(scenario_points or {})

    @property
    def failures(self) -> dict[tuple[str, int, str], str]:
        """Why each (scenario, seed, policy) that has no report has none."""
        return {(*key, name): why for key, board in self.items() for name, why in board.failures.items()}

    def policy_point(self, name: str) -> GridPoint:
        return self.policy_points.get(name, GridPoint(name, {}))

    def scenario_point(self, name: str) -> GridPoint:
        return self.scenario_points.get(name, GridPoint(name, {}))

    @property
    def arguments(self) -> list[str]:
        """The names of the policy arguments that vary."""
        return list({name: None for point in self.policy_points.values() for name in point.values})

    @property
    def settings(self) -> list[str]:
        """The names of the instance settings that vary."""
        return list({name: None for point in self.scenario_points.values() for name in point.values})

    def titled(self) -> dict[str, AnyBoard]:
        several_seeds = len({seed for _, seed in self}) > 1
        return {f"{name}, seed {seed}" if several_seeds else name: board for (name, seed), board in self.items()}


class StressData(dict[str, AnyBoard]):
    """A leaderboard for each departure from what the policies planned for. The first is `AS_PLANNED`."""

    def __init__(self, boards: Mapping[str, AnyBoard], descriptions: Mapping[str, str]) -> None:
        super().__init__(boards)
        self.descriptions = dict(descriptions)

    @property
    def planned(self) -> AnyBoard:
        """The ordinary leaderboard."""
        return self[AS_PLANNED]

    @property
    def failures(self) -> dict[tuple[str, str], str]:
        """Why each (departure, policy) that has no report has none."""
        return {(departure, name): why for departure, board in self.items() for name, why in board.failures.items()}


AnyResults = Results | SweepData[Any] | StressData[Any]
