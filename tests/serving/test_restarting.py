import json
from pathlib import Path

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Shield
from incentive_agents.shield import load_server


def play(server, rewards):
    """Each visitor is followed by a silent one."""
    tickets = []
    for reward in rewards:
        tickets += [server.recommend(), server.recommend()]
        server.record(tickets[-2], reward)
    return [ticket[:5] for ticket in tickets]


def wanderer(history):
    return history.sample().argmax(axis=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("policy", "batch"), [("thompson", 2), ("bic-thompson", 1), (wanderer, 1)])
def test_a_reloaded_server_goes_on_as_if_it_had_never_stopped(tmp_path, policy, batch):
    shield = Shield(policy, worlds=2000).fit(ie.Instance(["beta(2,1)", "beta(1,1)"], 10 // batch, batch=batch))
    rewards = np.random.default_rng(0).integers(2, size=14)
    for stop in (0, 3, 7, 10, 12):
        server = shield.serve(stop)
        play(server, rewards[:stop])
        server.save(tmp_path / "server.json")
        reloaded = load_server(tmp_path / "server.json", policy=policy if callable(policy) else None)
        assert play(reloaded, rewards[stop:]) == play(server, rewards[stop:])
        assert reloaded.log().equals(server.log())


def test_tickets_from_before_and_after_the_last_save(shield, tmp_path):
    server = shield.serve(0)
    rated = server.recommend()
    server.record(rated, 1)
    still_open = server.recommend()
    server.save(tmp_path / "server.json")
    forgotten = server.recommend()

    server = load_server(tmp_path / "server.json")
    same_number = server.recommend()
    assert same_number.number == forgotten.number
    with pytest.raises(ie.InputError, match="recorded already"):
        server.record(rated, 1)
    server.record(forgotten, 1)
    assert server.round == 2
    server.record(still_open, 1)
    server.record(same_number, 1)
    assert (server.round, sum(server.pulls)) == (3, 4)
    assert server.log()["probability"].isna().tolist() == [False, False, False, True]


def test_a_failed_save_leaves_the_last_one(shield, tmp_path, monkeypatch):
    server = shield.serve()
    server.save(tmp_path / "server.json")
    play(server, [1])

    def full_disk(path, text, **_):
        path.write_bytes(text[:50].encode())
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match="no space"):
        server.save(tmp_path / "server.json")
    assert load_server(tmp_path / "server.json").round == 1


def test_a_shield_that_plays_otherwise_than_it_did_is_not_trusted(shield, tmp_path):
    server = shield.serve()
    play(server, [1, 1])
    server.save(path := tmp_path / "server.json")
    state = json.loads(path.read_text())
    state["ledger"]["stretches"][0][3] = [0.5, 0.5]
    path.write_text(json.dumps(state))
    with pytest.warns(UserWarning, match="greedy until you replan"):
        server = load_server(path)
    assert (server.round, sum(server.pulls), server.replan().round) == (None, 2, 1)


@pytest.mark.parametrize(
    ("damage", "message"), [(lambda text: text[:-40], "damaged"), (lambda _: "{}", "not a server")]
)
def test_a_damaged_file_is_named(shield, tmp_path, damage, message):
    shield.serve().save(path := tmp_path / "server.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(ie.InputError, match=f"server.json: .*{message}"):
        load_server(path)


@pytest.mark.filterwarnings("error")
def test_version_1_opens_with_its_open_tickets():
    server = load_server(Path(__file__).with_name("server_v1.json"))
    assert (server.names, server.pulls, server.totals) == (("old", "new café", "newer"), [3, 0, 0], [1, 0, 0])
    server.record("2-0-0-2168163197-055d74e9d71c7c13d424bbfe", 1)
    assert server.round == 2
    server.record("4-1-0-2168163197-c20b58f961818d578abc04c8", 1)
    assert (server.round, server.recommend().number) == (3, 5)
