import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Shield

EQUAL = ie.Instance(["beta(1,1)"] * 3, 4)


def test_a_refused_record_changes_nothing(shield, tmp_path):
    server, twin = shield.serve(0), shield.serve(0)
    used, ticket = server.recommend(), server.recommend()
    server.record(used.id, True)
    server.save(tmp_path / "before.json")
    for arguments, message in [
        ((used, 1), "recorded already"),
        ((twin.recommend(), 1), "another server's"),
        ((ticket.id.replace("1-0-0-", "1-0-1-", 1), 1), "altered"),
        ((ticket.id.replace("1-0-0-", "1-7-0-", 1), 1), "altered"),
        (("0" + ticket.id, 1), "altered"),
        ((ticket._replace(arm=1), 1), "give `pulled`"),
        ((0, 1), "takes the ticket"),
        ((ticket, 0.5), "0 or 1"),
        ((ticket, float("nan")), "finite"),
        ((ticket, "1"), "finite"),
        ((ticket, 1, 2), "arms are 0 to 1"),
        ((ticket, 1, -1), "whole number"),
        ((ticket, 1, "newer"), "unknown item"),
    ]:
        with pytest.raises(ie.InputError, match=message):
            server.record(*arguments)
    server.save(tmp_path / "after.json")
    assert (tmp_path / "after.json").read_text() == (tmp_path / "before.json").read_text()
    server.record(ticket, 1, pulled="new")
    assert (server.pulls, server.totals) == ([1, 1], [1, 1])


@pytest.mark.parametrize(
    ("prior", "possible", "impossible"),
    [
        ("normal(0,1)", -4.5, 1e300),
        ("uniform(0,5,noise=0)", 2.5, 3),
        ("discrete({0:0.5,1:0.5})", 1, 0),
    ],
)
def test_a_reward_that_the_priors_rule_out_is_refused(prior, possible, impossible):
    server = Shield("greedy", worlds=500).fit(ie.Instance([prior, prior], 2)).serve()
    with pytest.raises(ie.InputError, match="reward"):
        server.record(server.recommend(), -1e9)
    server.record(server.recommend(), possible, pulled=0)
    with pytest.raises(ie.InputError, match="reward"):
        server.record(server.recommend(), impossible, pulled=0)
    assert server.totals == [possible, 0]


def test_each_visitor_gets_a_fresh_draw_and_unrated_tickets_take_no_memory():
    server = Shield("thompson").fit(EQUAL).serve(0)
    server.recommend()
    tracemalloc.start()
    told = np.bincount([server.recommend().arm for _ in range(9000)])
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert told == pytest.approx([3000] * 3, abs=180)
    assert kept < 4000


def test_the_log_lists_every_ticket_with_its_probability():
    server, rng, tickets, rewards = Shield("thompson").fit(EQUAL).serve(0), np.random.default_rng(0), [], {}
    assert server.log().empty
    for visitor in range(60):
        tickets.append(server.recommend())
        if visitor % 3 == 2:
            rewards[visitor - 1] = int(rng.random() < 0.5)
            server.record(tickets[-2], rewards[visitor - 1])
        if visitor == 30:
            server.replan(add={"new": "beta(9,1)"}, drop="arm 0")
    log = server.log()
    assert log["recommended"].tolist() == [ticket.name for ticket in tickets]
    assert log["probability"].tolist() == [ticket.probability for ticket in tickets]
    assert log["round"].fillna(0).tolist() == [ticket.round or 0 for ticket in tickets]
    assert log["plan"].tolist() == [0] * 31 + [1] * 29
    rated = server.log(unrated=False)
    assert rated.equals(log.dropna(subset="reward").reset_index(drop=True))
    assert dict(zip(rated["ticket"], rated["reward"], strict=True)) == rewards
    assert rated["pulled"].equals(rated["recommended"])


def test_threads_share_a_server():
    server = Shield("greedy", worlds=500).fit(ie.Instance(["normal(0,1)"] * 2, 4, batch=50)).serve()

    def visit(number):
        ticket = server.recommend()
        if number == 500:
            server.replan()
        return ticket

    def rate(ticket):
        with suppress(ie.InputError):
            server.record(ticket, 1)
            return server.recommend()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            tickets = list(pool.map(visit, range(1000)))
            accepted = [x for x in pool.map(rate, [ticket for ticket in tickets for _ in range(2)]) if x]
    finally:
        sys.setswitchinterval(interval)
    assert sorted(ticket.number for ticket in tickets + accepted) == list(range(2000))
    assert sum(server.pulls) == sum(server.totals) == 1000
    assert server.log().groupby(["plan", "round"])["counted"].sum().max() <= 50
