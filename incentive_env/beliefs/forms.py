"""From the ways in which users describe the arms to `Beliefs`."""

from collections.abc import Callable, Mapping
from typing import Any

from incentive_env.beliefs.independent import IndependentBeliefs
from incentive_env.beliefs.interface import Arms, Beliefs
from incentive_env.beliefs.joint_normal import JointNormalBeliefs
from incentive_env.beliefs.joint_priors import JointNormal, JointPrior, Linear, Mixture, MultiNormal, is_list
from incentive_env.beliefs.mixture import MixtureBeliefs
from incentive_env.beliefs.prior_forms import as_prior, as_prior_or_known, rewards_text
from incentive_env.support.errors import InputError
from incentive_env.support.text import Call, parse_call

_JOINT_FORMS: dict[str, Callable[..., JointPrior]] = {"mixture": Mixture, "multinormal": MultiNormal, "linear": Linear}


def make_beliefs(arms: object, most_pulls: int, like: Beliefs | None = None) -> Beliefs:
    """The beliefs that `arms` describes. Tables are built only when they are first needed.

    Args:
        arms: A list of priors; or a `Mixture`, `MultiNormal` or `Linear`, or its text form or plain data.
        most_pulls: The most pulls that one arm can get.
        like: Beliefs about the same arms. The number of arms and their rewards must then agree with it, and a number
            in the list stands for a known mean.
    """
    prior = _read(arms, like)
    if isinstance(prior, JointPrior) and prior.independent:
        prior = prior.marginals
    beliefs: Beliefs
    if isinstance(prior, Mixture):
        beliefs = MixtureBeliefs(prior, most_pulls)
    elif isinstance(prior, JointNormal):
        beliefs = JointNormalBeliefs(prior, most_pulls)
    else:
        assert isinstance(prior, tuple)
        beliefs = IndependentBeliefs(prior, most_pulls)
    if like is not None:
        _check_count(beliefs.num_arms, like)
        for arm, (noise, expected) in enumerate(zip(beliefs.noise, like.noise, strict=True)):
            if noise != expected:
                raise InputError(
                    f"arm {arm} has {rewards_text(expected)}, but {beliefs.texts[arm]} has {rewards_text(noise)}"
                )
    return beliefs


def is_joint_form(arms: object) -> bool:
    """Whether `arms` is a joint prior, or the text form or plain data of one."""
    if isinstance(arms, Mapping):
        return isinstance(arms.get("kind"), str) and arms["kind"] in _JOINT_FORMS
    if isinstance(arms, str):
        return arms.partition("(")[0].strip().lower() in _JOINT_FORMS
    return isinstance(arms, JointPrior)


def _read(arms: Any, like: Beliefs | None) -> Arms:
    if isinstance(arms, Beliefs):
        return arms.arms
    if is_joint_form(arms):
        return _read_joint(arms)
    if not is_list(arms):
        raise InputError(f"arms must be a list of priors, such as ['beta(6,4)', 'beta(1,1)'], not {arms!r:.80}")
    forms = list(arms)
    if any(map(is_joint_form, forms)):
        if len(forms) > 1:
            raise InputError("a joint prior describes all the arms, so it cannot stand in a list with others")
        return _read_joint(forms[0])
    if like is None:
        return tuple(map(as_prior, forms))
    _check_count(len(forms), like)
    return tuple(map(as_prior_or_known, forms, like.noise))


def _read_joint(form: JointPrior | str | Mapping[str, Any]) -> JointPrior:
    if isinstance(form, JointPrior):
        return form
    if isinstance(form, str):
        call = parse_call(form)
    else:
        call = Call(form["kind"], (), {name: value for name, value in form.items() if name != "kind"})
    return call.apply(_JOINT_FORMS[call.name])


def _check_count(count: int, like: Beliefs) -> None:
    if count != like.num_arms:
        raise InputError(f"expected a prior for each of {like.num_arms} arms, not {count}")
