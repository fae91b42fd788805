"""A saved model: Stable-Baselines3's own zip, which it still loads, with what it leaves out added as plain JSON.

That is the instance, the `VecNormalize` statistics, how the model is played, its training so far and its shield.
"""

import io
import json
import zipfile
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from incentive_env.support.errors import InputError
from incentive_env.support.files import write_atomically

FORMAT, FORMAT_VERSION, RELEASE = "incentive-env model", 1, version("incentive-env")
_ABOUT, _LATEST = "incentive_env.json", "latest.zip"


class Archive(NamedTuple):
    model: bytes  # what `model.save` writes
    about: dict[str, Any]  # empty, if that is all there is
    latest: bytes | None = None  # where training stopped, since `model` is the best that it met

    def adding(self, **about: Any) -> "Archive":
        return self._replace(about=self.about | about)


def model_bytes(model: Any) -> bytes:
    model.save(buffer := io.BytesIO())
    return buffer.getvalue()


def require_zip(path: str | PathLike[str]) -> Path:
    if Path(path).suffix.lower() != ".zip":
        raise InputError(f"a model is known by its suffix, so its file must end in .zip, unlike {path}")
    return Path(path)


def write_archive(archive: Archive, path: str | PathLike[str]) -> None:
    about = {"format": FORMAT, "format_version": FORMAT_VERSION, "release": RELEASE} | archive.about
    with (
        write_atomically(require_zip(path)) as temporary,
        zipfile.ZipFile(io.BytesIO(archive.model)) as source,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            if name not in (_ABOUT, _LATEST):
                target.writestr(name, source.read(name))
        target.writestr(_ABOUT, json.dumps(about, indent=1, allow_nan=False))
        if archive.latest is not None:
            target.writestr(_LATEST, archive.latest)


def read_archive(path: str | PathLike[str]) -> Archive:
    try:
        with zipfile.ZipFile(io.BytesIO(contents := Path(path).read_bytes())) as source:
            members = {name: source.read(name) for name in source.namelist() if name in (_ABOUT, _LATEST)}
            if not {"data", "policy.pth"} <= set(source.namelist()):
                raise ValueError("it holds no network")
        about = json.loads(members.get(_ABOUT, "{}"))
        newer = about != {} and about["format_version"] > FORMAT_VERSION
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not a Stable-Baselines3 model: {error}") from None
    if newer:
        raise InputError(
            f"{path} has format version {about['format_version']}, and this release reads up to {FORMAT_VERSION}: "
            "upgrade incentive-env"
        )
    return Archive(contents, about, members.get(_LATEST))
