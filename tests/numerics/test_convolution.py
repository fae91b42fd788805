from functools import reduce

import numpy as np
import pytest

from incentive_env.numerics.convolution import IndependentSum


@pytest.mark.parametrize("terms", [1, 2, 3, 5, 11])
def test_a_sum_matches_direct_convolution(terms):
    rng = np.random.default_rng(terms)
    rows = [rng.dirichlet(np.ones(length)) for length in rng.integers(1, 20, terms)]
    lengths = np.array([row.size for row in rows])
    total = IndependentSum(np.array([np.pad(row, (0, lengths.max() - row.size)) for row in rows]), lengths)
    assert total.mass == pytest.approx(reduce(np.convolve, rows), abs=1e-14)
    score = rng.random(total.mass.size)
    for term, given in enumerate(total.given_each_term(score)):
        others = reduce(np.convolve, rows[:term] + rows[term + 1 :], np.ones(1))
        assert given[: lengths[term]] == pytest.approx(np.correlate(score, others), abs=1e-13)
