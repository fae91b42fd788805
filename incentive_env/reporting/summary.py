"""The headline numbers, as dicts of strict JSON."""

from dataclasses import asdict
from typing import Any

from incentive_env.reporting.studies import AnyResults, StressData, SweepData
from incentive_env.results.report import Board, Interval, LeaderboardData, ReportData, Results

PAYMENTS = ("subsidy", "compensation", "paid")


def summarise(results: AnyResults) -> dict[str, Any]:
    if isinstance(results, SweepData):
        boards = [{"scenario": name, **summarise(board), "seed": seed} for (name, seed), board in results.items()]
        return {"leaderboards": boards}
    if isinstance(results, StressData):
        departures = [
            {"departure": name, "description": results.descriptions[name], **summarise(board)}
            for name, board in results.items()
        ]
        return summarise(results.planned) | {"stress": departures}
    if isinstance(results, ReportData):
        return {"policy": results.policy, **_scores(results), "settings": settings_of(results)}
    return {
        "settings": settings_of(results),
        "policies": ranked(results),
        "failures": dict(results.failures),
        "optimum": results.optimum,
    }


def as_board(results: Results) -> Board:
    """A single report as a leaderboard of one."""
    return LeaderboardData(results.setting, {results.policy: results}) if isinstance(results, ReportData) else results


def settings_of(results: Results) -> dict[str, Any]:
    """`worlds` and `seed` are None where nothing was sampled, or where the reports differ in them."""
    setting = results.setting
    samples = {(report.worlds, report.seed) for report in as_board(results).values() if report.method == "sampled"}
    worlds, seed = samples.pop() if len(samples) == 1 else (None, None)
    instance = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(setting).items()}
    return instance | {"worlds": worlds, "seed": seed}


def is_tie(one: ReportData, other: ReportData) -> bool:
    """Whether the regrets are the same but for rounding, which is more than being too close to rank."""
    difference = one.minus(other)
    return max(-difference.low, difference.high) <= 1e-9 * other.regret.mean


def has_exact_regret(report: ReportData) -> bool:
    """True also of a sampled audit whose policy, once refused, reached few enough states to be followed exactly."""
    return report.world_regret is None and report.regret.low == report.regret.high


def is_exact_through(report: ReportData, round: int) -> bool:
    return report.method == "exact" or round <= report.exact_through


def sample_complexity(report: ReportData) -> int | None:
    """`all_explored_by` if it is exact. Files of format version 1 also hold a sample's, which grows with the sample."""
    round = report.all_explored_by
    return round if round is not None and is_exact_through(report, round) else None


def ranked(board: Board) -> list[dict[str, Any]]:
    """Policies that tie share a rank."""
    reports, rows, rank = list(board.values()), [], 1
    for place, (name, report) in enumerate(board.items()):
        if place and not is_tie(report, reports[place - 1]):
            rank = place + 1
        rows.append(
            {
                "rank": rank,
                "policy": name,
                **_scores(report),
                "behind_leader": asdict(report.minus(reports[0]) if place else Interval.exactly(0.0)),
                "above_optimum": None if board.optimum is None else report.regret.mean - board.optimum,
            }
        )
    return rows


def _scores(report: ReportData) -> dict[str, Any]:
    violation, names = report.violation, report.setting.names
    return {
        "regret": asdict(report.regret),
        "regret_if_obeyed": asdict(report.regret_if_obeyed),
        "obedience": report.obedience,
        "obedience_by_type": list(report.obedience_by_type),
        **{name: (amount := getattr(report, name)) and asdict(amount) for name in PAYMENTS},
        "verdict": report.verdict,
        "method": report.method,
        "all_explored_by": sample_complexity(report),
        "exact_through": report.exact_through,
        "resolution": report.resolution,
        "violation": violation
        and asdict(violation)
        | {"recommended_name": names[violation.recommended], "preferred_name": names[violation.preferred]},
        "notes": list(report.notes),
    }
