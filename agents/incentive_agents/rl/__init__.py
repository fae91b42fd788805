"""Reinforcement learning with Stable-Baselines3. It needs the `rl` extra, and imports torch only when it is used."""

from typing import TYPE_CHECKING, Any

from incentive_agents.rl.baselines import a2c, dqn, ppo, recurrent_ppo
from incentive_agents.rl.learner import Learner
from incentive_agents.rl.models.loading import from_model, from_network, load_model
from incentive_env.envs.sb3_factory import require_rl

if TYPE_CHECKING:
    from incentive_agents.rl.callback import HarnessCallback

__all__ = [
    "HarnessCallback",
    "Learner",
    "a2c",
    "dqn",
    "from_model",
    "from_network",
    "load_model",
    "ppo",
    "recurrent_ppo",
]


def __getattr__(name: str) -> Any:
    if name != "HarnessCallback":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_rl()
    from incentive_agents.rl.callback import HarnessCallback

    return HarnessCallback
