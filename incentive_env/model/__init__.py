"""The model: priors, instances, worlds and the obedience rule."""
