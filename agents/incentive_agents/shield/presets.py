"""The shields that have names of their own."""

from incentive_agents.shield.explorer import Explorer
from incentive_agents.shield.shield import Shield


def shielded_index(seed: int = 0, worlds: int | None = None) -> Shield:
    """Close to the least regret that BIC allows."""
    return Shield("index", seed, worlds)


def shielded_thompson(seed: int = 0, worlds: int | None = None) -> Shield:
    """Thompson sampling, held back only until it is BIC by itself."""
    return Shield("thompson", seed, worlds)


def shielded_explorer(seed: int = 0, worlds: int | None = None) -> Shield:
    """Samples every arm in every world as early as it can, and then follows the index."""
    return Shield(Explorer(), seed, worlds)
