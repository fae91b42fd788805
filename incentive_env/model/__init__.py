"""Instances, and the scenarios and files that name them."""
