"""What the priors alone decide: constants, bounds, sampling schedules and the optimum."""
