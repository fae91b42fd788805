"""Serving a fitted shield on a real platform, where visitors overlap and ratings come late or never."""

from incentive_agents.serving.ledger import Ticket
from incentive_agents.serving.server import Server

__all__ = ["Server", "Ticket"]
