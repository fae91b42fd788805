"""Checking a fitted shield with the harness's own engines, which share none of the fit's arithmetic."""

from incentive_agents.shield.fitting import Fit
from incentive_env.evaluation.exact import evaluate_exact
from incentive_env.evaluation.sampled import evaluate_sampled
from incentive_env.policy.interface import Policy
from incentive_env.support.streams import generator

_FEWEST_WORLDS, _MOST_WORLDS, _CELLS = 4096, 32_768, 6e7


def find_problem(shield: Policy, fit: Fit, seed: int) -> str | None:
    """The violation that shows, in words. Sampled worlds are neither those of the fit nor any that score it."""
    instance = fit.instance
    if shield.exact and fit.exact_rounds == instance.horizon:
        found = evaluate_exact(shield, instance, "").violation
    else:
        worlds = min(max(int(_CELLS / (instance.num_arms * instance.horizon)), _FEWEST_WORLDS), _MOST_WORLDS)
        fresh = int(generator(seed, "shield/check").integers(2**62))
        found = evaluate_sampled(shield, instance, "", worlds, fresh, workers=1).violation
    if found is None:
        return None
    return (
        f"from round {found.round}, agents told {instance.names[found.recommended]} prefer "
        f"{instance.names[found.preferred]} by {-found.margin:.2g}. The inner policy does not seem to play as it did "
        "during the fit"
    )
