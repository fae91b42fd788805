"""What the harness finds, as plain data."""
