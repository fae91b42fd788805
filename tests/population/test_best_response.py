import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from incentive_env.population.best_response import best_response, best_responses, least_payment, margins_of

TIE = 1e-11


@pytest.mark.parametrize(
    ("values", "told", "tolerance", "pulled"),
    [
        ([0.5, 0.6], 1, 0, 1),
        ([0.5, 0.6], 0, 0, 1),
        ([0.5, 0.5], 1, 0, 1),
        ([0.5, 0.5 - 1e-13], 1, 0, 1),
        ([0.5, 0.6], 0, 0.1, 0),
        ([0.5, 0.6], 0, 0.09, 1),
        ([0.1, 0.6, 0.6 + 1e-13], 0, 0, 1),
        ([0.1, 0.55, 0.6], 0, 0.1, 2),
    ],
)
def test_an_agent_obeys_within_its_tolerance_and_otherwise_takes_the_first_best(values, told, tolerance, pulled):
    assert best_response(np.array(values), told, float(tolerance), TIE) == pulled


def test_a_recommendation_that_is_never_given_is_judged_by_the_priors():
    margins = margins_of(np.array([0.5, 0]), np.array([[0, 0.1], [0, 0]]), np.array([0.6, 0.5]))
    assert margins == pytest.approx(np.array([[0, 0.2], [-0.1, 0]]))


@given(st.integers(0, 10**6), st.floats(0, 0.3))
def test_the_least_payment_is_enough_and_no_less_would_be(seed, tolerance):
    values = np.random.default_rng(seed).random((4, 4))
    payment = least_payment(values.diagonal()[:, None] - values, tolerance, TIE)
    assert best_responses(values[None], tolerance + payment, TIE)[0].tolist() == [0, 1, 2, 3]
    stingy = best_responses(values[None], tolerance + 0.99 * payment, TIE)[0]
    assert ((stingy == np.arange(4)) == (payment == 0)).all()
