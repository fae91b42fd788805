"""From a log of outcomes or ratings to a prior for each group of items, and a posterior for each item."""
