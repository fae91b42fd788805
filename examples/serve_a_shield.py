"""A small bookshop: ratings come late or never, the server restarts, and a new book arrives."""

import heapq

import numpy as np

import incentive_env as ie
from incentive_agents.shield import load_server, shielded_index

# About five ratings are on their way at any time, so a round waits for five.
instance = ie.Instance({"favourite": "beta(6,4)", "newcomer": "beta(1,1)"}, horizon=20, batch=5)
server = shielded_index().fit(instance).serve(rng=0)

# How many readers like each book. The shop does not know this.
liked_by = {"favourite": 0.55, "newcomer": 0.8, "sequel": 0.7}
rng = np.random.default_rng(0)
on_their_way = []  # (when it arrives, the ticket's id, the rating)

for visitor in range(1000):
    ticket = server.recommend()
    if rng.random() < 0.6:
        heapq.heappush(on_their_way, (visitor + rng.integers(1, 16), ticket.id, rng.random() < liked_by[ticket.name]))
    while on_their_way and on_their_way[0][0] <= visitor:
        _, ticket_id, liked = heapq.heappop(on_their_way)
        server.record(ticket_id, reward=liked)

    # Tickets that are still open outlive both of these.
    if visitor == 200:
        server.save("server.json")
        server = load_server("server.json")
    if visitor == 500:
        server = server.replan(add={"sequel": "beta(4,1)"}, drop=["favourite"])

log = server.log()
print(log.groupby(["plan", "recommended"], observed=True)["reward"].agg(visitors="size", ratings="count", liked="mean"))
print(f"{log['counted'].sum()} of {log['reward'].count()} ratings moved a plan on.")
