import copy

import gymnasium as gym
import numpy as np
import pytest

import incentive_env as ie
from incentive_env.envs.priced.slope import slope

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
    # The term is 0 - 0.5 - 0.1 in every world, so each episode adds 0.5 to the price and 0.05 to the surcharge.
    for episode in range(64):
        assert play(env, 1, 0)[0] == pytest.approx(shaped - 0.6 * min(0.55 * episode, 30))
    assert play(env, 0, 0)[0] == pytest.approx(shaped + 0.5)
    env.reset(seed=1)
    assert play(env, 1, 0)[0] == pytest.approx(shaped)


@pytest.mark.parametrize(("episodes", "surcharge"), [(0, 0), (40, 2), (160, 8), (1000, 8)])
def test_the_surcharge_meets_a_shortage_at_once_and_eases_a_price_that_has_room(episodes, surcharge):
    shaped = make(worlds=8, reward="shaped")
    for arm, term, charged in [(1, -0.6, 9 + surcharge), (0, 0.5, 9 - surcharge)]:
        env = make(worlds=8)
        env.core.priced.episodes, env.core.priced.prices[:, 0, arm, 1 - arm] = episodes, 9
        assert play(env, arm, 0)[0] == pytest.approx(play(shaped, arm, 0)[0] + charged * term)


def test_those_who_object_obey_as_far_as_the_free_worlds_pay_for():
    """After one pull, arm 0's mean is 3/4 or 1/2, and arm 1's is 0.6. The target is an eighth of 0.2357."""
    env = make(ie.Instance(["beta(2,1)", "beta(6,4)"], 2), worlds=100_000)
    env.step(np.zeros(env.num_envs, int))
    failed = env.core.history().totals[:, 0] == 0
    info = env.step(np.ones(env.num_envs, int))[4]
    target = np.sqrt(2 / 36) / 8
    paid_for = failed.mean() * (0.1 - target) / ((~failed).mean() * (0.15 + target))
    assert info["margin"] == pytest.approx(0.1 * failed.mean() - 0.15 * (~failed).mean())
    assert info["obeyed"][failed].all()
    assert info["obeyed"][~failed].mean() == pytest.approx(paid_for, abs=0.01)


def test_an_arm_that_no_world_can_favour_is_never_pulled():
    env, rng = make(ie.Instance(["uniform(0.5,0.9)", "beta(2,3)"], 30), worlds=256), np.random.default_rng(0)
    for _ in range(30):
        assert not env.step(rng.integers(2, size=256))[4]["pulled"].any()


@pytest.mark.parametrize("seed", range(5))
def test_what_is_followed_of_a_random_policy_is_worth_following(seed):
    rng = np.random.default_rng(seed)
    instance = ie.Instance([f"beta({a},{b})" for a, b in rng.integers(1, 5, (3, 2))], 12)
    env = make(instance, worlds=20_000)
    for _ in range(instance.horizon):
        means, told = env.core.history().mean, rng.integers(3, size=env.num_envs)
        followed = env.step(told)[4]["obeyed"]
        for arm in range(3):
            gains = (means[:, [arm]] - means) * (followed & (told == arm))[:, None]
            assert (gains.mean(axis=0) >= -4 * gains.std(axis=0) / np.sqrt(env.num_envs) - 1e-12).all()


def test_other_types_act_as_they_always_do():
    population = [
        "bayesian(share=0.5)",
        "informed(share=0.2,tolerance=1)",
        "informed(share=0.2)",
        "trusting(share=0.1)",
    ]
    env = make(AHEAD_BY_HALF.replace(population=population, batch=10_000), worlds=16)
    assert play(env, 1, 1)[1]["obeyed"].mean() == pytest.approx(0.3, abs=0.01)


def test_the_target_can_be_changed():
    env = make(AHEAD_BY_HALF.replace(population=ie.Bayesian(tolerance=0.56)), worlds=8)
    assert play(env, 1, 1)[1]["obeyed"].all()
    env.core.priced.target = 1 / 4
    assert not play(env, 1, 1)[1]["obeyed"].any()
    with pytest.raises(ie.InputError, match="target must be"):
        env.core.priced.target = -1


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
