"""Priors over the arms' means, and the posteriors that pulls and rewards lead to."""
