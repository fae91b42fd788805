"""The shields that have names of their own. Their arguments are those of `Shield`."""

from incentive_agents.shield.shield import Shield


def shielded_index(seed: int = 0, worlds: int | None = None, margin: float | None = None) -> Shield:
    """Close to the least regret that BIC allows, with one agent a round."""
    return Shield("index", seed, worlds, margin)


def shielded_thompson(seed: int = 0, worlds: int | None = None, margin: float | None = None) -> Shield:
    """Thompson sampling, held back only until it is BIC by itself."""
    return Shield("thompson", seed, worlds, margin)


def shielded_explorer(seed: int = 0, worlds: int | None = None, margin: float | None = None) -> Shield:
    """Samples every arm in every world as early as it can, and then follows the index."""
    return Shield("explorer", seed, worlds, margin)


def shielded_batch(seed: int = 0, worlds: int | None = None, margin: float | None = None) -> Shield:
    """For many agents a round: it explores with a few agents of every world, and not with all agents of a few."""
    return Shield("split-batch", seed, worlds, margin)
