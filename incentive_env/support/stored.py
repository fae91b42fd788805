"""What every stored file shares: a header that names its format, and migrations from earlier versions."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

from incentive_env.support.errors import InputError, whole_number
from incentive_env.support.files import write_atomically

Document = dict[str, Any]

RELEASE = metadata.version("incentive-env")


@dataclass(frozen=True)
class FileFormat:
    """One kind of stored file. Its header is `format`, `format_version` and the `release` that wrote it.

    Args:
        kind: What the file holds, such as "shield".
        migrations: The n-th turns a document of version n into one of version n + 1. Adding one starts a new version.
        renamed: The header's keys by the names that they had in version 1, where those differ.
    """

    kind: str
    migrations: Sequence[Callable[[Document], Document]] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"incentive-env {self.kind}"

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def wrap(self, content: Mapping[str, Any]) -> Document:
        """`content` under today's header. A `release` in it is kept."""
        return {"format": self.name, "format_version": self.version, "release": RELEASE, **content}

    def unwrap(self, document: object) -> Document:
        """A stored document in today's version, header included, once its header has been checked."""
        if not isinstance(document, Mapping) or document.get("format") != self.name:
            raise InputError(f"it is not a {self.kind} file of incentive-env")
        content = {self.renamed.get(key, key): value for key, value in document.items()}
        return self.migrate(content, content.get("format_version")) | {"format_version": self.version}

    def migrate(self, content: Document, version: object) -> Document:
        """`content` brought from `version` to today's. Files that people write have no header, and need only this."""
        number = whole_number("format_version", version)
        if number > self.version:
            raise InputError(
                f"it has format version {number}, and this release reads up to {self.version}: upgrade incentive-env"
            )
        for migration in self.migrations[number - 1 :]:
            content = migration(content)
        return content

    def write(self, content: Mapping[str, Any], path: str | PathLike[str], **json_options: Any) -> None:
        """Save `content` under the header as strict JSON. The file is replaced whole, or not at all."""
        text = json.dumps(self.wrap(content), allow_nan=False, **json_options)
        with write_atomically(path) as temporary:
            temporary.write_text(text + "\n", encoding="utf-8")

    @contextmanager
    def read(self, path: str | PathLike[str]) -> Iterator[Document]:
        """Yields a JSON file's document in today's version. Build from it inside the block: see `explaining`."""
        with self.explaining(path):
            yield self.unwrap(json.loads(Path(path).read_bytes()))

    @contextmanager
    def explaining(self, source: object) -> Iterator[None]:
        """Turns what a missing or damaged file raises in the block into one `InputError` that names `source`."""
        failure = f"cannot load the {self.kind} in {source}"
        try:
            yield
        except InputError as error:
            raise type(error)(f"{failure}: {error}") from None
        except OSError as error:
            raise InputError(f"{failure}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(f"{failure}: it is damaged ({type(error).__name__}: {error})") from None
