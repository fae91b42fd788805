"""Bare torch modules as policies. Nothing here needs Stable-Baselines3."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from incentive_agents.rl.models.running import one_thread
from incentive_agents.rl.models.sampling import Sampling
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ScorePolicy
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import PolicyError, one_of


def network_policy(network: Callable[[Any], Any], output: str) -> Policy:
    kinds: dict[str, Callable[[Any], Policy]] = {"logits": _Logits, "probabilities": _Probabilities, "scores": _Scores}
    return kinds[one_of("output", output, kinds)](network)


class _Network(Policy):
    def __init__(self, network: Callable[[Any], Any]) -> None:
        # A module is switched to evaluation mode for each call, so threads must not share it.
        self._network, self.exact = network, True

    @property
    def label(self) -> str:
        return getattr(self._network, "__name__", type(self._network).__name__)

    def output(self, history: History) -> Floats:
        """[N, K]. A module runs on its own device, in its own precision and without dropout."""
        network, seen = self._network, torch.from_numpy(history.observation())
        modes = {part: part.training for part in network.modules()} if isinstance(network, torch.nn.Module) else {}
        if isinstance(network, torch.nn.Module):
            seen = seen.to(next(network.eval().parameters(), seen))
        try:
            with one_thread(), torch.no_grad():
                answer = network(seen)
        finally:
            for part, training in modes.items():
                part.training = training
        if not isinstance(answer, torch.Tensor) or answer.shape != history.pulls.shape:
            found = f"shape {tuple(answer.shape)}" if isinstance(answer, torch.Tensor) else type(answer).__name__
            raise PolicyError(f"the network must return a tensor of shape {history.pulls.shape}, not {found}")
        return np.asarray(answer.cpu().double())


class _Probabilities(_Network, Sampling):
    def chances(self, history: History) -> Floats:
        return self.output(history)


class _Logits(_Network, Sampling):
    def chances(self, history: History) -> Floats:
        return softmax(self.output(history), axis=1)


class _Scores(_Network, ScorePolicy):
    def scores(self, history: History) -> Floats:
        return self.output(history)
