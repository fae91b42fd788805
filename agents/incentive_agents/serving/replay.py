"""Bringing a loaded server back to where it was saved, by playing its ratings again.

That rebuilds whatever the shield's policy remembers, in whatever form it keeps it, so no file depends on that form.
"""

import warnings

import numpy as np

from incentive_agents.serving.catalogue import Catalogue
from incentive_agents.serving.ledger import Ledger
from incentive_agents.serving.live_plan import LivePlan


def replay(ledger: Ledger, catalogue: Catalogue, plan: LivePlan) -> None:
    """Give a fresh `catalogue` all the ledger's ratings, and a fresh `plan` those that it counted."""
    latest, counted = len(ledger.offers) - 1, []
    for rating in ledger.all_ratings():
        item = ledger.offers[rating.plan].items[rating.pulled]
        catalogue.count(item, catalogue.possible_reward(item, rating.reward))
        if rating.counted and rating.plan == latest:
            counted.append(rating)

    stretches, batch = [stretch for stretch in ledger.stretches if stretch.plan == latest], plan.instance.batch
    if any(stretch.round is None for stretch in stretches):
        plan.abandon()
        return
    for played, stretch in enumerate(stretches):
        probabilities = plan.open_round()
        # A policy that is not exact may draw other random numbers this time, and is none the worse for it.
        if plan.shield.exact and not np.allclose(probabilities, stretch.probabilities, atol=1e-6):
            warnings.warn(
                f"the shield no longer plays round {stretch.round} as it did when the server was saved, so the "
                "server is greedy until you replan",
                stacklevel=4,
            )
            plan.abandon()
            return
        for rating in counted[played * batch : (played + 1) * batch]:
            plan.count(rating.arm, rating.pulled, rating.reward)
