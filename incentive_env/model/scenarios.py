"""Named scenarios, and the choice between a scenario and explicit arms."""

from collections.abc import Iterable, Mapping
from os import PathLike

from incentive_env.model.errors import InputError, one_of
from incentive_env.model.instance import Instance

Scenario = Instance | str | PathLike[str]

DEFAULT_SCENARIO = "newcomer"
DEFAULT_HORIZON = 100
SCENARIOS: Mapping[str, Instance] = {
    "newcomer": Instance(["beta(6,4)", "beta(1,1)"], 100),
    "trio": Instance(["beta(6,4)", "beta(2,2)", "beta(2,3)"], 500),
    "ladder": Instance(["beta(6,4)", "beta(5,4)", "beta(2,2)", "beta(2,3)", "beta(1,2)"], 500),
    "incumbent": Instance(["beta(30,20)", "beta(1,1)", "beta(1,1)"], 1000),
    "skeptics": Instance(["beta(3,1)", "beta(1,2)"], 1000),
    "equal": Instance(["beta(1,1)"] * 10, 1000),
    "gaussian": Instance(["normal(0.5,1)", "normal(0,1)", "normal(-0.25,1)"], 500),
}


def load_scenario(scenario: Scenario) -> Instance:
    """The instance that a scenario's name stands for."""
    if isinstance(scenario, Instance):
        return scenario
    return SCENARIOS[one_of("scenario", scenario, SCENARIOS)]


def choose_instance(
    scenario: Scenario | None = None, arms: Iterable[object] | None = None, horizon: int | None = None
) -> Instance:
    """The instance meant by the options that the envs and the commands share."""
    if arms is not None:
        if scenario is not None:
            raise InputError("give a scenario or arms, not both")
        return Instance(arms, DEFAULT_HORIZON if horizon is None else horizon)
    instance = load_scenario(DEFAULT_SCENARIO if scenario is None else scenario)
    return instance if horizon is None else Instance(instance.arms, horizon, instance.names)
