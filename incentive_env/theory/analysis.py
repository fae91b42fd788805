"""`analyze`: all that the paper says about an instance, as numbers."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from rich.console import RenderableType

from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.optimum.regret import checked_budget
from incentive_env.reporting.terminal import plain_text
from incentive_env.support.errors import TooLargeError, one_of
from incentive_env.support.progress import progress
from incentive_env.theory.constants import Constant, lower_bound, padding
from incentive_env.theory.explanation import sentences, view
from incentive_env.theory.numerics.magnitude import in_range
from incentive_env.theory.optima import EFFORTS, BudgetPoint, fewest_rounds, price_of_incentives, regret_by_budget
from incentive_env.theory.planning import DEFAULT_SLACK, check_options, sampling_schedule
from incentive_env.theory.quantities import Quantities
from incentive_env.theory.schedule import Schedule
from incentive_env.theory.scope import require_papers_model, with_default_agents
from incentive_env.theory.thompson import theorem_form, warm_start

_Found = TypeVar("_Found")


class Analysis(Quantities):
    """The paper's quantities for one instance. It prints as a table, followed by an explanation."""

    def summary(self) -> dict[str, Any]:
        """As strict JSON. A number that no float can hold is null, and stands in its `log10` entry."""
        form, price = self.theorem_form, self.price
        level = self.lower_bound is None and "lower_bound" not in self.missing
        return {
            "settings": self.instance.to_dict(),
            "explorable": list(self.explorable),
            "blocked_by": list(self.blocked_by),
            **_constant("padding", self.padding),
            **_constant("lower_bound", self.lower_bound),
            **({"lower_bound": 0.0} if level else {}),
            "warm_start": self.warm_start,
            **_number("warm_start_theorem", form.log if form else None),
            **_number("least_chance_of_best", form.log_least_chance if form else None),
            **_number("least_excess", form.log_least_excess if form else None),
            "initial_sampling": self.schedule and _schedule(self.schedule, self.instance.horizon),
            "price_of_incentives": price and price.price,
            "optimum": price and vars(price).copy(),
            "regret_by_budget": self.regret_by_budget and [point._asdict() for point in self.regret_by_budget],
            "least_sample_complexity": self.least_sample_complexity,
            "missing": dict(self.missing),
            "explanation": self.explain(),
        }

    def explain(self) -> str:
        """What the numbers mean for this instance, in a few sentences."""
        return " ".join(sentences(self))

    def __rich__(self) -> RenderableType:
        return view(self)

    def __str__(self) -> str:
        return plain_text(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def analyze(
    instance: Scenario = DEFAULT_SCENARIO,
    *,
    growth: str = "tight",
    order: str = "sorted",
    slack: float = DEFAULT_SLACK,
    depth: int | None = None,
    optimum: str = "auto",
    budgets: Iterable[float] | None = None,
) -> Analysis:
    """Work out the paper's quantities for an instance's priors and the default agent.

    Args:
        instance: An instance, a scenario's name or a scenario file.
        growth: As in `sampling_schedule`.
        order: As in `sampling_schedule`.
        slack: As in `sampling_schedule`.
        depth: As in `sampling_schedule`.
        optimum: Whether to solve for the best BIC policy: "always", "never", or "auto" where that is quick.
        budgets: The outlays for which to find the least regret, wherever the best BIC policy is found. By default,
            five from 0 to what the Bayes-optimal policy takes.
    """
    instance = load_scenario(instance)
    check_options(growth, order, slack, depth)
    one_of("choice of optimum", optimum, EFFORTS)
    require_papers_model(instance, "analyze")
    budgets = None if budgets is None else sorted(set(map(checked_budget, budgets)))
    missing: dict[str, str] = {}

    def attempt(name: str, compute: Callable[[Instance], _Found]) -> _Found | None:
        try:
            with progress(name.replace("_", " ")):
                return compute(with_default_agents(instance))
        except TooLargeError as error:
            missing[name] = str(error)
            return None

    def what_money_buys(instance: Instance) -> tuple[BudgetPoint, ...]:
        if "price_of_incentives" in missing:
            raise TooLargeError(missing["price_of_incentives"])
        return regret_by_budget(instance, budgets)

    plan = partial(sampling_schedule, growth=growth, order=order, slack=slack, depth=depth)
    with progress("Analyzing"):
        return Analysis(
            instance=instance,
            schedule=attempt("initial_sampling", plan),
            padding=attempt("padding", padding),
            lower_bound=attempt("lower_bound", lower_bound),
            warm_start=attempt("warm_start", warm_start),
            theorem_form=attempt("warm_start_theorem", theorem_form),
            price=attempt("price_of_incentives", partial(price_of_incentives, effort=optimum)),
            regret_by_budget=attempt("regret_by_budget", what_money_buys),
            least_sample_complexity=attempt("least_sample_complexity", partial(fewest_rounds, effort=optimum)),
            missing=missing,
        )


def _number(name: str, log: float | None) -> dict[str, float | None]:
    if log is None:
        return {name: None, f"log10_{name}": None}
    return {name: in_range(log), f"log10_{name}": log / math.log(10)}


def _constant(name: str, constant: Constant | None) -> dict[str, Any]:
    return {
        **_number(name, constant.log if constant else None),
        f"{name}_arm": constant and constant.arm,
        f"{name}_mixture": constant and list(constant.mixture),
    }


def _schedule(schedule: Schedule, horizon: int) -> dict[str, Any]:
    def count(number: int) -> int | None:
        return number if number < 1e300 else None

    stages = [
        {"arm": stage.arm, "phases": count(stage.phases), "last_round": count(schedule.last_round(place))}
        | _number("start", stage.log_start)
        | _number("padding", stage.log_padding)
        for place, stage in enumerate(schedule.stages)
    ]
    return {
        "order": schedule.order,
        "depth": schedule.depth,
        "phases": count(schedule.phases),
        "rounds": count(schedule.rounds),
        "log10_rounds": math.log10(schedule.rounds),
        "all_explored_by": count(schedule.all_explored_by),
        "fits_horizon": schedule.rounds <= horizon,
        "stages": stages,
    }
