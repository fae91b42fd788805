"""What keeps a server BIC."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Shield

benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "serving.py"))


def test_late_and_missing_ratings_break_only_a_clock_that_counts_visitors():
    instance = ie.load_scenario("newcomer").replace(horizon=20)
    shield, drive = Shield("index").fit(instance), benchmark["drive"]
    assert drive(shield.serve, instance, 2000, 20)[0] > -3.5
    assert drive(lambda rng: benchmark["VisitorClock"](instance, shield, rng), instance, 500, 10)[0] < -6


@pytest.mark.parametrize(("policy", "batch"), [("ucb", 1), ("bic-thompson", 1), ("thompson", 3)])
def test_counted_ratings_have_the_law_that_the_shield_was_fitted_for(policy, batch):
    instance = ie.Instance(["beta(2,1)", "beta(1,1)"], 6, batch=batch)
    shield, rng, told = Shield(policy).fit(instance), np.random.default_rng(0), np.zeros((6, 2))
    for means in instance.beliefs.draw(rng, 500):
        server = shield.serve(rng)
        while server.round is not None:
            tickets = [server.recommend() for _ in range(batch + 1)]
            for ticket in tickets[::-1]:
                told[ticket.round - 1, ticket.arm] += 1 / (500 * (batch + 1))
                server.record(ticket, rng.random() < means[ticket.arm])
    assert abs(told - ie.evaluate(shield, instance).rounds.told).max() < 0.07


def test_only_a_rounds_own_ratings_move_it_on():
    server = Shield("index").fit(ie.Instance(["beta(2,1)", "beta(1,1)"], 3, batch=2)).serve()
    first = [server.recommend() for _ in range(5)]
    server.record(first[3], 1)
    assert server.round == 1
    server.record(first[0], 1)
    server.record(first[1], 0)
    second = server.recommend()
    for late in (first[2], first[4], second):
        server.record(late, 0)
    assert (second.round, server.round, server.pulls[0]) == (2, 2, 5 + (second.arm == 0))
    assert server.log()["counted"].tolist() == [True, False, False, True, False, True]


def test_surplus_ratings_do_not_reach_the_plan(shield):
    def second_ticket(surplus):
        server = shield.serve(0)
        tickets = [server.recommend() for _ in range(9)]
        for ticket, reward in zip(tickets, [1, *surplus], strict=False):
            server.record(ticket, reward)
        return server.recommend()[:5]

    assert second_ticket([0] * 8) == second_ticket([])


def test_past_the_horizon_it_is_greedy_on_all_that_it_knows():
    server = Shield("index").fit(ie.Instance(["beta(2,1)", "beta(1,1)"], 1)).serve()
    tickets = [server.recommend() for _ in range(3)]
    told = []
    for ticket, reward in zip(tickets, (1, 0, 0), strict=True):
        server.record(ticket, reward)
        told.append(server.recommend())
    # The first arm's mean falls from 3/4 to 3/5, and then to the second's 1/2.
    assert [(ticket.round, ticket.probability) for ticket in told] == [(None, 1), (None, 1), (None, 0.5)]
    assert told[0].arm == told[1].arm == 0


def test_after_a_refusal_the_shield_stops_asking(shield):
    def explores(refuses, seed):
        server, rng = shield.serve(seed), np.random.default_rng(seed)
        server.record(server.recommend(), 0, pulled=1 if refuses else None)
        for _ in range(7):
            ticket = server.recommend()
            means = (np.array([2, 1]) + server.totals) / (np.array([3, 2]) + server.pulls)
            if means[ticket.arm] < means.max() - 1e-9:
                return True
            server.record(ticket, rng.random() < 0.5)
        return False

    assert any(explores(False, seed) for seed in range(50))
    assert not any(explores(True, seed) for seed in range(50))


def test_an_unfitted_shield_is_not_served():
    with pytest.raises(ie.InputError, match="not fitted"):
        Shield("index").serve()
