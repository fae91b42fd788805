import numpy as np
import pandas as pd
import pytest

import incentive_env as ie

# Each count of successes is equally common, so both priors are uniform.
LOG = pd.DataFrame(
    [(group, f"{prefix}{likes}", likes, 10) for group, prefix in (("a", "x "), ("b", "")) for likes in range(11)],
    columns=["group", "item", "successes", "trials"],
)


def arms(log=LOG, **choice):
    instance = ie.fit_priors(log, item="item", successes="successes").instance(**choice)
    return {name: prior.text for name, prior in zip(instance.names, instance.arms, strict=True)}


def test_an_item_has_the_posterior_of_its_own_outcomes():
    assert arms(existing=["x\u00a07", 2], new=["b", "b"]) == {
        "x 7": "beta(8,4)",
        "2": "beta(3,9)",
        "new b": "beta(1,1)",
        "new b (2)": "beta(1,1)",
    }
    assert list(arms(existing="x 10", best=2)) == ["x 10", "10", "new a", "new b"]


def test_an_id_that_two_groups_share_needs_its_group():
    shared = LOG.assign(item=LOG["successes"])
    with pytest.raises(ie.InputError, match="2 groups have an item '3': say which, as in 'a/3'"):
        arms(shared, existing=3)
    assert list(arms(shared, existing=["a/3", "b/3"], new=[])) == ["a/3", "b/3"]


def test_a_normal_posterior_weighs_the_prior_and_the_ratings_by_precision():
    log = pd.DataFrame({"item": np.arange(5).repeat(2), "outcome": [0, 2, 2, 4, 4, 6, 6, 8, 8, 10]})
    best = ie.fit_priors(log, group=None, item="item").arms(best=1)["4"]
    # The prior is N(5, 7), and the average of this item's ratings is 9, with variance 1.
    assert [best.mean, best.std**2, best.noise**2] == pytest.approx([8.5, 7 / 8, 2], rel=1e-4)


@pytest.mark.parametrize(
    ("choice", "message"),
    [({"existing": "y"}, "no outcomes of an item 'y'"), ({"new": "c"}, "unknown group 'c'"), ({"new": []}, "two")],
)
def test_a_bad_choice_is_named(choice, message):
    with pytest.raises(ie.InputError, match=message):
        arms(**choice)


def test_items_need_their_ids():
    with pytest.raises(ie.InputError, match="--item"):
        ie.fit_priors(LOG).arms(best=1)
