"""The best policies, with and without incentives, for Bernoulli instances that fit."""

from incentive_env.optimum.regret import Optimum, bayes_optimal, bayes_optimal_regret, is_quick, optimal_bic
from incentive_env.optimum.sampling import least_sample_complexity

__all__ = ["Optimum", "bayes_optimal", "bayes_optimal_regret", "is_quick", "least_sample_complexity", "optimal_bic"]
