from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

import incentive_env as ie
from incentive_env.model.scenario_file import scenario_text

VERSION_1 = Path(__file__).with_name("scenario_v1.toml")
ARMS = 'arms = ["beta(6,4)", "beta(1,1)"]\n'
PLAIN = "horizon = 50\n" + ARMS
JOINT = 'horizon = 5\n[arms]\nkind = "multinormal"\nmean = [1, 0]\ncov = [[1, 0.5], [0.5, 1]]\n'
EXPECTED = ie.Instance(["beta(6,4)", "beta(1,1)"], 50)


@pytest.fixture
def load(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        return ie.load_scenario(str(tmp_path / "s.toml"))

    return run


def test_version_1_opens_and_its_names_reach_the_report():
    assert ie.load_scenario(VERSION_1) == EXPECTED
    assert '"new café" (arm 1)' in ie.evaluate("uniform", VERSION_1).explain()


def test_version_2_opens():
    mixture = ie.Mixture([(0.25, ["beta(6,4)", 0.2]), (0.75, ["beta(2,3)", 0.9])])
    population = [ie.Bayesian(0.9, taste=[0.02, 0]), ie.Trusting(0.1)]
    expected = ie.Instance(mixture, 50, ["old", "new café"], population, batch=10)
    assert ie.load_scenario(VERSION_1.with_name("scenario_v2.toml")).to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    "settings",
    [
        {"arms": {"kind": "beta(6,4)", "batch": "uniform(-1,5,noise=0)"}, "batch": 7},
        {"arms": EXPECTED.arms, "population": ["bayesian(0.5,['beta(7,4)','beta(1,1)'],0.01)", "informed(0.5)"]},
        {"arms": "mixture([(0.5,[0.3,0.8]),(0.5,['beta(7,3)',0.2])])", "names": ["a", "b"]},
        {"arms": "multinormal([1,0],[[1,0.5],[0.5,1]],noise=[1,2])"},
        {"arms": "linear([[1,0],[0,1],[1,1]],[0,0.1],[[1,0],[0,1]])"},
    ],
)
def test_every_kind_of_instance_survives_a_file(load, settings):
    instance = ie.Instance(horizon=5, **settings)
    assert load(scenario_text(instance)).to_dict() == instance.to_dict()


def test_a_joint_prior_as_people_type_it(load):
    expected = load(JOINT)
    assert not expected.beliefs.independent
    assert load(JOINT.replace("multinormal", "MultiNormal").replace("kind", "Kind").replace("cov", "COV")) == expected
    assert load('horizon = 5\narms = "multinormal([1,0],[[1,0.5],[0.5,1]])"') == expected


def test_the_env_takes_a_file():
    env = gym.make("IncentivizedBandit-v0", scenario=str(VERSION_1), horizon=2)
    env.reset(seed=0)
    assert [env.step(0)[2] for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "# A title\n\n" + PLAIN.replace("horizon", "\tHorizon "),
        PLAIN.replace("50", "5e1"),
        PLAIN.replace("50", '"50"'),
    ],
)
def test_files_as_people_save_them(load, text):
    assert load(text) == EXPECTED


def test_a_list_of_names(load):
    assert load(PLAIN + 'names = ["b", "a"]').names == ("b", "a")


@given(st.lists(st.text(), min_size=2, max_size=2, unique=True))
def test_any_names_survive_a_file(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.toml"
    path.write_text(scenario_text(ie.Instance(EXPECTED.arms, 5, names)), encoding="utf-8")
    assert ie.load_scenario(path).names == tuple(names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("horizon", "horizn"), "unknown key 'horizn' .did you mean 'horizon'"),
        (PLAIN + "Horizon = 9", "given twice"),
        (ARMS, "needs a number of rounds"),
        ("", "needs arms"),
        (PLAIN.replace("50", "2.5"), "horizon must be a whole number"),
        (PLAIN.replace("6,4", "6,-4"), "beta must be positive"),
        (PLAIN.replace('"', "\u201c"), r"line 2.*\\u201cbeta"),
        (PLAIN + 'names = ["a"]', "2 different names"),
        (PLAIN + 'names = "ab"', "a name in quotes"),
        (PLAIN + "format_version = 3\nnew = 1", "upgrade"),
        ('[arms]\na = "beta(1,1)"\nb = "beta(1,1)"\nhorizon = 5', "move it above"),
        ('horizon = 5\n[arms]\nv1.2 = "beta(1,1)"\nb = "beta(1,1)"', "a dot needs quotes"),
        ('horizon = 5\n[arms]\na = "beta(1,1)"\nb = "beta(1,1)"\npopulation = ["trusting()"]', "move it above"),
        (PLAIN + 'population = ["trusting(share=0.5)"]', "must sum to 1"),
        (PLAIN + "batch = 0", "batch must be a whole number"),
        (JOINT + "batch = 2", "move it above"),
        (JOINT.replace("multinormal", "multinomial"), "did you mean 'multinormal'"),
        (JOINT.replace("cov", "covariance"), "takes mean, cov, noise"),
        (JOINT.replace("0.5", "2"), "positive semidefinite"),
        ('horizon = 5\n[[arms]]\nprior = "beta(1,1)"', r"write \[arms\] once"),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(ie.InputError, match=f"s.toml: .*{message}"):
        load(text)


def test_other_encodings_and_missing_files_are_named(load):
    with pytest.raises(ie.InputError, match="save it as UTF-8"):
        load(PLAIN, "utf-16")
    with pytest.raises(ie.InputError, match=r"absent\.toml: No such file"):
        ie.load_scenario("absent.toml")
