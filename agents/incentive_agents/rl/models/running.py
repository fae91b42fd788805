"""Running Stable-Baselines3's networks without disturbing the rest of the process."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from incentive_env.support.arrays import Singles

# This many rows keep a layer's activations in the processor's cache.
_ROWS = 4096


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain little from threads, lose much on a busy machine, and round differently with each count."""
    threads = torch.get_num_threads()
    if threads == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def borrowed_generators(seed: int) -> Iterator[None]:
    """Seed the global generators, which Stable-Baselines3 draws from, and put them back afterwards."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(devices=[]):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


def state_size(network: Any) -> int:
    """The numbers that a network carries from round to round in each world: its LSTM's hidden and cell states."""
    lstm = getattr(network, "lstm_actor", None)
    return 0 if lstm is None else int(2 * lstm.num_layers * lstm.hidden_size)


def view_of(network: Any) -> Any:
    """The same weights, without the last answer that a network keeps, which threads must not share."""
    view = copy.copy(network)
    if hasattr(network, "action_dist"):
        view.action_dist = copy.copy(network.action_dist)
        view.action_dist.distribution = None
    return view


def run_network(network: Any, observations: Singles, states: Singles | None = None) -> Singles:
    """Each arm's score [N, K]: a log-probability or a Q-value. An LSTM's `states` [N, S] advance in place."""
    if network.training:
        network.set_training_mode(False)
    network = view_of(network)
    scores, device = np.empty((len(observations), network.action_space.n), np.float32), network.device
    with one_thread(), torch.no_grad():
        for start in range(0, len(scores), _ROWS):
            rows = slice(start, start + _ROWS)
            seen = torch.as_tensor(observations[rows], device=device)
            answer = _scores(network, seen) if states is None else _recurrent_scores(network, seen, states[rows])
            scores[rows] = answer.cpu().numpy()
    return scores


def _scores(network: Any, seen: torch.Tensor) -> Any:
    if hasattr(network, "get_distribution"):
        return network.get_distribution(seen).distribution.logits
    if hasattr(network, "q_net"):
        return network.q_net(seen)
    if hasattr(network, "quantile_net"):
        return network.quantile_net(seen).mean(dim=1)
    return torch.nn.functional.one_hot(network._predict(seen, deterministic=True), int(network.action_space.n)).log()


def _recurrent_scores(network: Any, seen: torch.Tensor, states: Singles) -> Any:
    by_world = torch.as_tensor(states, device=seen.device).reshape(len(seen), 2, network.lstm_actor.num_layers, -1)
    hidden_and_cell = tuple(by_world.permute(1, 2, 0, 3).contiguous())
    answer, after = network.get_distribution(seen, hidden_and_cell, torch.zeros(len(seen), device=seen.device))
    states[:] = torch.stack(after).permute(2, 0, 1, 3).reshape(len(seen), -1).cpu().numpy()
    return answer.distribution.logits
