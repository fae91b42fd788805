"""The shield, which makes any policy BIC while changing it little."""

from agents.shield.presets import shielded_explorer, shielded_index, shielded_thompson
from agents.shield.shield import Shield, load_shield

__all__ = ["Shield", "load_shield", "shielded_explorer", "shielded_index", "shielded_thompson"]
