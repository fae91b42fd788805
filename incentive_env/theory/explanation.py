"""An analysis in sentences, and as tables for a terminal."""

from collections.abc import Iterator

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from incentive_env.support.printable import printable
from incentive_env.theory.constants import Constant
from incentive_env.theory.numerics.magnitude import count_text, log_text
from incentive_env.theory.quantities import Quantities
from incentive_env.theory.scope import OTHER_AGENTS

_MOST_NAMED = 4
_LABELS = {
    "padding": "padding, lambda",
    "lower_bound": "lower bound, L",
    "warm_start": "warm start",
    "warm_start_theorem": "  the theorem's form",
    "initial_sampling": "initial sampling",
    "least_sample_complexity": "least possible",
    "price_of_incentives": "price of incentives",
}


def sentences(analysis: Quantities) -> Iterator[str]:
    instance, names, bound = analysis.instance, _names(analysis), analysis.lower_bound
    if not instance.has_default_population:
        yield OTHER_AGENTS
    for blocker in dict.fromkeys(arm for arm in analysis.blocked_by if arm is not None):
        blocked = [names[arm] for arm, by in enumerate(analysis.blocked_by) if by == blocker]
        yield (
            f"No BIC policy can ever recommend {_listed(blocked)}: the mean of {names[blocker]} is never below "
            f"{instance.arms[blocker].support[0]:.4g}, so no evidence could make an agent switch."
        )
    if sum(analysis.explorable) == 1:
        yield f"That leaves only {names[analysis.explorable.index(True)]}, so there is nothing to explore."
        return
    if analysis.warm_start == 0:
        yield "The explorable arms have one prior mean, so Thompson sampling is BIC from the first round."
    elif bound is not None:
        least = analysis.least_sample_complexity
        fewest = f"L = {log_text(bound.log)} rounds" + ("" if least is None else f" (the true least is {least:,})")
        yield f"The hardest arm to sell is {names[bound.arm]}: no BIC policy surely samples it in under {fewest}."
    if analysis.warm_start:
        yield f"Thompson sampling is BIC once every explorable arm has {_plural(analysis.warm_start, 'sample')}."
    if analysis.warm_start != 0 and (schedule := analysis.schedule) is not None:
        takes = f"Initial sampling collects {schedule.depth:,} of each in {count_text(schedule.rounds)} rounds"
        left = instance.horizon - schedule.rounds
        yield (
            f"{takes}, which leaves {left:,} of the {instance.horizon:,}."
            if left >= 0
            else f"{takes}, so the horizon of {instance.horizon:,} ends first."
        )
    if (price := analysis.price) is not None:
        yield f"Incentives cost the best policy {price.price:.4f} in regret over {instance.horizon:,} rounds."
        if points := [point for point in analysis.regret_by_budget or () if point.budget]:
            saved = max(price.bic_regret - points[0].regret, 0)
            yield f"Paying agents {points[0].budget:.3g} in all wins back {saved:.4f} of that."


def view(analysis: Quantities) -> RenderableType:
    instance, names = analysis.instance, _names(analysis)
    arms = Table(
        *(Column(header, overflow="fold") for header in ("", "prior", "mean", "std", "explorable")),
        box=None,
        pad_edge=False,
    )
    for name, prior, blocker in zip(names, instance.arms, analysis.blocked_by, strict=True):
        verdict = "yes" if blocker is None else f"no: {names[blocker]} always beats its prior mean"
        arms.add_row(*map(Text, (name, prior.text, f"{prior.mean:.4g}", f"{prior.std:.4g}", verdict)))
    numbers = Table.grid(
        Column(overflow="fold"), Column(justify="right", no_wrap=True), Column(overflow="fold"), padding=(0, 2)
    )
    found = _values(analysis)
    for key, label in _LABELS.items():
        value, detail = found.get(
            key, ("unknown" if key in analysis.missing else "none", analysis.missing.get(key, ""))
        )
        numbers.add_row(Text(label), Text(value, "bold"), Text(printable(detail), "dim"))
    return Group(arms, Text(), numbers, Text(), *_budgets(analysis), Text(" ".join(sentences(analysis))))


def _budgets(analysis: Quantities) -> Iterator[RenderableType]:
    if any(point.budget for point in analysis.regret_by_budget or ()):
        headers = ("budget for payments", "least regret")
        table = Table(*(Column(header, justify="right") for header in headers), box=None, pad_edge=False)
        for point in analysis.regret_by_budget or ():
            table.add_row(f"{point.budget:.4g}", _regret(point.regret, point.lower_bound))
        yield from (table, Text())


def _values(analysis: Quantities) -> dict[str, tuple[str, str]]:
    """Each quantity that is known, with a detail."""
    found = {}
    for key, constant in (("padding", analysis.padding), ("lower_bound", analysis.lower_bound)):
        if constant is not None:
            found[key] = _constant(analysis, constant)
    if "lower_bound" not in analysis.missing:
        found.setdefault("lower_bound", ("0", "no explorable arm is behind another"))
    if analysis.warm_start is not None:
        found["warm_start"] = count_text(analysis.warm_start), "samples of each arm"
    if form := analysis.theorem_form:
        chance, excess = log_text(form.log_least_chance), log_text(form.log_least_excess)
        found["warm_start_theorem"] = log_text(form.log), f"log(1 / {chance}) / {excess}^2"
    if plan := analysis.schedule:
        phases = _plural(plan.phases, "phase")
        found["initial_sampling"] = count_text(plan.rounds), f"rounds: {phases} of {plan.depth:,}"
    if least := analysis.least_sample_complexity:
        found["least_sample_complexity"] = f"{least:,}", "rounds to sample every arm once"
    if price := analysis.price:
        with_them = _regret(price.bic_regret, price.bic_lower_bound)
        regrets = f"regret {with_them} with them, {price.bayes_optimal_regret:.4f} without"
        found["price_of_incentives"] = f"{price.price:.4f}", regrets
    return found


def _regret(found: float, lower_bound: float) -> str:
    """As a range, if the solver stopped short."""
    return f"{found:.4f}" if found - lower_bound <= 1e-3 else f"{lower_bound:.4f} to {found:.4f}"


def _constant(analysis: Quantities, constant: Constant) -> tuple[str, str]:
    names, weights = _names(analysis), np.array(constant.mixture)
    heaviest = [arm for arm in np.argsort(-weights, kind="stable") if weights[arm] >= 0.0005]
    parts = [f"{weights[arm]:.1%} {names[arm]}" if len(heaviest) > 1 else names[arm] for arm in heaviest]
    return log_text(constant.log, 6), f"{names[constant.arm]} against {_listed(parts)}"


def _names(analysis: Quantities) -> list[str]:
    return [printable(name) for name in analysis.instance.names]


def _listed(parts: list[str]) -> str:
    if len(parts) > _MOST_NAMED:
        parts = [*parts[: _MOST_NAMED - 1], f"{len(parts) - _MOST_NAMED + 1} more"]
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _plural(count: int, noun: str) -> str:
    return f"{count_text(count)} {noun}{'' if count == 1 else 's'}"
