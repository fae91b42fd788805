import random
import threading

import numpy as np
import pytest
from mabwiser.mab import MAB, LearningPolicy
from pymab.policies import BernoulliThompsonSamplingPolicy

import incentive_env as ie

EQUAL = ie.Instance(["beta(1,1)"] * 2, 15)


class Textbook:
    def __init__(self, arms, rng=None):
        self.wins, self.losses, self.rng = np.ones(arms), np.ones(arms), rng or np.random.default_rng(0)

    def select_arm(self):
        return int(self.rng.beta(self.wins, self.losses).argmax())

    def update(self, arm, reward):
        self.wins[arm] += reward
        self.losses[arm] += 1 - reward


def new_mab(arms, rng):
    bandit = MAB(list(range(arms)), LearningPolicy.ThompsonSampling(), seed=int(rng.integers(2**31)))
    bandit.fit([], [])
    return bandit


PYMAB = ie.OneWorld(
    make=lambda arms, rng: BernoulliThompsonSamplingPolicy(n_arms=arms),
    choose=lambda player, rng: player.select_action(rng=rng),
    learn=lambda player, arm, reward: player.update(action=arm, reward=reward),
)
MABWISER = ie.OneWorld(
    make=new_mab,
    choose=lambda player, rng: player.predict(),
    learn=lambda player, arm, reward: player.partial_fit([arm], [reward]),
)


@pytest.mark.parametrize(
    ("policy", "worlds"),
    [(Textbook(2), 1000), (Textbook, 1000), (ie.OneWorld(Textbook), 1000), (PYMAB, 1000), (MABWISER, 300)],
    ids=["object", "class", "factory", "pymab", "mabwiser"],
)
def test_thompson_samplers_score_as_ours_does(policy, worlds):
    report = ie.evaluate(policy, EQUAL, worlds=worlds)
    regret, ours = report.regret_if_obeyed, ie.evaluate("thompson", EQUAL).regret.mean
    # Twice the 95% interval's reach, which a policy that never learned, at 2.5, is far outside.
    assert regret.mean == pytest.approx(ours, abs=regret.high - regret.low)
    assert regret.high < 1.8
    assert report.verdict == "no-violation-found"
    assert report.rounds.recommended[0, 0] == pytest.approx(0.5, abs=2 / worlds**0.5)


def test_the_seed_decides_the_score():
    first, again, other = (ie.evaluate(PYMAB, EQUAL, worlds=20, seed=seed).regret for seed in (0, 0, 1))
    assert first == again != other


class Swapped(Textbook):
    def update(self, reward, arm):
        super().update(arm, reward)


class Locked(Textbook):
    def __init__(self, arms):
        super().__init__(arms)
        self.lock = threading.Lock()


class OwnGenerator(Textbook):
    class Dice(random.Random):
        pass

    def __init__(self, arms):
        super().__init__(arms)
        self.dice = self.Dice(0)


class Regressor:
    def predict(self, features, **options):
        return np.zeros(len(features))


class Both(Textbook):
    def predict(self, observation, deterministic=False):
        return np.zeros(len(observation)), None


SHARED = Textbook(2)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (new_mab(2, np.random.default_rng(0)), r"MAB.predict is not .* ie.OneWorld"),
        (BernoulliThompsonSamplingPolicy(n_arms=2), r"needs arguments .* ie.OneWorld"),
        (BernoulliThompsonSamplingPolicy, r"more than the number of arms.* ie.OneWorld"),
        (Swapped, r"does not take \(arm, reward\)"),
        (Locked, "cannot be copied"),
        (OwnGenerator, "same draws"),
        (Regressor(), "Regressor.predict is not"),
        (Both(2), "both `predict` and `update`"),
        (ie.OneWorld(lambda arms, rng: Textbook(arms)), "same draws"),
        (ie.OneWorld(lambda arms, rng: MAB([0, 1], LearningPolicy.ThompsonSampling())), "same draws"),
        (ie.OneWorld(lambda arms, rng: SHARED), "a new player each time"),
    ],
)
def test_what_could_be_misread_is_refused(policy, message):
    with pytest.raises(ie.InputError, match=message):
        ie.evaluate(policy, EQUAL, worlds=5)


def test_a_batch_and_a_wrong_signature_are_refused():
    with pytest.raises(ie.InputError, match="one reward at a time"):
        ie.evaluate(Textbook, EQUAL.replace(batch=2))
    with pytest.raises(ie.InputError, match=r"choose must be a function of \(player, rng\)"):
        ie.OneWorld(Textbook, choose=lambda player: 0)
