"""Showing and storing results. `Report` and `Leaderboard` import these modules only when asked to."""
