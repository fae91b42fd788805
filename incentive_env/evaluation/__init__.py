"""Scoring one policy: the exact and the sampled engine."""
