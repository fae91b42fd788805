"""One report or leaderboard in one JSON file, without loss."""

import base64
import json
import zlib
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incentive_env.reporting.summary import as_board, settings_of
from incentive_env.results.report import Interval, Leaderboard, Report, Results, Rounds, Setting, Violation
from incentive_env.support.errors import InputError, require_memory
from incentive_env.support.files import write_atomically

FORMAT = "incentive-env results"
FORMAT_VERSION = 1
RESULTS_FILE = "results.json"
_ITEM_SIZE = 8


def write_results(results: Results, path: str | PathLike[str]) -> None:
    board, settings = as_board(results), settings_of(results)
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "package_version": version("incentive-env"),
        "kind": "report" if isinstance(results, Report) else "leaderboard",
        "settings": settings,
        "seed": settings["seed"],
        "optimum": board.optimum,
        "failures": dict(board.failures),
        "reports": {name: vars(report) for name, report in board.items()},
    }
    with write_atomically(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        json.dump(document, file, indent=1, allow_nan=False, default=_plain)


def load_results(path: str | PathLike[str]) -> Results:
    """The report or leaderboard in a results file, or in a folder written by `save` or `--out`."""
    file = Path(path) / RESULTS_FILE if Path(path).is_dir() else Path(path)
    try:
        document = json.loads(file.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f"{file} is not a results file of incentive-env")
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{file} has format version {document['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade incentive-env"
            )
        reports = {name: _report(fields) for name, fields in document["reports"].items()}
        if document["kind"] == "report":
            (report,) = reports.values()
            return report
        return Leaderboard(_setting(document["settings"]), reports, document["failures"], document["optimum"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, zlib.error) as error:
        raise InputError(f"{file} is damaged, or is not a results file ({type(error).__name__}: {error})") from None


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return _pack(value)
    if isinstance(value, np.generic):
        return value.item()
    return vars(value) if isinstance(value, Rounds) else asdict(value)


def _report(fields: dict[str, Any]) -> Report:
    rebuilt: dict[str, Any] = {
        "setting": _setting(fields["setting"]),
        "regret": Interval(**fields["regret"]),
        "regret_if_obeyed": Interval(**fields["regret_if_obeyed"]),
        "violation": fields["violation"] and Violation(**fields["violation"]),
        "notes": tuple(fields["notes"]),
        "rounds": Rounds(**{name: _unpack(packed) for name, packed in fields["rounds"].items()}),
        "response": _unpack(fields["response"]),
        "world_regret": fields["world_regret"] and _unpack(fields["world_regret"]),
    }
    return Report(**fields | rebuilt)


def _setting(fields: dict[str, Any]) -> Setting:
    return Setting(tuple(fields["arms"]), fields["horizon"], tuple(fields["names"]))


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
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["data"])), np.uint8).reshape(_ITEM_SIZE, -1)
    return np.ascontiguousarray(planes.T.copy().view(dtype).reshape(shape[::-1]).T)
