"""A saved model: Stable-Baselines3's own zip, which it still loads, with what it leaves out added as plain JSON.

That is the instance, the `VecNormalize` statistics, how the model is played, its training so far and its shield.
"""

import base64
import io
import json
import pickle
import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from incentive_env.support.errors import InputError
from incentive_env.support.files import write_atomically
from incentive_env.support.stored import Document, FileFormat

_ABOUT = "incentive_env.json"
#: The members that training adds: the weights at which it stopped, the best that it met, and the prices.
FINAL, BEST, PRICES = "latest.zip", "best.zip", "prices.npy"


def _state_the_weights(about: Document) -> Document:
    """Version 1 always played the best weights of a run."""
    return about | {"training": about["training"] | {"weights": "best"}} if "training" in about else about


FORMAT = FileFormat("model", migrations=[_state_the_weights])


class Archive(NamedTuple):
    model: bytes  # what `model.save` writes, with the weights that are played
    about: dict[str, Any]  # empty, if that is all there is
    members: Mapping[str, bytes] = {}  # any of FINAL, BEST and PRICES

    def adding(self, **about: Any) -> "Archive":
        return self._replace(about=self.about | about)

    def playing(self, weights: str) -> "Archive":
        """The same training run with its "final" or its "best" weights as the model. A shield fits only one of them."""
        if "training" not in self.about:
            raise InputError("only a run of the RL baselines has both final and best weights")
        if weights == self.about["training"]["weights"]:
            return self
        taken, given = (FINAL, BEST) if weights == "final" else (BEST, FINAL)
        members = {given: self.model, **self.members}
        about = self.about | {"training": self.about["training"] | {"weights": weights}, "shield": None}
        return Archive(members.pop(taken), about, members)


def model_bytes(model: Any) -> bytes:
    model.save(buffer := io.BytesIO())
    return buffer.getvalue()


def require_zip(path: str | PathLike[str]) -> Path:
    if Path(path).suffix.lower() != ".zip":
        raise InputError(f"a model is known by its suffix, so its file must end in .zip, unlike {path}")
    return Path(path)


def write_archive(archive: Archive, path: str | PathLike[str]) -> None:
    about = json.dumps(FORMAT.wrap(archive.about), indent=1, allow_nan=False).encode()
    with write_atomically(require_zip(path)) as temporary:
        temporary.write_bytes(_zipped({**unzipped(archive.model), **archive.members, _ABOUT: about}))


def read_archive(path: str | PathLike[str]) -> Archive:
    """Any file that Stable-Baselines3 or this package saved, in today's version."""
    with FORMAT.explaining(path):
        members = unzipped(Path(path).read_bytes())
        if not {"data", "policy.pth"} <= members.keys():
            raise InputError("it is not a Stable-Baselines3 model, since it holds no network")
        about = FORMAT.unwrap(json.loads(members.pop(_ABOUT))) if _ABOUT in members else {}
        added = {name: members.pop(name) for name in (FINAL, BEST, PRICES) if name in members}
        if FINAL in added:
            added[FINAL] = _zipped(_with_moved_features(unzipped(added[FINAL])))
        return Archive(_zipped(_with_moved_features(members)), about, added)


def unzipped(contents: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as source:
            return {name: source.read(name) for name in source.namelist()}
    except Exception as error:  # Damage shows as an error of the zip format, or of any of its compressors.
        raise InputError(f"it is damaged, or is not a Stable-Baselines3 model ({error})") from None


def _zipped(members: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target:
        for name, contents in members.items():
            # A fixed date makes equal models equal bytes.
            target.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


_FEATURES_IN_VERSION_1, _FEATURES = "agents.rl.features", "incentive_agents.rl.features"


class _Version1Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(_FEATURES if module == _FEATURES_IN_VERSION_1 else module, name)


def _with_moved_features(members: dict[str, bytes]) -> dict[str, bytes]:
    """Version 1 pickled the baselines' first layer under the name that its package had then."""
    data = json.loads(members["data"])
    arguments = data["policy_kwargs"]
    if arguments.get("features_extractor_class") != f"<class '{_FEATURES_IN_VERSION_1}.Features'>":
        return members
    unpickled = _Version1Unpickler(io.BytesIO(base64.b64decode(arguments[":serialized:"]))).load()
    arguments[":serialized:"] = base64.b64encode(cloudpickle.dumps(unpickled)).decode()
    arguments["features_extractor_class"] = str(unpickled["features_extractor_class"])
    return members | {"data": json.dumps(data, indent=4).encode()}
