import numpy as np
import pytest

from incentive_env.audit.bounds import Outlook
from incentive_env.audit.tally import add_to_tally, tally_shape


@pytest.fixture(scope="session")
def make_outlook():
    def make(prior_values, rounds=1, tolerance=0.0, low=0.0, high=1.0):
        shape = (rounds, len(prior_values))
        low, high = np.full(shape, low), np.full(shape, high)
        return Outlook(np.array(prior_values), np.full(shape, tolerance), 1e-11, low, high, low, high)

    return make


@pytest.fixture(scope="session")
def tally_of():
    def make(values, told):
        """Worlds with these `values` [N, K], all told the same arm. The favourite is arm 0."""
        tally = np.zeros(tally_shape(len(values[0])))
        add_to_tally(tally, np.array(values, float), np.full(len(values), told), 0)
        return tally

    return make
