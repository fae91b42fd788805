"""Results as tidy tables: one observation a row."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from incentive_env.reporting.studies import AnyResults, StressData, SweepData
from incentive_env.reporting.summary import PAYMENTS, as_board, ranked
from incentive_env.results.report import Board, ReportData
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import one_of, require_memory
from incentive_env.support.printable import printable

Columns = dict[str, Any]

_VIOLATION = ("round", "last_round", "recommended_name", "preferred_name", "margin", "agent_type")
_INTERVALS = ("regret", "regret_if_obeyed", "behind_leader", *PAYMENTS)
_ENDS = {"": "mean", "_low": "low", "_high": "high"}
# The columns whose type a missing value would hide.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(["rank", "all_explored_by", "exact_through", "worlds"], "Int64"),
    **dict.fromkeys(["violation_round", "violation_last_round", "violation_agent_type"], "Int64"),
    **dict.fromkeys([column + end for column in _INTERVALS for end in _ENDS], float),
    **dict.fromkeys(["above_optimum", "violation_margin"], float),
    "seed": object,
}


def to_frame(results: AnyResults, table: str, most_rows: int | None = None) -> pd.DataFrame:
    """With `most_rows`, a table that could be longer keeps a selection of the rounds."""
    one_of("table", table, TABLES)
    if isinstance(results, SweepData):
        return _sweep(results, table)
    if isinstance(results, StressData):
        frames = [_with_columns(to_frame(board, table), {"departure": name}) for name, board in results.items()]
        return pd.concat(frames, ignore_index=True)
    board = as_board(results)
    if table in _BY_POLICY:
        return _BY_POLICY[table](board)
    if not board:
        return pd.DataFrame(columns=["policy", "round"])
    columns_of, rows_per_round = _BY_ROUND[table]
    per_round = len(board) * rows_per_round(len(board.setting.names))
    played = _select_rounds(board, board.setting.horizon if most_rows is None else most_rows // per_round)
    require_memory(200 * played.size * per_round, f"a table of up to {played.size * per_round:,} rows")
    frames = [pd.DataFrame({"policy": name, **columns_of(report, played)}) for name, report in board.items()]
    return pd.concat(frames, ignore_index=True)


def write_csv(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Text stays text: control characters are spelt out, and an apostrophe goes before what could be a formula."""
    safe = {}
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        cells = frame[name].tolist()
        inert = {cell: _inert(cell) for cell in set(cells) if isinstance(cell, str)}
        safe[str(name)] = pd.Series([inert.get(cell, cell) for cell in cells], frame.index, object)
    frame.assign(**safe).to_csv(path, index=False, encoding="utf-8", lineterminator="\n")


def _inert(text: str) -> str:
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _sweep(sweep: SweepData[Any], table: str) -> pd.DataFrame:
    frames = []
    for (scenario, seed), board in sweep.items():
        settings = {name: sweep.scenario_point(scenario).values.get(name) for name in sweep.settings}
        frames.append(_with_columns(to_frame(board, table), {"scenario": scenario, **settings, "seed": seed}))
    frame = pd.concat(frames, ignore_index=True)
    frame = frame.assign(**{name: frame[name].infer_objects() for name in sweep.settings})
    if sweep.arguments:
        points = [sweep.policy_point(name) for name in frame["policy"]]
        columns: Columns = {"family": [point.family for point in points]}
        for name in sweep.arguments:
            taken = name in frame or name in columns
            columns[f"policy_{name}" if taken else name] = [point.values.get(name) for point in points]
        frame = _with_columns(frame, columns, list(frame).index("policy") + 1)
    return frame


def _with_columns(frame: pd.DataFrame, columns: Columns, place: int = 0) -> pd.DataFrame:
    others = [name for name in frame if name not in columns]
    return frame.assign(**columns)[[*others[:place], *columns, *others[place:]]]


def _select_rounds(board: Board, most: int) -> Ints:
    """Row numbers: spread evenly, denser at the start where incentives bind, and wherever a violation starts."""
    horizon = board.setting.horizon
    if horizon <= most:
        return np.arange(horizon)
    violations = [report.violation.round for report in board.values() if report.violation]
    each = max((most - len(violations)) // 2, 2)
    rounds = np.concatenate([np.linspace(1, horizon, each), np.geomspace(1, horizon, each), violations])
    return np.unique(rounds.round().astype(np.int64)) - 1


def _leaderboard(board: Board) -> pd.DataFrame:
    rows = []
    for scores in ranked(board):
        report = board[scores["policy"]]
        row: Columns = {}
        for column, value in scores.items():
            if column == "violation":
                row |= {f"violation_{part.removesuffix('_name')}": value and value[part] for part in _VIOLATION}
            elif column in _INTERVALS:
                row |= {column + end: value and value[part] for end, part in _ENDS.items()}
            elif column != "obedience_by_type":
                row[column] = " ".join(value) if column == "notes" else value
        rows.append(row | {"worlds": report.worlds, "seed": report.seed})
    rows += [{"policy": name, "failure": message} for name, message in board.failures.items()]
    columns = list(dict.fromkeys(["rank", "policy", *(column for row in rows for column in row), "failure"]))
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    # Seeds stay Python integers, since they can be of any size.
    return frame.infer_objects().assign(**{name: frame[name].astype(_TYPES[name]) for name in _TYPES if name in frame})


def _types(board: Board) -> pd.DataFrame:
    rows = [
        (name, place, board.setting.agent_types[place], obedience)
        for name, report in board.items()
        for place, obedience in enumerate(report.obedience_by_type)
    ]
    return pd.DataFrame(rows, columns=["policy", "type", "agent", "obedience"])


def _rounds(report: ReportData, played: Ints) -> Columns:
    columns = ("regret", "regret_low", "regret_high", "regret_if_obeyed", "obedience")
    return {"round": played + 1} | {column: getattr(report.rounds, column)[played] for column in columns}


def _arms(report: ReportData, played: Ints) -> Columns:
    rounds, names = report.rounds, np.array(report.setting.names, object)
    row, arm = np.repeat(played, names.size), np.tile(np.arange(names.size), played.size)
    return {
        "round": row + 1,
        "arm": arm,
        "name": names[arm],
        "told": rounds.told[row, arm],
        "pulled": names[report.response[row, arm]],
        "least_margin": rounds.least_margin[row, arm],
        "explored": rounds.explored[row, arm],
        "payment": 0.0 if rounds.payment is None else rounds.payment[row, arm],
    }


def _margins(report: ReportData, played: Ints) -> Columns:
    """A recommendation that is never given has no margins."""
    rounds, names = report.rounds, np.array(report.setting.names, object)
    place, told, other = np.nonzero((rounds.recommended[played] > 0)[:, :, None] & ~np.eye(names.size, dtype=bool))
    chance, gain = rounds.recommended[played[place], told], rounds.gain[played[place], told, other]
    error = np.nan if rounds.gain_error is None else rounds.gain_error[played[place], told, other]
    return {
        "round": played[place] + 1,
        "recommended": names[told],
        "alternative": names[other],
        "chance": chance,
        "gain": gain,
        "margin": gain / chance,
        "gain_error": error,
        "margin_error": error / chance,
    }


_BY_POLICY = {"leaderboard": _leaderboard, "types": _types}
# Each table's columns, and its most rows in a round of one policy, given the number of arms.
_BY_ROUND: dict[str, tuple[Callable[[ReportData, Ints], Columns], Callable[[int], int]]] = {
    "rounds": (_rounds, lambda arms: 1),
    "arms": (_arms, lambda arms: arms),
    "margins": (_margins, lambda arms: arms * (arms - 1)),
}
TABLES = (*_BY_POLICY, *_BY_ROUND)
