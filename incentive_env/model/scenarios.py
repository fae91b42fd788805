"""Named scenarios, and the choice between a scenario and explicit arms."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from scipy import special

from incentive_env.beliefs.joint_priors import Linear, Mixture
from incentive_env.model.instance import Instance
from incentive_env.model.scenario_file import read_scenario
from incentive_env.population.types import PopulationForm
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
# Usually arm 0 is the best. If it disappoints, that is also evidence for one of the other two.
_REGIMES = Mixture(
    [
        (0.6, ["beta(12,8)", "beta(8,12)", "beta(6,14)"]),
        (0.25, ["beta(10,10)", "beta(15,5)", "beta(9,11)"]),
        (0.15, ["beta(9,11)", "beta(10,10)", "beta(16,4)"]),
    ]
)


def _linear_arms() -> Linear:
    """Fifty unit vectors in five dimensions. Multiples of irrational numbers spread them, with no random generator."""
    points = special.ndtri(np.outer(np.arange(1, 51), np.sqrt([2, 3, 5, 7, 11])) % 1)
    features = np.round(points / np.linalg.norm(points, axis=1, keepdims=True), 3)
    return Linear(features, mean=[0.5, 0, 0, 0, 0], cov=0.25 * np.eye(5))


SCENARIOS: Mapping[str, Instance] = {
    "newcomer": Instance(["beta(6,4)", "beta(1,1)"], 100),
    "trio": Instance(["beta(6,4)", "beta(2,2)", "beta(2,3)"], 500),
    "ladder": Instance(["beta(6,4)", "beta(5,4)", "beta(2,2)", "beta(2,3)", "beta(1,2)"], 500),
    "incumbent": Instance(["beta(30,20)", "beta(1,1)", "beta(1,1)"], 1000),
    "skeptics": Instance(["beta(3,1)", "beta(1,2)"], 1000),
    "equal": Instance(["beta(1,1)"] * 10, 1000),
    "gaussian": Instance(["normal(0.5,1)", "normal(0,1)", "normal(-0.25,1)"], 500),
    "courses": Instance(_COURSES, 1000),
    "platform": Instance(_COURSES, 100, batch=10_000),
    "regimes": Instance(_REGIMES, 200),
    "linear": Instance(_linear_arms(), 200),
    "kremer": Instance(["uniform(-1,5,noise=0)", "uniform(-5,5,noise=0)"], 20),
}


def load_scenario(scenario: Scenario, horizon: int | None = None) -> Instance:
    """The instance that a scenario's name stands for, or that a TOML file describes.

    Args:
        scenario: A name such as `"newcomer"`, the path of a scenario file, or an instance.
        horizon: The number of rounds, if not the scenario's own.
    """
    if isinstance(scenario, Instance):
        instance = scenario
    # No name has a dot or a slash.
    elif isinstance(scenario, PathLike) or (isinstance(scenario, str) and set(scenario) & set("./\\")):
        instance = read_scenario(scenario)
    else:
        instance = SCENARIOS[one_of("scenario", scenario, SCENARIOS)]
    return instance if horizon is None else instance.replace(horizon=horizon)


def choose_instance(
    scenario: Scenario | None = None,
    arms: object = None,
    horizon: int | None = None,
    population: PopulationForm | None = None,
    batch: int | None = None,
) -> Instance:
    """The instance meant by the options that the envs and the commands share. Those left as None are the scenario's."""
    settings: dict[str, Any] = {"horizon": horizon, "population": population, "batch": batch}
    changes = {name: value for name, value in settings.items() if value is not None}
    if arms is not None:
        if scenario is not None:
            raise InputError("give a scenario or arms, not both")
        return Instance(arms, changes.pop("horizon", DEFAULT_HORIZON), **changes)
    instance = load_scenario(DEFAULT_SCENARIO if scenario is None else scenario)
    return instance.replace(**changes) if changes else instance
