"""Train Stable-Baselines3's own PPO on the priced reward, and compare its final weights with greedy.

It needs the `rl` extra, and takes about ten seconds.
"""

import torch
from stable_baselines3 import PPO

import incentive_env as ie

torch.set_num_threads(1)

env = ie.make_sb3_env(num_envs=512, scenario="newcomer", reward="priced", hold=10)
model = PPO(
    "MlpPolicy",
    env,
    gamma=1.0,  # regret is not discounted
    n_steps=env.core.steps,  # a whole episode, so that each update sees every round
    batch_size=1024,
    n_epochs=1,
    gae_lambda=0.65,
    learning_rate=lambda left: 0.005 * left**1.5,  # a quiet end lets the policy and the prices settle
    policy_kwargs={"net_arch": [32, 32], "activation_fn": torch.nn.ReLU},
    seed=0,
).learn(100 * env.num_envs * env.core.steps)

for name, policy in {"greedy": "greedy", "ppo": model}.items():
    report = ie.evaluate(policy, "newcomer", worlds=5000, method="sampled")
    print(f"{name}: regret {report.regret:.2f}, obedience {report.obedience:.1%}")
