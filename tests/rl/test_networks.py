import numpy as np
import pytest
import torch
from torch import nn

import incentive_env as ie
from incentive_agents.rl import from_network


def constant(*output):
    layer = nn.Linear(7, 2)
    layer.weight.data[:], layer.bias.data[:] = 0, torch.tensor(output)
    return layer


@pytest.mark.parametrize(
    ("network", "output", "expected"),
    [
        (constant(np.log(3), 0), "logits", [0.75, 0.25]),
        (constant(0.75, 0.25).double(), "probabilities", [0.75, 0.25]),
        (constant(0.75, 0.25), "scores", [1, 0]),
    ],
)
def test_the_output_is_read_as_stated(small, network, output, expected):
    report = ie.evaluate(from_network(network, output), small)
    assert report.method == "exact"
    assert report.rounds.recommended[3] == pytest.approx(expected, abs=1e-6)


def test_it_sees_the_envs_observations(score):
    assert score(from_network(lambda seen: seen[:, :2], "scores"))[:2] == pytest.approx(score("greedy")[:2])


def test_dropout_is_off_while_it_plays_and_on_again_afterwards(small):
    network = nn.Sequential(constant(0.75, 0.25), nn.Dropout(0.5))
    assert ie.evaluate(from_network(network, "scores"), small).rounds.recommended[:, 0] == pytest.approx(1)
    assert network[1].training


def test_what_is_unclear_is_refused(small):
    with pytest.raises(ie.InputError, match=r"from_network\(network, output"):
        ie.evaluate(constant(1, 0), small)
    with pytest.raises(ie.InputError, match="choose from logits"):
        from_network(constant(1, 0), "q")
    with pytest.raises(ie.PolicyError, match="must return a tensor"):
        ie.evaluate(from_network(lambda seen: (seen, seen), "logits"), small)
    with pytest.raises(ie.PolicyError, match="sum to 1"):
        ie.evaluate(from_network(constant(2, 1), "probabilities"), small)
