"""An analysis in words, and as tables for a terminal."""

from collections.abc import Iterator

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from incentive_env.evaluation.printable import printable
from incentive_env.theory.analysis import Analysis
from incentive_env.theory.constants import Constant
from incentive_env.theory.magnitude import count_text, log_text

_MOST_NAMED = 4


def sentences(analysis: Analysis) -> Iterator[str]:
    instance, names, bound = analysis.instance, _names(analysis), analysis.lower_bound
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


def view(analysis: Analysis) -> RenderableType:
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
    for key, label, found in _rows(analysis):
        value, detail = found or ("unknown" if key in analysis.missing else "none", analysis.missing.get(key, ""))
        numbers.add_row(Text(label), Text(value, "bold"), Text(detail, "dim"))
    return Group(arms, Text(), numbers, Text(), Text(analysis.explain()))


def _rows(analysis: Analysis) -> Iterator[tuple[str, str, tuple[str, str] | None]]:
    """Each quantity's key, its label, and its value with a detail."""
    form, schedule, price, samples = analysis.theorem_form, analysis.schedule, analysis.price, analysis.warm_start
    yield "padding", "padding, lambda", _constant(analysis, analysis.padding)
    level = None if "lower_bound" in analysis.missing else ("0", "no explorable arm is behind another")
    yield "lower_bound", "lower bound, L", _constant(analysis, analysis.lower_bound) or level
    yield "warm_start", "warm start", None if samples is None else (count_text(samples), "samples of each arm")
    yield (
        "warm_start_theorem",
        "  the theorem's form",
        form
        and (log_text(form.log), f"log(1 / {log_text(form.log_least_chance)}) / {log_text(form.log_least_excess)}^2"),
    )
    yield (
        "initial_sampling",
        "initial sampling",
        schedule
        and (count_text(schedule.rounds), f"rounds: {_plural(schedule.phases, 'phase')} of {schedule.depth:,}"),
    )
    least = analysis.least_sample_complexity
    yield (
        "least_sample_complexity",
        "least possible",
        None if least is None else (f"{least:,}", "rounds to sample every arm once"),
    )
    yield (
        "price_of_incentives",
        "price of incentives",
        price
        and (
            f"{price.price:.4f}",
            f"regret {price.bic_regret:.4f} with them, {price.bayes_optimal_regret:.4f} without",
        ),
    )


def _constant(analysis: Analysis, constant: Constant | None) -> tuple[str, str] | None:
    if constant is None:
        return None
    names, weights = _names(analysis), np.array(constant.mixture)
    heaviest = [arm for arm in np.argsort(-weights, kind="stable") if weights[arm] >= 0.0005]
    parts = [f"{weights[arm]:.1%} {names[arm]}" if len(heaviest) > 1 else names[arm] for arm in heaviest]
    return log_text(constant.log, 6), f"{names[constant.arm]} against {_listed(parts)}"


def _names(analysis: Analysis) -> list[str]:
    return [printable(name) for name in analysis.instance.names]


def _listed(parts: list[str]) -> str:
    if len(parts) > _MOST_NAMED:
        parts = [*parts[: _MOST_NAMED - 1], f"{len(parts) - _MOST_NAMED + 1} more"]
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _plural(count: int, noun: str) -> str:
    return f"{count_text(count)} {noun}{'' if count == 1 else 's'}"
