import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

import incentive_env as ie

ID = "IncentivizedBandit-v0"


def play(env, action=0, **reset):
    env.reset(**reset)
    return [env.step(action) for _ in range(env.unwrapped.core.steps)]


@pytest.mark.filterwarnings("error")
def test_check_env(options):
    check_env(gym.make(ID, **options).unwrapped)


@pytest.mark.filterwarnings("error")
def test_the_spec_round_trips_through_json(options):
    for make in (gym.make, gym.make_vec):
        env = make(ID, **options | {"horizon": 3})
        twin, action = make(EnvSpec.from_json(env.spec.to_json())), np.zeros(env.action_space.shape, int)
        assert twin.unwrapped.instance.to_dict() == env.unwrapped.instance.to_dict()
        assert data_equivalence(play(env, action, seed=3), play(twin, action, seed=3))


def test_every_info_can_have_the_same_keys_and_types(options):
    def shape_of(info):
        return {name: (type(value), np.shape(value), np.asarray(value).dtype) for name, value in info.items()}

    for make in (gym.make, gym.make_vec):
        env = make(ID, same_info_keys=True, **options | {"horizon": 3})
        first, steps = env.reset()[1], play(env, np.zeros(env.action_space.shape, int))
        assert [shape_of(step[4]) for step in steps] == [shape_of(first)] * len(steps)
        assert not np.any([step[4]["regret"] for step in steps[:-1]])


def test_observations_are_those_that_the_harness_gives_a_model(options):
    envs = gym.make_vec(ID, 3, render_mode="ansi", **options | {"horizon": 3})
    envs.action_space.seed(0)
    observations = envs.reset(seed=0)[0]
    for _ in range(2):
        assert observations in envs.observation_space
        assert observations == pytest.approx(envs.core.history().observation(), abs=1e-6)
        observations = envs.step(envs.action_space.sample())[0]
    assert "nan" not in "".join(envs.render())
    shares = observations[:, 2 * envs.instance.num_arms : -1]
    assert shares.sum(axis=1) == pytest.approx(1)


def test_the_id_works_without_an_import_and_nothing_heavy_loads():
    code = (
        "import sys, gymnasium as gym\n"
        "gym.make('incentive_env:IncentivizedBandit-v0').reset()\n"
        "from incentive_agents import ThompsonSampling\n"
        "assert not {'torch', 'matplotlib', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_gymnasiums_own_vector_envs(mode):
    extra = {"vector_kwargs": {"context": "spawn"}} if mode == "async" else {}
    envs = gym.make_vec(f"incentive_env:{ID}", 2, mode, horizon=3, **extra)
    observations, _ = envs.reset(seed=0)
    predictor = ie.as_predictor("greedy", envs)
    for _ in range(3):
        observations, _, terminated, _, info = envs.step(predictor.predict(observations)[0])
    envs.close()
    assert terminated.all()
    assert info["margin"].dtype == info["regret"].dtype == info["obedience"].dtype == float


def test_arguments_are_not_held():
    arms = ["beta(6,4)", "beta(1,1)"]
    env = gym.make(ID, arms=arms, horizon=5, announce="greedy", memory=10, reward="shaped")
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    arms.append("beta(1,1)")
    assert [step[1] for step in play(env, seed=3)] == [step[1] for step in play(twin, seed=3)]


def test_an_episode():
    env = gym.make(ID, horizon=4)
    *early, last = play(env, action=1, seed=0)
    for observation, reward, terminated, truncated, info in early:
        assert observation in env.observation_space
        assert (type(reward), terminated, truncated) == (float, False, False)
        assert {name: type(value) for name, value in info.items()} == {
            "pulled": int,
            "obeyed": bool,
            "margin": float,
            "evidence": int,
        }
    assert early[0][4] == {"pulled": 0, "obeyed": False, "margin": pytest.approx(-0.1), "evidence": 1}
    assert last[2:4] == (True, False)
    assert last[4]["obedience"] == 0
    assert last[4]["regret"] >= 0
    assert last[0][-3:].tolist() == [1, 0, 0]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    with pytest.raises(gym.error.ResetNeeded):
        gym.make(ID).step(0)


def test_obedient_agents_follow_anything():
    assert all(step[4]["pulled"] == 1 for step in play(gym.make(ID, obedient=True), action=1))


@pytest.mark.parametrize("action", [-1, 2, 0.5, 1.0, "0", None, np.array([0, 1])], ids=str)
def test_bad_actions(action):
    env, envs = gym.make(ID), gym.make_vec(ID, 2)
    env.reset(seed=0), envs.reset(seed=0)
    with pytest.raises(ValueError, match="integer from 0 to 1"):
        env.step(action)
    with pytest.raises(ValueError, match="action"):
        envs.step([action, action])
    assert env.step(np.array(1))[4]["evidence"] == 1


@pytest.mark.parametrize(
    "options",
    [
        {"horizon": 0},
        {"horizon": "ten"},
        {"scenario": "nowhere"},
        {"scenario": "trio", "arms": ["beta(1,1)"] * 2},
        {"reward": "best"},
        {"memory": -1},
        {"obedient": "yes"},
        {"announce": "nobody"},
        {"announce": "greedy", "obedient": True},
        {"scenario": {"horizon": 5}},
        {"population": ["bayesian(share=0.5)"]},
        {"batch": 0},
        {"hold": 0},
        {"reward": "priced"},
    ],
    ids=str,
)
def test_bad_options_are_value_errors(options):
    with pytest.raises(ie.InputError):
        gym.make(ID, **options)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_keyword_is_pythons_own_error(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        make(ID, frameskip=1)


def test_a_list_of_seeds():
    envs = gym.make_vec(ID, 2, scenario="gaussian", horizon=1)
    rewards = [play(envs, [0, 0], seed=seeds)[0][1].tolist() for seeds in ([None, 1], [None, None], [None, 1])]
    assert rewards[0] == rewards[2] != rewards[1]
    for seeds in ([1], [-1, 2], ["1", 2]):
        with pytest.raises(ie.InputError, match="seed"):
            envs.reset(seed=seeds)


@pytest.mark.parametrize("reward", ["agent", "shaped"])
def test_a_held_action_is_repeated_for_longer_and_longer(reward):
    options = {"arms": ["discrete({1:1})", "discrete({0:1})"], "horizon": 12, "obedient": True, "reward": reward}
    steps = play(gym.make(ID, hold=2, **options), action=int(reward == "shaped"))
    assert [abs(step[1]) for step in steps] == pytest.approx([1, 1, 2, 3, 4, 1])
    assert [step[2] for step in steps] == [False] * 5 + [True]


def test_a_batch_earns_its_average_reward_and_adds_up_its_regret():
    population = ["bayesian(share=0.75)", "trusting(share=0.25)"]
    env = gym.make(ID, arms=["discrete({1:1})", "discrete({0:1})"], horizon=1, batch=10**6, population=population)
    ((_, reward, _, _, info),) = play(env, action=1, seed=0)
    assert info["obeyed"] == pytest.approx(0.25, abs=0.003)
    assert (reward, info["regret"] / 10**6, info["obedience"]) == pytest.approx(
        (1 - info["obeyed"], *[info["obeyed"]] * 2)
    )
    assert info["pulled"] == 0


def test_a_seed_wipes_the_record_unless_it_is_kept():
    env = gym.make(ID, horizon=3)
    assert [play(env, **reset)[0][4]["evidence"] for reset in ({"seed": 0}, {}, {}, {"seed": 1}, {})] == [1, 2, 3, 1, 2]
    assert play(env, seed=2, options={"keep_record": True})[0][4]["evidence"] == 3


def test_the_record_holds_about_memory_worlds():
    env = gym.make(ID, horizon=2, memory=40)
    evidence = [play(env)[0][4]["evidence"] for _ in range(200)]
    assert 40 <= min(evidence[60:]) <= max(evidence) <= 51


def test_reseeding_every_episode_warns_once():
    env = gym.make(ID, horizon=3)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for seed in range(6):
            play(env, seed=seed)
    assert len(caught) == 1
    assert "first reset" in str(caught[0].message)
    assert "keep_record" in str(caught[0].message)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_its_own_way(duplicate):
    env = gym.make(ID)
    env.reset(seed=0)
    env.step(1)
    twin = duplicate(env)
    assert [twin.step(0)[0].tolist() for _ in range(20)] == [env.step(0)[0].tolist() for _ in range(20)]


@pytest.mark.parametrize("mode", ["next-step", gym.vector.AutoresetMode.SAME_STEP])
def test_three_episodes_of_autoreset(mode):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(ID, 5, horizon=4, autoreset_mode=mode))
    first, _ = envs.reset(seed=0)
    for episode in range(3):
        if episode and mode == "next-step":
            observations, rewards, terminated, _, _ = envs.step(np.zeros(5, int))
            assert np.array_equal(observations, first)
            assert not np.any([rewards, terminated])
        steps = [envs.step(np.zeros(5, int)) for _ in range(4)]
        observations, _, _, truncated, info = steps[-1]
        assert [step[2].all() for step in steps] == [False, False, False, True]
        assert not truncated.any()
        assert np.array_equal(info["episode"]["r"], sum(step[1] for step in steps))
        assert (info["episode"]["l"] == 4).all()
        if mode != "next-step":
            assert np.array_equal(observations, first)
            assert info["final_obs"][0][-1] == 0
            info = info["final_info"]
        assert info["_regret"].all()


def test_neighbouring_seeds_give_unrelated_worlds():
    envs = gym.make_vec(ID, 500, scenario="gaussian", horizon=1)
    first, second, again = (play(envs, np.zeros(500, int), seed=seed)[0][1] for seed in (0, 1, 0))
    assert not np.isin(first, second).any()
    assert np.array_equal(first, again)


@pytest.mark.parametrize("scenario", ["newcomer", "gaussian"])
def test_the_shaped_reward_is_minus_regret_when_obeyed_and_less_when_refused(scenario):
    envs = gym.make_vec(ID, 5000, scenario=scenario, horizon=10, reward="shaped")
    obeyed, refused = (play(envs, np.full(5000, arm), seed=0) for arm in (0, 1))
    regret = obeyed[-1][4]["regret"]
    assert -sum(step[1] for step in obeyed).mean() == pytest.approx(regret.mean(), abs=4 * regret.std() / 70)
    assert sum(step[1] for step in refused).mean() < -regret.mean()
    single = gym.make(ID, scenario=scenario, reward="shaped")
    assert play(single)[0][1] == pytest.approx(obeyed[0][1][0])


def test_rendering():
    options = {"arms": {"$old$": "beta(6,4)", "new\x1b[31m": "discrete({0.2:0.5,0.8:0.5})"}, "horizon": 2}
    text, picture = (gym.make(ID, render_mode=mode, **options) for mode in ("ansi", "rgb_array"))
    picture.reset(seed=0)
    before = picture.render()
    play(text, action=1), play(picture, action=1)
    assert "refused and pulled $old$" in text.render()
    assert "\x1b" not in text.render()
    assert (before.dtype, before.shape) == (np.uint8, (400, 640, 3))
    assert not np.array_equal(before, picture.render())


@pytest.mark.parametrize(
    "arms", [["uniform(-1,5,noise=0)", "normal(0,1,noise=0)"], ie.MultiNormal([1, 0], [[1, 1], [1, 1]])]
)
def test_rendering_arms_that_are_known_or_correlated(arms):
    env = gym.make(ID, arms=arms, horizon=2, batch=5, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(0)
    assert not np.array_equal(before, env.render())
