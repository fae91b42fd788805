"""The optima that `ie.theory` offers beside the paper's quantities."""

from incentive_env.optimum import bayes_optimal_regret, least_sample_complexity, optimal_bic

__all__ = ["bayes_optimal_regret", "least_sample_complexity", "optimal_bic"]
