"""Any results in one JSON file, without loss."""

import base64
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incentive_env.reporting.studies import AnyResults, GridPoint, StressData, SweepData
from incentive_env.reporting.summary import as_board, settings_of
from incentive_env.results.report import (
    Board,
    Interval,
    LeaderboardData,
    ReportData,
    Rounds,
    Setting,
    Violation,
)
from incentive_env.support.errors import finite_number, require_memory
from incentive_env.support.stored import RELEASE, Document, FileFormat

RESULTS_FILE = "results.json"
_ITEM_SIZE = 8


def _add_populations(document: Document) -> Document:
    """Version 1 had one type of agent, and a report was exact in every round or in none."""
    for report in document["reports"].values():
        report["exact_through"] = report["setting"]["horizon"] if report["method"] == "exact" else 0
        report["obedience_by_type"] = [report["obedience"]]
        report["responses"] = report["response"] | {"shape": [1, *report["response"]["shape"]]}
    return document


FORMAT = FileFormat("results", [_add_populations], renamed={"package_version": "release"})


def write_results(results: AnyResults, path: str | PathLike[str]) -> None:
    """Save results as one JSON file, which `load_results` reads."""
    FORMAT.write({"package_version": RELEASE, **_content(results)}, path, indent=1, default=_plain)


def read_results(path: str | PathLike[str]) -> AnyResults:
    """The plain data in a results file, or in a folder that has one."""
    with FORMAT.read(Path(path) / RESULTS_FILE if Path(path).is_dir() else path) as document:
        if document["kind"] == "sweep":
            boards = {(part["scenario"], part["seed"]): _board(part) for part in document["leaderboards"]}
            return SweepData(boards, _points(document["policy_points"]), _points(document["scenario_points"]))
        if document["kind"] == "stress":
            return StressData(
                {part["departure"]: _board(part) for part in document["leaderboards"]}, document["descriptions"]
            )
        if document["kind"] == "report":
            (report,) = _board(document).values()
            return report
        return _board(document)


def _content(results: AnyResults) -> Document:
    if isinstance(results, SweepData):
        boards = [_content(board) | {"scenario": name, "seed": seed} for (name, seed), board in results.items()]
        return {"kind": "sweep", **vars(results), "leaderboards": boards}
    if isinstance(results, StressData):
        boards = [_content(board) | {"departure": name} for name, board in results.items()]
        return {"kind": "stress", **vars(results), "leaderboards": boards}
    board, settings = as_board(results), settings_of(results)
    return {
        "kind": "report" if isinstance(results, ReportData) else "leaderboard",
        "settings": settings,
        "seed": settings["seed"],
        "optimum": board.optimum,
        "failures": dict(board.failures),
        "reports": dict(board.reports),
    }


def _points(content: Document) -> dict[str, GridPoint]:
    return {name: GridPoint(*point) for name, point in content.items()}


def _board(content: Document) -> Board:
    setting = {name: value for name, value in content["settings"].items() if name not in ("worlds", "seed")}
    reports = {name: _report(fields) for name, fields in content["reports"].items()}
    return LeaderboardData(Setting.from_dict(setting), reports, content["failures"], content["optimum"])


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return _pack(value)
    return value.item() if isinstance(value, np.generic) else vars(value)


def _report(fields: Document) -> ReportData:
    readers: dict[str, Any] = {
        **dict.fromkeys(["regret", "regret_if_obeyed", "subsidy", "compensation", "paid"], _interval),
        **dict.fromkeys(["response", "responses", "world_regret"], _unpack),
        **dict.fromkeys(["notes", "obedience_by_type"], tuple),
        "setting": Setting.from_dict,
        "violation": lambda violation: Violation(**violation),
        "rounds": lambda arrays: Rounds(**{name: packed and _unpack(packed) for name, packed in arrays.items()}),
    }
    rebuilt = {name: read(fields[name]) for name, read in readers.items() if fields.get(name) is not None}
    return ReportData(**fields | rebuilt)


def _interval(fields: Document) -> Interval:
    return Interval(**{name: finite_number(f"a score's {name}", value) for name, value in fields.items()})


def _pack(array: NDArray[Any]) -> dict[str, Any]:
    """Column by column, and all first bytes before all second bytes: that puts alike bytes in long runs."""
    dtype = "<f8" if array.dtype.kind == "f" else "<i8"
    planes = np.ascontiguousarray(array.T, dtype).reshape(-1, 1).view(np.uint8).T
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    packed = b"".join([*(packer.compress(plane.tobytes()) for plane in planes), packer.flush()])
    return {"dtype": dtype, "shape": array.shape, "data": base64.b64encode(packed).decode()}


def _unpack(packed: dict[str, Any]) -> NDArray[Any]:
    dtype, shape = {"<f8": "<f8", "<i8": "<i8"}[packed["dtype"]], packed["shape"]
    require_memory(3 * _ITEM_SIZE * np.prod(shape, dtype=float), "loading these results")
    try:
        planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["data"])), np.uint8).reshape(_ITEM_SIZE, -1)
    except zlib.error as error:
        raise ValueError(error) from None
    return np.ascontiguousarray(planes.T.copy().view(dtype).reshape(shape[::-1]).T)
