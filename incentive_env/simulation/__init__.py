"""Simulated worlds, and what a learner observes of them."""
