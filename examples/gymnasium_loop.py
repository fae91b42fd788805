"""A plain Gymnasium loop: the agents are told which policy is played, and follow it."""

import gymnasium as gym

import incentive_env as ie

env = gym.make("IncentivizedBandit-v0", announce="bic-thompson", render_mode="ansi")
policy = ie.as_predictor("bic-thompson", env)

observation, info = env.reset(seed=0)
terminated = False
while not terminated:
    action, _ = policy.predict(observation)
    observation, reward, terminated, truncated, info = env.step(action)

print(env.render())
print(f"regret in this world: {info['regret']:.2f}, obedience: {info['obedience']:.0%}")
