import math
from decimal import Decimal

import numpy as np
import pytest

import incentive_env as ie
from incentive_env import theory
from incentive_env.theory.hidden import log_advantages
from incentive_env.theory.numerics.recurrence import Line, grow
from incentive_env.theory.ranking import Ranking


def test_reference_lengths(reference):
    for row in reference["initial_sampling_rounds_without_slack"]:
        for growth in ("tight", "paper"):
            schedule = theory.sampling_schedule(ie.Instance(row["arms"][::-1], 10), growth=growth, slack=0)
            assert (schedule.depth, schedule.rounds) == (row["depth"], row[growth])


@pytest.mark.parametrize(("arms", "phases"), [(4, 22), (16, 109), (64, 467), (256, 1909)])
def test_random_order_is_linear_in_the_arms(arms, phases):
    instance = ie.Instance(["beta(3,2)", "beta(1,1)"] * (arms // 2), 10)
    assert theory.sampling_schedule(instance, order="random", slack=0, depth=3).phases == phases


@pytest.mark.parametrize("seed", range(20))
def test_closed_form_growth_matches_the_recurrence(seed):
    gap, start, padding = np.random.default_rng(seed).uniform([0.01, 1e-4, 2e-3], [0.5, 0.02, 0.05], (4, 3)).T
    lines = [
        Line(Decimal(s / (g + s)), Decimal((p - s) / (g + s))) for g, s, p in zip(gap, start, padding, strict=True)
    ]
    growth, explored, phase = grow(min(line.base for line in lines), lines), 0.0, 0
    while explored < 1:
        step = min(((explored * padding + (1 - explored) * start) / (gap + start)).min(), 1 - explored)
        assert tuple(map(float, growth.at(phase))) == pytest.approx((explored, step), rel=1e-7)
        explored, phase = explored + step, phase + 1
    assert growth.phases == phase


@pytest.mark.parametrize("arms", [["beta(6,4)", "beta(1,1)"], ["beta(30,20)", "beta(1,1)"], ["beta(8,3)", "beta(2,2)"]])
@pytest.mark.parametrize("growth", ["tight", "hidden"])
def test_no_other_depth_finishes_sooner(arms, growth):
    instance = ie.Instance(arms, 10)
    best = theory.sampling_schedule(instance, growth=growth, samples=11)
    others = [theory.sampling_schedule(instance, growth=growth, depth=depth).rounds for depth in range(11, 51)]
    assert best.rounds <= min(others)


def test_a_trillion_rounds_can_be_inspected():
    schedule = theory.sampling_schedule(ie.Instance(["beta(12,1)", "beta(1,24)"], 10))
    assert schedule.rounds > 1e12
    middle, last = schedule.phase_at(schedule.rounds // 2), schedule.phase_at(schedule.rounds)
    assert middle.arm == last.arm == 1
    assert middle.first_round <= schedule.rounds // 2 <= middle.last_round
    assert 0 < middle.explored < last.explored < 1
    assert last.explored + last.exploring == pytest.approx(1)
    with pytest.raises(ie.InputError, match="ends with round"):
        schedule.phase_at(schedule.rounds + 1)


def test_fifty_different_arms():
    shapes = np.random.default_rng(1).uniform(1, 3, (50, 2)).round(2)
    instance = ie.Instance([f"beta({a},{b})" for a, b in shapes], 10)
    schedule = theory.sampling_schedule(instance, depth=24)
    assert sorted(schedule.arms) == list(range(50))
    assert all(stage.log_padding >= stage.log_start for stage in schedule.stages[1:])
    assert min(stage.log_padding for stage in schedule.stages[1:]) < theory.padding(instance).log
    assert schedule.all_explored_by > theory.lower_bound(instance).value


@pytest.mark.parametrize("seed", range(16))
def test_hidden_explorations_advantage_is_a_close_lower_bound(seed, random_arms, joint_outcomes):
    """For two arms it is exact. With three, E[max of the others] comes from the model's own integrals."""
    arms = [arm for arm in random_arms(seed) if ":1}" not in arm] + ["beta(1,1)"] * 2
    instance = ie.Instance(arms[: 2 + seed % 2], 64)
    if not instance.explorable.all():
        instance = ie.Instance(["beta(2,1)", "beta(1,1)", "beta(1,2)"][: 2 + seed % 2], 64)
    ranking, (pulls, totals, weights) = Ranking.of(instance), joint_outcomes(instance, 6)
    bounds = dict(zip(dict.fromkeys(ranking.priors), np.exp(log_advantages(ranking, 6)), strict=True))
    for arm, prior in enumerate(instance.arms):
        rest = [other for other in range(instance.num_arms) if other != arm]
        others = ie.Instance([*(instance.arms[other] for other in rest), "discrete({0:1})"], 64)
        padded = (np.pad(counts[:, rest], ((0, 0), (0, 1))) for counts in (pulls, totals))
        exact = weights @ np.maximum(
            instance.beliefs.mean(pulls, totals)[:, arm] - others.beliefs.best_arm(*padded)[1], 0
        )
        assert (1 if instance.num_arms == 2 else 0.7) * exact - 1e-9 <= bounds[prior] <= exact + 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"growth": "fast"}, "unknown growth"),
        ({"order": "any"}, "unknown order"),
        ({"slack": 1}, "below 1"),
        ({"slack": math.nan}, "finite"),
        ({"depth": 2}, "the least that will do is 3"),
        ({"depth": 10**9}, "at most"),
        ({"order": "random", "growth": "paper"}, "one growth rule"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ie.InputError, match=message):
        theory.sampling_schedule("newcomer", **options)


def test_random_order_needs_easy_priors():
    with pytest.raises(ie.InputError, match=r"easy priors.*arm 1"):
        theory.sampling_schedule(ie.Instance(["beta(3,1)", "uniform(0.2,0.6)"], 10), order="random")
