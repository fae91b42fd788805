"""Named scenarios, and the choice between a scenario and explicit arms."""

from collections.abc import Iterable, Mapping
from os import PathLike

from incentive_env.model.instance import Instance
from incentive_env.model.scenario_file import read_scenario
from incentive_env.support.errors import InputError, one_of

Scenario = Instance | str | PathLike[str]

DEFAULT_SCENARIO = "newcomer"
DEFAULT_HORIZON = 100
# A new lecturer in each department of ETH Zurich, where a success is a rating of 4 or more out of 5. Fitted to the
# InstEval data of the R package lme4 by examples/refit_courses.py. The data's department codes are random.
_COURSES = {
    "dept 1": "beta(4.1229,4.81918)",
    "dept 2": "beta(2.76147,3.66271)",
    "dept 3": "beta(3.94051,4.35671)",
    "dept 4": "beta(4.65543,5.02636)",
    "dept 5": "beta(5.70181,6.46832)",
    "dept 6": "beta(4.00046,5.50218)",
    "dept 7": "beta(3.89617,4.52521)",
    "dept 8": "beta(4.22181,4.19077)",
    "dept 9": "beta(2.90662,3.53013)",
    "dept 10": "beta(2.79598,4.16396)",
    "dept 11": "beta(2.77151,3.85649)",
    "dept 12": "beta(4.70808,5.33854)",
    "dept 14": "beta(3.42502,4.42659)",
    "dept 15": "beta(2.71454,3.23129)",
}
SCENARIOS: Mapping[str, Instance] = {
    "newcomer": Instance(["beta(6,4)", "beta(1,1)"], 100),
    "trio": Instance(["beta(6,4)", "beta(2,2)", "beta(2,3)"], 500),
    "ladder": Instance(["beta(6,4)", "beta(5,4)", "beta(2,2)", "beta(2,3)", "beta(1,2)"], 500),
    "incumbent": Instance(["beta(30,20)", "beta(1,1)", "beta(1,1)"], 1000),
    "skeptics": Instance(["beta(3,1)", "beta(1,2)"], 1000),
    "equal": Instance(["beta(1,1)"] * 10, 1000),
    "gaussian": Instance(["normal(0.5,1)", "normal(0,1)", "normal(-0.25,1)"], 500),
    "courses": Instance(_COURSES, 1000),
}


def load_scenario(scenario: Scenario) -> Instance:
    """The instance that a scenario's name stands for, or that a TOML file describes."""
    if isinstance(scenario, Instance):
        return scenario
    # No name has a dot or a slash.
    if isinstance(scenario, PathLike) or (isinstance(scenario, str) and set(scenario) & set("./\\")):
        return read_scenario(scenario)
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
