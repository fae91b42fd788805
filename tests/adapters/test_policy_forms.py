import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Greedy

EQUAL = ie.Instance(["beta(1,1)"] * 2, 15)


class GreedyModel:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return observation[:, :2].argmax(axis=1), state


def test_anything_with_predict():
    by_function = ie.evaluate(lambda history: history.mean.argmax(axis=1), EQUAL)
    assert ie.evaluate(GreedyModel(), EQUAL).regret == by_function.regret


def test_text_forms(tmp_path):
    (tmp_path / "neighbour.py").write_text("ARM = 1\n")
    source = (
        "import numpy as np\nfrom neighbour import ARM\n"
        "def always(arm=ARM):\n    return lambda history: np.full(len(history), arm)\n"
        "second = always()\n"
    )
    (tmp_path / "mine.py").write_text(source, encoding="utf-8-sig")
    for name, arm in (("second", 1), ("always", 1), ("always(arm=0)", 0)):
        assert ie.evaluate(f"{tmp_path / 'mine.py'}:{name}", EQUAL, worlds=10).rounds.recommended[0, arm] == 1
    assert isinstance(ie.make_policy("incentive_agents:Greedy"), Greedy)
    assert (
        ie.make_policy("incentive_agents:EpsilonGreedy(epsilon=0.3)").epsilon
        == ie.make_policy("epsilon-greedy(0.3)").epsilon
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("missing.py:policy", "no file missing.py"),
        ("incentive_agents:Missing", "has no 'Missing'"),
        ("no_such_module:policy", "cannot import"),
        ("missing.zip", "no saved policy"),
        ("epsilon-greedy(epsilon=print('evaluated'))", "must be a finite number"),
    ],
)
def test_bad_text_forms(text, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.make_policy(text)


@pytest.mark.parametrize("policy", ["greedy", "ucb", "bayes-ucb"])
def test_ties_are_split_evenly(policy):
    report = ie.evaluate(policy, ie.Instance(["beta(1,1)"] * 4, 1), method="sampled")
    assert report.rounds.recommended[0] == pytest.approx(0.25, abs=0.015)


def test_a_policy_is_prepared_again_only_after_a_change():
    class Counting(ie.Policy):
        def __init__(self):
            self.arm, self.label, self.prepared_with = 0, "mine", []

        def prepare(self, instance):
            self.prepared_with.append(self.arm)

        def __call__(self, history):
            return np.full(len(history), self.prepared_with[-1])

    policy = Counting()
    for arm, instance in [(0, EQUAL), (0, EQUAL), (1, EQUAL), (1, "newcomer")]:
        policy.arm = arm
        assert ie.evaluate(policy, instance, worlds=2).policy == "mine"
    assert policy.prepared_with == [0, 1, 1]
