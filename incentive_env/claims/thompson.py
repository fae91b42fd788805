"""Claims 1 to 4: Thompson sampling is BIC after a warm start, and then loses nothing more."""

import math
from collections.abc import Sequence

import numpy as np

from incentive_env.claims.finding import Finding, Panel, degrees
from incentive_env.evaluation.harness import evaluate
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import SCENARIOS
from incentive_env.reporting.report import Report
from incentive_env.theory.planning import sampling_schedule
from incentive_env.theory.thompson import theorem_form, warm_start

_ROUNDING = 1e-10


def least_margin(report: Report) -> float:
    margins = report.rounds.margin[:, ~np.eye(report.rounds.margin.shape[1], dtype=bool)]
    return 0.0 if abs(least := float(np.nanmin(margins))) < _ROUNDING else least


def equal_means() -> Finding:
    equal = [
        ["beta(1,1)", "beta(1,1)"],
        ["beta(0.5,0.5)", "beta(20,20)"],
        ["beta(1,3)", "uniform(0.1,0.4)", "discrete({0:0.75,1:0.25})"],
    ]
    cases = [*equal, ["beta(1.01,1)", "beta(1,1)"]]
    reports = [evaluate("thompson", Instance(arms, 20), method="exact") for arms in cases]
    return Finding(
        "Equal prior means",
        "When no arm looks better than another beforehand, agents obey Thompson sampling from round 1.",
        [report.verdict for report in reports] == ["bic"] * len(equal) + ["not-bic"],
        "The exact engine follows 20 rounds. The first three instances have equal means, and no margin is negative. "
        "In the last the means differ by 0.0025, and the first round already fails.",
        ("arms", "least margin", "verdict"),
        [(", ".join(arms), least_margin(one), one.verdict) for arms, one in zip(cases, reports, strict=True)],
    )


def warm_start_by_arms() -> Finding:
    sizes = [2, 4, 8, 16, 32, 64, 128, 256]
    families = [("beta(3,1)", "beta(1,2)"), ("uniform(0.2,1)", "uniform(0,0.8)")]
    panels, slopes = [], []
    for many, one in families:
        instances = [Instance([many] * (size - 1) + [one], 1) for size in sizes]
        samples = [warm_start(instance) for instance in instances]
        forms = [math.exp(form.log) for instance in instances if (form := theorem_form(instance))]
        series: dict[str, Sequence[float]] = {"true warm start": samples, "the theorem's form": forms}
        panels.append(Panel(f"K - 1 of {many}, one {one}", "arms, K", "samples of each arm", sizes, series, "xy"))
        slopes.append(degrees(sizes, samples)[1])
    return Finding(
        "The warm start",
        "With unequal prior means, Thompson sampling needs a warm start to be BIC: so many samples of every arm, as "
        "the priors dictate. If K arms share a few fixed priors, the warm start is O(K).",
        max(slopes) < 1.05,
        f"From 128 to 256 arms the true warm start is multiplied by {2 ** slopes[0]:.3g} and {2 ** slopes[1]:.3g}, "
        "where linear growth would double it. The theorem's form does grow, through the least chance of being best, "
        "and linearly where that chance is exponentially small. The true margins settle: being the best of many puts "
        "an arm near the top of its range, and says of any one other arm only that it is lower.",
        ("K", *(f"{name}, {many}" for many, _ in families for name in ("true", "theorem"))),
        [(size, *(y[row] for panel in panels for y in panel.series.values())) for row, size in enumerate(sizes)],
        panels,
    )


def rising_gains() -> Finding:
    instance, panels, falls = SCENARIOS["newcomer"].replace(horizon=60), [], {}
    for policy in ("thompson", "ucb"):
        gain = evaluate(policy, instance, method="exact").rounds.gain
        series = {"told 0, against 1": gain[:, 0, 1].tolist(), "told 1, against 0": gain[:, 1, 0].tolist()}
        panels.append(Panel(policy, "round", "gain, if all obey", range(1, 61), series))
        falls[policy] = int((np.diff(gain, axis=0) < -_ROUNDING).any(axis=(1, 2)).sum())
    return Finding(
        "Gains never fall",
        "Thompson sampling's gains can only rise from round to round, so once it is BIC it stays BIC.",
        falls["thompson"] == 0,
        "These are exact gains on beta(6,4) and beta(1,1) over 60 rounds. UCB is there to show that other "
        "policies lack the property.",
        ("policy", "rounds in which a gain falls"),
        list(falls.items()),
        panels,
    )


def additive_price(worlds: int = 20_000) -> Finding:
    instance, rounds = SCENARIOS["newcomer"].replace(horizon=4096), [2**power for power in range(3, 13)]
    policies = {"thompson, if obeyed": "thompson"} | {name: name for name in ("bic-thompson", "hidden-exploration")}
    reports = {name: evaluate(policy, instance, method="sampled", worlds=worlds) for name, policy in policies.items()}
    free, bic, _ = (report.rounds.regret_if_obeyed for report in reports.values())
    series = {name: one.rounds.regret_if_obeyed[np.array(rounds) - 1].tolist() for name, one in reports.items()}
    noise = max(one.regret_if_obeyed.high - one.regret_if_obeyed.mean for one in reports.values())
    warm_up, price = sampling_schedule(instance).rounds, float((bic - free).max())
    growth = degrees(rounds, series["bic-thompson"])[1]
    return Finding(
        "The price is additive",
        "Incentives add a constant to Thompson sampling's O(sqrt T) regret: at most the rounds spent warming up.",
        price <= warm_up and growth < 0.5 and reports["bic-thompson"].violation is None,
        f"On beta(6,4) and beta(1,1) the warm-up takes {warm_up} rounds. In no round is the regret of bic-thompson "
        f"more than {price:.1f} above that of Thompson sampling with obedient agents, and at the end it grows like "
        f"T^{growth:.2f}. These are means over {worlds:,} worlds, with 95% intervals of at most {noise:.1f} "
        "either way.",
        ("T", *series),
        [(end, *(f"{y[row]:.1f}" for y in series.values())) for row, end in enumerate(rounds) if row % 2],
        [Panel("Regret", "rounds, T", "regret", rounds, series, "x")],
    )
