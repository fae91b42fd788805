import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from incentive_env.audit.estimation import (
    UNDECIDED,
    become_wary,
    estimate_response,
    full_trust,
    make_estimator,
    response_table,
)
from incentive_env.population.best_response import best_response


@pytest.fixture
def leading_by(tally_of):
    def make(errors, worlds=400):
        """Worlds told arm 1, where it leads arm 0 by this many standard errors."""
        noise = 0.1 * np.resize([1, -1], worlds)
        lead = noise + errors * noise.std(ddof=1) / np.sqrt(worlds)
        return tally_of(np.column_stack([0.5 - lead, np.full(worlds, 0.5)]), told=1)

    return make


@pytest.fixture
def estimator(make_outlook):
    return make_estimator(make_outlook([0.6, 0.5]))


def wary_trust(estimator):
    trust = full_trust(estimator.prior_values.size)
    become_wary(estimator, trust, 0)
    return trust


def told_1(estimator, trust, tally, last=UNDECIDED):
    response = np.empty(2, np.int64)
    estimate_response(estimator, trust, 0, tally, 1000.0, np.full(2, last), response)
    return response[1]


@given(st.lists(st.integers(0, 5), min_size=3, max_size=3), st.integers(0, 2), st.sampled_from([0, 0.125]))
def test_without_noise_it_is_the_best_response(make_outlook, tally_of, eighths, told, tolerance):
    values, estimator = np.array(eighths) / 8, make_estimator(make_outlook([0.6, 0.3, 0.2], tolerance=tolerance))
    for wary in (False, True):
        response = response_table(estimator, tally_of([values] * 64, told)[None], wary)[0, told]
        assert response == best_response(values, told, tolerance, 1e-11)


def test_a_recommendation_that_is_never_given_is_judged_by_the_priors(make_outlook):
    estimator = make_estimator(make_outlook([0.5, 0.6, 0.6, 0.58], tolerance=0.05))
    assert response_table(estimator, np.zeros((1, 3, 4, 5)), wary=True).tolist() == [[1, 1, 2, 3]]


@pytest.mark.parametrize(("errors", "trusting", "wary"), [(-4.5, 0, 0), (-3.5, 1, 0), (0, 1, 0), (3.5, 1, 1)])
def test_trust_gives_the_benefit_of_the_doubt(estimator, leading_by, errors, trusting, wary):
    assert told_1(estimator, full_trust(2), leading_by(errors)) == trusting
    assert told_1(estimator, wary_trust(estimator), leading_by(errors)) == wary


def test_refusing_ends_trust_and_following_restores_it(estimator, leading_by):
    trust = full_trust(2)
    assert [told_1(estimator, trust, leading_by(errors)) for errors in (-1, -5, -1, 4, -1)] == [1, 0, 0, 1, 1]


def test_a_lead_that_lingers_near_zero_needs_more_and_more(estimator, leading_by):
    assert told_1(estimator, wary_trust(estimator), leading_by(1)) == 1
    trust = wary_trust(estimator)
    assert [told_1(estimator, trust, leading_by(errors)) for errors in (0, 0, 0, 1, 3.5)] == [0, 0, 0, 0, 1]


def test_a_few_worlds_need_a_larger_lead(estimator, leading_by):
    leads = [leading_by(50, worlds=4), leading_by(3, worlds=10), leading_by(5, worlds=10)]
    assert [told_1(estimator, wary_trust(estimator), tally) for tally in leads] == [0, 0, 1]


def test_the_last_episodes_choice_stands(estimator, leading_by):
    assert [told_1(estimator, wary_trust(estimator), leading_by(errors), last=1) for errors in (-1, -4.5)] == [1, 0]


def test_sceptical_agents_want_five_standard_errors(make_outlook, leading_by):
    sceptical = make_estimator(make_outlook([0.6, 0.5], rounds=2), sceptical=True)
    assert response_table(sceptical, np.array([leading_by(4.5), leading_by(5.5)]), wary=True)[:, 1].tolist() == [0, 1]


def test_close_calls_do_not_raise_the_bar_for_a_third_arm(make_outlook, tally_of):
    estimator, noise = make_estimator(make_outlook([0.6, 0.5, 0.2])), 0.1 * np.resize([1, -1], 400)
    trust, response, choices = wary_trust(estimator), np.empty(3, np.int64), []
    for lead in (0, 0, 0, 0.005):  # The standard error is 0.005.
        tally = tally_of(np.column_stack([0.5 - lead - noise, np.full((400, 2), [0.5, 0.2])]), told=2)
        estimate_response(estimator, trust, 0, tally, 1000.0, np.full(3, UNDECIDED), response)
        choices.append(response[2])
    assert choices == [0, 0, 0, 1]
