"""What a reader is asked for."""

from typing import NamedTuple


class Request(NamedTuple):
    """The columns to read, and what the user has said about the file. `fit_priors` describes the options."""

    #: The columns' names. The last holds numbers.
    wanted: list[str]
    format: str | None
    columns: list[str] | None
    sheet: str | None
    quotes: bool | None
    encoding: str
