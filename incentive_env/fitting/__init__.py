"""From a log of outcomes to a Beta prior for each group of items."""
