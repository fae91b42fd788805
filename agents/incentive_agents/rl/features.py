"""The networks' first layer. Saved models name this class, so what it computes must never change."""

import math

import torch
from gymnasium.spaces import Box
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor


class Features(BaseFeaturesExtractor):
    """Observations [N, 3 K + 1] to features [N, 4 K + 3], with no weights.

    Incentives bind in the first few rounds, and choices turn on small gaps and on an arm's first few pulls. The raw
    observation barely tells those apart, so this magnifies them.
    """

    def __init__(self, observation_space: Box, horizon: int) -> None:
        self._arms, self._horizon = observation_space.shape[0] // 3, horizon
        super().__init__(observation_space, 4 * self._arms + 3)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        # With one row for each kind of number, every operation runs along contiguous memory.
        mean, spread, share, left = torch.split(observations.T.contiguous(), self._arms)
        played = (1 - left) * self._horizon
        gap, pulls = mean - mean.amax(dim=0), share * played
        of_arms = mean, 2 * torch.tanh(4 * gap), 4 * spread - 1, 4 / (1 + pulls) - 1
        of_time = 2 * left - 1, torch.log1p(played) - math.log(self._horizon) + 1, 16 / (4 + played)
        return torch.cat([*of_arms, *of_time]).T
