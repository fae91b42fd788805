"""Three faces over one core: a Gymnasium env, a native vector env and an SB3 VecEnv."""
