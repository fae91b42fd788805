"""Checking a fitted shield with the harness's own engines, which share none of the fit's arithmetic."""

from incentive_agents.shield.plan import Plan, Unpersuaded
from incentive_env.evaluation.harness import audit_only
from incentive_env.policy.interface import Policy
from incentive_env.support.streams import generator

_FEWEST_WORLDS, _MOST_WORLDS, _CELLS = 4096, 32_768, 6e7


def find_problem(shield: Policy, plan: Plan, seed: int) -> str | None:
    """The violation that shows, in words. Sampled worlds are neither those of the fit nor any that score it.

    The audit stops at the first violation, so a refusal that the shield has planned for ends the check.
    """
    instance, worlds = plan.instance, None
    if not (shield.exact and plan.exact_rounds == instance.horizon):
        worlds = min(max(int(_CELLS / (instance.num_arms * instance.horizon)), _FEWEST_WORLDS), _MOST_WORLDS)
    found = audit_only(shield, instance, worlds, int(generator(seed, "shield/check").integers(2**62)))
    if found is None or any(isinstance(one, Unpersuaded) for one in plan.rounds[: found.round]):
        return None
    return (
        f"from round {found.round}, agents told {instance.names[found.recommended]} prefer "
        f"{instance.names[found.preferred]} by {-found.margin:.2g}. The priors or the inner policy do not seem to be "
        "those of the fit"
    )
