"""`python -m incentive_env` is the `incentive-env` command."""

import sys

from incentive_env.cli.main import main

sys.exit(main())
