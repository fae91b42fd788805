"""Policies from names, files, and other libraries' objects."""
