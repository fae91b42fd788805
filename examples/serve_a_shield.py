"""Fit a shield once, save it, and then recommend to one platform's visitors from the file."""

import numpy as np

import incentive_env as ie
from incentive_agents.shield import load_shield, shielded_index

instance = ie.Instance({"favourite": "beta(6,4)", "newcomer": "beta(1,1)"}, horizon=100)
shielded_index().fit(instance).save("shield.json")

# In this world the newcomer is the better one, which nobody knows yet.
true_means, rng = [0.55, 0.8], np.random.default_rng(0)
server, told = load_shield("shield.json").serve(rng), []
for _ in range(instance.horizon):
    arm = server.recommend()
    server.record(arm, reward=rng.random() < true_means[arm])
    told.append(arm)

print(f"Of {len(told)} visitors, {sum(told)} were told to take the newcomer;")
print(f"the newcomer was first tried by visitor {told.index(1) + 1}.")
