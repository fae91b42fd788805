"""Trained networks as policies: Stable-Baselines3's models, in memory or saved, and bare torch modules."""
