import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

import incentive_env as ie

ID = "IncentivizedBandit-v0"
pytestmark = pytest.mark.filterwarnings("error")


def test_check_env(options):
    check_env(gym.make(ID, **options))


def test_episodes_reset_in_the_same_step():
    venv = ie.make_sb3_env(3, horizon=4, seed=0)
    first = venv.reset()
    for _ in range(3):
        steps = [venv.step(np.zeros(3, int)) for _ in range(4)]
        observations, _, dones, infos = steps[-1]
        assert [step[3] for step in steps[:-1]] == [[{}, {}, {}]] * 3
        assert dones.all()
        assert np.array_equal(observations, first)
        assert not any(np.shares_memory(steps[0][part], steps[1][part]) for part in range(3))
        assert [info["episode"]["r"] for info in infos] == sum(step[1] for step in steps).tolist()
        assert (infos[0]["terminal_observation"][-1], infos[0]["episode"]["l"], infos[0]["obedience"]) == (0, 4, 1)


def test_all_three_envs_are_one_model(options):
    env, envs, venv = (
        gym.make(ID, **options),
        gym.make_vec(ID, 1, **options),
        ie.make_sb3_env(1, full_info=True, **options),
    )
    venv.seed(7)
    env.reset(seed=7), envs.reset(seed=7), venv.reset()
    for action in [0, 0, 1, 0, 1, 1]:
        one, many, theirs = env.step(action), envs.step([action]), venv.step(np.array([action]))
        assert one[0].tolist() == many[0][0].tolist() == theirs[0][0].tolist()
        assert one[1] == many[1][0] == pytest.approx(theirs[1][0])
        assert one[4] == theirs[3][0] == {name: many[4][name][0] for name in one[4]}


def test_a_seed_applies_at_the_next_reset():
    venv = ie.make_sb3_env(4, scenario="gaussian")
    rewards = []
    for seed in (1, 1, 2):
        venv.seed(seed)
        venv.reset()
        rewards.append(venv.step(np.zeros(4, int))[1].tolist())
    assert rewards[0] == rewards[1] != rewards[2]


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: ie.make_sb3_env(200, seed=0, **options),
        lambda **options: VecNormalize(ie.make_sb3_env(200, seed=0, **options)),
        lambda **options: make_vec_env(ID, 2, seed=0, env_kwargs=options),
        lambda **options: Monitor(gym.make(ID, **options)),
    ],
)
def test_evaluate_policy_plays_the_policy_and_not_its_mode(make):
    venv = make(arms=["discrete({1:1})", "discrete({0:1})"], horizon=5, obedient=True)
    if isinstance(venv, gym.Env):
        venv.reset(seed=0)
    mean, _ = evaluate_policy(ie.as_predictor("epsilon-greedy(0.8)", venv), venv, 200, deterministic=True)
    assert mean == pytest.approx(3, abs=0.3)


def test_a_predictor_refuses_another_envs_observations():
    env, other = gym.make(ID), gym.make(ID)
    env.reset(), other.reset()
    with pytest.raises(ie.InputError, match="latest observation"):
        ie.as_predictor("greedy", env).predict(other.step(0)[0])
