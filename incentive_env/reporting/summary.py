"""The headline numbers, as dicts of strict JSON."""

from dataclasses import asdict
from typing import Any

from incentive_env.results.report import Board, LeaderboardData, ReportData, Results


def summarise(results: Results) -> dict[str, Any]:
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


def ranked(board: Board) -> list[dict[str, Any]]:
    reports = list(board.values())
    return [
        {
            "rank": rank,
            "policy": name,
            **_scores(report),
            "behind_leader": asdict(report.minus(reports[0])) if rank > 1 else {"mean": 0.0, "low": 0.0, "high": 0.0},
            "above_optimum": None if board.optimum is None else report.regret.mean - board.optimum,
        }
        for rank, (name, report) in enumerate(board.items(), 1)
    ]


def _scores(report: ReportData) -> dict[str, Any]:
    violation, names = report.violation, report.setting.names
    return {
        "regret": asdict(report.regret),
        "regret_if_obeyed": asdict(report.regret_if_obeyed),
        "obedience": report.obedience,
        "verdict": report.verdict,
        "method": report.method,
        "all_explored_by": report.all_explored_by,
        "resolution": report.resolution,
        "violation": violation
        and asdict(violation)
        | {"recommended_name": names[violation.recommended], "preferred_name": names[violation.preferred]},
        "notes": list(report.notes),
    }
