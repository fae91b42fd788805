from dataclasses import replace

import pytest

import incentive_env as ie

HOSTILE = ["<script>x</script>", r"$\frac{a$", "=1+1", "[red]x[/] :smile:", "a\x1b[2J\nb\0", "W" * 200, "_x", "酪秸"]


@pytest.fixture(scope="session")
def board():
    """One policy for each verdict, and a failure."""
    instance = ie.Instance({"old": "beta(6,4)", "new": "beta(1,1)"}, 12)
    reports = {
        "greedy": ie.evaluate("greedy", instance, method="exact"),
        "uniform": ie.evaluate("uniform", instance, method="exact"),
        "sampled": ie.evaluate("greedy", instance, method="sampled", worlds=400, seed=3, workers=1),
    }
    return ie.Leaderboard(reports["greedy"].setting, reports, {"broken": "it returned NaN"}, optimum=0.5)


@pytest.fixture(scope="session")
def hostile():
    report = ie.evaluate("uniform", ie.Instance(["beta(1,1)"] * 7 + ["beta(3,1)"], 3, HOSTILE), method="exact")
    reports = {name: replace(report, policy=name, notes=(name,)) for name in (HOSTILE[0], HOSTILE[2], HOSTILE[4])}
    return ie.Leaderboard(report.setting, reports, {HOSTILE[3]: HOSTILE[4]})
