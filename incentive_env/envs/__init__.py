"""`IncentivizedBandit-v0`, for Gymnasium's single and vector interfaces and for Stable-Baselines3."""
