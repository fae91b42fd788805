"""The ways in: a model, a saved file or a bare network, as a policy. Torch is imported only once one is called."""

import io
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incentive_agents.rl.models.archive import Archive, read_archive
from incentive_env.envs.sb3_factory import require_rl
from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy
from incentive_env.support.errors import InputError, one_of
from incentive_env.support.stored import RELEASE

if TYPE_CHECKING:
    from incentive_agents.rl.models.policies import ModelPolicy

WEIGHTS = ("final", "best")


def from_model(
    model: Any, normalize: Any = None, deterministic: bool | None = None, transfer: bool = False
) -> "ModelPolicy":
    """A Stable-Baselines3 model as a policy. The harness does this itself, so call it only to choose the options.

    Args:
        model: The model. Its bare `.policy` will do if `normalize` is given.
        normalize: What was done to its observations in training: a `VecNormalize`, the file that one was saved to, a
            function of the raw observations [N, 3 K + 1], or False for nothing. The default is the model's own
            `VecNormalize`, if it has one. A model that shows signs of anything else is refused.
        deterministic: Take the likeliest arm. By default a model is sampled, unless it has only Q-values.
        transfer: Allow an instance other than the one that it was made for, if it has as many arms.
    """
    require_rl()
    from incentive_agents.rl.models.policies import model_policy
    from incentive_agents.rl.models.source import source_in_memory

    return model_policy(source_in_memory(model), normalize, deterministic, transfer)


def load_model(
    path: str | PathLike[str],
    normalize: Any = None,
    deterministic: bool | None = None,
    transfer: bool = False,
    weights: str | None = None,
) -> Policy:
    """A saved model as a policy, inside its shield if it has one.

    Stable-Baselines3's files hold pickles, which can run any code, so load only those that you trust.

    Args:
        path: A file that this package or Stable-Baselines3 saved.
        normalize: As in `from_model`. The default is what the file holds.
        deterministic: As in `from_model`. The default is how it was played when it was saved.
        transfer: As in `from_model`.
        weights: "final" or "best", for a run of the RL baselines. The default is those that the run played.
    """
    require_rl()
    archive = read_archive(path)
    if weights is not None:
        archive = archive.playing(one_of("weights", weights, WEIGHTS))
    try:
        return unpack(archive, Path(path).name, normalize, deterministic, transfer)
    except InputError:
        raise
    except Exception as error:  # A pickle can raise anything.
        raise InputError(f"cannot load the model in {path} ({type(error).__name__}: {error})") from None


def from_network(network: Callable[[Any], Any], output: str | None = None) -> Policy:
    """A torch module as a policy, such as the actor of a CleanRL agent.

    Args:
        network: Maps the env's observations, a tensor [N, 3 K + 1], to a tensor [N, K]. It must keep no state between
            calls. If it was trained behind wrappers that change observations, it must make the same changes itself.
        output: What that tensor holds. "logits" and "probabilities" are sampled from; of "scores", such as Q-values,
            the highest is taken.
    """
    if output is None:
        raise InputError(
            f"the harness cannot tell what the output of {type(network).__name__} means. Pass "
            'incentive_agents.rl.from_network(network, output=...), with "logits", "probabilities" or "scores"'
        )
    require_rl("torch")
    from incentive_agents.rl.models.bare import network_policy

    return network_policy(network, output)


def unpack(
    archive: Archive,
    name: str,
    normalize: Any = None,
    deterministic: bool | None = None,
    transfer: bool = False,
    algorithm: Any = None,
) -> Policy:
    """The policy in `archive`. A model with a `predict` of its own needs its class, as `algorithm`."""
    from incentive_agents.rl.models.policies import model_policy
    from incentive_agents.rl.models.running import borrowed_generators
    from incentive_agents.rl.models.source import source_in_file, source_in_memory

    about, as_saved = archive.about, normalize is None and deterministic is None and not transfer
    if not (own_class := about.get("own_class")):
        source = source_in_file(archive.model, name)
    elif algorithm is None:
        raise InputError(f"this model acts through its own class, so load it with that: {own_class}.load(path)")
    else:
        with borrowed_generators(0):
            source = source_in_memory(algorithm.load(io.BytesIO(archive.model), device="cpu"))
    policy = model_policy(
        source,
        _stored_normalizer(about.get("normalize")) if normalize is None else normalize,
        about.get("deterministic") if deterministic is None else deterministic,
        transfer,
    )
    policy.origin = archive
    if about.get("instance"):
        policy.made_for = Instance(**about["instance"])
    if training := about.get("training"):
        policy.remarks.append(_training_note(training))
    if not (about.get("shield") or (training and training["settings"]["recipe"] == "shielded")):
        return policy

    from incentive_agents.shield import Shield

    # A shield holds only for the policy and the instance that it was fitted to. Otherwise a new one is fitted.
    if about.get("shield") and as_saved:
        return Shield.from_dict(about["shield"], policy, check=about.get("release", RELEASE) != RELEASE)
    return Shield(policy, training["settings"]["seed"] if training else 0)


def _stored_normalizer(stored: Any) -> Any:
    from incentive_agents.rl.models.inputs import Statistics

    if stored == "function":
        raise InputError("this model's observations go through a function: give it to load_model, as normalize=...")
    return Statistics.from_dict(stored) if stored else stored


def _training_note(training: dict[str, Any]) -> str:
    settings, done = training["settings"], training["steps"]
    steps = f"{done:,}" if done >= settings["steps"] else f"only {done:,} of {settings['steps']:,}"
    which = "It is the best of" if training["weights"] == "best" else "It has the final weights of"
    resumed = ", resumed on the way" if training["resumed"] else ""
    return f"{which} {steps} training steps ({settings['recipe']} recipe, seed {settings['seed']}{resumed})."
