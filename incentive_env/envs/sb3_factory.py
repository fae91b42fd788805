"""The way in to everything that needs the `rl` extra, which imports torch."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from incentive_env.support.errors import InputError

if TYPE_CHECKING:
    from incentive_env.envs.sb3 import IncentivizedBanditVecEnv


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


def require_rl(module: str = "stable_baselines3") -> None:
    try:
        found = find_spec(module)
    except ImportError:
        found = None
    if found is None:
        raise MissingExtraError(f'this needs {module}, from the `rl` extra: in a checkout, run pip install ".[rl]"')


def make_sb3_env(num_envs: int = 1, **options: Any) -> "IncentivizedBanditVecEnv":
    """A native Stable-Baselines3 `VecEnv`: worlds in lockstep, with one track record.

    Args:
        num_envs: The number of worlds.
        **options: Those of the Gymnasium environment, and the following.

    Keyword Args:
        seed: Applied at the first reset.
        full_info: Fill each world's `info` on every step. That costs more than the step, so by default they are
            filled only when an episode ends, and then include `Monitor`'s episode statistics.
    """
    require_rl()
    from incentive_env.envs.sb3 import IncentivizedBanditVecEnv

    return IncentivizedBanditVecEnv(num_envs, **options)
