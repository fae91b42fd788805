"""Policies from Stable-Baselines3 models, ours or anyone's, in memory or saved."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incentive_env.adapters.sb3_files import RELEASE, Archive, read_archive
from incentive_env.adapters.sb3_inputs import Statistics
from incentive_env.envs.sb3_factory import require_rl
from incentive_env.policy.interface import Policy
from incentive_env.support.errors import InputError

if TYPE_CHECKING:
    from incentive_env.adapters.sb3_adapter import ModelPolicy


def from_model(
    model: Any, normalize: Any = None, deterministic: bool | None = None, transfer: bool = False
) -> "ModelPolicy":
    """A model as a policy. The harness does this itself, so call it only to choose the options.

    - `normalize`: a `VecNormalize`, the file that it was saved to, or False for none. By default, the model's own.
    - `deterministic`: take the likeliest arm. By default a model is sampled, unless it has only Q-values.
    - `transfer`: allow an instance other than the one that it was made for, if it has as many arms.
    """
    require_rl()
    from incentive_agents.rl.unpickling import as_statistics
    from incentive_env.adapters.sb3_adapter import model_policy

    return model_policy(model, as_statistics(normalize), deterministic, transfer)


def load_model(
    path: str | PathLike[str], normalize: Any = None, deterministic: bool | None = None, transfer: bool = False
) -> Policy:
    """A saved model as a policy, inside its shield if it has one. The options are those of `from_model`.

    Statistics that were saved beside the model are found. Stable-Baselines3's files hold pickles, which can run any
    code, so load only those that you trust.
    """
    require_rl()
    archive = read_archive(path)
    try:
        return unpack(archive, Path(path), normalize, deterministic, transfer)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load the model in {path} ({type(error).__name__}: {error})") from None


def unpack(
    archive: Archive,
    path: Path | None = None,
    normalize: Any = None,
    deterministic: bool | None = None,
    transfer: bool = False,
    kind: Any = None,
) -> Policy:
    from incentive_agents.rl.unpickling import load_algorithm, statistics_beside

    if kind is None and (name := archive.about.get("own_class")):
        raise InputError(f"this model acts through its own class, so load it with that: from_model({name}.load(path))")
    about, model, remarks = archive.about, load_algorithm(archive.model, kind), []
    as_saved = normalize is None and deterministic is None and not transfer
    if normalize is None and about.get("normalize") is not None:
        normalize = about["normalize"] and Statistics.from_dict(about["normalize"])
    if normalize is None and path is not None and (normalize := statistics_beside(path, model)) is not None:
        remarks.append(f"Its statistics came from {normalize.name}.")
    policy = from_model(
        model, normalize, about.get("deterministic") if deterministic is None else deterministic, transfer
    )
    policy.made_for = about.get("instance") or policy.made_for
    training = about.get("training")
    policy.remarks = remarks + ([_training_note(training)] if training else [])
    if not (about.get("shield") or (training and training["settings"]["recipe"] == "shielded")):
        return policy

    from incentive_agents.shield import Shield

    # Prices hold only for the policy and the instance that they were fitted to. Otherwise it fits new ones.
    if about.get("shield") and as_saved:
        return Shield.from_dict(about["shield"], policy, check=about.get("release", RELEASE) != RELEASE)
    return Shield(policy, training["settings"]["seed"] if training else 0)


def _training_note(training: dict[str, Any]) -> str:
    settings, done = training["settings"], training["steps"]
    steps = f"{done:,}" if done >= settings["steps"] else f"only {done:,} of {settings['steps']:,}"
    resumed = ", resumed on the way" if training["resumed"] else ""
    return f"It is the best of {steps} training steps ({settings['recipe']} recipe, seed {settings['seed']}{resumed})."
