import numpy as np
import pytest

import incentive_env as ie

VARIANTS = {
    **{name: {"scenario": name} for name in ie.SCENARIOS},
    "obedient": {"obedient": True},
    "shaped": {"reward": "shaped", "scenario": "gaussian"},
    "held": {"hold": 2},
    "announced": {"announce": "greedy", "horizon": 10},
    "paying": {"announce": "paid(thompson)", "horizon": 10},
    "instance": {"scenario": ie.Instance({"old": "beta(6,4)", "new": "beta(1,1)"}, 10)},
    "mixed families": {"arms": ["discrete({0.5:1})", "uniform(0.2,0.6)", "normal(1e6,1e-3)"]},
    "population": {"population": [ie.Bayesian(0.5, taste=[0.1, 0]), ie.Informed(0.3), ie.Trusting(0.2)]},
    "own beliefs": {"population": "bayesian(beliefs=['beta(7,4)','beta(1,1)'])", "announce": "greedy", "horizon": 10},
    "batch": {"batch": 1000, "population": ["bayesian(share=0.9)", "trusting(share=0.1)"], "reward": "shaped"},
    "mixture": {"arms": ie.Mixture([(0.5, ["beta(8,2)", 0.3]), (0.5, ["beta(3,5)", 0.6])]), "batch": 3},
    "joint normal": {"arms": ie.MultiNormal([0.5, 0], [[1, 0.5], [0.5, 1]]), "reward": "shaped"},
    "noiseless": {"arms": ["uniform(-1,5,noise=0)", "normal(0,1,noise=0)"], "reward": "shaped"},
}


@pytest.fixture(params=VARIANTS)
def options(request):
    """Each kind of environment, for the tests of the contract that all of them keep."""
    return VARIANTS[request.param]


@pytest.fixture(scope="session")
def play():
    def episodes(env, policy, count=1, seed=0):
        """The last `info` of each of `count` episodes, as one dict of arrays. Only the first reset is seeded."""
        predictor, infos = ie.as_predictor(policy, env), []
        for episode in range(count):
            observation, _ = env.reset(seed=None if episode else seed)
            for _ in range(env.unwrapped.instance.horizon):
                observation, _, _, _, info = env.step(predictor.predict(observation)[0])
            infos.append(info)
        return {name: np.array([info[name] for info in infos]) for name in infos[0]}

    return episodes
