import copy

import gymnasium as gym
import numpy as np
import pytest

import incentive_env as ie
from incentive_env.envs.priced import slope

# The widest prior's standard deviation is 0.8, so the target margin is 0.1.
AHEAD_BY_HALF = ie.Instance(["normal(0.5,0.8)", "normal(0,0.8)"], 2)


def make(instance=AHEAD_BY_HALF, worlds=4000, reward="priced", **options):
    env = gym.make_vec("IncentivizedBandit-v0", worlds, scenario=instance, reward=reward, **options)
    env.reset(seed=0)
    return env


def play(env, *arms):
    """An episode of these recommendations, and a reset. Returns the first round's rewards and info."""
    steps = [env.step(np.full(env.num_envs, arm)) for arm in arms]
    env.reset()
    return steps[0][1], steps[0][4]


def test_the_slope_is_an_ordinary_population():
    instance = ie.Instance(
        ["normal(0,0.8)", "normal(1,0.8)", "normal(0.5,0.8)"],
        2,
        population=["bayesian(share=0.8,tolerance=0.01,taste=[0,0,0.1])", "trusting(share=0.2)"],
    )
    *bayesian, trusting = instance.replace(population=slope(instance)).population
    assert trusting == instance.population[1]
    assert {(type.share, type.tolerance) for type in bayesian} == {(0.1, 0.01)}
    assert bayesian[0].taste == pytest.approx([0, 0.065, 0.1325])
    assert bayesian[-1].taste == pytest.approx([0, 0.1, 0.15])


@pytest.mark.parametrize(("tolerance", "obeyed"), [(0.53, 0), (0.536, 2 / 8), (0.546, 6 / 8), (0.551, 1)])
@pytest.mark.parametrize("batch", [1, 50])
def test_obedience_rises_gradually_with_the_margin(tolerance, obeyed, batch):
    """Told arm 1 at first, agents have a margin of tolerance - 0.5, and tastes of 0.0325, 0.035, ..., 0.05."""
    env = make(AHEAD_BY_HALF.replace(population=ie.Bayesian(tolerance=tolerance), batch=batch))
    info = play(env, 1, 1)[1]
    assert info["obeyed"].mean() == pytest.approx(obeyed, abs=0.02)
    assert info["margin"] == pytest.approx(tolerance - 0.5)


def test_prices_rise_to_their_bound_and_a_seed_wipes_them():
    env, shaped = make(worlds=8), play(make(worlds=8, reward="shaped"), 1, 0)[0]
    # The term is 0 - 0.5 - 0.1 in every world, so the price rises by the whole step of 0.5 after each episode.
    for episode in range(64):
        assert play(env, 1, 0)[0] == pytest.approx(shaped - 0.6 * min(0.5 * episode, 30))
    assert play(env, 0, 0)[0] == pytest.approx(shaped + 0.5)
    env.reset(seed=1)
    assert play(env, 1, 0)[0] == pytest.approx(shaped)


def test_agents_can_be_made_to_obey_while_the_prices_still_move():
    env = make(worlds=8)
    env.core.priced.obedient = True
    assert play(env, 1, 0)[1]["obeyed"].all()
    assert env.core.priced.prices[0, 0, 1, 0] == 0.5


def test_a_price_falls_while_its_margin_has_room():
    env = make(worlds=8)
    env.core.priced.prices[0, 0, 0, 1] = 0.7
    for expected in (0.2, 0):
        play(env, 0, 0)
        assert env.core.priced.prices[0, 0, 0, 1] == pytest.approx(expected)


def test_own_beliefs_weigh_the_worlds_as_the_exact_engine_does():
    instance = ie.Instance(["beta(6,4)", "beta(1,1)"], 3, population="bayesian(beliefs=[beta(2,1),beta(1,1)])")

    @ie.exact
    def after_a_failure(history):
        return ((history.round == 3) & (history.totals[:, 0] < 2)).astype(int)

    env, policy = make(instance, worlds=20_000), ie.make_policy(after_a_failure)
    for _ in range(3):
        arms = policy(env.core.history())
        info = env.step(arms)[4]
    expected = ie.evaluate(after_a_failure, instance).rounds.least_margin[2, 1]
    assert info["margin"][arms == 1] == pytest.approx(expected, abs=0.005)


def test_a_model_trained_here_is_made_for_the_instance_and_not_for_its_slope():
    assert make(worlds=2).single_observation_space.made_for == AHEAD_BY_HALF.to_dict()


def test_it_is_refused_where_it_means_nothing():
    with pytest.raises(ie.InputError, match="make_vec"):
        gym.make("IncentivizedBandit-v0", reward="priced")
    for options in ({"obedient": True}, {"announce": "greedy"}):
        with pytest.raises(ie.InputError, match="its own agents"):
            make(**options)


def test_a_copy_keeps_its_prices_and_moves_them_alone():
    play(env := make(worlds=8), 1, 0)
    play(twin := copy.deepcopy(env), 1, 0)
    assert (env.core.priced.prices.max(), twin.core.priced.prices.max()) == (0.5, 1)
