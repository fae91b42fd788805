"""The four baselines. Each takes the arguments of `Learner`, and passes any others on to Stable-Baselines3."""

from dataclasses import fields
from typing import Any

from incentive_agents.rl.learner import Learner
from incentive_env.policy.history import History
from incentive_env.policy.interface import ScorePolicy
from incentive_env.support.arrays import Floats


def ppo(recipe: str = "shaped", **arguments: Any) -> Learner:
    """Proximal policy optimisation."""
    return _learner("ppo", recipe, arguments)


def a2c(recipe: str = "shaped", **arguments: Any) -> Learner:
    """Advantage actor-critic."""
    return _learner("a2c", recipe, arguments)


def dqn(recipe: str = "shaped", **arguments: Any) -> Learner:
    """Deep Q-learning. It is scored at its highest Q-value, with no random actions."""
    return _learner("dqn", recipe, arguments)


def recurrent_ppo(recipe: str = "shaped", **arguments: Any) -> Learner:
    """PPO with an LSTM, from sb3-contrib. Its memory rules out the exact engine."""
    return _learner("recurrent-ppo", recipe, arguments)


def _learner(algorithm: str, recipe: str, arguments: dict[str, Any]) -> Learner:
    names = {field.name for field in fields(Learner)} - {"algorithm", "options"}
    own = {name: arguments.pop(name) for name in names & arguments.keys()}
    kind = _QLearner if algorithm == "dqn" and recipe != "shielded" else Learner
    return kind(algorithm, recipe, **own, options=arguments)


class _QLearner(ScorePolicy, Learner):
    """A shield around it sees the Q-values, as it does around the saved model."""

    def scores(self, history: History) -> Floats:
        assert isinstance(self.policy, ScorePolicy)
        return self.policy.scores(history)
