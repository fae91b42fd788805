"""A server's ledger as a table, for off-policy evaluation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from incentive_agents.serving.ledger import Ledger
from incentive_env.support.errors import require_memory


def log_frame(ledger: Ledger, names: Sequence[str], unrated: bool) -> pd.DataFrame:
    """`Server.log` describes the columns. `names` are those of the catalogue."""
    ratings = pd.DataFrame({name: np.array(column) for name, column in ledger.ratings.items()})
    remembered = np.fromiter(map(ledger.remembers, ledger.ratings["number"], ledger.ratings["run"]), bool)
    tickets = ratings[remembered].sort_values("number")
    if unrated:
        require_memory(200 * ledger.issued, f"a log of {ledger.issued:,} tickets (unrated=False gives only the rated)")
        tickets = tickets.set_index("number").reindex(pd.RangeIndex(ledger.issued, name="number")).reset_index()
    tickets = pd.concat([_with_draws(tickets, ledger, unrated), ratings[~remembered]], ignore_index=True)

    # Row p holds the catalogue's number for each arm of plan p. The last column, -1, is for no arm.
    items = np.full((len(ledger.offers), len(names) + 1), -1)
    for plan, offer in enumerate(ledger.offers):
        items[plan, : len(offer.items)] = offer.items

    def named(arms: str) -> "pd.Categorical[str]":
        codes = items[tickets["plan"].to_numpy(int), tickets[arms].fillna(-1).to_numpy(int)]
        return pd.Categorical.from_codes(codes, pd.Index(names))

    return pd.DataFrame(
        {
            "ticket": tickets["number"],
            "plan": tickets["plan"].astype(int),
            "round": tickets["round"].astype("Int64"),
            "recommended": named("arm"),
            "probability": tickets["probability"],
            "pulled": named("pulled"),
            "reward": tickets["reward"],
            "counted": tickets["counted"] == 1,
        }
    )


def _with_draws(tickets: pd.DataFrame, ledger: Ledger, redraw: bool) -> pd.DataFrame:
    """Adds each ticket's plan, round and probability. With `redraw` it works out the arms too, from the seed."""
    numbers = tickets["number"].to_numpy()
    arms = np.zeros(numbers.size, int) if redraw else tickets["arm"].to_numpy()
    uniforms = ledger.uniforms(numbers.size if redraw else 0)
    plans, rounds, probabilities = np.zeros((3, numbers.size))
    edges = np.searchsorted(numbers, [*(stretch.first for stretch in ledger.stretches), ledger.issued])
    for stretch, rows in zip(ledger.stretches, map(slice, edges[:-1], edges[1:]), strict=True):
        if redraw:
            arms[rows] = np.searchsorted(stretch.thresholds(), uniforms[rows], side="right")
        plans[rows], rounds[rows] = stretch.plan, stretch.round or np.nan
        probabilities[rows] = np.take(stretch.probabilities, arms[rows])
    return tickets.assign(plan=plans, arm=arms, round=rounds, probability=probabilities)
