"""Incentivized exploration: an environment with Bayesian agents, and a harness that scores any policy."""

import gymnasium
import lazy_loader

# The public names are listed in __init__.pyi and load on first use, which keeps `--help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "IncentivizedBandit-v0",
    entry_point="incentive_env.envs.single:IncentivizedBandit",
    vector_entry_point="incentive_env.envs.vector:IncentivizedBanditVector",
    # The env checks both itself, and the wrappers would cost as much as the step.
    order_enforce=False,
    disable_env_checker=True,
)
