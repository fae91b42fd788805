"""Train Stable-Baselines3's own PPO against agents who may refuse, and compare it with greedy.

It needs the `rl` extra, and takes about 15 seconds.
"""

import torch
from stable_baselines3 import PPO

import incentive_env as ie
from incentive_agents.rl import HarnessCallback

torch.set_num_threads(1)

# Agents ignore an untrained policy, so their own reward would teach it nothing. The shaped one does.
env = ie.make_sb3_env(num_envs=512, scenario="newcomer", reward="shaped")
model = PPO(
    "MlpPolicy",
    env,
    gamma=1.0,  # regret is not discounted
    n_steps=env.instance.horizon,  # each update sees every round
    batch_size=2048,
    n_epochs=1,
    gae_lambda=0.5,
    learning_rate=3e-3,
    policy_kwargs={"net_arch": [32, 32], "activation_fn": torch.nn.ReLU},
    seed=0,
)
# A learner keeps testing how much exploration agents will bear, so its last model is seldom its best.
callback = HarnessCallback(every=150_000, worlds=4000)
model.learn(1_200_000, callback)

for name, policy in {"greedy": "greedy", "ppo": callback.best}.items():
    report = ie.evaluate(policy, "newcomer")
    print(f"{name}: regret {report.regret.mean:.2f}, obedience {report.obedience:.1%}")
