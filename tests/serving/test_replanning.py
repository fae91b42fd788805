import pytest

import incentive_env as ie
from incentive_agents import Shield


def rated(server, *ratings):
    tickets = [server.recommend() for _ in ratings]
    for ticket, (arm, reward) in zip(tickets, ratings, strict=True):
        server.record(ticket, reward, pulled=arm)
    return server


def test_the_posteriors_given_all_ratings_become_the_priors(shield):
    server = rated(shield.serve(), (0, 1), (0, 0), (1, 1))
    server = server.replan(horizon=5, add={"newer": "beta(2,3)"}, batch=2)
    expected = ie.Instance({"old": "beta(3,2)", "new": "beta(2,1)", "newer": "beta(2,3)"}, 5, batch=2)
    assert server.instance.to_dict() == expected.to_dict()
    assert (server.round, server.recommend().name) == (1, "new")
    assert shield.serve().names == ("old", "new")


def test_open_tickets_outlive_their_plan_and_their_item(shield):
    server = shield.serve()
    dropped, refused = server.recommend(), server.recommend()
    server.replan(add={"newer": "beta(2,3)"}, drop=["old"])
    server.recommend()
    server.record(dropped, 1)
    server.record(refused, 1, pulled=1)
    assert (server.names, server.pulls, server.round) == (("new", "newer"), [1, 0], 1)
    assert server.log()["pulled"].tolist()[:2] == ["old", "new"]
    assert server.replan().instance.arms[0].text == "beta(2,1)"


def test_agents_keep_their_own_beliefs_and_tastes():
    agents = [ie.Bayesian(0.5, ["beta(3,1)", "beta(1,1)"], taste=[0, 0.01]), ie.Trusting(0.5)]
    shield = Shield("index").fit(ie.Instance(["beta(2,1)", "beta(1,1)"], 3, population=agents))
    server = rated(shield.serve(), (1, 0)).replan(add={"new": "beta(2,3)"}, drop="arm 0")
    assert server.instance.population == (ie.Bayesian(0.5, ["beta(1,2)", "beta(2,3)"], taste=[0.01, 0]), agents[1])


def test_a_dropped_item_still_informs_those_that_are_correlated_with_it():
    prior = ie.MultiNormal([1, 0, 0], [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])
    server = Shield("greedy", worlds=500).fit(ie.Instance(prior, 2)).serve()
    late = server.recommend()
    server.replan(drop="arm 0", add={"new": "normal(0.25,1)"}).record(late, 5)
    assert server.replan().instance.prior_means == pytest.approx([0.5 / 2 * (5 - 1), 0, 0.25])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"add": {"old": "beta(1,1)"}}, "another name"),
        ({"add": ["beta(1,1)"]}, "maps names to priors"),
        ({"add": {"x": "beta(0,1)"}}, "positive"),
        ({"drop": ["olde"]}, "did you mean 'old'"),
        ({"drop": ["old"]}, "at least two items"),
        ({"add": {"x": "beta(1,1)"}, "horizon": 0}, "horizon"),
    ],
)
def test_a_failed_replan_leaves_the_plan_running(shield, changes, message):
    server = rated(shield.serve(), (0, 1))
    with pytest.raises(ie.InputError, match=message):
        server.replan(**changes)
    assert (server.names, server.recommend().round) == (("old", "new"), 2)
