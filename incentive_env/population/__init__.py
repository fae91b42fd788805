"""The agents: their types, and how each responds to a recommendation."""
