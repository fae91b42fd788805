import pytest

import incentive_env as ie
from incentive_env.policy.interface import ask, prepared, refresh_memory


@pytest.fixture(scope="session")
def plain():
    """Turns a policy into a plain function, so that the exact engine can take no part in scoring it."""

    def as_plain_function(form):
        policy, memory = ie.make_policy(form), [None]

        def function(history):
            if history.round == 1:
                memory[0] = prepared(policy, history.instance).start(len(history))
            view = history.with_memory(memory[0])
            refresh_memory(policy, view)
            memory[0], history.memory = view.memory, None
            return ask(policy, view)

        return function

    return as_plain_function


@pytest.fixture(scope="session")
def covers():
    def within_twice_the_interval(interval, value):
        """Twice, since a test checks dozens of 95% intervals."""
        return 2 * interval.low - interval.mean - 1e-9 <= value <= 2 * interval.high - interval.mean + 1e-9

    return within_twice_the_interval
