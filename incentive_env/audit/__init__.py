"""Deciding from a sample of worlds whether agents should obey."""
