"""Scoring many policies alike: leaderboards and sweeps."""
