"""The shield, which makes any policy BIC while changing it little."""

from incentive_agents.shield.presets import shielded_batch, shielded_explorer, shielded_index, shielded_thompson
from incentive_agents.shield.shield import Shield, load_server, load_shield

__all__ = [
    "Shield",
    "load_server",
    "load_shield",
    "shielded_batch",
    "shielded_explorer",
    "shielded_index",
    "shielded_thompson",
]
