"""The knowledge gradient for Beta priors, scored exactly, on its own and behind the shield."""

import numpy as np

import incentive_env as ie
from incentive_agents import Shield


@ie.exact
def knowledge_gradient(history):
    """An arm's mean, plus the rounds left times the expected rise in the best mean from one more pull of it."""
    alpha, beta = history.posterior_parameters()
    mean = history.mean
    second, first = np.sort(mean, axis=1)[:, -2:].T[:, :, None]
    rival = np.where(mean == first, second, first)
    after_success, after_failure = (alpha + 1) / (alpha + beta + 1), alpha / (alpha + beta + 1)
    rise = mean * np.maximum(after_success, rival) + (1 - mean) * np.maximum(after_failure, rival) - first
    return (mean + (history.horizon - history.round) * rise).argmax(axis=1)


if __name__ == "__main__":
    policies = {"alone": knowledge_gradient, "shielded": Shield(knowledge_gradient), "greedy": "greedy"}
    print(ie.compare(policies, ie.load_scenario("newcomer", horizon=40)))
