"""`index`: a Gittins index that shrinks as the horizon nears."""

from incentive_agents.index.policy import Index

__all__ = ["Index"]
