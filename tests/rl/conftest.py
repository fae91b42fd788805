import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import incentive_env as ie
from incentive_agents.rl.models.running import one_thread


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INCENTIVE_ENV_CACHE", str(tmp_path / "cache"))
    with one_thread():
        yield


@pytest.fixture
def small():
    return ie.Instance(["beta(6,4)", "beta(1,1)"], 8)


@pytest.fixture
def make_model(small):
    """A user's own model after one rollout, with weights large enough for its choices to depend on what it sees."""

    def make(algorithm=PPO, normalized=False, env=None, seed=0, **options):
        env = env or ie.make_sb3_env(4, scenario=small, reward="shaped", obedient=True)
        name = algorithm.__name__
        sizes = {"learning_starts": 16, "buffer_size": 64} if "DQN" in name else {"n_steps": 8}
        sizes |= {"batch_size": 8} if issubclass(algorithm, PPO) or "PO" in name else {}
        network = {"net_arch": [8]} | ({"lstm_hidden_size": 4, "n_lstm_layers": 2} if "Recurrent" in name else {})
        model = algorithm(
            "MlpLstmPolicy" if "Recurrent" in name else "MlpPolicy",
            VecNormalize(env) if normalized else env,
            seed=seed,
            policy_kwargs=network,
            **sizes | options,
        ).learn(32)
        for weights in model.policy.parameters():
            weights.data.normal_()
        return model

    return make


@pytest.fixture
def score(small):
    """Everything that a report says about how a policy played."""

    def run(policy, **options):
        report = ie.evaluate(policy, small, **{"worlds": 300} | options)
        return report.regret, report.regret_if_obeyed, report.rounds.recommended.tolist()

    return run
