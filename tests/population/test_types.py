import pickle

import pytest

import incentive_env as ie

ARMS = ["beta(6,4)", "beta(1,1)"]
CROWD = [
    ie.Bayesian(0.5, beliefs=["beta(7,4)", "beta(1,1)"], tolerance=0.01, taste=[0.02, 0]),
    ie.Informed(0.3),
    ie.Trusting(0.2),
]


def test_text_forms_and_objects_are_the_same_population():
    texts = [
        "bayesian(share=0.5, beliefs=[beta(7,4), 'beta(1,1)'], tolerance=0.01, taste=[0.02,0])",
        "Informed(0.3)",
        "trusting(share=0.2)",
    ]
    instance = ie.Instance(ARMS, 10, population=CROWD, batch=3)
    assert instance == ie.Instance(ARMS, 10, population=texts, batch=3)
    assert instance == ie.Instance(**instance.to_dict()) == pickle.loads(pickle.dumps(instance))
    assert ie.Instance(ARMS, 10, population="bayesian") == ie.Instance(ARMS, 10)


@pytest.mark.parametrize(
    "change", [{"horizon": 11}, {"batch": 2}, {"population": ["trusting"]}, {"arms": ["beta(6,4)", "beta(1,2)"]}]
)
def test_a_copy_changes_one_thing_and_is_another_instance(change):
    instance = ie.Instance(ARMS, 10, names=["old", "new"], population=CROWD, batch=3)
    copy = instance.replace(**change)
    assert len({instance, copy}) == 2
    assert {name for name, value in instance.to_dict().items() if copy.to_dict()[name] != value} == set(change)


@pytest.mark.parametrize(
    ("arms", "population", "cause"),
    [
        (ARMS, ["bayesian(share=0.5)", "trusting(share=0.4)"], "must sum to 1, not 0.9"),
        (ARMS, [], "must sum to 1"),
        (ARMS, ["bayesian(share=1.5)", "trusting(share=-0.5)"], "share must be between 0 and 1"),
        (ARMS, ["bayesian(tolerance=-0.1)"], "tolerance must be at least 0"),
        (ARMS, ["bayesian(taste=[0.1])"], "a taste for each of 2 arms, not 1"),
        (ARMS, ["bayesian(taste=0.1)"], "taste must be a list"),
        (ARMS, ["informed(beliefs=[beta(1,1)])"], "a prior for each of 2 arms, not 1"),
        (ARMS, ["bayesian(beliefs=[normal(0,1),beta(1,1)])"], "arm 0 has .* but normal"),
        (ARMS, ["bayesian(beliefs=['discrete({1:1})',beta(1,1)])"], "rule out rewards that can happen: for arm 0"),
        (ARMS, ["bayesian(beliefs=[beta(1,1),'discrete({0:0.5,1:0.5})'])"], "rule out rewards .* for arm 1"),
        (["discrete({1:1})", "beta(1,1)"], [f"bayesian(beliefs={ARMS})"], "the policy's priors rule out"),
        (["uniform(0,2,noise=0)"] * 2, [ie.Bayesian(beliefs=["uniform(0,1,noise=0)"] * 2)], "rule out rewards"),
        (ARMS, ["trusting(tolerance=1)"], "trusting takes share"),
        (ARMS, ["bayesian(beliefs=multinormal([0,0],[[1,0.5],[0.5,1]]))"], "cannot be a joint prior"),
        (ARMS, ["baysian"], "did you mean 'bayesian'"),
    ],
)
def test_bad_populations_name_the_cause(arms, population, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.Instance(arms, 10, population=population)


def test_who_arrives_decides_which_arms_can_be_explored():
    instance = ie.Instance(["uniform(0.55,0.9)", "beta(1,1)"], 10)
    expected = {"bayesian": False, "bayesian(tolerance=0.1)": True, "bayesian(taste=[0,0.1])": True, "trusting": True}
    assert {text: instance.replace(population=text).explorable[1] for text in expected} == expected
