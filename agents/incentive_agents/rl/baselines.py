"""The four baselines."""

from dataclasses import fields
from typing import Any

from incentive_agents.rl.learner import Learner
from incentive_agents.rl.settings import DEFAULT_RECIPE
from incentive_env.policy.history import History
from incentive_env.policy.interface import ScorePolicy
from incentive_env.support.arrays import Floats


def ppo(recipe: str = DEFAULT_RECIPE, **arguments: Any) -> Learner:
    """Proximal policy optimisation.

    Args:
        recipe: "priced", "plain", "shaped" or "shielded".
        **arguments: Those of `Learner`. Any others go to Stable-Baselines3, in place of the tuned values.
    """
    return _learner("ppo", recipe, arguments)


def a2c(recipe: str = DEFAULT_RECIPE, **arguments: Any) -> Learner:
    """Advantage actor-critic.

    Args:
        recipe: "priced", "plain", "shaped" or "shielded".
        **arguments: Those of `Learner`. Any others go to Stable-Baselines3, in place of the tuned values.
    """
    return _learner("a2c", recipe, arguments)


def dqn(recipe: str = DEFAULT_RECIPE, **arguments: Any) -> Learner:
    """Deep Q-learning. It is scored at its highest Q-value, with no random actions.

    Args:
        recipe: "priced", "plain", "shaped" or "shielded".
        **arguments: Those of `Learner`. Any others go to Stable-Baselines3, in place of the tuned values.
    """
    return _learner("dqn", recipe, arguments)


def recurrent_ppo(recipe: str = DEFAULT_RECIPE, **arguments: Any) -> Learner:
    """PPO with an LSTM, from sb3-contrib. Its memory rules out the exact engine.

    Args:
        recipe: "priced", "plain", "shaped" or "shielded".
        **arguments: Those of `Learner`. Any others go to Stable-Baselines3, in place of the tuned values.
    """
    return _learner("recurrent-ppo", recipe, arguments)


def _learner(algorithm: str, recipe: str, arguments: dict[str, Any]) -> Learner:
    names = {field.name for field in fields(Learner)} - {"algorithm", "options"}
    own = {name: arguments.pop(name) for name in names & arguments.keys()}
    kind = _QLearner if algorithm == "dqn" and recipe != "shielded" else Learner
    return kind(algorithm, recipe, **own, options=arguments)


class _QLearner(ScorePolicy, Learner):
    """A shield around it sees the Q-values, as it does around the saved model."""

    def scores(self, history: History) -> Floats:
        assert isinstance(self.inner, ScorePolicy)
        return self.inner.scores(history)
