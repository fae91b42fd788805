"""The `incentive-env` command, one module a subcommand."""
