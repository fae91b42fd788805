"""Where a run is kept for next time, and whether a saved one is the run that was asked for."""

import hashlib
import json
import os
from pathlib import Path

from platformdirs import user_cache_path

from incentive_agents.rl.models.archive import FORMAT, Archive
from incentive_agents.rl.settings import Settings
from incentive_env.model.instance import Instance
from incentive_env.support.stored import RELEASE

CACHE_VARIABLE = "INCENTIVE_ENV_CACHE"


def cache_file(settings: Settings, instance: Instance, seconds: float | None) -> Path:
    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("incentive-env")).expanduser()
    key = [RELEASE, FORMAT.version, instance.replace(names=None).to_dict(), settings, settings.tuning, seconds]
    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    return folder / "models" / f"{settings.algorithm}-{settings.recipe}-{digest[:24]}.zip"


def mismatch(saved: Archive, settings: Settings, instance: Instance) -> str | None:
    """Why `saved` cannot be continued as this run, if it cannot. Only the budget may differ."""
    if "training" not in saved.about:
        return "it is not a checkpoint of these baselines"
    if (made_for := Instance(**saved.about["instance"])) != instance:
        return f"it was made for another instance, {made_for}"
    for name, theirs in saved.about["training"]["settings"].items():
        if name != "steps" and theirs != getattr(settings, name):
            return f"it was trained with {name} {theirs!r}, not {getattr(settings, name)!r}"
    return None


def is_finished(saved: Archive, settings: Settings, seconds: float | None) -> bool:
    last = saved.about["training"]["scores"][-1]
    return bool(last["steps"] >= settings.steps or (seconds is not None and last["seconds"] >= seconds))
