"""The interface between a policy and whatever plays it."""
