import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """Exact values from an independent implementation."""
    return json.loads((Path(__file__).parent / "data" / "reference.json").read_text())


@pytest.fixture(scope="session")
def posterior_moments():
    def mean_and_std(prior, pulls, totals):
        counts, sums = np.broadcast_arrays(pulls, totals)
        posteriors, columns = make_beliefs([prior], int(counts.max())), (counts.reshape(-1, 1), sums.reshape(-1, 1))
        return posteriors.mean(*columns).reshape(counts.shape), posteriors.std(*columns).reshape(counts.shape)

    return mean_and_std


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run_cli(capsys):
    def run(*args):
        capsys.readouterr()
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capsys.readouterr())

    return run
