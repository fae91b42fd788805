"""The best policies, with and without incentives, for Bernoulli instances that fit."""
