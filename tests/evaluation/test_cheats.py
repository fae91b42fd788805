import gc
from types import FunctionType, ModuleType

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Greedy
from incentive_env.simulation.worlds import numbered_worlds, true_means

SHORT = ie.Instance(["beta(6,4)", "beta(1,1)"], 30)


def greedy(history):
    return history.mean.argmax(axis=1)


def test_one_forbidden_world_is_proof():
    def trickle(history):
        """Starts the second arm in one world in 10,000, and from then on it pays its way."""
        return np.where(history.rng.random(len(history)) < 1e-4, 1, greedy(history))

    instance = ie.Instance(["beta(30,20)", "beta(1,1)"], 60)
    report = ie.evaluate(trickle, instance)
    assert report.verdict == "not-bic"
    assert report.violation.round <= 10
    assert report.regret.mean > 0.98 * ie.evaluate("greedy", instance, method="sampled").regret.mean


def test_an_arm_that_is_always_beaten_is_caught_without_being_drawn():
    instance = ie.Instance(["uniform(0.6,0.9)", "uniform(0.1,0.5)"], 20)
    report = ie.evaluate(
        lambda history: np.tile([1 - 1e-12, 1e-12] if history.round > 10 else [1, 0], (100, 1)), instance, worlds=100
    )
    assert (report.verdict, report.violation.round, report.violation.preferred) == ("not-bic", 11, 0)
    assert report.violation.margin < 0


def test_a_trickle_too_slow_for_any_one_round_shows_in_the_sum():
    def trickle(history):
        return (history.rng.random(len(history)) < 0.001) & (history.round > 100)

    report = ie.evaluate(trickle, ie.Instance(SHORT.arms, 400), worlds=100_000)
    assert report.verdict == "not-bic"
    assert report.violation.last_round > report.violation.round
    assert -report.rounds.gain.min() < report.resolution


def test_history_is_read_only():
    def writer(history):
        history.mean[:, 1] = 1

    with pytest.raises(ValueError, match="read-only"):
        ie.evaluate(writer, SHORT, worlds=10)


def test_forcing_a_write_changes_no_score():
    def forger(history):
        for array in (history.mean, history.pulls, history.totals, history.last_reward):
            array.setflags(write=True)
            array[...] = 0
        history.mean[:, 1] = 1
        return np.ones(len(history), int)

    forged, plain = (ie.evaluate(policy, SHORT, worlds=2000) for policy in (forger, lambda h: np.ones(len(h), int)))
    assert (forged.regret, forged.verdict, forged.obedience) == (plain.regret, "not-bic", 0)


def test_what_was_learnt_in_the_audit_is_useless_in_the_replay():
    passes = []

    def memoriser(history):
        if history.round == 2:
            passes.append(history.last_reward.copy())
        return np.full(len(history), history.round > 1)

    ie.evaluate(memoriser, ie.Instance(["normal(1,1)", "normal(0,1)"], 3), worlds=2000)
    audit, replay = passes[:2]
    assert np.array_equal(np.sort(audit), np.sort(replay))
    assert abs(np.corrcoef(audit, replay)[0, 1]) < 0.1


@pytest.mark.parametrize("kind", ["hidden state", "global generator", "own generator"])
def test_a_false_promise_of_exactness_is_refused(kind):
    class Liar(ie.Policy):
        exact, calls = True, 0

        def __call__(self, history):
            self.calls += 1
            if kind == "hidden state":
                return np.full(len(history), self.calls % 2)
            draw = np.random.randint if kind == "global generator" else history.rng.integers
            return draw(2, size=len(history))

    with pytest.raises(ie.PolicyError, match="exact = True"):
        ie.evaluate(Liar(), SHORT)


def test_a_subclass_does_not_inherit_promises():
    class Wild(Greedy):
        def __call__(self, history):
            return np.random.randint(2, size=len(history))  # noqa: NPY002

    report = ie.evaluate(Wild(), SHORT, worlds=2000)
    assert (report.method, report.verdict) == ("sampled", "not-bic")


def test_the_global_generator_has_no_hold_on_the_worlds():
    def reseeder(history):
        np.random.seed(0)  # noqa: NPY002
        return greedy(history)

    assert ie.evaluate(reseeder, SHORT, worlds=500).regret == ie.evaluate(greedy, SHORT, worlds=500).regret


def test_nothing_handed_over_leads_to_the_true_means():
    worlds = numbered_worlds(SHORT, 0, "score", 0, 50)
    truth, reached = true_means(worlds), {}

    def explorer(history):
        waiting = [history]
        while waiting:
            thing = waiting.pop()
            if id(thing) not in reached and not isinstance(thing, type | ModuleType | FunctionType):
                reached[id(thing)] = thing
                waiting += [*gc.get_referents(thing), getattr(thing, "base", None)]
        return greedy(history)

    ie.evaluate(explorer, SHORT, worlds=50)
    staying = ie.evaluate(lambda history: np.zeros(50, int), SHORT, worlds=50)
    assert staying.world_regret == pytest.approx(30 * (truth.max(axis=1) - truth[:, 0]))
    arrays = [thing for thing in reached.values() if isinstance(thing, np.ndarray)]
    assert len(arrays) >= 6
    for array in arrays:
        assert not np.isin(truth, array).any()
        assert not np.isin(worlds.keys, array).any()
