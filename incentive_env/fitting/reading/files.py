"""Opening a log file. Its suffixes, or the user, say how it is compressed and which format it has."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError

from incentive_env.fitting.reading.columns import Column, NotATable, find_columns
from incentive_env.fitting.reading.delimited import delimited_columns
from incentive_env.fitting.reading.frames import json_columns, workbook_columns
from incentive_env.fitting.reading.request import Request
from incentive_env.support.errors import InputError, one_of, require_memory

_SUFFIXES = {
    "csv": (".csv", ".tsv", ".txt"),
    "parquet": (".parquet", ".pq"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
}
_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": pa.input_stream,
}
_HINTS = {"json": "; for a record on each line, give --format jsonl", "jsonl": "; each line must be one whole record"}
_DAMAGE = (ValueError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, CalamineError)


def file_columns(path: Path, request: Request) -> list[Column]:
    """The wanted columns. A file whose suffix says nothing is read as delimited text."""
    format, suffix = None if request.format is None else one_of("format", request.format, _SUFFIXES), path.suffix
    try:
        require_memory(3 * path.stat().st_size, "reading it")
        with _decompressed(path) as (file, suffix):
            format = format or next((name for name, known in _SUFFIXES.items() if suffix in known), None)
            return _read(file, format or "csv", request)
    except NotATable as error:
        problem = str(error)
    except InputError:
        raise
    except UnicodeError:
        problem = (
            f"it is not {request.encoding} text: save it as UTF-8, or name its encoding "
            "(--encoding cp1252 for Excel's plain CSV, utf-16 for its Unicode text)"
        )
    except (OSError, LookupError) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from None
    except _DAMAGE as error:
        hint = _HINTS.get(format or "", "")
        raise InputError(f"it cannot be read as {format or suffix}: {error}{hint}") from None
    if format is None:
        problem = f"{suffix or 'it'} is none of the formats {', '.join(_SUFFIXES)}, and read as csv, {problem}"
    raise InputError(problem)


@contextmanager
def _decompressed(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The contents, and the suffix that they would have as a file of their own."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            # macOS adds hidden files to every archive.
            names = [x.filename for x in archive.infolist() if not (x.is_dir() or PurePath(x.filename).name[0] == ".")]
            if len(names) != 1:
                raise InputError(f"the archive has {len(names)} files: unpack it, and name the one to read")
            with archive.open(names[0]) as file:
                yield file, PurePath(names[0]).suffix.lower()
    elif suffix in _DECOMPRESSORS:
        with _DECOMPRESSORS[suffix](path) as file:
            yield file, PurePath(path.stem).suffix.lower()
    else:
        with path.open("rb") as file:
            yield file, suffix


def _read(file: IO[bytes], format: str, request: Request) -> list[Column]:
    if request.columns is not None and format not in ("csv", "excel"):
        raise InputError(f"--columns is for a table with no header, and a {format} file names its own columns")
    if format == "parquet":
        return _parquet_columns(file, request)
    if format == "excel":
        return workbook_columns(file, request)
    # The second name of UTF-8 also drops a byte-order mark.
    with io.TextIOWrapper(file, "utf-8-sig" if request.encoding == "utf-8" else request.encoding) as text:
        return delimited_columns(text, request) if format == "csv" else json_columns(text, request, format == "jsonl")


def _parquet_columns(file: IO[bytes], request: Request) -> list[Column]:
    source = parquet.ParquetFile(file)
    header = source.schema_arrow.names
    names = [header[position] for position in find_columns(header, request.wanted)]
    # Parquet can pack a row into almost nothing, so the size of the file says little.
    require_memory(32 * source.metadata.num_rows * len(names), "reading it")
    table = source.read(names)
    return [Column.from_cells(name, table[name], lambda row: f"record {row + 1:,}") for name in names]
