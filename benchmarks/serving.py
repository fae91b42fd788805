"""Real `Server` objects on simulated platforms: `margins` shows that they stay BIC, and `speed` what they cost.

Half of the visitors never rate, and the others rate up to eight visitors late, so that ratings overtake each other.
"""

import sys
import tempfile
import time
import tracemalloc
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import incentive_env as ie
from incentive_agents.shield import load_server, shielded_index

LONGEST_DELAY = 8


class VisitorClock:
    """The tempting mistake: visitor t meets round t, on whatever has been rated. With no shield, it is greedy."""

    def __init__(self, instance, shield, rng):
        self.instance, self.shield, self.rng, self.visitors = instance, shield, rng, 0
        self.pulls, self.totals = np.zeros((1, 2), int), np.zeros((1, 2))

    def recommend(self):
        self.visitors += 1
        if self.shield is None or self.visitors > self.instance.horizon:
            means = self.instance.beliefs.mean(self.pulls, self.totals)[0]
            second = (np.sign(means[1] - means[0]) + 1) / 2
        else:
            history = ie.History.from_counts(
                self.instance, self.visitors, self.pulls, self.totals, self.shield.start(1)
            )
            second = self.shield.probabilities(history)[0, 1]
        arm = int(self.rng.random() < second)
        return SimpleNamespace(arm=arm, probability=second if arm else 1 - second)

    def record(self, ticket, reward):
        self.pulls[0, ticket.arm] += 1
        self.totals[0, ticket.arm] += reward


def drive(make_server, instance, worlds, visitors, replan_at=None, seed=0):
    """For two Beta arms: the lowest gain of any visitor and arm, in standard errors, and each world's regret.

    A gain is estimated as the chance of the recommendation times its advantage given all ratings so far, which has the
    same expectation as the true advantage and far less noise.
    """
    rng = np.random.default_rng(seed)
    gains, regret = np.zeros((worlds, visitors, 2)), np.zeros(worlds)
    for world, means in enumerate(instance.beliefs.draw(rng, worlds).tolist()):
        server, due = make_server(np.random.default_rng([seed, world])), defaultdict(list)
        shapes = [[prior.beta, prior.alpha] for prior in instance.arms]
        for visitor, (silence, delay, luck) in enumerate(rng.random((visitors, 3)).tolist()):
            if visitor == replan_at:
                server.replan()
            ticket = server.recommend()
            second = ticket.probability if ticket.arm else 1 - ticket.probability
            lead = shapes[1][1] / sum(shapes[1]) - shapes[0][1] / sum(shapes[0])
            gains[world, visitor] = -lead * (1 - second), lead * second
            regret[world] += max(means) - means[ticket.arm]
            if silence < 0.5:
                due[visitor + int(delay * (LONGEST_DELAY + 1))].append((ticket, int(luck < means[ticket.arm])))
            for ticket, reward in due.pop(visitor, ()):
                server.record(ticket, reward)
                shapes[ticket.arm][reward] += 1
    return (gains.mean(axis=0) / (gains.std(axis=0) / worlds**0.5 + 1e-12)).min(), regret


def margins(worlds=3000, visitors=400):
    newcomer = ie.load_scenario("newcomer")
    shield = shielded_index().fit(newcomer)
    servers = {
        "server": shield.serve,
        "server with margin=0": shielded_index(margin=0).fit(newcomer).serve,
        "server with 40 rounds of 3": shielded_index().fit(newcomer.replace(horizon=40, batch=3)).serve,
        "clock on visitors": lambda rng: VisitorClock(newcomer, shield, rng),
        "greedy": lambda rng: VisitorClock(newcomer, None, rng),
    }
    for name, make_server in servers.items():
        lowest, regret = drive(make_server, newcomer, worlds, visitors)
        half_width = 1.96 * regret.std() / worlds**0.5
        print(f"{name}: lowest gain {lowest:+.1f} standard errors, regret {regret.mean():.1f} ±{half_width:.1f}")
    short = shielded_index().fit(newcomer.replace(horizon=8))
    print(f"8 rounds, replanned once: lowest gain {drive(short.serve, newcomer, 1000, 50, replan_at=20)[0]:+.1f}")


def rate(server, visitors, rated_share):
    """Visitors served in a CPU second, ratings included."""
    coins, start = np.random.default_rng(0).random((visitors, 2)).tolist(), time.process_time()
    for rates, likes in coins:
        ticket = server.recommend()
        if rates < rated_share:
            server.record(ticket, likes < 0.5)
    return visitors / (time.process_time() - start)


def speed():
    for scenario, horizon, batch in [("newcomer", 1000, 1), ("newcomer", 100, 100), ("platform", 100, 10_000)]:
        shield = shielded_index().fit(ie.load_scenario(scenario).replace(horizon=horizon, batch=batch))
        rate(shield.serve(), 100, 1)
        unrated, half, whole = (rate(shield.serve(0), min(horizon * batch, 100_000), share) for share in (0, 0.5, 1))
        print(f"{scenario}, batch {batch:,}: {unrated:,.0f} unrated, {half:,.0f} half rated, {whole:,.0f} all rated")

    server = shield.serve(0)
    rate(server, 1_000_000, 1)
    print(f"past the horizon, all rated: {rate(server, 20_000, 1):,.0f}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "server.json"
        for step, run in {
            "save": lambda: server.save(path),
            "load": lambda: load_server(path),
            "log": server.log,
        }.items():
            start = time.process_time()
            run()
            print(f"{step} with a million ratings: {time.process_time() - start:.1f} s")
        print(f"file: {path.stat().st_size / 1e6:.0f} MB")

    tracemalloc.start()
    for share in (0, 1):
        server = shield.serve(0)
        before = tracemalloc.get_traced_memory()[0]
        rate(server, 100_000, share)
        print(f"bytes kept a ticket, {share:.0%} rated: {(tracemalloc.get_traced_memory()[0] - before) / 100_000:.2f}")


if __name__ == "__main__":
    {"margins": margins, "speed": speed}[sys.argv[1]]()
