import pytest

import incentive_env as ie
from incentive_agents import Shield


@pytest.fixture(scope="session")
def shield():
    return Shield("index").fit(ie.Instance({"old": "beta(2,1)", "new": "beta(1,1)"}, 8))
